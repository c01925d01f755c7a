"""The agent's weights: a running average of those that are learning, made more decisive.

An average plays better than the weights of any one step. And a policy that is learning has to
hedge, to explore or because it is unsure what its teacher would do, which in play only costs lives.
"""

from mariorl.learn.policy import Policy, clone

SHARPNESS = 2.5  # the factor on the action head; the agent still samples its actions
_RATE = 0.12  # how far the average moves after each update


class WeightAverage:
    """Follows a policy as it learns."""

    def __init__(self, live: Policy, sharpness: float = SHARPNESS) -> None:
        self._live, self._sharpness = live, sharpness
        self.policy = clone(live)

    def follow(self) -> None:
        """Move towards the live weights."""
        pairs = zip(self.policy.named_parameters(), self._live.parameters(), strict=True)
        for (name, old), new in pairs:
            old.data.lerp_(new.data * self._sharpness if "action_net" in name else new.data, _RATE)
