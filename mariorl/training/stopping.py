"""Whether an agent has reached the target: Wald's sequential probability ratio test.

A run may try many times, so the tries share one allowance for a false claim (alpha spending).
However many there are, an agent that is `MARGIN` short of the target passes any of them with a
probability of `ALPHA` at most. Each stage has to pass, so several stages need no further allowance.
"""

import math
from collections.abc import Callable, Mapping, Sequence

ALPHA = 0.05
MARGIN = 0.04
_CLEARLY_BETTER = 0.05  # the test is tuned to pass an agent that is this far above the target
_BETA = 0.15  # the chance that a try gives up on such an agent
_FEWEST_EPISODES, _MOST_AT_ONCE = 20, 100  # of each stage, in a batch
_LEAST_ALLOWANCE = 2.5  # times the episodes in which an agent that never fails would pass

type PlayEpisodes = Callable[[Mapping[str, int]], Mapping[str, int]]
"""Plays a number of fresh episodes of each given stage, and returns how many of them cleared."""


def alpha_of_try(earlier_tries: int) -> float:
    """A try's share of `ALPHA`. The shares are 1/3, 1/6, 1/10 and so on, which add up to 1."""
    return ALPHA * 2 / ((earlier_tries + 2) * (earlier_tries + 3))


def reaches_target(
    play: PlayEpisodes, stages: Sequence[str], target: float, earlier_tries: int, affordable: int
) -> bool:
    """Play until every stage has passed the test, or one has failed it.

    An agent that is just about at the target could take very long to tell. So a try gives up once
    a stage has played its `affordable` episodes, and training goes on instead.
    """
    short = max(target - MARGIN, target / 2)
    better = min(target + _CLEARLY_BETTER, (1 + target) / 2)
    # The evidence is the log of the likelihood ratio of those two clear rates.
    per_clear = math.log(better / short)
    per_failure = math.log(max(1 - better, 1e-12) / (1 - short))
    passing, failing = -math.log(alpha_of_try(earlier_tries)), math.log(_BETA / len(stages))

    most = max(affordable, _LEAST_ALLOWANCE * passing / per_clear)

    evidence = dict.fromkeys(stages, 0.0)  # of the stages that have yet to pass
    clears, episodes = dict.fromkeys(stages, 0), dict.fromkeys(stages, 0)
    while evidence:
        # Episodes are cheaper in batches, so play those that would pass with one failure.
        counts = {
            stage: min(
                max(math.ceil((passing - so_far - per_failure) / per_clear), _FEWEST_EPISODES),
                _MOST_AT_ONCE,
            )
            for stage, so_far in evidence.items()
        }
        for stage, cleared in play(counts).items():
            clears[stage] += cleared
            episodes[stage] += counts[stage]
            evidence[stage] += cleared * per_clear + (counts[stage] - cleared) * per_failure
            if evidence[stage] >= passing and clears[stage] >= target * episodes[stage]:
                del evidence[stage]
            elif evidence[stage] <= failing or episodes[stage] >= most:
                return False
    return True
