"""Teaching a pixel policy from PPO's tile policy, on the same steps, while that one learns.

As the teacher gets good, the student plays more and more of the rollouts itself, so that it is
taught what to do after its own mistakes. PPO learns only from the teacher's own rollouts.
"""

import os

import torch
from torch import Tensor

from mariorl.envs.fast import FastVecEnv
from mariorl.learn import optimizer, policy, rollouts
from mariorl.learn.ppo import FastPPO, check_finite

_LEARNING_RATE = float(os.environ.get("SLR", 3e-3))
_BATCH = int(os.environ.get("SB", 256))
_MOST_TURNS = float(
    os.environ.get("ST", 0.75)
)  # the share of rollouts that the student plays, at most
_TRUST = float(
    os.environ.get("TR", 0.7)
)  # the clear rate at which the teacher starts to give up turns
_VALUE_WEIGHT = 0.1  # the student's value is for show; it must not crowd out the actions


class Student:
    """A pixel policy that sees every step of its teacher's PPO."""

    def __init__(self, teacher: FastPPO) -> None:
        assert isinstance(teacher.env, FastVecEnv)
        self._teacher, self._env = teacher, teacher.env
        self.policy = policy.build(teacher.settings, "pixels").to(teacher.device)
        self.policy.bfloat16 = teacher.policy.bfloat16
        self.optimizer = optimizer.build(self.policy, teacher.settings, _LEARNING_RATE)
        count = teacher.n_envs * teacher.n_steps
        self._pixels = rollouts.storage(count, self.policy.observation_space, teacher.device)
        self._turns_owed, self._trusts = 0.0, False
        teacher.policy.second_opinion = self._look  # type: ignore[method-assign]

    def _look(self, log_probs: Tensor) -> Tensor:
        teacher, pixels = self._teacher, torch.as_tensor(self._env.pixels).to(self._pixels.device)
        self._pixels[teacher.rollout_buffer.next_rows] = pixels
        return log_probs if teacher.is_playing else self.policy.heads(pixels)[0]

    def study(self, mastery: float) -> None:
        """Make one pass over the last rollout, and decide who plays the next."""
        teacher, stored = self._teacher, self._teacher.rollout_buffer
        with torch.no_grad():
            wanted, worth = teacher.policy.heads(stored.observations)
        self.optimizer.scale_rates(teacher.share)
        gaps: list[Tensor] = []
        for rows in teacher.minibatches(_BATCH):
            log_probs, values = self.policy.heads(self._pixels.index_select(0, rows))
            gap = (wanted[rows].exp() * (wanted[rows] - log_probs)).sum(1).mean()
            self.optimizer.zero_grad()
            (gap + _VALUE_WEIGHT * torch.nn.functional.mse_loss(values, worth[rows])).backward()
            self.optimizer.step()
            gaps.append(gap.detach())
        check_finite(mean := torch.stack(gaps).mean().item())
        teacher.logger.record("train/student_kl", mean)
        self._trusts |= mastery >= _TRUST
        turns, self._turns_owed = divmod(self._turns_owed + _MOST_TURNS * self._trusts, 1)
        teacher.is_playing = not turns
