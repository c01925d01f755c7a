"""Teaching a pixel policy from PPO's tile policy, on the same steps, while that one learns.

Once the teacher is good, the student plays every other rollout itself, so that it is taught
what to do after its own mistakes. PPO learns only from the teacher's own rollouts.
"""

from itertools import islice

import torch
from torch import Tensor

from mariorl.envs.fast import FastVecEnv
from mariorl.learn import optimizer, policy, rollouts
from mariorl.learn.average import WeightAverage
from mariorl.learn.policy import Policy
from mariorl.learn.ppo import FastPPO, check_finite

_LEARNING_RATE = 4e-3
_BATCHES = 8  # in a rollout
_EARLY_BATCHES = 1  # of those, while the teacher has little to teach
_ROUND = 2  # rollouts, of which a trusted teacher plays one
_VALUE_WEIGHT = 0.002  # the student's value is for show; it must not crowd out the actions


class Distiller:
    """A pixel policy that sees every step of its teacher's PPO."""

    def __init__(self, teacher: FastPPO, model: Policy) -> None:
        """`model` is the tile policy whose choices to learn."""
        assert isinstance(teacher.env, FastVecEnv)
        self._teacher, self._model, self._env = teacher, model, teacher.env
        self.policy = policy.build(teacher.settings, "pixels").to(teacher.device)
        self.policy.uses_bfloat16 = teacher.policy.uses_bfloat16
        self.average = WeightAverage(self.policy)
        self.optimizer = optimizer.build(self.policy, teacher.settings, _LEARNING_RATE)
        self.trusts = False
        """Whether the teacher is good enough to give up most of its turns."""
        count = teacher.n_envs * teacher.n_steps
        self._pixels = rollouts.storage(count, self.policy.observation_space, teacher.device)
        teacher.policy.second_opinion = self._look  # type: ignore[method-assign]

    def _look(self, log_probs: Tensor) -> Tensor:
        teacher, pixels = self._teacher, torch.as_tensor(self._env.pixels).to(self._pixels.device)
        self._pixels[teacher.rollout_buffer.next_rows] = pixels
        return log_probs if teacher.is_playing else self.average.policy.heads(pixels)[0]

    def study(self) -> None:
        """Learn from the last rollout, and decide who plays the next."""
        teacher, gaps = self._teacher, []
        batches = teacher.minibatches(-(-len(self._pixels) // _BATCHES))
        for rows in islice(batches, _BATCHES if self.trusts else _EARLY_BATCHES):
            with torch.no_grad():
                wanted, worth = self._model.heads(teacher.rollout_buffer.observations[rows])
            log_probs, values = self.policy.heads(self._pixels.index_select(0, rows))
            gap = (wanted.exp() * (wanted - log_probs)).sum(1).mean()
            self.optimizer.zero_grad()
            (gap + _VALUE_WEIGHT * torch.nn.functional.mse_loss(values, worth)).backward()
            self.optimizer.step()
            gaps.append(gap.detach())
        check_finite(mean := torch.stack(gaps).mean().item())
        teacher.logger.record("train/student_kl", mean)
        self.average.follow()
        turn = teacher.num_timesteps // len(self._pixels) % _ROUND
        teacher.is_playing = not (self.trusts and turn)
