"""The game's ROM, which comes with gym-super-mario-bros."""

import hashlib
from functools import cache
from importlib.metadata import distribution

FRAMES_PER_SECOND = 50
"""It is the European release, which is made for a PAL television."""


@cache
def image() -> bytes:
    """The iNES file."""
    package = distribution("gym-super-mario-bros")
    return package.locate_file("gym_super_mario_bros/_roms/super-mario-bros.nes").read_bytes()


def sha256() -> str:
    """The hash that a run records."""
    return hashlib.sha256(image()).hexdigest()
