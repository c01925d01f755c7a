"""Measuring both engines and both learners in one run, so that their ratios can be trusted."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger

from mariorl import machine
from mariorl.config import sources
from mariorl.config.settings import GameSettings, Settings
from mariorl.envs import observations
from mariorl.envs.engine import Buffers, Engine
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.factory import make_vec_env
from mariorl.envs.fast import FastVecEnv
from mariorl.evaluation import bundle
from mariorl.learn import hardware
from mariorl.learn.collection import Collector
from mariorl.learn.learner import Learner
from mariorl.routes import explorer
from mariorl.training import storage

_GAMES = 64
_TURNS = 4  # the engines take turns, so that a busy moment slows all of them
_STOCK = {"n_steps": 128, "batch_size": 256, "n_epochs": 4}

type Phases = Mapping[str, Callable[[], object]]
type Timing = dict[str, Any]


def _fast_stepper(obs: str, random: np.random.Generator) -> Callable[[], int]:
    game = sources.game({"obs": obs})
    engine, starts = Engine(game, _GAMES), EpisodeSampler(game.stages, 0).lay_out(_GAMES)
    out = Buffers.allocate(_GAMES, obs == "tiles", observations.side(game) * (obs == "pixels"))
    engine.restart(np.ones(_GAMES, bool), starts, out)

    def step() -> int:
        engine.step(random.integers(len(game.buttons), size=_GAMES), starts, out)
        return _GAMES

    return step


def _engines(seconds: float) -> dict[str, float]:
    """Steps a second of random play on one core, observations included."""
    hardware.use_threads(1)
    random, game = np.random.default_rng(0), sources.game({"engine": "nespy"})
    with closing(make_vec_env(game, 1, EpisodeSampler(game.stages, 0))) as reference:
        reference.reset()
        steppers = {
            "nespy": lambda: len(reference.step(random.integers(len(game.buttons), size=1))[1]),
            "fast": _fast_stepper("pixels", random),
            "fast_tiles": _fast_stepper("tiles", random),
        }
        totals = {name: np.zeros(2) for name in steppers}
        for _ in range(_TURNS):
            for name, step in steppers.items():
                began, steps = time.perf_counter(), 0
                while (took := time.perf_counter() - began) < seconds / _TURNS or not steps:
                    steps += step()
                totals[name] += steps, took
    return {name: float(steps / took) for name, (steps, took) in totals.items()}


def _time(phases: Phases, seconds: float) -> tuple[int, Timing]:
    """Run pairs of iterations, so that a student has its turn; returns how many, and the times."""
    spent, iterations = dict.fromkeys(phases, 0.0), 0
    while sum(spent.values()) < seconds or iterations % 2:
        for name, phase in phases.items():
            began = time.perf_counter()
            phase()
            spent[name] += time.perf_counter() - began
        iterations += 1
    return iterations, spent


def _summary(steps: int, spent: Timing) -> Timing:
    total = sum(spent.values())
    shares = {name: part / total for name, part in spent.items()}
    return {"steps_per_second": steps / total, "time_shares": shares}


def _stock(seconds: float) -> Timing:
    game, games = GameSettings(engine="nespy"), machine.cores()
    with closing(make_vec_env(game, games, EpisodeSampler(game.stages, 0))) as env:
        model = PPO("CnnPolicy", env, seed=0, **_STOCK)  # type: ignore[arg-type]
        model.set_logger(Logger(None, []))
        _, callback = model._setup_learn(1)
        collect = partial(
            model.collect_rollouts, env, callback, model.rollout_buffer, model.n_steps
        )
        iterations, spent = _time({"rollout": collect, "update": model.train}, seconds)
        return _summary(iterations * games * model.n_steps, spent)


def _learner(settings: Settings) -> Learner:
    found = (explorer.explore(stage, settings.buttons, seed=0) for stage in settings.stages)
    return Learner(settings, [route for route in found if route])


def _ours(obs: str, seconds: float) -> Timing:
    """The steady state: PPO already plays well, and a student plays every other rollout."""
    settings = sources.resolve({"obs": obs})
    learner, callback = _learner(settings), CallbackList([])
    trained = storage.initial_weights(
        bundle.best("1-1", "tiles"), sources.resolve({"obs": "tiles"})
    )
    for name in {"ppo", "teacher"} & learner.networks.keys():
        learner.networks[name].load_state_dict(trained["ppo"], strict=False)
    learner.annealed = 0.9  # by success, with the budget unspent
    learner.anneal(0.0)
    learner.ppo.start_learning(0, callback)
    phases: Phases = {
        "acting": partial(learner.collect_rollout, callback),
        "update": partial(learner.update, lambda: True),
        "student": partial(learner.distil, lambda: True),
        "curriculum": learner.move_curriculum,
    }
    assert isinstance(learner.env, FastVecEnv)
    _time(phases, seconds / 4)  # to warm up
    learner.env.engine.kernel_seconds = 0
    iterations, spent = _time(phases, seconds)
    games = learner.env.engine.kernel_seconds
    spent = {"games": games, **spent, "acting": spent["acting"] - games}
    return _summary(iterations * settings.n_envs * settings.n_steps, spent)


def outside_the_kernel(seconds: float, stage: str = "all", games: int = 1024) -> float:
    """The share of a large rollout that is not spent in the engine's kernel, the network aside."""
    learner = _learner(sources.resolve({"obs": "tiles", "stage": stage, "n_envs": games}))
    ppo, callback = learner.ppo, CallbackList([])
    assert isinstance(learner.env, FastVecEnv)
    assert isinstance(ppo.collector, Collector)
    ppo.start_learning(0, callback)
    phases: Phases = {
        "rollout": partial(learner.collect_rollout, callback),
        "curriculum": learner.move_curriculum,
    }
    _time(phases, seconds / 4)
    learner.env.engine.kernel_seconds = ppo.collector.acting_seconds = 0
    total = sum(_time(phases, seconds)[1].values()) - ppo.collector.acting_seconds
    return float(1 - learner.env.engine.kernel_seconds / total)


def run(seconds: float, on_phase: Callable[[str], None], large: bool = False) -> dict[str, Any]:
    """Spend about `seconds` on each of six measurements, and with `large` on a seventh."""
    on_phase("Timing the engines")
    engines = _engines(seconds)
    hardware.use_threads(machine.cores())
    on_phase("Timing stock PPO on nes-py")
    training = {"stock": _stock(seconds)}
    for obs in ("pixels", "tiles"):
        on_phase(f"Timing training from {obs}")
        training[obs] = _ours(obs, seconds)
    ours, stock = (training[name]["steps_per_second"] for name in ("pixels", "stock"))
    result = {
        "cores": machine.cores(),
        "device": hardware.device("auto").type,
        "engine_steps_per_second": engines,
        "engine_ratio": engines["fast"] / engines["nespy"],
        "training": training,
        "training_ratio": ours / stock,
    }
    if large:
        on_phase("Finding 32 routes, and timing 1,024 games on all stages")
        result["share_outside_kernel"] = outside_the_kernel(seconds)
    return result
