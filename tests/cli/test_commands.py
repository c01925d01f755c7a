import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mariorl
from mariorl import tapes
from mariorl.film.notebook import Videos
from mariorl.game import planes
from tests.support import DATA, QUICK_FLAGS, ROOT, chances


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_help_imports_nothing_heavy():
    said = python("-X", "importtime", "-m", "mariorl", "--help")
    imported = {line.split("|")[-1].strip() for line in said.stderr.splitlines()}
    assert "train" in said.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numba", "numpy", "pydantic"}


def test_version(cli):
    said = cli("--version")
    assert (said.status, re.fullmatch(r"mariorl \d+\.\d+\.\d+\n", said.out) is not None) == (
        0,
        True,
    )


def test_train_then_eval_with_no_arguments(cli):
    said = cli("train", *QUICK_FLAGS, "--stage", "World 1_3")
    (path,) = Path("runs").iterdir()
    assert said.status == 0
    assert "\x1b" not in said.out
    assert said.out.splitlines()[-1].endswith(f"eval {path}")
    summary = json.loads(cli("eval", "--episodes", 2, "--json").out)
    keys = "episodes clears clear_rate clear_rate_ci95 mean_reward std_reward outcomes"
    assert {*keys.split(), "distinct_episodes", "step", "protocol"} <= summary.keys()
    assert (sum(summary["outcomes"].values()), summary["protocol"]["engine"]) == (2, "fast")
    assert summary["episodes_on_nespy"] == 2
    assert (
        "NOT standard: sticky actions at 0" in cli("eval", "--engine", "FAST", "--sticky", "0%").out
    )
    again = cli("train", "--resume")
    assert (again.status, "already finished" in again.out) == (0, True)


def test_eval_names_each_stage_s_bundled_agent(cli):
    said = cli("eval", "--pretrained", "--stage", "1-3,4-4", "--episodes", 1, "--engine", "fast")
    assert re.findall(r"^  (\d-\d) .* bundled (\S+)", said.out, re.M) == [
        ("1-3", "1-3_tiles"),
        ("4-4", "4-4_tiles"),
    ]


def test_a_run_s_own_settings_file_starts_the_same_run(cli, run):
    assert cli("train", "--config", run / "config.toml", "--run", "again").status == 0
    assert (run / "config.toml").read_text() == Path("again/config.toml").read_text()


def test_the_bar_on_a_terminal_has_its_figures_on_lines_of_their_own(cli, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    out = cli("train", *QUICK_FLAGS).out
    assert re.search(r"\n[\d:]+  step [\d,]+, \d+% of the budget, [\d,]+ steps/s", out)


def test_replay_prints_one_object(cli):
    said = cli("replay", DATA / "tapes" / "goomba-1-1.json", "--json")
    assert json.loads(said.out) == {"outcome": "death", "frames": 166, "x": 281}


def test_a_route_is_never_shown_as_an_agent_s_play(cli):
    assert cli("explore", "--stage", "2-4", "--out", "route.json").status == 0
    assert tapes.load(Path("route.json")).source == "search"
    said = cli("replay", "route.json", "--engine", "fast").out
    assert ("2-4: clear" in said, "found by search" in said) == (True, True)


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")  # on one core
@pytest.mark.long
def test_bench_reports_every_figure(cli):
    result = json.loads(cli("bench", "--seconds", 0.05, "--json").out)
    assert result["engine_steps_per_second"].keys() == {"nespy", "fast", "fast_tiles"}
    shares = result["training"]["pixels"]["time_shares"]
    assert shares.keys() == {"games", "acting", "update", "student", "curriculum"}
    assert min(shares.values()) > 0


@pytest.mark.usefixtures("cli")
def test_an_export_is_quiet_and_opens_in_stock_sb3_without_mariorl():
    assert python("-m", "mariorl", "export", "--pretrained", "--obs", "pixels").stderr == ""
    observations = np.random.default_rng(0).integers(256, size=(3, *planes.SHAPE), dtype=np.uint8)
    np.save("seen.npy", observations)
    script = """
import sys; sys.modules["mariorl"] = None
import numpy, stable_baselines3
policy = stable_baselines3.PPO.load("model.zip", device="cpu").policy
print(policy.get_distribution(policy.obs_to_tensor(numpy.load("seen.npy"))[0]).distribution.probs.tolist())
"""
    wanted = chances(mariorl.load(pretrained=True, obs="pixels").policy, observations)
    assert np.allclose(json.loads(python("-c", script).stdout), wanted, atol=1e-5)


def test_an_exported_agent_is_one_file_that_commands_open(cli, run):
    assert cli("export", "--out", "a.safetensors").status == 0
    assert Path("a.safetensors").stat().st_size < 1_200_000
    shared, own = (mariorl.evaluate(each, episodes=2) for each in ("a.safetensors", run))
    assert shared | {"agent": ""} == own | {"agent": ""}
    assert cli("report", "a.safetensors", "--out", "a.csv").status == 0
    assert cli("train", *QUICK_FLAGS, "--init", "a.safetensors", "--steps", 128).status == 0
    for command, cause in (
        (["train", "--run", "a.safetensors", "--resume"], "with --init"),
        (["eval", run / "best.safetensors"], "no settings"),
    ):
        said = cli(*command)
        assert (said.status, cause in said.err) == (2, True)


def test_a_video_shows_in_a_notebook_and_its_name_stays_text():
    Path("<b>.mp4").write_bytes(b"film")
    page = Videos([Path("<b>.mp4")])._repr_html_()
    assert page.startswith('<p>&lt;b&gt;.mp4</p><video src="data:video/mp4;base64,ZmlsbQ=="')


@pytest.mark.long
def test_the_course_s_notebook_runs(capfd):
    cells = json.loads((ROOT / "examples" / "course.ipynb").read_text())["cells"]
    first, *others = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    Path("notebook.py").write_text("\n".join([first, "STEPS = 8192", *others]))
    assert runpy.run_path("notebook.py")["result"]["stages"]["1-2"]["unseen"]
    assert "ended in a death" in capfd.readouterr().out
    assert len(list(Path("video").glob("*.mp4"))) == 1
