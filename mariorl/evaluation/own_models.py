"""A user's own model as a player: anything with Stable-Baselines3's `predict`."""

from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, PPO

from mariorl.errors import InputError
from mariorl.evaluation import own_games
from mariorl.evaluation.agents import Agent
from mariorl.evaluation.own_games import Prepare
from mariorl.evaluation.players import MOST_GAMES, Player
from mariorl.nes.state import Array
from mariorl.runs.lineage import UNKNOWN, Lineage


class _ActorCritic:
    """A `Player` of the probabilities of SB3's PPO or A2C."""

    most_games = MOST_GAMES

    def __init__(self, model: Any, prepare: Prepare) -> None:
        self._policy, self._prepare = model.policy, prepare

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        self._policy.set_training_mode(False)
        with torch.no_grad():
            seen = self._policy.obs_to_tensor(self._prepare(observations))[0]
            chances = self._policy.get_distribution(seen).distribution.probs
        return np.asarray(chances.cpu(), np.float64), np.full(len(state), np.nan)


class _Predictor:
    """A `Player` of a model's `predict`, which may have a memory and random draws of its own."""

    most_games = 1

    def __init__(self, model: Any, prepare: Prepare, choices: int, deterministic: bool) -> None:
        self._prepare = prepare
        self._predict, self._choices = partial(model.predict, deterministic=deterministic), choices

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        if is_first[0]:  # SB3's models draw from the global generators
            np.random.seed(state[0] % 2**32)
            torch.manual_seed(state[0])
        memory = {} if is_first[0] or state[0] is None else {"state": state[0]}
        chosen, state[0] = self._predict(self._prepare(observations), **memory)
        if (chosen := np.ravel(chosen)).shape != (1,) or chosen[0] not in range(self._choices):
            raise InputError(
                f"predict returned {chosen[:4]}: return a number below {self._choices} for each "
                "observation in the batch, or pass the model's actions="
            )
        return np.eye(self._choices)[chosen.astype(int)], np.full(1, np.nan)


def agent(model: Any, given: dict[str, Any], deterministic: bool) -> Agent:
    """The model as an agent. `given` is what its user says of its game."""
    settings, prepare, is_its_own = own_games.find(model, given)
    player: Player = _Predictor(model, prepare, len(settings.buttons), deterministic)
    if isinstance(model, PPO | A2C):
        player = _ActorCritic(model, prepare)
    name, step = f"your {type(model).__name__}", getattr(model, "num_timesteps", 0)
    lineage = Lineage(is_known=False).on(settings.stage) if is_its_own else UNKNOWN
    return Agent(name, settings, model, player, step, lineage)
