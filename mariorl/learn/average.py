"""An exponential moving average (EMA) of a policy's weights, at a lower temperature.

An average plays better than the weights of any one step. And a policy that is learning has to
hedge, to explore or because it is unsure what its teacher would do, which in play only costs lives.
"""

from mariorl.config.recipe import AgentSettings
from mariorl.networks.policy import Policy, clone


class WeightAverage:
    """Follows a policy as it learns. With `average` off, it is that policy itself."""

    def __init__(self, live: Policy, settings: AgentSettings) -> None:
        self._live, self._rate = live, settings.average_rate
        self.policy = clone(live) if settings.average else live
        self.policy.temperature = settings.temperature

    def follow(self) -> None:
        """Move towards the live weights."""
        for old, new in zip(self.policy.parameters(), self._live.parameters(), strict=True):
            old.data.lerp_(new.data, self._rate)
        for kept, live in zip(self.policy.buffers(), self._live.buffers(), strict=True):
            kept.copy_(live)  # such as a user's batch normalisation
