"""The fast engine: it steps many games into buffers that its caller owns."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numba
import numpy as np

from mariorl import machine
from mariorl.config.game import GameSettings
from mariorl.config.recipe import VariedStarts
from mariorl.envs import kernels, observations
from mariorl.envs.episodes import NO_WAYPOINTS, Result, Start, StartTable, rules_of, true_starts
from mariorl.game import frames
from mariorl.game.level import Level
from mariorl.nes.jit import dtype_of, records
from mariorl.nes.state import RAM_BYTES, Array, Cartridge


class Buffers(NamedTuple):
    """Where a step goes, with a row for each game. The engine leaves an empty row's work undone."""

    steps: Array
    """`kernels.Step` records."""
    tiles: Array
    frames: Array
    """The newest frame alone. Stacking frames is the caller's business."""
    rams: Array
    """RAM at the end of the step, before an episode that has ended is replaced."""

    @classmethod
    def allocate(
        cls, games: int, tile_count: int = 0, frame_shape: tuple[int, int] = (0, 0),
        with_rams: bool = False,
    ) -> "Buffers":  # fmt: skip
        """Buffers for one step."""
        return cls(
            records(kernels.Step, games),
            np.zeros((games, tile_count), np.int16),
            np.zeros((games, *frame_shape), np.uint8),
            np.zeros((games, RAM_BYTES * with_rams), np.uint8),
        )


def shelved(levels: Sequence[Level], images: list[bytes]) -> Array:
    """`kernels.Shelved` records, whose cartridges are those of some iNES files."""
    shelf: Array = records(kernels.Shelved, len(levels))
    for place, level in zip(shelf, levels, strict=True):
        place["cartridge"], place["has_data"] = images.index(level.image), bool(level.data)
        place["data"][: len(level.data)] = np.frombuffer(level.data, np.uint8)
    return shelf


class Engine:
    """Many games on our own console. Python runs once a step, however many of them end."""

    layout: type = kernels.Slot

    def __init__(
        self, settings: GameSettings, games: int, waypoints: Array = NO_WAYPOINTS,
        varied: VariedStarts | None = None, levels: Sequence[Level] = (),
    ) -> None:  # fmt: skip
        self.settings, self.levels = settings, list(levels or settings.levels)
        self._buttons = np.array(settings.buttons)
        self._threads = min(machine.threads(), numba.config.NUMBA_NUM_THREADS, games)
        if self._threads > 1:  # a container may have far fewer cores than Numba counts
            numba.set_num_threads(min(machine.threads(), numba.config.NUMBA_NUM_THREADS))
        self._canvases = observations.canvases_for(settings, self._threads)
        self._rules, self._waypoints = rules_of(settings, varied), waypoints
        self.finisher = observations.Finisher(settings, games, self._threads)
        self.slots: Any = records(self.layout, games)
        """The live records of the games."""
        self.kernel_seconds = 0.0
        """The time spent inside the kernel so far."""

    @cached_property
    def _shelf(self) -> Array:
        return shelved(self.levels, self._images)

    @cached_property
    def _images(self) -> list[bytes]:
        return list(dict.fromkeys(level.image for level in self.levels))

    @cached_property
    def _cartridges(self) -> Array:
        own = np.concatenate([frames.translated(image).view(np.uint8) for image in self._images])
        return np.tile(own, (self._threads, 1)).view(dtype_of(Cartridge))

    def __getstate__(self) -> dict[str, Any]:
        """A cartridge's machine code holds in one process only."""
        return {key: value for key, value in vars(self).items() if key != "_cartridges"}

    def shelve(self, index: int, level: Level) -> None:
        """Put a level in the place of one that no game is playing. Its ROM must be in use."""
        self._shelf[index], self.levels[index] = shelved([level], self._images)[0], level

    def set_rules(self, settings: GameSettings, varied: VariedStarts | None) -> None:
        """Change what is paid, even in the episodes that are under way."""
        self._rules = rules_of(settings, varied)

    def ram(self) -> Array:
        """A copy of each game's 2 KB of RAM."""
        return np.array(self.slots["game"]["console"]["ram"])

    def table(self, starts: Mapping[int, Start]) -> StartTable:
        """A table with one start for each of some games."""
        choices, seeds = np.zeros((2, len(self.slots), 1), np.int64)
        for game, start in starts.items():
            choices[game], seeds[game] = self._indices[start.level], start.seed
        return StartTable(self._true_starts, choices, seeds)

    @cached_property
    def _indices(self) -> dict[Level, int]:
        return {level: index for index, level in enumerate(self.levels)}

    @cached_property
    def _true_starts(self) -> Array:
        return true_starts(self.levels)

    def result(self, game: int, start: Start) -> Result:
        """How a game's episode ended."""
        slot = self.slots[game]
        totals, tape = slot["totals"], slot["tape"][: slot["taped"]].tobytes()
        counts = float(totals["reward"]), int(totals["steps"]), int(totals["idle_frames"])
        return Result.of(start, slot["game"]["episode"], *counts, tape)

    def restart(self, which: Array, starts: StartTable, out: Buffers) -> None:
        """Drop the episodes of the games in a mask, and begin their next ones."""
        self._run(np.where(which, kernels.RESTART, kernels.SKIP), starts, out)

    def step(self, actions: Array, starts: StartTable, out: Buffers) -> None:
        """Play a step of every game that has an episode.

        A game whose episode ends begins its next start, whose first observation it then gives.
        If the table has no starts, it gives no observation, and is idle until it is restarted.
        """
        self._run(self._buttons[actions], starts, out)

    def _run(self, orders: Array, starts: StartTable, out: Buffers) -> None:
        draws = out.frames.shape[1] > 0
        pictures = self.finisher.screens if draws and self.finisher.screens.size else out.frames
        began = time.perf_counter()
        held = self._play(orders, starts, (out.steps, out.tiles, pictures, out.rams))
        self.kernel_seconds += time.perf_counter() - began
        if draws:
            changed = np.flatnonzero((orders != kernels.SKIP) & self.slots["playing"])
            self.finisher.finish(changed, held, out.steps["age"], out.frames)

    def _play(self, orders: Array, starts: StartTable, out: kernels.Outputs) -> Any:
        """Run the kernel; returns the buttons that each game then holds."""
        # Games on one ROM take their turns together, which keeps its code in the processor's cache.
        levels = self.slots["game"]["episode"]["level"]
        turns = self._shelf["cartridge"][levels].argsort(kind="stable")
        world = self._shelf, self._cartridges, self._canvases, self._rules, self._waypoints, turns
        kernels.step(self._threads, self.slots, orders, world, starts[:], out)
        return self.slots["game"]["episode"]["buttons"]
