"""Frame stacking. Each frame is stored once, and a stack is gathered only when it is read."""

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.nes.state import Array


class FrameRing:
    """The frames of all games at the last few times. They are empty unless `obs` is pixels."""

    def __init__(self, settings: GameSettings, times: int, games: int) -> None:
        self.times, self._games, frame = times, games, observations.frame_shape(settings)
        self.frames = np.zeros((times + 1, games, *frame), np.uint8)  # the last stay black
        self._back = np.arange(observations.depth(settings))[::-1]
        self.shape = observations.space(settings).shape if any(frame) else (0,)
        """That of a stack."""

    def at(self, time: int) -> Array:
        """Where the frames of a time go."""
        frames: Array = self.frames[time % self.times]
        return frames

    def rows(self, times: Array | int, games: Array, ages: Array) -> Array:
        """Where each game's stack is, by time and game at once. It is black before its start."""
        earlier = (np.reshape(times, (-1, 1)) - self._back) % self.times
        earlier = np.where(ages[:, None] < self._back, self.times, earlier)
        return np.ravel(earlier * self._games + games[:, None])

    def stacks(self, times: Array | int, games: Array, ages: Array) -> Array:
        """A new array with a stack for each game."""
        flat = self.frames.reshape((self.times + 1) * self._games, *self.frames.shape[2:])
        stacks: Array = flat.take(self.rows(times, games, ages), axis=0)
        return stacks.reshape(len(games), *self.shape)
