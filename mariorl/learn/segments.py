"""One stage as the curriculum sees it: segments, how often each is failed, and where to start."""

from collections import deque
from typing import Any

import numpy as np

from mariorl.game.outcomes import UNFINISHED
from mariorl.nes.state import Array
from mariorl.routes import route

SEGMENT_PIXELS = 96
MOVING = 40  # frames since the last progress, beyond which a snapshot may be a dead end
_MEMORY = 0.97  # of a segment's record, at each attempt
_OWN_SNAPSHOTS = 24  # kept for each segment
_MISTAKES = 128  # kept for the stage
_FROM_MISTAKES = 0.5  # the share of starts
_FROM_ROUTE = 0.15  # the least share of the others
_SLOWEST = 1.2  # pixels a frame, on average, below which a snapshot leaves too little time


def _is_fair(game: Any) -> bool:
    episode = game["episode"]
    in_time = episode["frames"] < 600 + episode["progress"] / _SLOWEST
    return bool(episode["frames_waited"] < MOVING and in_time)


class Segments:
    """A stage, cut into segments by progress."""

    def __init__(self, trail: Array, waypoints: range) -> None:
        """`trail` is the route's, played under the guidance of `waypoints`."""
        self.trail, self.waypoints = trail, waypoints
        episodes = trail["episode"]
        count = int(episodes["progress"].max()) // SEGMENT_PIXELS + 1
        self.record = np.array([np.full(count, 0.5), np.ones(count)])
        """Each segment's rate of failure, and how many attempts that rests on."""
        self.failure, self._attempts = self.record
        self.path = [
            i for i in route.without_detours(trail) if episodes["outcome"][i] == UNFINISHED
        ]
        """Which of the trail's snapshots lie on the direct way."""
        episodes["frames_waited"] = 0
        self._route: list[list[Any]] = [[] for _ in range(count)]
        for index in self.path:
            self._route[self.segment(episodes["progress"][index])].append(trail[index])
        self._own: list[deque[Any]] = [deque(maxlen=_OWN_SNAPSHOTS) for _ in range(count)]
        self._mistakes: deque[Any] = deque(maxlen=_MISTAKES)

    def segment(self, progress: int) -> int:
        """Which one holds a place."""
        return min(int(progress) // SEGMENT_PIXELS, len(self.failure) - 1)

    @property
    def clear_rate(self) -> float:
        """An estimate, from the chance of passing each segment."""
        return float(np.prod(1 - self.failure))

    def keep(self, game: Any) -> None:
        """Add a snapshot of the agent's own play."""
        if _is_fair(game):
            self._own[self.segment(game["episode"]["progress"])].append(game.copy())

    def keep_mistake(self, game: Any) -> None:
        """Add a snapshot from shortly before the agent failed."""
        if _is_fair(game):
            self._mistakes.append(game.copy())

    def count(self, start: int, end: int, failed: bool, weight: float) -> None:
        """Count an attempt that went from one progress to another."""
        first, last = self.segment(start), self.segment(end)
        # Only segments that it entered by itself count; a snapshot may lie past the danger.
        tried = slice(first + (start > 0), last + (failed or last == len(self.failure) - 1))
        self._attempts[tried] = self._attempts[tried] * _MEMORY**weight + weight
        self.failure[tried] *= 1 - weight / self._attempts[tried]
        if failed and tried.start <= last:
            self.failure[last] += weight / self._attempts[last]

    def snapshot(self, random: np.random.Generator) -> Any:
        """A start from which failure has followed, or is likely within the next few segments."""
        if random.random() < _FROM_MISTAKES * min(len(self._mistakes) / 16, 1):
            return self._mistakes[random.integers(len(self._mistakes))]
        danger = np.convolve(0.015 - np.log(1.01 - self.failure), [0.3, 0.7, 1, 1])[3:]
        weights = danger * [bool(a or b) for a, b in zip(self._route, self._own, strict=True)]
        index = random.choice(len(weights), p=weights / weights.sum())
        own, given = self._own[index], self._route[index]
        # The agent's own snapshots are more like what it will meet, unless it is stuck there.
        from_route = max(self.failure[index : index + 2].max(), _FROM_ROUTE)
        pool = given if given and (not own or random.random() < from_route) else own
        return pool[random.integers(len(pool))]
