"""Finding a route with Go-Explore: go back to a promising place, and press random buttons.

It knows nothing of any one stage. A route is the result of search, and is no policy's play.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mariorl.errors import RunError
from mariorl.game.actions import DOWN, RIGHT, B
from mariorl.game.level import Level
from mariorl.game.outcomes import CLEAR, UNFINISHED
from mariorl.nes.state import Array
from mariorl.routes import route
from mariorl.routes.tracer import Tracer
from mariorl.tapes import Tape

_SEARCHES, _MAX_STEPS = 10, 1_000_000  # one that is stuck starts afresh
PATIENCE = 400  # no route waits longer than this for progress, so none trips a cut-off
_FRAMES_PER_STEP = 4
_TRIES, _STEPS = 32, 24  # in a round
_ATTEMPT_SHARES = 0.15, 0.25, 0.2, 0.4
_WAIT_FRAMES = 32  # every other search tells apart visits to a place that are this long apart
_REPEAT = 0.75
_FRONTIER_PIXELS = 40  # a place this far behind the leader is chosen 1/e as often


@dataclass
class _Place:
    game: Any
    buttons: bytes


class _Search:
    """An archive of the quickest known way to each place where Mario has footing."""

    def __init__(
        self,
        tracer: Tracer,
        start: Any,
        buttons: tuple[int, ...],
        haste: float,
        waits: bool = False,
    ) -> None:
        self._tracer, self._haste, self._waits = tracer, haste, waits
        self._buttons = np.array(buttons, np.uint8)
        liking = np.array(
            [1 + 2 * (b == DOWN) + 2 * bool(b & RIGHT) * (1 + bool(b & B)) for b in buttons]
        )
        self._liking = liking / liking.sum()
        self._index: dict[int, int] = {}
        self._places = [_Place(start, b"")]
        self._visits, self._scores = [0], [0.0]

    def _choose(self, random: np.random.Generator, breadth: float) -> list[int]:
        """Places at the front, and for breadth those least tried, wherever they are."""
        visits, scores = np.array(self._visits), np.array(self._scores)
        front = scores / _FRONTIER_PIXELS - visits / 4
        weights = np.exp(front - front.max())
        fresh = 1 / (1 + visits) ** 3.0
        chances = (1 - breadth) * weights / weights.sum() + breadth * fresh / fresh.sum()
        chosen: list[int] = random.choice(len(visits), _TRIES, p=chances).tolist()
        for index in chosen:
            self._visits[index] += 1
        return chosen

    def _random_buttons(self, random: np.random.Generator) -> Array:
        drawn = random.choice(self._buttons, (_TRIES, _STEPS), p=self._liking)
        changes = np.where(random.random(drawn.shape) < _REPEAT, 0, np.arange(_STEPS))
        held = np.take_along_axis(drawn, np.maximum.accumulate(changes, axis=1), axis=1)
        return held.repeat(_FRAMES_PER_STEP, axis=1)

    def round(self, random: np.random.Generator, breadth: float) -> bytes | None:
        """Try some places once each; returns the quickest clear, if there was one."""
        origins = [self._places[index] for index in self._choose(random, breadth)]
        rows = self._random_buttons(random)
        starts = np.array([origin.game for origin in origins])
        trails = self._tracer.trails(starts, rows, _FRAMES_PER_STEP)
        episodes, cells = trails["episode"], route.cells(trails)
        if self._waits:  # or the first to arrive, who is too early for the lift, would be kept
            cells ^= (episodes["frames_waited"] // _WAIT_FRAMES).astype(np.int64) << 57
        frames, progress = episodes["frames"].tolist(), episodes["progress"].tolist()

        def way_to(row: int, step: int) -> bytes:
            return (origins[row].buttons + bytes(rows[row]))[: frames[row][step]]

        if clears := [
            way_to(row, -1) for row in np.flatnonzero(episodes["outcome"][:, -1] == CLEAR).tolist()
        ]:
            return min(clears, key=len)
        usable = episodes["footing"] & (episodes["outcome"] == UNFINISHED)
        # A place from which this very try died at once is probably past saving.
        usable[:, :-2] &= episodes["outcome"][:, 2:] == UNFINISHED
        for row, step in np.argwhere(usable).tolist():
            index = self._index.setdefault(int(cells[row, step]), len(self._places))
            if index == len(self._places):
                self._places.append(origins[row])
                self._visits.append(0)
                self._scores.append(0.0)
            elif frames[row][step] >= len(self._places[index].buttons):
                continue
            self._places[index] = _Place(trails[row, step].copy(), way_to(row, step))
            self._scores[index] = progress[row][step] - self._haste * frames[row][step]
        return None

    def furthest(self) -> tuple[float, bytes]:
        """The score of the best place so far, and the way to it."""
        return max(self._scores), self._places[int(np.argmax(self._scores))].buttons


def attempt(level: Level, buttons: tuple[int, ...], seed: int, steps: int) -> tuple[Tape, bool]:
    """The first clear within so many steps, or else the furthest way, and which it is."""
    random, tracer = np.random.default_rng(seed), Tracer(level, PATIENCE)
    furthest = -1.0, b""
    for number, share in enumerate(
        _ATTEMPT_SHARES
    ):  # a search that is stuck does better to start afresh
        search = _Search(tracer, tracer.start(), buttons, haste=0.0, waits=number % 2 == 1)
        for _ in range(math.ceil(share * steps / (_TRIES * _STEPS))):
            if found := search.round(random, breadth=0.4):
                return Tape(level, found, "search"), True
        furthest = max(furthest, search.furthest())
    return Tape(level, furthest[1], "search"), False


def explore(
    level: Level, buttons: tuple[int, ...], seed: int, keep_going: Callable[[], bool] = lambda: True
) -> Tape | None:
    """A short route that clears the stage with no warp, or None if `keep_going` ended it first."""
    random = np.random.default_rng(seed)

    def run(search: _Search, steps: int, breadth: float) -> Tape | None:
        for _ in range(steps // (_TRIES * _STEPS)):
            if not keep_going():
                break
            if found := search.round(random, breadth):
                return Tape(level, found, "search")
        return None

    tracer = Tracer(level, PATIENCE)
    searches = (_Search(tracer, tracer.start(), buttons, 0.0, n % 2 == 1) for n in range(_SEARCHES))
    first = next(filter(None, (run(search, _MAX_STEPS, breadth=0.4) for search in searches)), None)
    if first is None:
        if keep_going():
            raise RunError(
                f"found no route through {level.name}: try another --seed, or more --actions"
            )
        return None
    # Run the route again without its detours, now minding the time that each place takes.
    guide = route.waypoints(route.trail_of(first))
    tracer = Tracer(level, PATIENCE, guide)
    search = _Search(tracer, tracer.start(range(len(guide))), buttons, haste=1.0)
    second = run(search, 50 * len(first.buttons), breadth=0.05)
    return second if second and _is_shorter_route(second, first) else first


def _is_shorter_route(new: Tape, old: Tape) -> bool:
    """Waypoints were its measure of progress, so it has yet to pass the plain cut-off."""
    waited = route.trail_of(new)["episode"]["frames_waited"].max()
    return len(new.buttons) < len(old.buttons) and waited < PATIENCE - route.SNAPSHOT_FRAMES
