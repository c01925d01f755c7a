"""A start-state curriculum: more episodes start just before the places where the agent fails.

Snapshots come from the route, from the agent's own episodes, and from moments shortly before it
failed. The policy sees none of this, and evaluation never uses it. All of it is done on arrays,
once a rollout, so its cost does not grow with the number of episodes.
"""

from itertools import repeat

import numpy as np

from mariorl.config.settings import Settings
from mariorl.curriculum.mistakes import Moment, Past, is_fair, is_over
from mariorl.curriculum.segments import Segments
from mariorl.curriculum.snapshots import SnapshotPools, as_bytes
from mariorl.curriculum.starts import Curriculum
from mariorl.game.outcomes import CLEAR, UNFINISHED
from mariorl.nes.state import Array
from mariorl.routes import route
from mariorl.routes.tracer import guide
from mariorl.tapes import Tape

_OWN_SNAPSHOTS, _MISTAKES = 16, 128  # kept for each segment, and for each stage
_ENOUGH_MISTAKES = 16  # with fewer, they get less than their share of the starts
_LEAST_LAG = 0.05  # a stage gets games in proportion to this plus its rate of failure
_FROM_ROUTE = 0.15  # the least share of the other starts
_PRACTICE_WEIGHT = 0.25  # of practice beside a true start, whose luck and timing are the real ones


class Practice(Curriculum):
    """Gives true starts to some games, and short stretches of practice to the others."""

    def __init__(self, settings: Settings, routes: list[Tape], seed: int) -> None:
        """`routes` has one for each of the settings' stages, in their order."""
        super().__init__(settings.levels, settings.n_envs, seed)
        self._settings = settings
        self.waypoints, spans = route.guides(routes)
        trails = map(route.trail_of, routes, repeat(self.waypoints), spans)
        paths, seen, buttons = zip(*map(route.direct_path, trails), strict=True)
        for index, (path, span) in enumerate(zip(paths, spans, strict=True)):
            path["episode"]["level"] = index
            guide(self._snapshots[index], span)
        self.path_tiles, self.path_buttons = np.concatenate(seen), np.concatenate(buttons)
        self.segments = Segments([path["episode"]["progress"].max() for path in paths])
        self.path_segments = np.concatenate(
            [self.segments.at(i, path["episode"]["progress"]) for i, path in enumerate(paths)]
        )
        """The segment of each snapshot along the routes, in rising order."""

        # One array holds the true starts, the halfway points, the routes, the agent's own snapshots
        # and its mistakes.
        stages, segments = len(routes), len(self.segments.failure)
        own = 2 * stages + len(self.path_segments)
        mistakes = own + segments * _OWN_SNAPSHOTS
        fixed = self._snapshots, *map(route.at_halfway, self.levels, paths), *paths
        self._snapshots = np.zeros(mistakes + stages * _MISTAKES, paths[0].dtype)
        as_bytes(self._snapshots)[:own] = np.concatenate([as_bytes(games) for games in fixed])
        self._path_counts = np.bincount(self.path_segments, minlength=segments)
        self._path_firsts = 2 * stages + np.cumsum(self._path_counts) - self._path_counts
        self._own = SnapshotPools(self._snapshots, own, segments, _OWN_SNAPSHOTS)
        self._mistakes = SnapshotPools(self._snapshots, mistakes, stages, _MISTAKES)
        self._past = Past(settings.n_steps)

    def _choose(self) -> Array:
        random, settings, games = self.random, self._settings, len(self.dropped)
        rates = self.segments.clear_rates()
        lag = _LEAST_LAG + 1 - rates
        stages = random.choice(len(lag), self._shape, p=lag / lag.sum())
        practice = settings.practice + (settings.final_practice - settings.practice) * rates
        practises = np.arange(1, games + 1)[:, None] <= practice[stages] * games
        return np.where(practises, self._practice_starts(stages), stages)

    def _practice_starts(self, stages: Array) -> Array:
        """Snapshots from which failure has followed, or is likely within the next few segments."""
        segments, own = self.segments, self._own.counts
        where, source, kind, which = self.random.random((4, *stages.shape))
        weights = segments.danger() * (own + self._path_counts > 0)
        edges = np.concatenate(([0], weights.cumsum()))
        low, high = edges[segments.firsts][stages], edges[segments.firsts + segments.counts][stages]
        chosen = edges.searchsorted(low + where * (high - low), "right") - 1
        # The agent's own snapshots are more like what it will meet, unless it is stuck there.
        stuck = np.maximum(segments.failure, np.append(segments.failure[1:], 0))
        from_route = (own[chosen] == 0) | (source < np.maximum(stuck[chosen], _FROM_ROUTE))
        from_route &= self._path_counts[chosen] > 0
        on_route = self._path_firsts[chosen] + (which * self._path_counts[chosen]).astype(int)
        starts = np.where(from_route, on_route, self._own.draw(chosen, which))
        enough = np.minimum(self._mistakes.counts[stages] / _ENOUGH_MISTAKES, 1)
        from_mistake = kind < self._settings.from_mistakes * enough
        starts = np.where(from_mistake, self._mistakes.draw(stages, which), starts)
        return np.where(
            kind >= 1 - self._settings.halfway_starts, len(self.levels) + stages, starts
        )

    def after_rollout(self, slots: Array, steps: Array) -> None:
        """Count the attempts, keep snapshots, and drop the games whose practice is over.

        This is the one moment at which an episode can be dropped with no harm to its returns.
        """
        times, games = np.nonzero(steps["outcome"] != UNFINISHED)
        endings = steps[times, games]
        failed = endings["outcome"] != CLEAR
        self._count(endings, endings["totals"], failed)
        self._keep_mistakes(endings[failed], games[failed])

        self._past.after_rollout(now := Moment.of(slots))
        episodes, totals = now.games["episode"], slots["totals"]
        kept = totals["true_start"] & episodes["footing"] & is_fair(episodes)
        stages = episodes["level"][kept]
        self._own.add(
            self.segments.at(stages, episodes["progress"][kept]), as_bytes(now.games)[kept]
        )
        over = is_over(slots, self._settings.practice_steps)
        self._count(episodes[over], totals[over], np.zeros(over.sum(), bool))
        self.dropped = over

    def _count(self, ends: Array, totals: Array, failed: Array) -> None:
        stages = ends["level"]
        weights = np.where(totals["true_start"], 1, _PRACTICE_WEIGHT)
        self.segments.count(stages, totals["start_progress"], ends["progress"], failed, weights)

    def _keep_mistakes(self, failures: Array, games: Array) -> None:
        wanted = failures["totals"]["true_start"] | (
            self.random.random(len(games)) < _PRACTICE_WEIGHT
        )
        for snapshots in self._past.before(failures[wanted], games[wanted], self.random):
            self._mistakes.add(snapshots["episode"]["level"], snapshots)

    def state_dict(self) -> dict[str, Array]:
        """Each stage's part of `Segments.record`, as a live view."""
        parts = np.split(self.segments.record, self.segments.firsts[1:], axis=1)
        return {level.name: part for level, part in zip(self.levels, parts, strict=True)}
