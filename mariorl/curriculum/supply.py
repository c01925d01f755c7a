"""An endless supply of generated levels, with practice aimed at what the agent can nearly do.

Games draw from a pool, in which new levels keep replacing old ones. A level is drawn in proportion
to p(1 - p), where p is the agent's clear rate on it (Rutherford and others, 2024). There is no
route: practice starts shortly before the agent's own failures.
"""

import numpy as np

from mariorl.config.settings import Settings
from mariorl.curriculum.mistakes import Moment, Past, is_over
from mariorl.curriculum.snapshots import SnapshotPools
from mariorl.curriculum.starts import Curriculum
from mariorl.game import frames
from mariorl.game.level import Level
from mariorl.game.outcomes import CLEAR, UNFINISHED
from mariorl.levels import built, generator
from mariorl.nes.state import Array

_LEVELS_PER_GAME, _FEWEST_LEVELS = 4, 64
_EPISODES_PER_LEVEL = 3  # from a true start, on average, before a level is replaced
_MISTAKES = 256
_RETRY_WEIGHT = 0.25  # the share of failed retries that are retried in their turn
_EASY_RATE, _RATE_PER_CANDIDATE = 0.4, 0.08
_NUMBERS = 10**14


class Supply(Curriculum):
    """Gives true starts to some games, and short retries to the others."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self._numbers, self._most = (
            np.random.default_rng([seed, 1]),
            settings.num_levels or _NUMBERS,
        )
        count = max(_LEVELS_PER_GAME * settings.n_envs, _FEWEST_LEVELS)
        self._clears, self._failures = np.zeros((2, count))
        super().__init__([self._generate() for _ in range(count)], settings.n_envs, seed)
        self._settings, self._owed = settings, 0.0
        self._snapshots = np.concatenate(
            (self._snapshots, np.zeros(_MISTAKES, self._snapshots.dtype))
        )
        self._mistakes = SnapshotPools(self._snapshots, count, 1, _MISTAKES)
        self._past = Past(settings.n_steps, settings.mistake_lead)

    def _generate(self) -> Level:
        """The hardest of some candidates, of which there are more as the agent gets better."""
        rate = self._clears.sum() / (self._clears.sum() + self._failures.sum() + 1)
        candidates = 1 + int(max(rate - _EASY_RATE, 0) / _RATE_PER_CANDIDATE)
        numbers = generator.FIRST_SUPPLIED + self._numbers.integers(self._most, size=candidates)
        return built.generated(max(numbers.tolist(), key=generator.difficulty_of))

    def _learnability(self) -> Array:
        """The mean of p(1 - p), from a uniform prior and each level's episodes."""
        clears, failures = self._clears + 1, self._failures + 1
        mean: Array = clears * failures / ((clears + failures) * (clears + failures + 1))
        return mean

    def _choose(self) -> Array:
        weights, games = self._learnability(), len(self.dropped)
        levels = self.random.choice(len(weights), self._shape, p=weights / weights.sum())
        retries = self._mistakes.draw(np.zeros(self._shape, int), self.random.random(self._shape))
        practising = min(self._settings.practice * games, self._mistakes.counts[0])
        return np.where(np.arange(1, games + 1)[:, None] <= practising, retries, levels)

    def after_step(self, slots: Array, time: int) -> None:
        self._past.after_step(slots, time)

    def after_rollout(self, slots: Array, steps: Array) -> None:
        """Count the episodes, keep the mistakes, drop the retries that are over, and restock."""
        times, games = np.nonzero(steps["outcome"] != UNFINISHED)
        endings = steps[times, games]
        failed, is_whole = endings["outcome"] != CLEAR, endings["totals"]["true_start"]
        np.add.at(self._clears, endings["level"], is_whole & ~failed)
        np.add.at(self._failures, endings["level"], is_whole & failed)
        wanted = failed & (is_whole | (self.random.random(len(games)) < _RETRY_WEIGHT))
        for snapshots in self._past.before(endings[wanted], games[wanted], self.random):
            self._mistakes.add(np.zeros(len(snapshots), int), snapshots)
        self._past.after_rollout(Moment.of(slots))
        self.dropped = is_over(slots, self._settings.practice_steps)
        self._owed += is_whole.sum() / _EPISODES_PER_LEVEL
        self._restock(slots)

    def _restock(self, slots: Array) -> None:
        """Replace the most played of the levels that no game and no snapshot is in."""
        played, count = self._clears + self._failures, len(self.levels)
        played[slots["game"]["episode"]["level"]] = 0
        played[self._snapshots[count:]["episode"]["level"]] = 0
        oldest = np.argsort(-played, kind="stable")[: int(self._owed)]
        self.restocked = oldest[played[oldest] > 0].tolist()
        self._owed %= 1
        for index in self.restocked:
            self.levels[index] = level = self._generate()
            self._snapshots[index]["console"] = frames.boot(level)
            self._clears[index] = self._failures[index] = 0
