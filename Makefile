BIN := .venv/bin
UV := .uv/bin/uv
READY := .venv/.ready
# An installed Python in a range, pyenv's included. With none, uv fetches 3.13.
PYENV_BINS = $(subst $() ,:,$(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.1[34]*/bin))
python = "$$(PATH="$(PYENV_BINS):$$PATH" $(UV) python find --system --no-project '$(1)' 2>/dev/null || echo 3.13)"
SUPPORTED := >=3.13,<3.15

.PHONY: setup demo test lint type parity kills stages browser pinned oldest windows

setup: $(READY)

# A Python that cannot make a virtual environment (Debian's, as installed) can still run uv's installer.
$(UV):
	{ python3 -m venv .uv && .uv/bin/python -m pip install --quiet uv; } \
	|| python3 -m pip install --quiet --upgrade --target .uv uv \
	|| python3 -c "import urllib.request as web; print(web.urlopen(web.Request('https://astral.sh/uv/install.sh', headers={'User-Agent': 'mariorl'})).read().decode())" \
	| UV_UNMANAGED_INSTALL=.uv/bin sh

$(READY): pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(call python,$(SUPPORTED)) .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode -c constraints.txt -e '.[dev]'
	@echo "Compiling the engine for this computer, which takes half a minute"
	-$(BIN)/mariorl train --preset smoke --set route=true --run .venv/smoke >/dev/null
	rm -rf .venv/smoke
	touch $@

demo: setup
	$(BIN)/mariorl train --stage 1-1 --minutes 20
	$(BIN)/mariorl eval --episodes 20
	$(BIN)/mariorl record --until-clear --out video/

test: setup
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

type: setup
	$(BIN)/mypy

# The two engines, compared at length in all 32 stages.
parity: setup
	$(BIN)/pytest -q -n 2 -m long -rP tests/envs/test_parity.py

# Training, killed 100 times, and a search that loses its worker and its client.
kills: setup
	$(BIN)/pytest -q -m long -rP tests/training/test_kills.py tests/campaign

# A route through each stage, the bundled agents' episodes on nes-py, and the slow commands.
stages: setup
	$(BIN)/pytest -q -n 2 -m long -rP tests/routes tests/evaluation tests/report tests/cli

# The playground's page in Chromium, with killed servers and trainers.
browser: setup
	$(BIN)/pytest -q -m long tests/playground

# The same seed gives the weights and episodes that the last release gives. That one imports OpenCV.
pinned: setup
	$(UV) pip install --quiet --python .venv --no-deps --target build/opencv opencv-python-headless
	$(BIN)/pytest -q -m long tests/releases

# The main job, with Python and every direct dependency at its lower bound.
oldest: | $(UV)
	$(UV) venv --quiet --clear --python $(call python,3.13) build/oldest
	$(UV) pip install --quiet --python build/oldest --resolution lowest-direct --only-binary :all: \
		-r pyproject.toml --extra tune -e .
	build/oldest/bin/python -I scripts/main_job.py --oldest

# The main job on Windows Python, under Wine. The script says what it needs.
windows: | $(UV)
	UV=$(UV) scripts/windows.sh
