"""Finding the moment, shortly before a failure, from which the agent should try again."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mariorl.curriculum.snapshots import as_bytes
from mariorl.game.outcomes import DEATH
from mariorl.nes.state import Array

MOVING = 40  # frames since the last progress, beyond which a snapshot may be a dead end
_SLOWEST = 1.2  # pixels a frame, on average, below which a snapshot leaves too little time
_RUN_UP = 100  # pixels before a stall, at which it can still be avoided
_STEPS_KEPT = 160  # enough to reach back to before a stall
_STEPS_PER_GLANCE, _GLANCES = 4, 24


def _has_time(episodes: Array) -> Array:
    has_time: Array = episodes["frames"] < 600 + episodes["progress"] / _SLOWEST
    return has_time


def is_fair(episodes: Array) -> Array:
    """Which episodes are still moving, with enough time left to finish."""
    fair: Array = (episodes["frames_waited"] < MOVING) & _has_time(episodes)
    return fair


def is_over(slots: Array, steps: int) -> Array:
    """Which games have practised for so many steps. One that stands stuck goes on to its stall."""
    totals, is_moving = slots["totals"], slots["game"]["episode"]["frames_waited"] < MOVING
    over: Array = ~totals["true_start"] & (totals["steps"] >= steps) & is_moving
    return over


class Moment(NamedTuple):
    """A copy of all the games, with the number and the age of each one's episode."""

    games: Array
    numbers: Array
    steps: Array

    @classmethod
    def of(cls, slots: Array) -> "Moment":
        """Copy the engine's live slots."""
        games, totals = slots["game"], slots["totals"]
        copied = as_bytes(games).copy().view(games.dtype)
        return cls(copied, totals["number"].copy(), totals["steps"].copy())


class Past:
    """The games as they were lately: every few steps, and further back at each rollout's end."""

    def __init__(self, rollout_steps: int, lead: int = 0) -> None:
        """A death is retried from `lead` steps before it, or up to twice that, unless it is 0."""
        self._lead = lead
        self._glances: deque[Moment] = deque(maxlen=_GLANCES)
        self._ends: deque[Moment] = deque(maxlen=-(-_STEPS_KEPT // rollout_steps))

    def after_step(self, slots: Array, time: int) -> None:
        """Keep the games, if it is time to."""
        if self._lead and (time + 1) % _STEPS_PER_GLANCE == 0:
            self._glances.appendleft(Moment.of(slots))

    def after_rollout(self, now: Moment) -> None:
        """Keep the games."""
        self._ends.appendleft(now)

    def before(self, failures: Array, games: Array, random: np.random.Generator) -> Iterator[Array]:
        """Snapshots of some games from before their failures, which are `Step` records.

        Just before a death, the enemy that caused it is already there, so a retry meets it again.
        """
        totals = failures["totals"]
        died = (failures["outcome"] == DEATH) & (self._lead > 0)
        others, leads = ~died, random.integers(self._lead, 2 * self._lead + 1, len(games))
        for moment in self._glances:
            found = died & (moment.numbers[games] == totals["number"])
            found &= moment.steps[games] <= totals["steps"] - leads
            if found.any():
                episodes = moment.games["episode"][games]
                found &= episodes["footing"] & _has_time(episodes)
                died &= ~found
                yield as_bytes(moment.games)[games[found]].view(moment.games.dtype)
        for moment in self._ends:
            episodes = moment.games["episode"][games]
            found = others & (moment.numbers[games] == totals["number"])
            found &= episodes["progress"] <= failures["progress"] - _RUN_UP
            others &= ~found
            yield as_bytes(moment.games)[games[found & is_fair(episodes)]].view(moment.games.dtype)
