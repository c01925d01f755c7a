import os
import shutil
from collections import namedtuple

import hypothesis
import pytest

import mariorl
from mariorl.cli import main

# Each test process keeps to a core of its own, so that their threads do not fight.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])
    os.environ["NUMBA_NUM_THREADS"] = "2"

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")

Said = namedtuple("Said", "status out err")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _with_no_referee(request, monkeypatch):
    """nes-py takes seconds to replay a tape, so it does so only in the tests that ask."""
    if not any(map(request.node.get_closest_marker, ("refereed", "long"))):
        monkeypatch.setattr("mariorl.evaluation.referee._check_one", lambda _: None)


@pytest.fixture
def cli(capfd):
    """Runs a command in this process."""

    def call(*arguments):
        capfd.readouterr()
        return Said(main.run([str(argument) for argument in arguments]), *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "run"
    mariorl.train(run=path, preset="smoke", obs="tiles", device="cpu", eval_every=512)
    return path


@pytest.fixture
def run(_trained, tmp_path):
    """A finished run of 1,024 steps, which the test may change."""
    return shutil.copytree(_trained, tmp_path / "runs" / "run")
