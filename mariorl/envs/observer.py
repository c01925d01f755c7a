"""Making observations from any emulator's RAM and screen, as the fast engine makes its own."""

from collections import deque
from collections.abc import Callable

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.observations import STACK
from mariorl.game import foveation, tiles
from mariorl.nes.jit import records
from mariorl.nes.state import Array


class Observer:
    """Follows one episode."""

    def __init__(self, settings: GameSettings, ram: Array, screen: Callable[[], Array]) -> None:
        self._settings, self._ram, self._screen = settings, ram, screen
        self._tracks, self._gaze = records(tiles.Tracks)[0], records(foveation.Gaze)[0]
        self._grid, self._side = (
            np.ix_(*observations.sampled(settings)),
            observations.side(settings),
        )
        self._stack = deque(np.zeros((STACK, self._side, self._side), np.uint8), STACK)
        self._pooled: list[Array] = []

    def _sample(self) -> Array:
        return observations.grey(self._settings, self._screen()[self._grid])

    def before_last_frame(self) -> None:
        """Call this before the last frame of a step."""
        self._pooled = [self._sample()] if self._settings.max_pool else []

    def newest(self, buttons: int) -> Array:
        """At the start or after a step: the observation, or of a stack only its newest frame."""
        if self._settings.obs == "rgb":
            return self._screen().copy()
        if self._settings.obs == "tiles":
            seen = np.empty(observations.tile_count(self._settings), np.int16)
            tiles.observe(self._ram, buttons, self._tracks, seen)
            return seen
        brightest = np.max([*self._pooled, self._sample()], axis=0)[None]
        frame: Array = brightest[:, : self._side, : self._side].copy()
        if self._settings.screen == "foveated":
            foveation.foveate(brightest[0], buttons, self._gaze, frame[0])
        held, games = np.array([buttons]), np.array([0])
        observations.finish_frames(self._settings, brightest, held, games, frame)
        return frame[0, :, :, None]

    def whole(self, buttons: int) -> Array:
        """`newest`, with the frames before it."""
        if self._settings.obs != "pixels":
            return self.newest(buttons)
        self._stack.append(self.newest(buttons)[..., 0])
        return np.array(self._stack)
