"""Playing fixed buttons on the fast engine and keeping snapshots, for search and for routes."""

from typing import Any

import numba
import numpy as np

from mariorl.config.settings import GameSettings
from mariorl.envs import kernels
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of
from mariorl.envs.fast import new_game
from mariorl.game import frames, rules
from mariorl.nes.canvas import canvases
from mariorl.nes.state import Array


class Tracer:
    """Plays rows of buttons, one byte a frame, with nothing sticking and nothing drawn."""

    def __init__(self, patience: int | None, waypoints: Array = NO_WAYPOINTS) -> None:
        self._rules = rules_of(GameSettings(patience=patience))
        self._waypoints = waypoints
        self._canvases = canvases(numba.get_num_threads())

    def start(self, stage: str, waypoints: range = range(0)) -> Any:
        """The `Game` at the stage's true start."""
        game = new_game(stage, waypoints)
        frames.press(game["console"], frames.cartridges()[0], self._canvases[0], 0)
        rules.begin(game["console"]["ram"], game["episode"])
        return game

    def trails(self, starts: Array, buttons: Array, every: int) -> Array:
        """For each start and row of buttons, a `Game` after each `every` frames.

        An episode that ends repeats its last snapshot.
        """
        trails = np.empty((len(starts), buttons.shape[1] // every), starts.dtype)
        machine = frames.cartridges(), self._canvases, self._rules, self._waypoints
        kernels.trace(starts, np.array(buttons, np.uint8, order="C"), *machine, trails)
        return trails

    def trail(self, start: Any, buttons: bytes, every: int) -> Array:
        """The start, then a `Game` after each `every` frames; the last buttons fill the end."""
        row = np.pad(np.frombuffer(buttons, np.uint8), (0, -len(buttons) % every), "edge")
        starts = np.array([start])
        return np.concatenate((starts, self.trails(starts, row[None], every)[0]))
