"""The plainest curriculum, which every other one extends."""

from collections.abc import Sequence

import numpy as np

from mariorl.envs.episodes import NO_WAYPOINTS, StartTable, true_starts
from mariorl.game.level import Level
from mariorl.nes.state import Array

STARTS_PER_GAME = 4
"""Laid out for a rollout. A game that needs more goes round them again, with other luck."""


class Curriculum:
    """Lays out a rollout's starts. This one picks levels evenly, from their true starts."""

    def __init__(self, levels: Sequence[Level], games: int, seed: int) -> None:
        self.levels, self.random = list(levels), np.random.default_rng(seed)
        self.waypoints = NO_WAYPOINTS
        self.dropped = np.ones(games, bool)
        """The games that take a new start before the next rollout."""
        self.restocked: list[int] = []
        """The places in `levels` that hold a new level since the last rollout."""
        self._snapshots, self._shape = true_starts(levels), (games, STARTS_PER_GAME)

    def lay_out(self) -> StartTable:
        """The starts of the next rollout."""
        choices = self._choose()
        return StartTable(self._snapshots, choices, self.random.integers(2**62, size=self._shape))

    def _choose(self) -> Array:
        return self.random.integers(len(self.levels), size=self._shape)

    def after_step(self, slots: Array, time: int) -> None:
        """See the engine's live slots after one step of a rollout."""

    def after_rollout(self, slots: Array, steps: Array) -> None:
        """Hear how a rollout went."""
        self.dropped[:] = False

    def state_dict(self) -> dict[str, Array]:
        """Live views of what a resumed run goes on from."""
        return {}
