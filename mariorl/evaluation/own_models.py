"""A user's own model as a player: anything with Stable-Baselines3's `predict`."""

from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, PPO

from mariorl.config import sources
from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.errors import InputError
from mariorl.evaluation.agents import Agent
from mariorl.evaluation.players import MOST_GAMES, Player
from mariorl.game import actions
from mariorl.nes.state import Array


def _settings_for(model: Any, given: dict[str, Any]) -> GameSettings:
    """The game that a model plays. What is not given follows from its spaces, if it has any."""
    shape = getattr(getattr(model, "observation_space", None), "shape", None)
    count = getattr(getattr(model, "action_space", None), "n", None)
    sets = {len(listed): name for name, listed in actions.SETS.items()}
    inferred = {"actions": sets.get(count or 0)}
    for key, value in (("obs", "tiles"), ("screen", "foveated")):
        if shape == observations.space(GameSettings.model_validate({key: value})).shape:
            inferred[key] = value
    settings = sources.game(inferred | given)
    if shape not in (None, wanted := observations.space(settings).shape):
        raise InputError(
            f"the model takes observations of shape {shape}, and this game gives {wanted}: "
            "pass the obs= and screen= that it was trained with"
        )
    if count not in (None, len(settings.buttons)):
        raise InputError(
            f"the model has {count} actions, and this game has {len(settings.buttons)}: "
            "pass the actions= that it was trained with"
        )
    return settings


class _ActorCritic:
    """A `Player` of the probabilities of SB3's PPO or A2C."""

    most_games = MOST_GAMES

    def __init__(self, model: Any) -> None:
        self._policy = model.policy

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        self._policy.set_training_mode(False)
        with torch.no_grad():
            seen = self._policy.obs_to_tensor(observations)[0]
            chances = self._policy.get_distribution(seen).distribution.probs
        return np.asarray(chances.cpu(), np.float64), np.full(len(state), np.nan)


class _Predictor:
    """A `Player` of a model's `predict`, which may have a memory and random draws of its own."""

    most_games = 1

    def __init__(self, model: Any, choices: int, deterministic: bool) -> None:
        self._predict, self._choices = partial(model.predict, deterministic=deterministic), choices

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        if is_first[0]:  # SB3's models draw from the global generators
            np.random.seed(state[0] % 2**32)
            torch.manual_seed(state[0])
        memory = {} if is_first[0] or state[0] is None else {"state": state[0]}
        chosen, state[0] = self._predict(observations, **memory)
        if (chosen := np.ravel(chosen)).shape != (1,) or chosen[0] not in range(self._choices):
            raise InputError(
                f"predict returned {chosen[:4]}: return a number below {self._choices} for each "
                "observation in the batch, or pass the model's actions="
            )
        return np.eye(self._choices)[chosen.astype(int)], np.full(1, np.nan)


def agent(model: Any, given: dict[str, Any], deterministic: bool) -> Agent:
    """The model as an agent. `given` is what its user says of its game."""
    settings = _settings_for(model, given)
    player: Player = _Predictor(model, len(settings.buttons), deterministic)
    if isinstance(model, PPO | A2C):
        player = _ActorCritic(model)
    name, step = f"your {type(model).__name__}", getattr(model, "num_timesteps", 0)
    return Agent(name, settings, model, player, step, knows_its_stages=False)
