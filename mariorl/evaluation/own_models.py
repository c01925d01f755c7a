"""A user's own model as a player: anything with Stable-Baselines3's `predict`, or a function."""

from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import A2C, PPO

from mariorl.config import sources
from mariorl.errors import InputError, quoted
from mariorl.evaluation import own_games
from mariorl.evaluation.agents import Agent
from mariorl.evaluation.own_games import Prepare
from mariorl.evaluation.players import MOST_GAMES, Informed, Player
from mariorl.game import actions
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


class _Function(Informed):
    """A `Player` of a function of an observation and its `info`."""

    def __init__(self, function: Any, buttons: tuple[int, ...]) -> None:
        self._function, self._names, self._step = function, list(map(actions.name, buttons)), 0
        self._indices = {_words(name): index for index, name in enumerate(self._names)}

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        self._step = 0 if is_first[0] else self._step + 1
        more = {"actions": list(self._names), "step": self._step, "seed": state[0]}
        given = self._function(observations[0], self.info | more)
        chosen: Any = self._indices.get(_words(given)) if isinstance(given, str) else given
        if len(chosen := np.ravel(chosen)) != 1 or chosen[0] not in range(len(self._names)):
            raise InputError(
                f"the function returned {quoted(given)}: return a number below "
                f"{len(self._names)}, or one of {', '.join(self._names)}"
            )
        return np.eye(len(self._names))[chosen.astype(int)], np.full(1, np.nan)


def _words(name: str) -> frozenset[str]:
    return frozenset(name.lower().replace("+", " ").split())


def agent(model: Any, given: dict[str, Any], deterministic: bool) -> Agent:
    """The model as an agent. `given` is what its user says of its game."""
    if not hasattr(model, "predict"):
        game, name = sources.game(given), getattr(model, "__name__", type(model).__name__)
        return Agent(f"your {name}", game, model, _Function(model, game.buttons), 0)
    settings, prepare, is_its_own = own_games.find(model, given)
    player: Player = _Predictor(model, prepare, len(settings.buttons), deterministic)
    if isinstance(model, PPO | A2C):
        player = _ActorCritic(model, prepare)
    name, step = f"your {type(model).__name__}", getattr(model, "num_timesteps", 0)
    lineage = Lineage(is_known=False).on(settings.stage) if is_its_own else UNKNOWN
    return Agent(name, settings, model, player, step, lineage)
