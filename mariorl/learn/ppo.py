"""SB3's PPO with our rollout storage and update. Collection, callbacks and logging are SB3's."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.errors import RunError
from mariorl.learn import hardware, optimizer, policy
from mariorl.learn.optimizer import Optimizer
from mariorl.learn.policy import Policy
from mariorl.learn.rollouts import Rollouts

_STATISTICS = (
    "loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction",
)  # fmt: skip
_FINAL_SHARE = 0.1  # of the learning rate and the entropy bonus, once fully annealed


def share_left(progress: float) -> float:
    """Of the first learning rate and entropy bonus, at a point from 0, the start, to 1, the end."""
    return 1 - (1 - _FINAL_SHARE) * min(progress, 1)


def check_finite(*numbers: float) -> None:
    """End training before weights that have blown up can be saved."""
    if not np.isfinite(numbers).all():
        raise RunError("the loss became NaN, which a lower learning_rate should prevent")


class FastPPO(PPO):
    """PPO for a set of actions, which waits for the device once an update."""

    policy: Policy
    rollout_buffer: Rollouts  # type: ignore[assignment]

    def __init__(self, env: VecEnv, settings: Settings, seed: int) -> None:
        obs = "tiles" if settings.teacher else settings.obs
        passed = {"n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda"}
        passed |= {"clip_range", "ent_coef", "vf_coef", "normalize_advantage"}
        super().__init__(
            Policy,
            env,
            max_grad_norm=settings.max_grad_norm or float("inf"),
            rollout_buffer_class=Rollouts,  # type: ignore[arg-type]
            policy_kwargs=policy.arguments(settings, obs),
            seed=seed,
            device=hardware.device(settings.device),
            **settings.model_dump(include=passed),
        )
        self.settings = settings
        self.policy.uses_bfloat16 = hardware.uses_bfloat16(settings.precision, self.device)
        self.optimizer: Optimizer = optimizer.build(self.policy, settings, settings.learning_rate)
        self.policy.optimizer = self.optimizer
        self.shuffler: Any = np.random.default_rng(seed)
        self.extra_loss: Callable[[], Tensor | float] = lambda: 0.0
        self.is_playing = True
        """False while the actions of a rollout are a student's."""

    def anneal(self, progress: float) -> None:
        """Set the schedules to a point from 0 to 1."""
        if self.settings.anneal:
            self.ent_coef = self.settings.ent_coef * share_left(progress)
            self.optimizer.scale_rates(share_left(progress))

    def go_on(self) -> bool:
        """Whether to go on with an update. A trainer may replace this, to stop in time."""
        return True

    def minibatches(self, size: int, epochs: int = 1) -> Iterator[Tensor]:
        """The rollout's rows, shuffled: one batch, and more for as long as `go_on` allows."""
        for _ in range(epochs):
            order = torch.as_tensor(self.shuffler.permutation(self.n_envs * self.n_steps))
            for rows in order.to(self.device).split(size):
                yield rows
                if not self.go_on():
                    return

    def _clipped_loss(self, log_probs: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """PPO's policy loss on some rows, and the log of each one's probability ratio."""
        stored, clip = self.rollout_buffer, self.settings.clip_range
        advantages = stored.advantages[rows]
        if self.normalize_advantage:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        log_ratio = log_probs.gather(1, stored.actions[rows, None])[:, 0] - stored.log_probs[rows]
        ratio = log_ratio.exp()
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
        return -gain.mean(), log_ratio

    def train(self) -> None:
        if not self.is_playing:
            return
        self.policy.set_training_mode(True)
        stored = self.rollout_buffer
        measured = [
            self._descend(rows) for rows in self.minibatches(self.batch_size, self.n_epochs)
        ]
        self._n_updates += self.n_epochs
        explained = 1 - stored.advantages.var() / stored.returns.var().clamp_min(1e-12)
        size = torch.nn.utils.get_total_norm(self.policy.parameters())
        *means, explained_variance, norm = torch.cat(
            (torch.stack(measured).mean(0), torch.stack((explained, size)))
        ).tolist()
        check_finite(*means, norm)
        for name, mean in zip(_STATISTICS, means, strict=True):
            self.logger.record(f"train/{name}", mean)
        self.logger.record("train/explained_variance", explained_variance)
        self.logger.record("train/learning_rate", self.optimizer.param_groups[0]["lr"])
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _descend(self, rows: Tensor) -> Tensor:
        """One gradient step on a minibatch; returns its statistics."""
        stored, clip = self.rollout_buffer, self.settings.clip_range
        log_probs, values = self.policy.heads(stored.observations.index_select(0, rows))
        policy_loss, log_ratio = self._clipped_loss(log_probs, rows)
        value_loss = torch.nn.functional.mse_loss(values[:, 0], stored.returns[rows])
        entropy_loss = (log_probs.exp() * log_probs).sum(1).mean()
        loss = policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss

        self.optimizer.zero_grad()
        (loss + self.extra_loss()).backward()
        if self.settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
        self.optimizer.step()
        with torch.no_grad():
            change = log_ratio.expm1()
            kl, clip_fraction = (change - log_ratio).mean(), (change.abs() > clip).float().mean()
            return torch.stack((loss, policy_loss, value_loss, entropy_loss, kl, clip_fraction))
