"""Teaching a pixel policy from PPO's tile policy, on the same steps, while that one learns."""

import torch
from stable_baselines3.common.callbacks import BaseCallback

from mariorl.envs.fast import FastVecEnv
from mariorl.learn import optimizer, policy, rollouts
from mariorl.learn.ppo import FastPPO, check_finite

import os
_LEARNING_RATE = float(os.environ.get("SLR",2e-3))
_BATCH = int(os.environ.get("SB",256))
_STRIDE = int(os.environ.get("SS",1))
_VALUE_WEIGHT = 0.1  # the student's value is for show; it must not crowd out the actions


class Student(BaseCallback):
    """After each rollout, moves a pixel policy towards the teacher's choices at those moments."""

    model: FastPPO

    def __init__(self, teacher: FastPPO) -> None:
        super().__init__()
        assert isinstance(teacher.env, FastVecEnv)
        env = self._env = teacher.env
        self.policy = policy.build(teacher.settings, "pixels").to(teacher.device)
        self.policy.bfloat16 = teacher.policy.bfloat16
        self.optimizer = optimizer.build(self.policy, teacher.settings, _LEARNING_RATE)
        count = env.num_envs * -(-teacher.n_steps // _STRIDE)
        self._pixels = rollouts.storage(count, self.policy.observation_space, teacher.device)
        self._tiles = rollouts.storage(count, teacher.observation_space, teacher.device)

    def _on_step(self) -> bool:
        index, skipped = divmod(self.locals["n_steps"], _STRIDE)
        if not skipped:
            rows = slice(index * self._env.num_envs, (index + 1) * self._env.num_envs)
            self._pixels[rows] = torch.as_tensor(self._env.pixels)
            self._tiles[rows] = torch.as_tensor(self.locals["new_obs"])
        return True

    def study(self) -> None:
        """One pass over the last rollout."""
        with torch.no_grad():
            wanted, worth = self.model.policy.heads(self._tiles)
        self.optimizer.scale_rates(self.model.share)
        order = torch.as_tensor(self.model.shuffler.permutation(len(wanted))).to(wanted.device)
        gaps = []
        for rows in order.split(_BATCH):
            log_probs, values = self.policy.heads(self._pixels.index_select(0, rows))
            gap = (wanted[rows].exp() * (wanted[rows] - log_probs)).sum(1).mean()
            self.optimizer.zero_grad()
            (gap + _VALUE_WEIGHT * torch.nn.functional.mse_loss(values, worth[rows])).backward()
            self.optimizer.step()
            gaps.append(gap.detach())
        check_finite(mean := torch.stack(gaps).mean().item())
        self.logger.record("train/student_kl", mean)
