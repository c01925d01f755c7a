"""Frame stacking. Each frame is stored once, and a stack is gathered only when it is read."""

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.nes.state import Array


class FrameRing:
    """The frames of all games at the last few times. They are empty unless `obs` is pixels."""

    def __init__(self, settings: GameSettings, times: int, games: int) -> None:
        self._times, self._games, frame = times, games, observations.frame_shape(settings)
        self._frames = np.zeros((times + 1, games, *frame), np.uint8)  # the last stay black
        self._back = np.arange(observations.depth(settings))[::-1]
        self.shape = observations.space(settings).shape if any(frame) else (0,)
        """That of a stack."""

    def at(self, time: int) -> Array:
        """Where the frames of a time go."""
        frames: Array = self._frames[time % self._times]
        return frames

    def stacks(self, times: Array | int, games: Array, ages: Array) -> Array:
        """A new array with a stack for each game, which is black before its episode's start."""
        rows = (np.reshape(times, (-1, 1)) - self._back) % self._times
        rows = np.where(ages[:, None] < self._back, self._times, rows)
        flat = self._frames.reshape((self._times + 1) * self._games, *self._frames.shape[2:])
        stacks: Array = flat.take(rows * self._games + games[:, None], axis=0)
        return stacks.reshape(len(games), *self.shape)
