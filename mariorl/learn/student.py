"""Teaching a pixel policy from PPO's tile policy, on the same steps, while that one learns.

Once the teacher is good, the student plays most rollouts itself, so that it is taught what to do
after its own mistakes. PPO learns only from the teacher's own rollouts.
"""

import copy
from itertools import islice

import torch
from torch import Tensor

from mariorl.envs.fast import FastVecEnv
from mariorl.learn import optimizer, policy, rollouts
from mariorl.learn.ppo import FastPPO, check_finite

_LEARNING_RATE = 2e-3
_BATCHES = 8  # in a rollout
_EARLY_BATCHES = 2  # of those, while the teacher has little to teach
_ROUND = 4  # rollouts, of which a trusted teacher plays one
_AVERAGING = 0.1  # how far the average moves after each rollout
_VALUE_WEIGHT = 0.1  # the student's value is for show; it must not crowd out the actions


class Student:
    """A pixel policy that sees every step of its teacher's PPO."""

    def __init__(self, teacher: FastPPO) -> None:
        assert isinstance(teacher.env, FastVecEnv)
        self._teacher, self._env = teacher, teacher.env
        self.policy = policy.build(teacher.settings, "pixels").to(teacher.device)
        self.policy.uses_bfloat16 = teacher.policy.uses_bfloat16
        self.average = copy.deepcopy(self.policy)
        """A running average of the weights, which plays better than any one step's."""
        self.optimizer = optimizer.build(self.policy, teacher.settings, _LEARNING_RATE)
        self.trusts = False
        """Whether the teacher is good enough to give up most of its turns."""
        count = teacher.n_envs * teacher.n_steps
        self._pixels = rollouts.storage(count, self.policy.observation_space, teacher.device)
        teacher.policy.second_opinion = self._look  # type: ignore[method-assign]

    def _look(self, log_probs: Tensor) -> Tensor:
        teacher, pixels = self._teacher, torch.as_tensor(self._env.pixels).to(self._pixels.device)
        self._pixels[teacher.rollout_buffer.next_rows] = pixels
        return log_probs if teacher.is_playing else self.average.heads(pixels)[0]

    def study(self) -> None:
        """Learn from the last rollout, and decide who plays the next."""
        teacher, gaps = self._teacher, []
        batches = teacher.minibatches(-(-len(self._pixels) // _BATCHES))
        for rows in islice(batches, _BATCHES if self.trusts else _EARLY_BATCHES):
            with torch.no_grad():
                wanted, worth = teacher.policy.heads(teacher.rollout_buffer.observations[rows])
            log_probs, values = self.policy.heads(self._pixels.index_select(0, rows))
            gap = (wanted.exp() * (wanted - log_probs)).sum(1).mean()
            self.optimizer.zero_grad()
            (gap + _VALUE_WEIGHT * torch.nn.functional.mse_loss(values, worth)).backward()
            self.optimizer.step()
            gaps.append(gap.detach())
        check_finite(mean := torch.stack(gaps).mean().item())
        teacher.logger.record("train/student_kl", mean)
        for old, new in zip(self.average.parameters(), self.policy.parameters(), strict=True):
            old.data.lerp_(new.data, _AVERAGING)
        turn = teacher.num_timesteps // len(self._pixels) % _ROUND
        teacher.is_playing = not (self.trusts and turn)
