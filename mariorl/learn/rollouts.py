"""Rollout storage: allocated once, on the device, with observations in their own type."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from mariorl.learn.losses import Minibatch
from mariorl.nes.state import Array


def storage(count: int, space: spaces.Space[Any], device: torch.device) -> Tensor:
    """Room for some observations."""
    dtype = torch.from_numpy(np.zeros(0, space.dtype)).dtype
    return torch.zeros((count, *(space.shape or ())), dtype=dtype, device=device)


class Rollouts:
    """What SB3's `collect_rollouts` needs of a buffer. Rows go game by game, as in SB3's own."""

    def __init__(
        self, n_steps: int, observation_space: spaces.Space[Any], action_space: spaces.Space[Any],
        device: torch.device, gamma: float, gae_lambda: float, n_envs: int,
    ) -> None:  # fmt: skip
        self._gamma, self._lambda, self._steps = gamma, gae_lambda, n_steps
        self.observations = storage(n_envs * n_steps, observation_space, device)
        self.actions = storage(n_envs * n_steps, action_space, device)
        columns = torch.zeros((4, n_envs * n_steps), device=device)
        self.log_probs, self.values, self.advantages, self.returns = columns
        self._rewards, self._starts = np.zeros((2, n_envs, n_steps), np.float32)
        self._step = 0

    @property
    def next_rows(self) -> slice:
        """Where the coming step goes."""
        return slice(self._step, None, self._steps)

    def reset(self) -> None:
        """Start the next rollout."""
        self._step = 0

    def add(
        self, obs: Array, action: Array, reward: Array, episode_start: Array, value: Tensor,
        log_prob: Tensor,
    ) -> None:  # fmt: skip
        """Store one step of every game."""
        rows = self.next_rows
        self.observations[rows] = torch.as_tensor(obs)
        self.actions[rows] = torch.as_tensor(action[:, 0])
        self.values[rows], self.log_probs[rows] = value[:, 0], log_prob
        self._rewards[:, self._step], self._starts[:, self._step] = reward, episode_start
        self._step += 1

    def compute_returns_and_advantage(self, last_values: Tensor, dones: Array) -> None:
        """Generalised advantage estimation."""
        values = self.values.cpu().numpy().reshape(self._rewards.shape)
        discounts = self._gamma * (1 - np.column_stack((self._starts[:, 1:], dones)))
        following = np.column_stack((values[:, 1:], last_values.cpu().numpy()))
        advantages = self._rewards + discounts * following - values
        for step in reversed(range(self._steps - 1)):
            advantages[:, step] += self._lambda * discounts[:, step] * advantages[:, step + 1]
        self.advantages.copy_(torch.from_numpy(advantages.ravel()))
        torch.add(self.advantages, self.values, out=self.returns)

    def shuffled(self, random: np.random.Generator, size: int, epochs: int = 1) -> Iterator[Tensor]:
        """The rows of each minibatch."""
        for _ in range(epochs):
            order = torch.as_tensor(random.permutation(len(self.actions)))
            yield from order.to(self.actions.device).split(size)

    def minibatch(self, rows: Tensor) -> Minibatch:
        """What PPO's loss needs of some rows."""
        columns = self.observations, self.actions, self.log_probs, self.advantages, self.returns
        return Minibatch(*(column.index_select(0, rows) for column in columns))
