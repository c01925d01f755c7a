"""The game that a user's model trained in. One that cannot be played again exactly is refused."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from mariorl.config import sources
from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.choices import PLAYED_BY
from mariorl.envs.nespy import NesPyVecEnv
from mariorl.errors import InputError
from mariorl.nes.state import Array

type Prepare = Callable[[Array], Any]
"""From the game's observations to those that the model takes."""

# These change neither what a model sees nor what its actions do.
_HARMLESS = (
    vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder, vec_env.VecNormalize,
    Monitor, gymnasium.RewardWrapper, wrappers.TimeLimit, wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics, wrappers.RecordVideo,
    wrappers.NormalizeReward,
)  # fmt: skip
_ADAPT = "pass an object whose predict does the same to our observations, and then calls the model"


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers around a game, from the outside in. Those of our nes-py engine are its own."""
    while isinstance(env, vec_env.VecEnvWrapper | vec_env.DummyVecEnv | gymnasium.Wrapper):
        if isinstance(env, vec_env.DummyVecEnv):
            env = env.envs[0]
            continue
        if not vars(env).get("is_part_of_the_game"):
            yield env
        env = env.venv if isinstance(env, vec_env.VecEnvWrapper) else env.env
    if isinstance(env, vec_env.SubprocVecEnv) and not isinstance(env, NesPyVecEnv):
        yield env  # whose wrappers are out of sight


def _preparation(model: Any, env: Any) -> Prepare:
    if "action_masks" in inspect.signature(model.predict).parameters:
        raise InputError(f"the model needs action masks, which only you can give it: {_ADAPT}")
    layers = list(_layers(env))
    for layer in (each for each in layers if not isinstance(each, _HARMLESS)):
        raise InputError(
            f"{type(layer).__name__} may change what the model sees or does. If it changes only "
            f"rewards, pass the environment without it as env=; otherwise {_ADAPT}"
        )
    normaliser = next((each for each in layers if isinstance(each, vec_env.VecNormalize)), None)
    raw = getattr(model, "_last_original_obs", None)
    if not normaliser and raw is not None and not np.array_equal(raw, model._last_obs):
        raise InputError("the model trained under VecNormalize: load that too, and pass it as env=")
    return normaliser.normalize_obs if normaliser else lambda observations: observations


def find(model: Any, given: dict[str, Any]) -> tuple[GameSettings, Prepare, bool]:
    """Its settings, what its wrappers do to observations, and whether the stage is its own."""
    env = given.pop("env", None) or (model.get_env() if hasattr(model, "get_env") else None)
    prepare, owner = _preparation(model, env), model if env is None else env
    sees, does = (getattr(model, key, None) for key in ("observation_space", "action_space"))
    own = getattr(getattr(owner, "action_space", None), PLAYED_BY, {})
    if does is not None and not own and "actions" not in given:
        raise InputError(
            "the model does not say which buttons its actions are: pass the actions= that it was "
            'trained with, such as "simple", and its frame_skip= if that was not 4'
        )
    inferred = {
        key: value
        for key, value in (("obs", "tiles"), ("screen", "foveated"), ("screen", "planes"))
        if sees is not None and sees.shape == observations.space(sources.game({key: value})).shape
    }
    settings = sources.game(inferred | sources.with_levels(own, may_read=False) | given)
    wanted = observations.space(settings)
    normaliser = getattr(prepare, "__self__", None)
    if sees is not None and sees != (normaliser.observation_space if normaliser else wanted):
        raise InputError(
            f"the model takes {sees.dtype} of shape {sees.shape}, and this game gives "
            f"{wanted.dtype} of shape {wanted.shape}: pass its own obs= and screen=, or {_ADAPT}"
        )
    if does is not None and getattr(does, "n", None) != len(settings.buttons):
        raise InputError(
            f"the model chooses from {does}, and this game has {len(settings.buttons)} actions: "
            "pass the actions= that it was trained with"
        )
    return settings, prepare, bool(own)
