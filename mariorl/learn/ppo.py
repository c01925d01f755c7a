"""Stable-Baselines3's PPO, with our own update."""

from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.learn import losses
from mariorl.learn.imitation import Imitation
from mariorl.learn.learner import KeepGoing, Learner
from mariorl.learn.optimizer import check_finite
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.transfers import send
from mariorl.nes.state import Array
from mariorl.networks.policy import Policy

_KL = losses.PPO_STATISTICS.index("approx_kl")
_PASSED = {
    "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef",
    "normalize_advantage",
}  # fmt: skip


class FastPPO(Learner, PPO):
    """PPO for a set of actions, which waits for the device once an update."""

    part = "ppo"
    policy: Policy
    imitation: Imitation | None = None

    def __init__(self, env: VecEnv, settings: Settings, *others: Any) -> None:
        options: Any = settings.model_dump(include=_PASSED) | {"_init_setup_model": False}
        super().__init__(env, settings, *others, max_grad_norm=settings.max_grad_norm, **options)
        self.clip_range = FloatSchedule(settings.clip_range)

    @property
    def _left(self) -> float:
        return self.schedule.share_left(self.schedule.annealed)

    def _coefficients(self) -> losses.Coefficients:
        """As a callback has left them. An entropy bonus that it has set is not annealed."""
        if self.n_steps != self.settings.n_steps or self.clip_range_vf is not None:
            raise InputError("a callback cannot set n_steps or clip_range_vf here: leave them be")
        clip_range = FloatSchedule(self.clip_range)(self._current_progress_remaining)
        ent_coef = self.ent_coef * (self._left if self.ent_coef == self.settings.ent_coef else 1)
        annealed: Any = clip_range, ent_coef
        clip, entropy = send(annealed, self.device).float() if self._graphs.is_on else annealed
        return losses.Coefficients(clip, entropy, self.vf_coef, self.normalize_advantage)

    def _descend(self, *parts: Any) -> tuple[Tensor]:
        """One step, from `Coefficients`, a `Minibatch` and any `Demonstrations`, end to end."""
        weights, batch = losses.Coefficients(*parts[:4]), losses.Minibatch(*parts[4:10])
        shown = losses.Demonstrations(*parts[10:]) if parts[10:] else None
        loss, statistics = losses.ppo_loss(self.policy, batch, weights, shown)
        loss.backward()
        self.optimizer.step(self.max_grad_norm)
        return (statistics,)

    def act(self, rollouts: Rollouts, rows: slice) -> tuple[Array, Array]:
        return self.policy.infer(rollouts.seen(rows))

    def update(self, rollouts: Rollouts, keep_going: KeepGoing) -> dict[str, float]:
        weights = self._coefficients()
        _, last_values = self.act(rollouts, rollouts.rows_at(self.n_steps))
        rollouts.compute_advantages(last_values, self.gamma, self.gae_lambda)
        self._set_rates()
        self.policy.set_training_mode(True)
        measured = []
        share = self.settings.sample_share
        for batch in rollouts.minibatches(self.random, self.batch_size, self.n_epochs, share):
            shown = self.imitation.draw(self.random) if self.imitation else None
            (statistics,) = self._graphs.call(self._descend, *weights, *batch, *shown or ())
            measured.append(statistics)
            if not keep_going() or (self.target_kl and statistics[_KL] > 1.5 * self.target_kl):
                break
        self._n_updates += self.n_epochs
        size = torch.nn.utils.get_total_norm(self.optimizer.weights)
        *means, norm = torch.cat((torch.stack(measured).mean(0), size[None])).tolist()
        check_finite(*means, norm)
        self.average.follow()
        unexplained = (rollouts.returns - rollouts.values).var() / (rollouts.returns.var() + 1e-12)
        named = dict(zip(losses.PPO_STATISTICS, means, strict=True))
        return named | {
            "entropy": -named["entropy_loss"],
            "explained_variance": float(1 - unexplained),
            "learning_rate": self.optimizer.param_groups[0]["lr"],
        }
