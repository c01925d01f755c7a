"""Stable-Baselines3's PPO, with our rollout storage and update."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.learn import hardware, losses, optimizer, policy
from mariorl.learn.optimizer import Optimizer, check_finite
from mariorl.learn.policy import Policy
from mariorl.learn.rollouts import Rollouts

RECENT_EPISODES = 60

type Actor = Callable[[Tensor], tuple[Tensor, Tensor, Tensor]]


class FastPPO(PPO):
    """PPO for a set of actions, which waits for the device once an update."""

    policy: Policy
    rollout_buffer: Rollouts  # type: ignore[assignment]
    _last_obs: Any

    def __init__(self, env: VecEnv, settings: Settings, seed: int) -> None:
        obs = "tiles" if settings.teacher else settings.obs
        passed = {"n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda"}
        passed |= {"clip_range", "ent_coef", "vf_coef", "normalize_advantage"}
        torch.manual_seed(seed)  # SB3's own `seed` would also replace the seed of the games
        super().__init__(
            Policy,
            env,
            max_grad_norm=settings.max_grad_norm or float("inf"),
            rollout_buffer_class=Rollouts,  # type: ignore[arg-type]
            policy_kwargs=policy.arguments(settings, obs),
            stats_window_size=RECENT_EPISODES,
            device=hardware.device(settings.device),
            **settings.model_dump(include=passed),
        )
        self.set_logger(Logger(None, []))
        self.settings = settings
        self.policy.uses_bfloat16 = hardware.uses_bfloat16(settings.precision, self.device)
        self.optimizer: Optimizer = optimizer.build(self.policy, settings, settings.learning_rate)
        self.policy.optimizer = self.optimizer
        self.random: Any = np.random.default_rng(seed)

    def start_learning(self, steps_so_far: int, callback: BaseCallback) -> None:
        """Do what SB3's `learn` does before its loop, for a caller that has a loop of its own."""
        self.num_timesteps = steps_so_far
        self._setup_learn(0, callback, reset_num_timesteps=False)
        callback.on_training_start({}, {})

    def collect(self, callback: BaseCallback, actor: Actor) -> bool:
        """Fill the rollout with an actor's steps; returns false if the callback cut it short."""
        stored = self.rollout_buffer
        assert self.env
        stored.reset()
        callback.on_rollout_start()
        for _ in range(self.n_steps):
            with torch.no_grad():
                chosen, values, log_probs = actor(torch.as_tensor(self._last_obs).to(self.device))
            actions = chosen.cpu().numpy()
            new_obs, rewards, dones, infos = self.env.step(actions)
            self.num_timesteps += self.n_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer([i if i.get("true_start") else {} for i in infos], dones)
            starts: Any = self._last_episode_starts
            stored.add(self._last_obs, actions[:, None], rewards, starts, values, log_probs)
            self._last_obs, self._last_episode_starts = new_obs, dones
        with torch.no_grad():
            values = self.policy.predict_values(torch.as_tensor(new_obs).to(self.device))
        stored.compute_returns_and_advantage(values, dones)
        callback.on_rollout_end()
        return True

    def go_on_from(self, observations: Any) -> None:
        """Take the observations of games that were restarted between rollouts."""
        self._last_obs = observations

    def train(self) -> None:
        for name, value in self.update().items():
            self.logger.record(f"train/{name}", value)

    def update(
        self,
        keep_going: Callable[[], bool] = lambda: True,
        extra_loss: Callable[[], Tensor | float] = lambda: 0.0,
    ) -> dict[str, float]:
        """Learn from the rollout, for one minibatch at least; returns the update's statistics."""
        stored, settings, measured = self.rollout_buffer, self.settings, []
        weights = losses.Coefficients(
            settings.clip_range, torch.tensor(self.ent_coef), self.vf_coef, self.normalize_advantage
        )
        for rows in stored.shuffled(self.random, self.batch_size, self.n_epochs):
            loss, statistics = losses.ppo_loss(self.policy, stored.minibatch(rows), weights)
            self.optimizer.zero_grad()
            (loss + extra_loss()).backward()
            if settings.max_grad_norm:
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            self.optimizer.step()
            measured.append(statistics)
            if not keep_going():
                break
        self._n_updates += self.n_epochs
        explained = 1 - stored.advantages.var() / stored.returns.var().clamp_min(1e-12)
        size = torch.nn.utils.get_total_norm(self.policy.parameters())
        *means, explained_variance, norm = torch.cat(
            (torch.stack(measured).mean(0), torch.stack((explained, size)))
        ).tolist()
        check_finite(*means, norm)
        named = dict(zip(losses.PPO_STATISTICS, means, strict=True))
        return named | {
            "entropy": -named["entropy_loss"],
            "explained_variance": explained_variance,
            "learning_rate": self.optimizer.param_groups[0]["lr"],
        }
