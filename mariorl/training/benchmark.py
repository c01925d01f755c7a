"""Measuring both engines and both learners in one run, so that their ratios can be trusted."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from mariorl import machine
from mariorl.config import sources
from mariorl.config.settings import GameSettings
from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler
from mariorl.learn import hardware
from mariorl.learn.learner import AfterUpdate, Learner
from mariorl.routes import explorer

_TURNS = 4  # the engines take turns, so that a busy moment slows both
_STOCK = {"n_steps": 128, "batch_size": 256, "n_epochs": 4}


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


class _Stopwatch:
    """Times whole updates after the first, and the calls of some methods within them."""

    def __init__(self, model: PPO, seconds: float) -> None:
        self._model, self._seconds = model, seconds
        self._marks: list[tuple[int, float, dict[str, float]]] = []
        self._parts: dict[str, float] = defaultdict(float)
        self.callback = AfterUpdate(self._mark, self._go_on)

    def watch(self, part: str, owner: object, method: str) -> None:
        inner = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = inner(*arguments)
            self._parts[part] += time.perf_counter() - began
            return result

        setattr(owner, method, timed)

    def _mark(self) -> None:
        self._marks.append((self._model.num_timesteps, time.perf_counter(), dict(self._parts)))

    def _go_on(self) -> bool:
        return len(self._marks) < 2 or self._marks[-1][1] - self._marks[0][1] < self._seconds

    def result(self) -> dict[str, Any]:
        (first, began, before), (last, ended, after) = self._marks[0], self._marks[-1]
        shares = {part: (after[part] - before.get(part, 0)) / (ended - began) for part in after}
        shares["other"] = 1 - sum(shares.values())
        return {"steps_per_second": (last - first) / (ended - began), "time_shares": shares}


def _time(model: PPO, seconds: float) -> _Stopwatch:
    stopwatch = _Stopwatch(model, seconds)
    stopwatch.watch("games", model.env, "step")
    stopwatch.watch("acting", model.policy, "forward")
    stopwatch.watch("update", model, "train")
    return stopwatch


def _stock(seconds: float) -> dict[str, Any]:
    with closing(
        make_vec_env(GameSettings(engine="nespy"), machine.cores(), EpisodeSampler(("1-1",), 0))
    ) as env:
        model = PPO("CnnPolicy", env, seed=0, **_STOCK)  # type: ignore[arg-type]
        model.set_logger(Logger(None, []))
        stopwatch = _time(model, seconds)
        model.learn(2**62, stopwatch.callback, log_interval=None)  # type: ignore[arg-type]
        return stopwatch.result()


def _ours(obs: str, seconds: float) -> dict[str, Any]:
    settings = sources.resolve({"obs": obs}, on_gpu=hardware.device("auto").type != "cpu")
    route = explorer.explore(settings.stage, settings.buttons, seed=0)
    learner = Learner(settings, [route] if route else [], (0, 0))
    stopwatch = _time(learner.ppo, seconds)
    if learner.student:
        stopwatch.watch("student", learner.student, "study")
    learner.learn(0, [stopwatch.callback])
    return stopwatch.result()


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
