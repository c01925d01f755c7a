"""Whether new weights are better than the best so far, judged on episodes that both play.

The holder's old score is never used: it was chosen for being high, so it is partly luck. Seeds on
which exactly one of the two clears are counted, as in McNemar's test.
"""

import math
from collections.abc import Callable, Sequence

from mariorl.envs.episodes import Result

_CLEAR_LEAD = 2.0  # standard errors, with which a challenger wins during the run
_DECISIVE_LEAD = 3.0  # standard errors, with which either side ends the final play-off early


type PlayPairs = Callable[[int], Sequence[tuple[Result, Result]]]
"""Plays a number of fresh seeds of each stage, and returns the challenger's and the holder's
episode for each. It returns none when there is no time left."""


def challenger_wins(play: PlayPairs, first: int, most: int, final: bool) -> bool:
    """Play `first` seeds, and keep doubling that up to `most` while the result is open.

    A run has many challengers, and one of them is bound to be lucky, so each needs a clear lead.
    The `final` one is alone and has trained longest, so a tie is enough for it.
    """
    pairs, played = list(play(first)), first
    if not any(holder.cleared for _, holder in pairs):
        challenger_clears = any(challenger.cleared for challenger, _ in pairs)
        return challenger_clears or sum(new.progress - old.progress for new, old in pairs) >= 0
    while True:
        differences = [challenger.cleared - holder.cleared for challenger, holder in pairs]
        lead = sum(differences) / math.sqrt(max(sum(map(abs, differences)), 1))
        is_open = abs(lead) < _DECISIVE_LEAD if final else 0 < lead < _CLEAR_LEAD
        count = min(played, most - played)
        if not is_open or count <= 0 or not (more := play(count)):
            return lead >= (0 if final else _CLEAR_LEAD)
        pairs += more
        played += count
