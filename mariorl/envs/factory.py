"""Making a vector environment on the engine that the settings name."""

from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.game import GameSettings
from mariorl.envs import nespy
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import NextStart
from mariorl.envs.fast import FastVecEnv
from mariorl.errors import InputError


def make_vec_env(
    settings: GameSettings, games: int, starts: NextStart, render_mode: str | None = None
) -> VecEnv:
    """So many games, which take their episodes from `starts`."""
    if settings.engine == "nespy":
        if render_mode:
            raise InputError("only the fast engine renders: leave out render_mode or engine")
        return nespy.make(settings, games, starts)
    return FastVecEnv(Engine(settings, games), starts, render_mode)
