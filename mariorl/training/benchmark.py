"""Measuring both engines and both learners in one run, so that their ratios can be trusted."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger

from mariorl import machine
from mariorl.config import sources
from mariorl.config.settings import GameSettings
from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler
from mariorl.learn import hardware
from mariorl.learn.learner import Learner
from mariorl.routes import explorer

_TURNS = 4  # the engines take turns, so that a busy moment slows both
_STOCK = {"n_steps": 128, "batch_size": 256, "n_epochs": 4}

type Timing = dict[str, Any]


def _engines(seconds: float) -> dict[str, float]:
    """Steps a second of random play on one core, observations included."""
    hardware.use_threads(1)
    random = np.random.default_rng(0)
    kinds = {"nespy": ("nespy", "pixels", 1), "fast": ("fast", "pixels", 64)}
    envs = {
        name: make_vec_env(GameSettings(engine=engine, obs=obs), games, EpisodeSampler(("1-1",), 0))  # type: ignore[arg-type]
        for name, (engine, obs, games) in (kinds | {"fast_tiles": ("fast", "tiles", 64)}).items()
    }
    totals = {name: np.zeros(2) for name in envs}
    for env in envs.values():
        env.reset()
        env.step(np.zeros(env.num_envs, int))
    for _ in range(_TURNS):
        for name, env in envs.items():
            began, steps = time.perf_counter(), 0
            while (took := time.perf_counter() - began) < seconds / _TURNS:
                env.step(random.integers(len(GameSettings().buttons), size=env.num_envs))
                steps += env.num_envs
            totals[name] += steps, took
    for env in envs.values():
        env.close()
    return {name: float(steps / took) for name, (steps, took) in totals.items()}


def _speed(steps: int, phases: Mapping[str, Callable[[], object]], seconds: float) -> Timing:
    """Run whole iterations of so many steps, after one to warm up, and time each phase."""
    spent, iterations = dict.fromkeys(phases, 0.0), 0
    for phase in phases.values():
        phase()
    while sum(spent.values()) < seconds:
        for name, phase in phases.items():
            began = time.perf_counter()
            phase()
            spent[name] += time.perf_counter() - began
        iterations += 1
    total = sum(spent.values())
    shares = {name: part / total for name, part in spent.items()}
    return {"steps_per_second": steps * iterations / total, "time_shares": shares}


def _stock(seconds: float) -> Timing:
    game, games = GameSettings(engine="nespy"), machine.cores()
    with closing(make_vec_env(game, games, EpisodeSampler(game.stages, 0))) as env:
        model = PPO("CnnPolicy", env, seed=0, **_STOCK)  # type: ignore[arg-type]
        model.set_logger(Logger(None, []))
        _, callback = model._setup_learn(1)
        arguments = env, callback, model.rollout_buffer, model.n_steps
        phases = {"rollout": lambda: model.collect_rollouts(*arguments), "update": model.train}
        return _speed(games * model.n_steps, phases, seconds)


def _ours(obs: str, seconds: float) -> Timing:
    settings = sources.resolve({"obs": obs}, on_gpu=hardware.device("auto").type != "cpu")
    route = explorer.explore(settings.stage, settings.buttons, seed=0)
    learner, callback = Learner(settings, [route] if route else []), CallbackList([])
    learner.anneal(0.5)
    learner.ppo.start_learning(0, callback)
    phases = {
        "rollout": lambda: learner.collect_rollout(callback),
        "update": lambda: learner.update(lambda: True),
        "student": lambda: learner.distil(lambda: True),
        "curriculum": learner.move_curriculum,
    }
    return _speed(settings.n_envs * settings.n_steps, phases, seconds)


def run(seconds: float, on_phase: Callable[[str], None]) -> dict[str, Any]:
    """Spend about `seconds` on each of six measurements."""
    on_phase("Timing the engines")
    engines = _engines(seconds)
    hardware.use_threads(machine.cores())
    on_phase("Timing stock PPO on nes-py")
    training = {"stock": _stock(seconds)}
    for obs in ("pixels", "tiles"):
        on_phase(f"Timing training from {obs}")
        training[obs] = _ours(obs, seconds)
    ours, stock = (training[name]["steps_per_second"] for name in ("pixels", "stock"))
    return {
        "cores": machine.cores(),
        "device": hardware.device("auto").type,
        "engine_steps_per_second": engines,
        "engine_ratio": engines["fast"] / engines["nespy"],
        "training": training,
        "training_ratio": ours / stock,
    }
