"""Making a vector environment on the engine that the settings name."""

from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.settings import GameSettings
from mariorl.envs import nespy
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.fast import FastVecEnv


def make_vec_env(settings: GameSettings, games: int, sampler: EpisodeSampler) -> VecEnv:
    """So many games, which take their episodes from the sampler."""
    if settings.engine == "nespy":
        return nespy.make(settings, games, sampler)
    return FastVecEnv(settings, games, sampler)
