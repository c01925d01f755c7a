"""An agent as a stock SB3 model. That format is a pickle: we write it, and never read it."""

import io
from pathlib import Path

import cloudpickle
import gymnasium
from stable_baselines3 import PPO

from mariorl import files
from mariorl.evaluation.agents import Agent
from mariorl.learn import networks, policy

_CARRIED_OVER = {"gamma", "gae_lambda", "clip_range", "ent_coef", "vf_coef", "n_epochs"}


class _Spaces(gymnasium.Env[object, object]):
    """An environment with only the spaces, which is all that building a `PPO` needs."""

    def __init__(self, agent: Agent) -> None:
        self.observation_space = agent.policy.observation_space
        self.action_space = agent.policy.action_space


def export(agent: Agent, path: Path) -> None:
    """Write a zip that carries the network's classes, so that it opens without mariorl."""
    settings = agent.settings
    model = PPO(
        "MlpPolicy",
        _Spaces(agent),
        policy_kwargs=policy.arguments(settings, settings.obs),
        device="cpu",
        **settings.model_dump(include=_CARRIED_OVER),
    )
    model.policy.load_state_dict(agent.policy.state_dict())
    model.num_timesteps = agent.step
    cloudpickle.register_pickle_by_value(networks)
    try:
        model.save(archive := io.BytesIO())
    finally:
        cloudpickle.unregister_pickle_by_value(networks)
    files.write(path, archive.getvalue())
