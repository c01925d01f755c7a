"""Playing fixed buttons on the fast engine and keeping snapshots, for search and for routes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mariorl import machine
from mariorl.config.game import GameSettings
from mariorl.envs import kernels
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of, true_starts
from mariorl.game import frames, rules
from mariorl.game.level import Level
from mariorl.nes.canvas import canvases
from mariorl.nes.state import Array


def guide(game: Any, waypoints: range) -> None:
    """Have a span of the waypoints measure a game's progress."""
    game["episode"]["waypoint"], game["episode"]["waypoints_end"] = waypoints.start, waypoints.stop


class Tracer:
    """Plays rows of buttons in a level, one byte a frame, with nothing sticking or drawn."""

    def __init__(self, level: Level, patience: int | None, waypoints: Array = NO_WAYPOINTS) -> None:
        self._level, self._cartridge = level, frames.cartridge(level)
        self._rules = rules_of(GameSettings(patience=patience))
        self._waypoints = waypoints
        self._canvases = canvases(machine.threads())

    def start(self, waypoints: range = range(0)) -> Any:
        """The `Game` at the level's true start, guided by some of the waypoints."""
        game = true_starts([self._level])[0]
        guide(game, waypoints)
        game["at_boot"] = False
        frames.press(game["console"], self._cartridge, self._canvases[0], 0)
        rules.begin(game["console"]["ram"], game["episode"])
        return game

    def trails(self, starts: Array, buttons: Array, every: int) -> Array:
        """For each start and its row of buttons, a `Game` every `every` frames.

        An episode that ends repeats its last snapshot.
        """
        trails = np.empty((len(starts), buttons.shape[1] // every), starts.dtype)
        rows, threads = (
            np.array(buttons, np.uint8, order="C"),
            min(len(self._canvases), len(starts)),
        )

        def play(thread: int) -> None:
            share = slice(len(starts) * thread // threads, len(starts) * (thread + 1) // threads)
            parts = self._cartridge, self._canvases[thread], self._rules[0], self._waypoints
            kernels.trace(starts[share], rows[share], parts, trails[share])

        with ThreadPoolExecutor(threads) as pool:  # a call takes milliseconds, so these are cheap
            list(pool.map(play, range(threads)))
        return trails

    def trail(self, start: Any, buttons: bytes, every: int) -> Array:
        """The start, then a `Game` after each `every` frames; the last buttons fill the end."""
        row = np.pad(np.frombuffer(buttons, np.uint8), (0, -len(buttons) % every), "edge")
        starts = np.array([start])
        return np.concatenate((starts, self.trails(starts, row[None], every)[0]))
