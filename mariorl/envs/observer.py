"""Making observations from any emulator's RAM and screen, as the fast engine makes its own."""

from collections import deque
from collections.abc import Callable

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.game import foveation, tiles
from mariorl.nes.jit import records
from mariorl.nes.state import Array


class Observer:
    """Follows one episode."""

    def __init__(self, settings: GameSettings, ram: Array, screen: Callable[[], Array]) -> None:
        self._settings, self._ram, self._screen = settings, ram, screen
        self._tracks, self._gaze = records(tiles.Tracks)[0], records(foveation.Gaze)[0]
        self._grid, self._age = np.ix_(*observations.sampled(settings)), 0
        self._finisher = observations.Finisher(settings, 1)
        self._shape = observations.space(settings).shape
        depth = observations.depth(settings)
        self._stack = deque(np.zeros((depth, *observations.frame_shape(settings)), np.uint8), depth)
        self._pooled: list[Array] = []

    def _sample(self) -> Array:
        return observations.grey(self._settings, self._screen()[self._grid])

    def before_last_frame(self) -> None:
        """Call this before the last frame of a step."""
        self._pooled = [self._sample()] if self._settings.max_pool else []

    def newest(self, buttons: int) -> Array:
        """At the start or after a step: the observation, or its newest frame, channel last."""
        if self._settings.obs == "rgb":
            return self._screen().copy()
        if self._settings.obs == "tiles":
            seen = np.empty(observations.tile_count(self._settings), np.int16)
            tiles.observe(self._ram, buttons, self._tracks, seen)
            return seen
        brightest = np.max([*self._pooled, self._sample()], axis=0)
        frame, screens = np.zeros_like(self._stack[0])[None], self._finisher.screens
        if self._settings.screen == "foveated":
            foveation.foveate(brightest, buttons, self._gaze, frame[0])
        else:
            (screens if screens.size else frame)[0] = brightest
        self._finisher.finish(np.array([0]), np.array([buttons]), np.array([self._age]), frame)
        self._age += 1
        self._stack.append(frame[0])
        return frame.reshape(-1, *self._shape[1:]).transpose(1, 2, 0)

    def whole(self, buttons: int) -> Array:
        """`newest`, with the frames before it."""
        newest = self.newest(buttons)
        return np.reshape(self._stack, self._shape) if self._settings.obs == "pixels" else newest
