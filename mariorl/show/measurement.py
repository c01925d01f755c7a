"""The clear rate that a report gives a run's best weights.

It always comes from the published seeds. The evaluations in a run's logs chose those weights, so
they overstate the rate.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Self

from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError, model_validator

from mariorl.config.settings import Protocol
from mariorl.envs.episodes import Result
from mariorl.errors import InputError
from mariorl.evaluation import agents
from mariorl.evaluation.scores import wilson
from mariorl.runs import checkpoints
from mariorl.runs.folder import RESULT, Run

EPISODES = 100  # in all, shared between a run's stages
_MIN_EPISODES_PER_STAGE = 10
_MOST_REPLAYED = 1000  # episodes of a `result.json`; more would keep the reader waiting
# The 97.5th percentile of Student's t, by degrees of freedom.
_STUDENT_T = {
    1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 8: 2.306, 9: 2.262,
    10: 2.228, 12: 2.179, 15: 2.131, 20: 2.086, 30: 2.042, 60: 2.000,
}  # fmt: skip


class Counts(BaseModel):
    """How some episodes ended, under the keys of `eval --json`."""

    episodes: PositiveInt
    clears: NonNegativeInt
    outcomes: dict[str, NonNegativeInt]
    stages: dict[str, "Counts"] = {}
    """Each stage's own counts, where there are several."""

    @model_validator(mode="after")
    def _check_clears(self) -> Self:
        if self.clears > self.episodes:
            raise ValueError("there are more clears than episodes")
        return self

    @property
    def rate(self) -> float:
        """The share of the episodes that cleared."""
        return self.clears / self.episodes

    @property
    def lowest_rate(self) -> float:
        """The clear rate of the worst stage."""
        return min(counts.rate for counts in self.stages.values() or [self])


@dataclass(frozen=True)
class Measurement:
    """The published episodes of a run's best weights."""

    step: int
    counts: Counts
    results: tuple[Result, ...] = ()
    """The very episodes that were counted, or none if only their counts are known."""


def stored(run: Run) -> Measurement | None:
    """What `result.json` says, if the run has one that is of its present best weights."""
    result, best = run.result(), run.checkpoint("best")
    if not result or not best.exists() or result.get("step") != checkpoints.load(best).state.step:
        return None
    try:
        return Measurement(result["step"], Counts.model_validate(result))
    except ValidationError:
        raise InputError(
            f"{run.file(RESULT)} is damaged: use an intact copy, or delete it"
        ) from None


def measure(run: Run) -> Measurement | None:
    """The run's published episodes, played on the fast engine, or None if it cannot be played.

    `result.json` has the last word on the counts. It holds no places, so its episodes are played
    again for those, and are kept only if they end as it says.
    """
    if not run.checkpoint("best").exists() or run.settings().network == "custom":
        return None
    recorded, agent = stored(run), agents.load(run)
    stages = agent.settings.stages
    each = EPISODES if len(stages) == 1 else max(EPISODES // len(stages), _MIN_EPISODES_PER_STAGE)
    if recorded:
        if recorded.counts.episodes > _MOST_REPLAYED:
            return recorded
        each = max(recorded.counts.episodes // len(stages), 1)
    episodes = agent.play(Protocol(engine="fast", episodes=each))
    results = tuple(episode.result for episode in episodes)
    counts = _count(results)
    if len(stages) > 1:
        counts.stages = {s: _count(tuple(r for r in results if r.start.stage == s)) for s in stages}
    if recorded:
        return replace(recorded, results=results) if recorded.counts == counts else recorded
    return Measurement(agent.step, counts, results)


def _count(results: tuple[Result, ...]) -> Counts:
    outcomes = Counter(result.outcome for result in results)
    return Counts(episodes=len(results), clears=outcomes["clear"], outcomes=outcomes)


def over_seeds(seeds: list[Counts]) -> tuple[float, float, float]:
    """The mean clear rate of runs that differ only in their seed, and the ends of its 95% interval.

    The interval is Student's t over the seeds' rates, which allows for the spread between seeds.
    It is never narrower than the Wilson interval of all the episodes, since seeds may tie.
    """
    rates = [counts.rate for counts in seeds]
    mean = fmean(rates)
    low, high = wilson(sum(c.clears for c in seeds), sum(c.episodes for c in seeds))
    if len(rates) > 1:
        t = _STUDENT_T[max(degrees for degrees in _STUDENT_T if degrees < len(rates))]
        margin = t * stdev(rates) / math.sqrt(len(rates))
        low, high = min(low, mean - margin), max(high, mean + margin)
    return mean, max(low, 0.0), min(high, 1.0)
