"""A policy as a stock Stable-Baselines3 model, which opens without mariorl. We never read one."""

from typing import Any

import cloudpickle
import gymnasium
import torch
from stable_baselines3 import PPO

from mariorl.config.settings import Settings
from mariorl.networks import extractors
from mariorl.networks.custom import Custom
from mariorl.networks.policy import Policy, arguments

_CARRIED_OVER = {"gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "n_epochs"}


class _Spaces(gymnasium.Env[object, object]):
    """An environment with only the spaces, which is all that building a `PPO` needs."""

    def __init__(self, policy: Policy) -> None:
        self.observation_space, self.action_space = policy.observation_space, policy.action_space


def save(policy: Policy, settings: Settings, custom: Custom, step: int, *where: Any) -> None:
    """Write a zip that carries the network's classes. `where` is as in SB3's `save`."""
    with torch.random.fork_rng(devices=[]):
        model = PPO(
            "MlpPolicy", _Spaces(policy), policy_kwargs=arguments(settings, custom), device="cpu",
            **settings.model_dump(include=_CARRIED_OVER),
        )  # fmt: skip
    model.policy.load_state_dict(policy.state_dict())
    for weight in model.policy.action_net.parameters():  # a stock policy has no temperature
        weight.data /= policy.temperature
    model.num_timesteps = step
    cloudpickle.register_pickle_by_value(extractors)
    try:
        model.save(*where)
    finally:
        cloudpickle.unregister_pickle_by_value(extractors)
