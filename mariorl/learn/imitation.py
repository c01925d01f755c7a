"""Behaviour cloning of the route, at the places where the agent nearly always fails.

Some moves, such as pressing down on one pipe, are too rare to be found by chance once the policy
has settled. The loss fades as soon as the agent starts to get past.
"""

import numpy as np
import torch

from mariorl.config.settings import Settings
from mariorl.curriculum.practice import Practice
from mariorl.envs.observations import tile_count
from mariorl.learn.losses import Demonstrations
from mariorl.learn.transfers import send

_STUCK = 0.5  # the rate of failure at which the loss begins
_BATCH = 64


class Imitation:
    """The routes' tiles and actions, from which PPO's minibatches take demonstrations."""

    def __init__(self, settings: Settings, curriculum: Practice, device: torch.device) -> None:
        self._weight, self._device = settings.imitation_weight, device
        self._failure, self._segments = curriculum.segments.failure, curriculum.path_segments
        self._shares = 1 / np.bincount(self._segments)[self._segments]
        self._seen = curriculum.path_tiles[:, : tile_count(settings)]
        self._actions = np.array([settings.buttons.index(b) for b in curriculum.path_buttons])

    def draw(self, random: np.random.Generator) -> Demonstrations | None:
        """Some steps of the routes from where the agent is stuck, if it is stuck anywhere."""
        need = np.maximum(self._failure - _STUCK, 0)[self._segments] / (1 - _STUCK) * self._shares
        if not (self._weight and need.any()):
            return None
        rows = random.choice(len(need), _BATCH, p=need / need.sum())
        arrays = self._seen[rows], self._actions[rows], np.float32(self._weight * need.sum())
        return Demonstrations(*(send(array, self._device) for array in arrays))
