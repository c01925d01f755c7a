"""The fast engine as an SB3 `VecEnv`. Python runs once a step, and once for each episode."""

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from mariorl import machine
from mariorl.config.settings import GameSettings
from mariorl.envs import kernels, observations
from mariorl.envs.episodes import EpisodeSampler, Result, Start, rules_of
from mariorl.envs.observations import SIDE, STACK
from mariorl.game import frames
from mariorl.game.outcomes import STALL
from mariorl.nes.canvas import canvases
from mariorl.nes.jit import records
from mariorl.nes.state import Array


def use_threads(count: int) -> None:
    """Set how many threads the fast engine uses from now on."""
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))


def new_game(stage: str, waypoints: range = range(0)) -> Any:
    """A `Game` one frame short of the stage's start."""
    game = records(kernels.Game)[0]
    game["console"] = frames.boot(stage)
    game["episode"]["waypoint"], game["episode"]["waypoints_end"] = waypoints.start, waypoints.stop
    return game


class FastVecEnv(VecEnv):
    """Many games on our own console.

    With `both`, observations are tiles, and `pixels` holds the same moment as pixels.
    """

    def __init__(
        self, settings: GameSettings, games: int, sampler: EpisodeSampler, both: bool = False
    ):
        self.settings, self.sampler, self.render_mode = settings, sampler, None
        self._gives_tiles = both or settings.obs == "tiles"
        self._draws = settings.obs == "pixels"
        lines, columns = observations.sampled(settings)
        threads = min(numba.get_num_threads(), machine.cores(), games)
        self._canvases = canvases(threads, lines, columns, observations.GREY_SHADES)
        self._pictures = np.zeros((games, len(lines) * self._draws, len(columns)), np.uint8)
        self._rules = rules_of(settings)
        self._buttons = np.array(settings.buttons)
        self._slots = records(kernels.Slot, games)
        self._slots["wants_tiles"] = self._gives_tiles
        self._slots["pictures"] = self._draws + settings.max_pool
        self._starts: list[Start | None] = [None for _ in range(games)]
        self._playing = np.zeros(games, bool)
        self.games = self._slots["game"]
        """The live `Game` records."""
        self.pixels = np.zeros((games * self._draws, STACK, SIDE, SIDE), np.uint8)
        self._episodes = self.games["episode"]
        obs = observations.space("tiles" if self._gives_tiles else "pixels")
        super().__init__(games, obs, spaces.Discrete(len(self._buttons)))

    def ram(self) -> Array:
        """A copy of each game's 2 KB of RAM."""
        return np.array(self.games["console"]["ram"])

    def reset(self) -> Array:
        if self._seeds[0] is not None:
            self.sampler.random = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        return self.restart(range(self.num_envs))

    def restart(self, games: Iterable[int]) -> Array:
        """Drop the episodes of some games and deal them new ones; returns all observations."""
        self.pixels = self.pixels.copy()
        for game in games:
            self._begin(game)
        return self._observations()

    def step_async(self, actions: Array) -> None:
        self._slots["wanted"] = self._buttons[actions]

    def step_wait(self) -> VecEnvStepReturn:
        waypoints = self.sampler.waypoints
        kernels.step(
            self._slots, frames.cartridges(), self._canvases, self._rules, waypoints, self._pictures
        )
        if self._draws:
            # A new array each step, since SB3 stores an observation only after the next one.
            newest = observations.frames(self.settings, self._pictures, self._episodes["buttons"])
            self.pixels = np.concatenate((self.pixels[:, 1:], newest[:, None]), axis=1)
        rewards = self._slots["reward"].astype(np.float32)
        dones = self._playing & (self._episodes["outcome"] != 0)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game in np.flatnonzero(dones).tolist():
            infos[game] = self._finish(game)
            self._begin(game)
        return self._observations(), rewards, dones, infos

    def _observations(self) -> Array:
        return np.array(self._slots["tiles"]) if self._gives_tiles else self.pixels

    def _finish(self, game: int) -> dict[str, Any]:
        slot, start = self._slots[game], self._starts[game]
        assert start is not None
        totals = float(slot["total_reward"]), int(slot["steps"]), int(slot["idle_frames"])
        tape = slot["tape"][: slot["taped"]].tobytes()
        result = Result.of(start, self._episodes[game], *totals, tape)
        self.sampler.record(game, result)
        # The last step draws nothing, so the frame before it stands in.
        last = slot["tiles"].copy() if self._gives_tiles else self.pixels[game, [0, 1, 2, 2]]
        return result.info() | {"terminal_observation": last}

    def _begin(self, game: int) -> None:
        start = self._starts[game] = self.sampler.sample(game)
        self._playing[game] = start is not None
        if start is None:
            self._episodes["outcome"][game] = STALL  # any ending makes the kernel pass it by
            return
        from_boot = start.snapshot is None
        self.games[game] = new_game(start.stage, start.waypoints) if from_boot else start.snapshot
        self._episodes["random"][game] = start.seed
        machine = frames.cartridges()[0], self._canvases[0], self._rules[0], self.sampler.waypoints
        kernels.begin(self._slots[game], from_boot, *machine, self._pictures[game])
        if self._draws:
            one = slice(game, game + 1)
            buttons = self._episodes["buttons"][one]
            self.pixels[game] = 0
            self.pixels[one, -1] = observations.frames(self.settings, self._pictures[one], buttons)

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise AttributeError(f"the fast engine's games are not objects, and have no {method_name}")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # Episodes report their own totals, which is all that SB3 wants of a Monitor.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
