"""Stable-Baselines3's PPO, with our rollout storage and update."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.settings import Settings
from mariorl.envs import observations
from mariorl.envs.fast import FastVecEnv
from mariorl.learn import hardware, losses, optimizer, policy, recent
from mariorl.learn.collection import Actor, Collector
from mariorl.learn.custom import BUILT_IN, Custom
from mariorl.learn.imitation import Imitation
from mariorl.learn.optimizer import Optimizer, check_finite
from mariorl.learn.policy import Policy
from mariorl.learn.rollouts import Rollouts
from mariorl.nes.state import Array

_ENDED = np.ones(recent.EPISODES, bool)


class FastPPO(PPO):
    """PPO for a set of actions, which waits for the device once an update."""

    policy: Policy
    rollout_buffer: Rollouts  # type: ignore[assignment]

    def __init__(
        self, env: VecEnv, settings: Settings, seed: int, custom: Custom = BUILT_IN
    ) -> None:
        is_fast = isinstance(env, FastVecEnv)
        passed = {"n_steps", "batch_size", "n_epochs", "learning_rate", "gamma", "gae_lambda"}
        passed |= {"clip_range", "ent_coef", "vf_coef", "normalize_advantage"}
        torch.manual_seed(seed)  # SB3's own `seed` would also replace the seed of the games
        super().__init__(
            Policy,
            env,
            max_grad_norm=settings.max_grad_norm or float("inf"),
            rollout_buffer_class=Rollouts,  # type: ignore[arg-type]
            rollout_buffer_kwargs={
                "frame_side": observations.side(settings) * (is_fast and settings.obs == "pixels"),
                "with_labels": settings.frozen_teachers,
                "with_rams": custom.reward is not None,
            },
            policy_kwargs=policy.training_arguments(settings.ppo_game, custom),
            stats_window_size=recent.EPISODES,
            device=hardware.device(settings.device),
            **settings.model_dump(include=passed),
        )
        self.set_logger(Logger(None, []))
        self.settings, self._custom = settings, custom
        # From tiles on a CPU, our float32 kernels are the faster way.
        has_kernels = settings.ppo_game.obs == "tiles" and self.device.type == "cpu"
        precision = (
            "float32" if has_kernels and settings.precision == "auto" else settings.precision
        )
        self.policy.uses_bfloat16 = hardware.uses_bfloat16(precision, self.device)
        self.optimizer: Optimizer = optimizer.build(self.policy, settings, settings.learning_rate)
        self.policy.optimizer = self.optimizer  # type: ignore[assignment]
        self.random: Any = np.random.default_rng(seed)
        self.collector = None
        if isinstance(env, FastVecEnv):
            self.collector = Collector(env, self.rollout_buffer, self.random, custom.reward)

    def start_learning(self, steps_so_far: int, callback: BaseCallback) -> None:
        """Do what SB3's `learn` does before its loop, for a caller that has a loop of its own."""
        self.num_timesteps = steps_so_far
        self._setup_learn(0, callback, reset_num_timesteps=False)
        callback.on_training_start({}, {})

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int
    ) -> bool:
        if self.collector is None:
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        return self.collect(callback, draws=self.settings.obs == "pixels")

    def collect(self, callback: BaseCallback, draws: bool, student: Actor | None = None) -> bool:
        """Play a rollout on the fast engine; returns false if the callback cut it short.

        A pixel `student` can play it in place of PPO's policy, which must then not learn from it.
        """
        stored, collector = self.rollout_buffer, self.collector
        assert collector
        callback.on_rollout_start()
        for step in collector.steps(student or self._act, draws):
            self.num_timesteps += self.n_envs
            callback.update_locals(step)
            if not callback.on_step():
                return False
        self._update_info_buffer(list(collector.true_start_endings()[-recent.EPISODES :]), _ENDED)
        if not student:
            _, values = self._act(stored.rows_at(self.n_steps))
            stored.compute_returns_and_advantage(torch.from_numpy(values), step["dones"])
        callback.on_rollout_end()
        return True

    def _act(self, rows: slice) -> tuple[Array, Array]:
        return self.policy.infer(self.rollout_buffer.seen(rows))

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write the learning weights as a stock model, as SB3's `CheckpointCallback` asks."""
        assert self.env
        arguments = policy.arguments(self.settings.ppo_game, self._custom)
        with torch.random.fork_rng(devices=[]):
            stock = PPO(
                "MlpPolicy", self.env, n_steps=self.n_steps, batch_size=self.batch_size,
                policy_kwargs=arguments, device="cpu",
            )  # fmt: skip
        stock.policy.load_state_dict(self.policy.state_dict())
        stock.num_timesteps = self.num_timesteps
        stock.save(path, exclude, include)

    def train(self) -> None:
        for name, value in self.update().items():
            self.logger.record(f"train/{name}", value)

    def update(
        self,
        keep_going: Callable[[], bool] = lambda: True,
        imitation: Imitation | None = None,
    ) -> dict[str, float]:
        """Learn from the rollout, for one minibatch at least; returns the update's statistics."""
        stored, settings, measured = self.rollout_buffer, self.settings, []
        weights = losses.Coefficients(
            settings.clip_range, torch.tensor(self.ent_coef), self.vf_coef, self.normalize_advantage
        )
        self.policy.set_training_mode(True)
        for rows in stored.shuffled(self.random, self.batch_size, self.n_epochs):
            shown = imitation.draw(self.random) if imitation else None
            loss, statistics = losses.ppo_loss(self.policy, stored.minibatch(rows), weights, shown)
            loss.backward()
            self.optimizer.step(settings.max_grad_norm)
            measured.append(statistics)
            if not keep_going():
                break
        self._n_updates += self.n_epochs
        size = torch.nn.utils.get_total_norm(self.optimizer.weights)
        *means, norm = torch.cat((torch.stack(measured).mean(0), size[None])).tolist()
        check_finite(*means, norm)
        explained_variance = float(1 - stored.advantages.var() / (stored.returns.var() + 1e-12))
        named = dict(zip(losses.PPO_STATISTICS, means, strict=True))
        return named | {
            "entropy": -named["entropy_loss"],
            "explained_variance": explained_variance,
            "learning_rate": self.optimizer.param_groups[0]["lr"],
        }
