"""The reference engine: gym-super-mario-bros under our rules, in SB3's own vector wrappers."""

import multiprocessing
import multiprocessing.util
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecFrameStack, VecTransposeImage
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from mariorl import machine
from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.choices import action_space, checked_actions
from mariorl.envs.emulators import NesPyEmulator
from mariorl.envs.episodes import NO_WAYPOINTS, NextStart, Result, Start, reseed, rules_of
from mariorl.envs.observer import Observer
from mariorl.errors import RunError
from mariorl.game import info
from mariorl.game import rules as game_rules
from mariorl.game.episode import Episode
from mariorl.game.outcomes import UNFINISHED
from mariorl.nes.jit import records
from mariorl.nes.state import Array

type Step = tuple[Array, float, bool, bool, dict[str, Any]]


class RuledGame(gymnasium.Env[Array, np.int64]):
    """One game with our actions, idle frames, sticky buttons, frame skip, reward and endings.

    It is idle after `reset`, until `begin` gives it an episode.
    """

    def __init__(self, settings: GameSettings) -> None:
        self._settings, self._rules = settings, rules_of(settings)[0]
        self._start: Start | None = None
        self._emulator: NesPyEmulator | None = None
        self.action_space = action_space(settings)
        space = observations.space(settings)
        if settings.obs == "pixels":
            count, *sides = space.shape
            space = spaces.Box(0, 255, (*sides, count // observations.depth(settings)), np.uint8)
        self.observation_space = space
        self._observation = np.zeros(space.shape, space.dtype)

    def reset(self, **_: Any) -> tuple[Array, dict[str, Any]]:
        self._start = None
        return self._observation, {}

    def begin(self, start: Start) -> Array:
        """Start an episode; returns its first observation."""
        if self._emulator is None or self._emulator.level != start.level:
            self._emulator = NesPyEmulator(start.level)
        self._emulator.reset()
        self.ram, self._start = self._emulator.ram, start
        self._episode = records(Episode)[0]
        self._observer = Observer(self._settings, self.ram, self._emulator.screen)
        self._episode["random"] = start.seed
        self._tape, self._total, self._steps = bytearray(), 0.0, 0
        self._idle = game_rules.draw_idle_frames(self._episode, self._rules)
        game_rules.begin(self.ram, self._episode)
        for _ in range(self._idle):
            self._play_frame(0)
        return self._observe()

    def step(self, action: np.int64) -> Step:
        if self._start is None:
            return self._observation, 0.0, False, False, {}
        reward = 0.0
        self._steps += 1
        for frames_left in range(self._settings.frame_skip, 0, -1):
            wanted = self._settings.buttons[action]
            reward += self._play_frame(game_rules.hold(self._episode, self._rules, wanted))
            if self._episode["outcome"] != UNFINISHED:
                totals = self._total + reward, self._steps, self._idle
                result = Result.of(self._start, self._episode, *totals, bytes(self._tape))
                return self._observation, reward, True, False, self._info() | result.info()
            if frames_left == 2:
                self._observer.before_last_frame()
        self._total += reward
        return self._observe(), reward, False, False, self._info()

    def _info(self) -> dict[str, Any]:
        return info.of(self.ram[None], self._episode["progress"][None])[0]

    def _play_frame(self, buttons: int) -> float:
        assert self._emulator is not None
        self._tape.append(buttons)
        self._emulator.step(buttons)
        return game_rules.after_frame(self.ram, self._episode, self._rules, NO_WAYPOINTS)

    def _observe(self) -> Array:
        self._observation = self._observer.newest(int(self._episode["buttons"]))
        return self._observation


def _worker_game(settings: GameSettings) -> RuledGame:
    # A terminal or a job scheduler signals every process; the parent saves, then closes these.
    for number in machine.stop_signals():
        signal.signal(number, signal.SIG_IGN)
    return RuledGame(settings)


def _kill(processes: list[Any]) -> None:
    for process in processes:
        process.kill()
        process.join()


class NesPyVecEnv(SubprocVecEnv):
    """A process for each game. It neither hangs nor hides a dead worker."""

    under_way = 0.0

    def __init__(self, settings: GameSettings, games: int, starts: NextStart) -> None:
        self.settings, self._next_start = settings, starts
        multiprocessing.set_forkserver_preload([__name__])  # or each worker imports torch anew
        with self._watching():
            super().__init__([partial(_worker_game, settings) for _ in range(games)])
        # At exit, multiprocessing would send the workers a SIGTERM, which they ignore, and wait.
        multiprocessing.util.Finalize(self, _kill, (self.processes,), exitpriority=0)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError) as error:
            # The failed send's frames hold a view of a buffer. If the garbage collector found both
            # at once, it might free the buffer first, and warn with a BufferError.
            traceback.clear_frames(error.__traceback__)
            self.close()
            raise RunError("a nes-py worker process died, perhaps for lack of memory") from None

    def ram(self) -> Array:
        """A copy of each game's 2 KB of RAM."""
        return np.stack(self.get_attr("ram"))

    def infos(self) -> list[dict[str, Any]]:
        """Where each game stands."""
        return self.env_method("_info")

    def reset(self) -> VecEnvObs:
        reseed(self._next_start, self._seeds[0])
        with self._watching():
            first = super().reset()
            for game in range(self.num_envs):
                self._begin(game, first)
        return first

    def step_async(self, actions: Array) -> None:
        with self._watching():
            super().step_async(checked_actions(actions, self.settings, self.num_envs))

    def step_wait(self) -> VecEnvStepReturn:
        with self._watching():
            latest, rewards, dones, infos = super().step_wait()
            for game in np.flatnonzero(dones).tolist():
                self._begin(game, latest)
        return latest, rewards.astype(np.float32), dones, infos

    def _begin(self, game: int, latest: Any) -> None:
        if (start := self._next_start(game)) is not None:
            (latest[game],) = self.env_method("begin", start, indices=game)

    def close(self) -> None:
        _kill(self.processes)
        self.closed = True


def make(settings: GameSettings, games: int, starts: NextStart) -> VecEnv:
    """The whole pipeline, in order."""
    env = NesPyVecEnv(settings, games, starts)
    if settings.obs != "pixels":
        return env
    transposed = VecTransposeImage(stacked := VecFrameStack(env, observations.depth(settings)))
    for layer in (transposed, stacked):
        vars(layer)["is_part_of_the_game"] = True  # and no wrapper of a user's
    return transposed
