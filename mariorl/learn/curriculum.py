"""Where training episodes start: more of them just before the places where the agent fails.

Snapshots come from the route, from the agent's own episodes and clears, and from moments shortly
before it failed. The policy sees none of this, and evaluation never uses it.
"""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mariorl.envs.episodes import NO_WAYPOINTS, EpisodeSampler, Result, Start
from mariorl.envs.fast import FastVecEnv
from mariorl.game.tapes import Tape
from mariorl.learn.segments import MOVING, Segments
from mariorl.nes.state import Array
from mariorl.routes import route
from mariorl.routes.tracer import Tracer

_MOST_PRACTICE, _LEAST_PRACTICE = 0.8, 0.5  # shares of the games
_PRACTICE_STEPS = 64
_PRACTICE_WEIGHT = 0.25  # of practice beside a true start, whose luck and timing are the real ones
_RUN_UP = 100  # pixels before a failure, at which it can still be avoided
_ROLLOUTS_KEPT = 5  # enough to reach back to before a stall
_ROLLOUTS_PER_CLEAR = 8  # replaying a clear for its snapshots costs about as much as 600 steps


@dataclass
class _Attempt:
    start: Start
    rollouts: int = 0


def _weight(start: Start) -> float:
    return 1 if start.snapshot is None else _PRACTICE_WEIGHT


class Curriculum(EpisodeSampler):
    """Deals true starts to some games and short stretches of practice to the others."""

    def __init__(self, stages: tuple[str, ...], routes: list[Tape], games: int, seed: int) -> None:
        super().__init__(stages, seed)
        guides, spans = [NO_WAYPOINTS], {}
        for tape in routes:
            trail, first = route.trail_of(tape), sum(map(len, guides))
            guides.append(route.waypoints(trail) if route.has_wrong_lanes(trail) else NO_WAYPOINTS)
            spans[tape.stage] = range(first, first + len(guides[-1])) or range(0)
        self.waypoints = np.concatenate(guides)
        self._tracer = Tracer(None, self.waypoints)
        self.courses = {
            t.stage: Segments(self._trail(t, spans[t.stage]), spans[t.stage]) for t in routes
        }
        self._games = games
        self._attempts: dict[int, _Attempt] = {}
        self._earlier: deque[Array] = deque(maxlen=_ROLLOUTS_KEPT)  # all games, newest first
        self._clears: dict[str, Tape] = {}
        self._rollouts = 0

    def _trail(self, tape: Tape, waypoints: range, every: int = route.SNAPSHOT_FRAMES) -> Array:
        return self._tracer.trail(self._tracer.start(tape.stage, waypoints), tape.buttons, every)

    def sample(self, game: int) -> Start:
        lag = np.array([1.2 - self.courses[stage].clear_rate for stage in self.stages])
        stage = self.stages[self.random.choice(len(lag), p=lag / lag.sum())]
        course = self.courses[stage]
        practice = _MOST_PRACTICE + (_LEAST_PRACTICE - _MOST_PRACTICE) * course.clear_rate
        snapshot = course.snapshot(self.random) if game + 1 <= practice * self._games else None
        start = Start(stage, self.next_seed(), snapshot, course.waypoints)
        self._attempts[game] = _Attempt(start)
        return start

    def record(self, game: int, result: Result) -> None:
        self._record(result.start, result.progress, not result.cleared)
        if result.cleared and result.start.snapshot is None:
            self._clears[result.start.stage] = result.tape
        elif not result.cleared and self.random.random() < _weight(result.start):
            for games in islice(self._earlier, self._attempts[game].rollouts):
                if games["episode"]["progress"][game] <= result.progress - _RUN_UP:
                    self.courses[result.start.stage].keep_mistake(games[game])
                    break

    def _record(self, start: Start, progress: int, failed: bool) -> None:
        began = 0 if start.snapshot is None else start.snapshot["episode"]["progress"]
        course = self.courses[start.stage]
        course.count(began, progress, failed, _weight(start))

    def between_rollouts(self, env: FastVecEnv, steps: int) -> Array:
        """Deal again the games whose practice is over; returns all observations.

        This is the one moment at which an episode can be dropped with no harm to its returns.
        """
        self._earlier.appendleft(env.games.copy())
        self._rollouts += 1
        if self._clears and self._rollouts % _ROLLOUTS_PER_CLEAR == 0:
            tape = self._clears.pop(next(iter(self._clears)))
            course = self.courses[tape.stage]
            for snapshot in self._trail(tape, course.waypoints, every=16)[:-1]:
                course.keep(snapshot)
        over = []
        for game, attempt in self._attempts.items():
            attempt.rollouts += 1
            episode = env.games["episode"][game]
            if attempt.start.snapshot is None and episode["footing"]:
                self.courses[attempt.start.stage].keep(env.games[game])
            is_due = (
                attempt.start.snapshot is not None and attempt.rollouts * steps >= _PRACTICE_STEPS
            )
            if is_due and episode["frames_waited"] < MOVING:
                self._record(attempt.start, episode["progress"], failed=False)
                over.append(game)
        return env.restart(over)
