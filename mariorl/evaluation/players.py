"""What evaluation asks of whatever plays, and our own policies in that role."""

from typing import Any, Protocol

import numpy as np
import torch

from mariorl.nes.state import Array
from mariorl.networks.policy import Policy

MOST_GAMES = 128


class Player(Protocol):
    """All that evaluation needs of an agent."""

    @property
    def most_games(self) -> int:
        """How many it can play at once."""

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        """Each action's probability and the expected reward or NaN, for each of some games.

        `state` has an object for each game, which the player may replace and is then given back.
        At an episode's first step, it is the episode's seed.
        """


class Informed:
    """A `Player` of one game at a time, which is also told that game's `info` before each step."""

    most_games = 1

    def hear(self, infos: list[dict[str, Any]]) -> None:
        """Keep it for `act`."""
        (self.info,) = infos


class PolicyPlayer:
    """One of our policies, computed in float32."""

    most_games = MOST_GAMES

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        seen = torch.as_tensor(observations, device=self._policy.device)
        log_probs, values = self._policy.infer(seen, exact=True)
        return np.exp(log_probs, dtype=np.float64), values
