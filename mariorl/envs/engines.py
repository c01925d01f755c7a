"""Picking an engine."""

from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.settings import GameSettings
from mariorl.envs import nespy
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.fast import FastVecEnv


def make_vec_env(
    settings: GameSettings, games: int, sampler: EpisodeSampler, both: bool = False
) -> VecEnv:
    """Games on the engine that the settings name. `both` is `FastVecEnv`'s."""
    if settings.engine == "nespy":
        return nespy.make(settings, games, sampler)
    return FastVecEnv(settings, games, sampler, both)
