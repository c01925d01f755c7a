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
from mariorl.config.game import GameSettings
from mariorl.config.settings import Settings
from mariorl.curriculum.starts import Curriculum
from mariorl.envs import observations
from mariorl.envs.engine import Buffers, Engine
from mariorl.envs.episodes import RandomStarts
from mariorl.envs.factory import make_vec_env
from mariorl.envs.fast import FastVecEnv
from mariorl.game import frames
from mariorl.learn import hardware
from mariorl.levels import built
from mariorl.levels.generator import FIRST_SUPPLIED
from mariorl.routes import explorer
from mariorl.training import loop
from mariorl.training.parts import Parts

_GAMES, _ACTIONS = 64, 7
_TURNS = 4  # the engines take turns, so that a busy moment slows all of them
_STOCK = {"n_steps": 128, "batch_size": 256, "n_epochs": 4}

type Phases = Mapping[str, Callable[[], object]]
type Timing = dict[str, Any]


def _fast_stepper(
    obs: str, random: np.random.Generator, stage: str = "1-1", games: int = _GAMES
) -> Callable[[], int]:
    game = sources.game({"obs": obs, "stage": stage})
    engine, starts = Engine(game, games), Curriculum(game.levels, games, 0).lay_out()
    starts.choices[:] = np.arange(games)[:, None] % len(game.levels)
    count = observations.tile_count(game) * (obs == "tiles")
    out = Buffers.allocate(games, count, observations.frame_shape(game))
    engine.restart(np.ones(games, bool), starts, out)

    def step() -> int:
        engine.step(random.integers(_ACTIONS, size=games), starts, out)
        return games

    return step


def _in_turns(steppers: Mapping[str, Callable[[], int]], seconds: float) -> dict[str, float]:
    """Steps a second."""
    totals = {name: np.zeros(2) for name in steppers}
    for _ in range(_TURNS):
        for name, step in steppers.items():
            began, steps = time.perf_counter(), 0
            while (took := time.perf_counter() - began) < seconds / _TURNS or not steps:
                steps += step()
            totals[name] += steps, took
    return {name: float(steps / took) for name, (steps, took) in totals.items()}


def _engines(seconds: float) -> dict[str, float]:
    """Steps a second of random play on one core, observations included."""
    hardware.use_threads(1)
    random, game = np.random.default_rng(0), sources.game({"engine": "nespy"})
    with closing(make_vec_env(game, 1, RandomStarts(game.levels, random))) as reference:
        reference.reset()
        steppers = {
            "nespy": lambda: len(reference.step(random.integers(len(game.buttons), size=1))[1]),
            "fast": _fast_stepper("pixels", random),
            "fast_tiles": _fast_stepper("tiles", random),
        }
        return _in_turns(steppers, seconds)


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
    starts = RandomStarts(game.levels, np.random.default_rng(0))
    with closing(make_vec_env(game, games, starts)) as env:
        model = PPO("CnnPolicy", env, seed=0, **_STOCK)  # type: ignore[arg-type]
        model.set_logger(Logger(None, []))
        _, callback = model._setup_learn(1)
        collect = partial(
            model.collect_rollouts, env, callback, model.rollout_buffer, model.n_steps
        )
        iterations, spent = _time({"rollout": collect, "update": model.train}, seconds)
        return _summary(iterations * games * model.n_steps, spent)


def _phases(settings: Settings) -> tuple[Parts, Phases]:
    found = (explorer.explore(level, settings.buttons, seed=0) for level in settings.levels)
    parts, callback = Parts(settings, [route for route in found if route]), CallbackList([])
    loop.begin(parts, callback)

    def move_on() -> None:
        parts.curriculum.after_rollout(parts.collector.slots, parts.rollouts.steps)
        parts.schedule.turn += 1

    def update(phase: str) -> None:
        if (phase == "student") == (settings.teacher and parts.schedule.turn % 2 == 1):
            parts.learner.update(parts.rollouts, lambda: True)

    updates = {phase: partial(update, phase) for phase in ("update", "student")}
    return parts, {
        "acting": partial(loop.collect, parts, callback),
        **updates,
        "curriculum": move_on,
    }


def _warm_time(parts: Parts, phases: Phases, seconds: float) -> tuple[int, Timing]:
    """As `_time`, after warming up, and with the engine's kernel apart, as `games`."""
    assert isinstance(parts.env, FastVecEnv)
    _time(phases, seconds / 4)
    parts.env.engine.kernel_seconds = parts.collector.acting_seconds = 0
    iterations, spent = _time(phases, seconds)
    games = parts.env.engine.kernel_seconds
    return iterations, {"games": games, **spent, "acting": spent["acting"] - games}


def _ours(obs: str, seconds: float) -> Timing:
    """As late in a run, when a student plays every other rollout."""
    settings = sources.resolve({"obs": obs})
    parts, phases = _phases(settings)
    parts.schedule.annealed = 0.9  # by success, with the budget unspent
    iterations, spent = _warm_time(parts, phases, seconds)
    return _summary(iterations * settings.n_envs * settings.n_steps, spent)


def outside_the_kernel(seconds: float, stage: str = "all", games: int = 1024) -> float:
    """The share of a large rollout that is not spent in the engine's kernel, the network aside."""
    parts, phases = _phases(sources.resolve({"obs": "tiles", "stage": stage, "n_envs": games}))
    _, spent = _warm_time(parts, {key: phases[key] for key in ("acting", "curriculum")}, seconds)
    return float(1 - spent["games"] / (sum(spent.values()) - parts.collector.acting_seconds))


def levels(seconds: float, games: int = 1024, made: int = 2000) -> dict[str, float]:
    """Random play on one core, on the 32 stages and on a level for each game, and a new level."""
    hardware.use_threads(1)
    random = np.random.default_rng(0)
    stock, own = (_fast_stepper("tiles", random, s, games) for s in ("all", f"G0..G{games - 1}"))
    speeds, began = _in_turns({"stages": stock, "levels": own}, seconds), time.perf_counter()
    for number in range(made):
        frames.boot(built.generated(FIRST_SUPPLIED + number))
    return speeds | {"milliseconds_for_a_new_level": 1000 * (time.perf_counter() - began) / made}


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
