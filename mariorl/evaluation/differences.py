"""How far one arm's clear rate is from another's, allowing for the luck of seeds and of levels."""

import math

import numpy as np

from mariorl.evaluation.scores import student_t
from mariorl.nes.state import Array


def _variance_over_seeds(rates: Array, episodes: int) -> float:
    """That of an arm's mean. Seeds may tie, so it is at least that of the episodes alone."""
    count = rates.size * episodes
    smoothed = (rates.mean() * count + 1) / (count + 2)
    return float(max(rates.mean(1).var(ddof=1) / len(rates), smoothed * (1 - smoothed) / count))


def interval(
    arm: Array, baseline: Array, episodes: int, level: float = 0.95
) -> tuple[float, float, float]:
    """The difference of the means, and the ends of its interval. Rows are seeds, columns levels.

    Seeds and levels both count as samples, as in rliable's bootstrap over runs and tasks (Agarwal
    and others, 2021). But a bootstrap of three seeds is far too narrow, so their variances go into
    Welch's t interval instead.
    """
    by_level = arm.mean(0) - baseline.mean(0)
    parts = [(_variance_over_seeds(rates, episodes), len(rates) - 1) for rates in (arm, baseline)]
    if (levels := len(by_level)) > 1:
        parts.append((by_level.var(ddof=1) / levels, levels - 1))
    variances, degrees = np.array(parts).T
    t = student_t(level, variances.sum() ** 2 / (variances**2 / degrees).sum())
    mean, margin = float(by_level.mean()), t * math.sqrt(variances.sum())
    return mean, max(mean - margin, -1.0), min(mean + margin, 1.0)
