"""Where training episodes start: more of them just before the places where the agent fails.

A stage is cut into segments by progress. Each has a rate of failure, and snapshots to start
from: the route's, those of the agent's own clears, and moments shortly before it failed. The
policy sees none of this, and evaluation never uses it.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from mariorl.envs.episodes import NO_WAYPOINTS, Dealer, Result, Start
from mariorl.envs.fast import FastVecEnv
from mariorl.envs.tracer import Tracer
from mariorl.game.outcomes import UNFINISHED
from mariorl.game.tapes import Tape
from mariorl.learn import route
from mariorl.nes.state import Array

SEGMENT_PIXELS = 96
_OWN_SNAPSHOTS = 24  # kept for each segment
_FROM_ROUTE = 0.15  # the least share of starts from the route
_MEMORY = 0.97  # of a segment's record, at each attempt
_MOST_PRACTICE, _LEAST_PRACTICE = 0.8, 0.5  # shares of the games
_PRACTICE_STEPS = 96
_ROLLOUTS_PER_CLEAR = 8  # replaying a clear for its snapshots costs about as much as 600 steps
_PRACTICE_WEIGHT = 0.25  # of practice beside a true start, whose luck and timing are the real ones
_MOVING = 40  # frames since the last progress, beyond which a snapshot may be a dead end
_SLOWEST = 1.2  # pixels a frame, on average, below which a snapshot leaves too little time


class Course:
    """One stage's segments."""

    def __init__(self, trail: Array, waypoints: range) -> None:
        self.trail, self.waypoints = trail, waypoints
        count = int(trail["episode"]["progress"].max()) // SEGMENT_PIXELS + 1
        self.record = np.array([np.full(count, 0.5), np.ones(count)])
        """Each segment's rate of failure, and how many attempts that rests on."""
        self.failure, self._attempts = self.record
        self._route: list[list[Any]] = [[] for _ in range(count)]
        self._own: list[deque[Any]] = [deque(maxlen=_OWN_SNAPSHOTS) for _ in range(count)]
        outcomes = trail["episode"]["outcome"]
        self.path = [i for i in route.without_detours(trail) if outcomes[i] == UNFINISHED]
        """Which of the trail's snapshots lie on the direct way."""
        trail["episode"]["frames_waited"] = 0
        for game in (trail[index] for index in self.path):
            self._route[self.segment(game["episode"]["progress"])].append(game)

    def segment(self, progress: int) -> int:
        """Which one holds a place."""
        return min(int(progress) // SEGMENT_PIXELS, len(self.failure) - 1)

    @property
    def clear_rate(self) -> float:
        """An estimate, from the chance of passing each segment."""
        return float(np.prod(1 - self.failure))

    def keep(self, game: Any) -> None:
        """Add one of the agent's own snapshots, if it is a fair place to start from."""
        episode = game["episode"]
        in_time = episode["frames"] < 600 + episode["progress"] / _SLOWEST
        if episode["frames_waited"] < _MOVING and in_time:
            self._own[self.segment(episode["progress"])].append(game.copy())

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
        """A start from which failure is likely within the next few segments."""
        danger = np.convolve(-np.log(1.01 - self.failure) + 0.015, [0.3, 0.7, 1, 1])[3:]
        weights = danger * [bool(a or b) for a, b in zip(self._route, self._own, strict=True)]
        index = random.choice(len(weights), p=weights / weights.sum())
        own, given = self._own[index], self._route[index]
        # The agent's own snapshots are more like what it will meet, unless it is stuck there.
        from_route = max(self.failure[index : index + 2].max(), _FROM_ROUTE)
        pool = given if given and (not own or random.random() < from_route) else own
        return pool[random.integers(len(pool))]


@dataclass
class _Attempt:
    start: Start
    rollouts: int = 0


class Curriculum(Dealer):
    """Deals true starts to some games and short stretches of practice to the others."""

    def __init__(self, stages: tuple[str, ...], routes: list[Tape], games: int, seed: int) -> None:
        super().__init__(stages, seed)
        guides, spans = [NO_WAYPOINTS], {}
        for tape in routes:
            trail, first = route.trail_of(tape), sum(map(len, guides))
            guides.append(route.waypoints(trail) if route.is_maze(trail) else NO_WAYPOINTS)
            spans[tape.stage] = range(first, first + len(guides[-1])) or range(0)
        self.waypoints = np.concatenate(guides)
        self._tracer = Tracer(None, self.waypoints)
        self.courses = {
            t.stage: Course(self._trail(t, spans[t.stage]), spans[t.stage]) for t in routes
        }
        self._games = games
        self._attempts: dict[int, _Attempt] = {}
        self._earlier: deque[Array] = deque(maxlen=2)  # all games, at the last rollouts' ends
        self._clears: dict[str, Tape] = {}
        self._rollouts = 0

    def _trail(self, tape: Tape, waypoints: range, every: int = route.SNAPSHOT_FRAMES) -> Array:
        return self._tracer.trail(self._tracer.start(tape.stage, waypoints), tape.buttons, every)

    @property
    def clear_rate(self) -> float:
        """The estimate for the mean stage."""
        return float(np.mean([course.clear_rate for course in self.courses.values()]))

    def deal(self, game: int) -> Start:
        lag = np.array([1.2 - self.courses[stage].clear_rate for stage in self.stages])
        stage = self.stages[self.random.choice(len(lag), p=lag / lag.sum())]
        course = self.courses[stage]
        practice = _MOST_PRACTICE + (_LEAST_PRACTICE - _MOST_PRACTICE) * course.clear_rate
        snapshot = course.snapshot(self.random) if game + 1 <= practice * self._games else None
        start = Start(stage, self.next_seed(), snapshot, course.waypoints)
        self._attempts[game] = _Attempt(start)
        return start

    def collect(self, game: int, result: Result) -> None:
        self._record(result.start, result.progress, not result.cleared)
        if result.cleared and result.start.snapshot is None:
            self._clears[result.start.stage] = result.tape
        elif not result.cleared and (
            result.start.snapshot is None or self.random.random() < _PRACTICE_WEIGHT
        ):
            self._keep_earlier(game)

    def _keep_earlier(self, game: int) -> None:
        """Keep the game as it was a rollout or more ago, when it cannot yet have been doomed."""
        attempt = self._attempts[game]
        if attempt.rollouts >= len(self._earlier) > 1:
            self.courses[attempt.start.stage].keep(self._earlier[0][game])

    def _record(self, start: Start, progress: int, failed: bool) -> None:
        began = 0 if start.snapshot is None else start.snapshot["episode"]["progress"]
        course = self.courses[start.stage]
        course.count(began, progress, failed, 1 if start.snapshot is None else _PRACTICE_WEIGHT)

    def between_rollouts(self, env: FastVecEnv, steps: int) -> Array:
        """Deal again the games whose practice is over; returns all observations.

        This is the one moment at which an episode can be dropped with no harm to its returns.
        """
        self._earlier.append(env.games.copy())
        self._rollouts += 1
        if self._clears and self._rollouts % _ROLLOUTS_PER_CLEAR == 0:
            tape = self._clears.pop(next(iter(self._clears)))
            course = self.courses[tape.stage]
            for snapshot in self._trail(tape, course.waypoints, every=16)[:-1]:
                course.keep(snapshot)
        over = []
        for game, attempt in self._attempts.items():
            attempt.rollouts += 1
            if attempt.start.snapshot is None:
                self._keep_earlier(game)
            episode = env.games["episode"][game]
            is_due = (
                attempt.start.snapshot is not None and attempt.rollouts * steps >= _PRACTICE_STEPS
            )
            if is_due and episode["frames_waited"] < _MOVING:
                self._record(attempt.start, episode["progress"], failed=False)
                over.append(game)
        return env.restart(over)
