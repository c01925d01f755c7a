"""What several test files need."""

import subprocess
import sys
import time
from pathlib import Path

import torch

from mariorl.config import sources
from mariorl.envs.episodes import EpisodeSampler
from mariorl.game import tapes
from mariorl.runs import checkpoints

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


def tape(name):
    return tapes.load(DATA / "tapes" / f"{name}.json")


def settings(preset="smoke", **values):
    return sources.resolve(sources.given(preset, None, {"device": "cpu", **values}))


def contents(folder):
    """Every file under a folder, byte for byte."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def weights(run, name="latest"):
    stored = checkpoints.load(Path(run) / f"{name}.safetensors").tensors
    return torch.cat([stored[key].flatten() for key in sorted(stored) if key.startswith("policy.")])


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


class Listed(EpisodeSampler):
    """Deals the given starts, and keeps the results."""

    def __init__(self, starts):
        super().__init__(())
        self.waiting, self.results = list(starts), []

    def sample(self, game):
        return self.waiting.pop(0) if self.waiting else None

    def record(self, game, result):
        self.results.append(result)
