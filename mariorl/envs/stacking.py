"""Frame stacking. Each frame is stored once, and a stack is gathered only when it is read."""

import numpy as np

from mariorl.envs.observations import STACK
from mariorl.nes.state import Array

_BACK = np.arange(STACK)[::-1]


class FrameRing:
    """The frames of all games at the last few times."""

    def __init__(self, times: int, games: int, side: int) -> None:
        self._times, self._games = times, games
        self._frames = np.zeros((times + 1, games, side, side), np.uint8)  # the last stay black

    def at(self, time: int) -> Array:
        """Where the frames of a time go."""
        frames: Array = self._frames[time % self._times]
        return frames

    def stacks(self, times: Array | int, games: Array, ages: Array) -> Array:
        """A new array with a stack for each game, which is black before its episode's start."""
        rows = (np.reshape(times, (-1, 1)) - _BACK) % self._times
        rows = np.where(ages[:, None] < _BACK, self._times, rows) * self._games + games[:, None]
        flat = self._frames.reshape((self._times + 1) * self._games, *self._frames.shape[2:])
        stacks: Array = flat.take(rows, axis=0)
        return stacks
