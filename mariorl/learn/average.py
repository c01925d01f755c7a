"""A running average of a network's weights, which plays better than the weights of any one step."""

import copy

from mariorl.learn.policy import Policy

_RATE = 0.12  # how far the average moves after each update


class Average:
    """Follows a policy as it learns."""

    def __init__(self, live: Policy) -> None:
        self._live = live
        self.policy = copy.deepcopy(live, {id(live.optimizer): None})

    def follow(self) -> None:
        """Move towards the live weights."""
        for old, new in zip(self.policy.parameters(), self._live.parameters(), strict=True):
            old.data.lerp_(new.data, _RATE)
