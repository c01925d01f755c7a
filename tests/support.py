"""What several test files need."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

from mariorl import tapes
from mariorl.config import sources
from mariorl.envs.replay import Replay
from mariorl.evaluation import bundle, finding, measuring
from mariorl.evaluation.players import PolicyPlayer
from mariorl.game import stages
from mariorl.runs import checkpoints, folder
from mariorl.runs.lineage import Lineage

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"

# What unmodified gym-super-mario-bros gives after each tape's last frame.
TAPES = {
    "clear-1-1": ("clear", 3326, 3161),
    "clear-1-2": ("clear", 2225, 3161),
    "clear-8-4": ("clear", 3920, 4816),
    "goomba-1-1": ("death", 166, 281),
    "loop-4-4": ("unfinished", 1493, 1022),
    "vine-2-1": ("unfinished", 1594, 1321),
    "warp-1-2": ("warp", 1982, 40),
}
QUICK = {"preset": "smoke", "obs": "tiles", "device": "cpu"}
QUICK_FLAGS = ["--preset", "smoke", "--obs", "tiles", "--device", "cpu"]


def level(name):
    return stages.parse_one(name)


def tape(name):
    return tapes.load(DATA / "tapes" / f"{name}.json")


def settings(preset="smoke", **values):
    return sources.resolve(sources.given(preset, None, {"device": "cpu", **values}))


def contents(path):
    """Every file under a folder, byte for byte."""
    return {file: file.read_bytes() for file in Path(path).rglob("*") if file.is_file()}


def weights(run, name="latest"):
    agent = stored(run, name).parts()["policy"]
    return torch.cat([agent[key].flatten().float() for key in sorted(agent)])


def spawn(*arguments, **options):
    """The real program, in a process of its own."""
    command = [sys.executable, "-m", "mariorl", *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def rows_in(path):
    return len(path.read_text().splitlines()) - 1 if path.exists() else 0


def stored(run, name="best"):
    return checkpoints.load(folder.Run(Path(run)), name)


def bundled(stage, obs=None):
    return bundle.best(level(stage), obs)


def plain(stage):
    """A good agent of 1-1 or 1-3 with the default tiles and network, as release 0.3 bundled it."""
    return folder.find(DATA / "plain" / f"{stage}_tiles")


def chances(policy, seen):
    """Each action's probability."""
    return PolicyPlayer(policy).act(seen, None, None)[0]


def results(agent, games=128, **options):
    """The episodes of `eval`, with no check on nes-py."""
    return list(measuring.play(*finding.team(agent, options), games=games))


def finished(played):
    """A tape's `Replay`, at its end."""
    replay = Replay(played, "fast")
    list(replay.steps())
    return replay


def copy(source, path, lineage=None, **changes):
    """A copy of a run that says that it had other settings."""
    run = folder.Run(Path(shutil.copytree(source, path)))
    run.describe(run.settings().model_copy(update=changes), "cpu", lineage or Lineage())
    return run


LEVEL = """\
--------------------------o-----------
--M----------------tt-------g--------F
XXXXXXXXXXXXXXXXXXXXXXX--XXXXXXXXXXXXX
XXXXXXXXXXXXXXXXXXXXXXX--XXXXXXXXXXXXX
"""


def level_file(path="my.txt", text=LEVEL):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return Path(path)
