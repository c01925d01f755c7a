"""Summing up episodes: clear rates with their intervals."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean, median, pstdev, stdev
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt, model_validator

from mariorl.envs.episodes import Result
from mariorl.game.level import Level
from mariorl.game.stages import ALL, GAME

_Z = NormalDist().inv_cdf(0.975)


def wilson(clears: int, episodes: int) -> tuple[float, float]:
    """The Wilson 95% interval of a clear rate."""
    centre = clears + _Z**2 / 2
    spread = _Z * math.sqrt(clears * (episodes - clears) / episodes + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (episodes + _Z**2) for sign in (-1, 1))
    return low if clears else 0.0, high if clears < episodes else 1.0


def student_t(level: float, degrees: float) -> float:
    """How many standard errors each side of a mean its interval takes, at a level such as 0.95."""
    # With t = sqrt(degrees) tan(angle), the density is a power of the angle's cosine.
    edges = np.linspace(0, np.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(level * mass[-1], mass, edges[1:]))


class Score(BaseModel):
    """How some episodes ended. It can be read from what `eval --json` prints."""

    episodes: PositiveInt
    clears: NonNegativeInt
    outcomes: dict[str, NonNegativeInt]
    stages: dict[str, "Score"] = {}
    """Each stage's own score, where there are several."""

    @model_validator(mode="after")
    def _check_clears(self) -> Self:
        if self.clears > self.episodes:
            raise ValueError("there are more clears than episodes")
        return self

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Score":
        """Count some results."""
        outcomes, levels = Counter(result.outcome for result in results), by_level(results)
        stages = {level.name: cls.of(own) for level, own in levels.items() if len(levels) > 1}
        ranked = dict(outcomes.most_common())
        return cls(episodes=len(results), clears=outcomes["clear"], outcomes=ranked, stages=stages)

    @property
    def rate(self) -> float:
        """The share of the episodes that cleared."""
        return self.clears / self.episodes

    @property
    def lowest_rate(self) -> float:
        """The clear rate of the worst stage."""
        return min(score.rate for score in self.stages.values() or [self])


def by_level(results: Iterable[Result]) -> dict[Level, list[Result]]:
    """Each level's own results."""
    parts: dict[Level, list[Result]] = {}
    for result in results:
        parts.setdefault(result.start.level, []).append(result)
    return parts


def figures(results: Sequence[Result]) -> dict[str, Any]:
    """Episodes or playthroughs, summed up under the keys of `eval --json`."""
    score, rewards = Score.of(results), [result.reward for result in results]
    frames = [len(result.tape.buttons) for result in results if result.cleared]
    shared = score.model_dump(exclude={"stages"}) | {
        "clear_rate": score.rate,
        "clear_rate_ci95": list(wilson(score.clears, score.episodes)),
        "mean_reward": fmean(rewards),
        "std_reward": pstdev(rewards),
        "mean_progress": fmean(result.progress for result in results),
        "median_frames": median(frames) if frames else None,
        "distinct_episodes": len({result.tape for result in results}),
    }
    if results[0].start.level != GAME:
        covered = (each.start.level.covered(each.progress, each.cleared) for each in results)
        return shared | {"mean_covered": fmean(covered), "calls": sum(r.steps for r in results)}
    deaths = np.sum([result.deaths for result in results], axis=0).tolist()
    ended_in = Counter(ALL[result.stages].name for result in results if not result.cleared)
    return shared | {
        "mean_stages": fmean(result.stages for result in results),
        "mean_deaths": sum(deaths) / len(results),
        "deaths_by_stage": {stage.name: n for stage, n in zip(ALL, deaths, strict=True) if n},
        "ended_in": dict(sorted(ended_in.items())),
    }


def over_seeds(seeds: list[Score]) -> tuple[float, float, float]:
    """The mean clear rate of runs that differ only in their seed, and the ends of its 95% interval.

    The interval is Student's t over the seeds' rates, which allows for the spread between seeds.
    It is never narrower than the Wilson interval of all the episodes, since seeds may tie.
    """
    rates = [score.rate for score in seeds]
    mean = fmean(rates)
    low, high = wilson(sum(s.clears for s in seeds), sum(s.episodes for s in seeds))
    if len(rates) > 1:
        margin = student_t(0.95, len(rates) - 1) * stdev(rates) / math.sqrt(len(rates))
        low, high = min(low, mean - margin), max(high, mean + margin)
    return mean, max(low, 0.0), min(high, 1.0)
