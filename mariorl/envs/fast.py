"""The fast engine as an SB3 `VecEnv`, with an `info` and a tape for each episode that ends."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import (
    VecEnv,
    VecEnvIndices,
    VecEnvStepReturn,
    tile_images,
)

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.choices import action_space, checked_actions
from mariorl.envs.emulators import FastEmulator
from mariorl.envs.engine import Buffers, Engine
from mariorl.envs.episodes import NO_STARTS, NextStart, Start, reseed
from mariorl.envs.observations import STACK
from mariorl.envs.stacking import FrameRing
from mariorl.errors import InputError, quoted
from mariorl.game import info
from mariorl.game.outcomes import UNFINISHED
from mariorl.nes.canvas import RGB
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

RENDER_MODES = ["rgb_array", "human"]


@dataclass(frozen=True)
class GamesState:
    """A copy of all that a `FastVecEnv`'s games depend on. It can be pickled."""

    settings: GameSettings
    slots: Array
    memories: Array
    parts: dict[str, Any]


class FastVecEnv(VecEnv):
    """An engine's games. Training steps `engine` itself, into its rollout."""

    _window: Any = None
    has_infos = True
    """Whether every step has an `info`, and not only an episode's last."""
    most_steps: int | None = None
    """After so many, an episode is cut off."""
    under_way = 0.0
    """How many episodes' worth the unfinished ones have played, where they are long."""

    def __init__(self, engine: Engine, starts: NextStart, render_mode: str | None = None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"unknown render_mode {quoted(render_mode)}: use rgb_array or human")
        self.engine, self.settings, self.render_mode = engine, engine.settings, render_mode
        self._next_start, games = starts, len(engine.slots)
        self._draws = self.settings.obs == "pixels"
        self._is_rgb, count = self.settings.obs == "rgb", observations.tile_count(self.settings)
        self._out = Buffers.allocate(games, count * (self.settings.obs == "tiles"))
        if self._is_rgb:
            shape = games, SCREEN_HEIGHT, SCREEN_WIDTH
            self._out = self._out._replace(frames=np.zeros(shape, np.uint8))
        self._ring = FrameRing(self.settings, STACK, games)
        self._time, self._actions = 0, np.zeros(games, int)
        self._starts: dict[int, Start] = {}
        super().__init__(games, observations.space(self.settings), action_space(self.settings))
        self.metadata: dict[str, Any] = {
            "render_modes": RENDER_MODES,
            "render_fps": self.settings.steps_per_second,
        }

    def ram(self) -> Array:
        """A copy of each game's 2 KB of RAM."""
        return self.engine.ram()

    def get_state(self) -> GamesState:
        """The games as they stand, and the episodes to come, for `set_state`."""
        parts = {
            key: vars(self)[key] for key in ("_out", "_ring", "_time", "_starts", "_next_start")
        }
        live = self.engine.slots, self.engine.finisher.memories
        return GamesState(self.settings, *deepcopy(live), deepcopy(parts))

    def set_state(self, state: GamesState) -> Array:
        """Go back to a saved moment, luck included; returns its observations."""
        if (state.settings, len(state.slots)) != (self.settings, self.num_envs):
            raise InputError("this state was saved with other settings: use the same ones")
        self.engine.slots[:], self.engine.finisher.memories[:] = state.slots, state.memories
        vars(self).update(deepcopy(state.parts))
        return self._observations()

    def get_images(self) -> list[Array]:
        """Each game's screen in colour, one frame on."""
        games, levels = self.engine.slots["game"], self.engine.levels
        return [
            FastEmulator(game["console"], levels[game["episode"]["level"]]).screen()
            for game in games
        ]

    def render(self, mode: str | None = None) -> Array | None:
        """SB3 would show a window with OpenCV, whose headless build has none."""
        if (mode or self.render_mode) != "human":
            return super().render(mode)
        from mariorl.envs.window import Window

        self._window = self._window or Window(mute=True, may_be_unseen=True)
        self._window.draw(tile_images(self.get_images()), "mariorl", self.settings.steps_per_second)
        return None

    def reset(self) -> Array:
        reseed(self._next_start, self._seeds[0])
        self._reset_seeds()
        return self.begin(self._next_start)

    def begin(self, starts: NextStart) -> Array:
        """Drop every game's episode, and begin one from `starts`."""
        self.engine.slots["playing"], self._starts = False, {}
        self._begin(range(self.num_envs), starts)
        return self._observations()

    def step_async(self, actions: Array) -> None:
        self._actions = checked_actions(actions, self.settings, self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        steps = self._out.steps
        steps["reward"], steps["outcome"] = 0, UNFINISHED  # an idle game writes nothing
        self._time += 1
        self.engine.step(self._actions, NO_STARTS, self._buffers())
        rewards, dones = steps["reward"].astype(np.float32), steps["outcome"] != UNFINISHED
        if self.most_steps:
            slots = self.engine.slots
            dones |= slots["playing"] & (slots["totals"]["steps"] >= self.most_steps)
            slots["playing"] &= ~dones
        infos = self.infos() if self.has_infos else [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(dones).tolist()
        for game in ended:
            infos[game] |= self.engine.result(game, self._starts.pop(game)).info()
            # The last step draws nothing, so the frame before it stands in.
            self._ring.at(self._time)[game] = self._ring.at(self._time - 1)[game]
            infos[game]["terminal_observation"] = self._observations(np.array([game]))[0]
        self._begin(ended, self._next_start)
        return self._observations(), rewards, dones, infos

    def infos(self) -> list[dict[str, Any]]:
        """Where each game stands."""
        games = self.engine.slots["game"]
        return info.of(games["console"]["ram"], games["episode"]["progress"])

    def _buffers(self) -> Buffers:
        return self._out if self._is_rgb else self._out._replace(frames=self._ring.at(self._time))

    def _observations(self, games: Array | None = None) -> Array:
        """A new array each time, since SB3 stores an observation only after the next one."""
        games = np.arange(self.num_envs) if games is None else games
        if self._is_rgb:
            return np.take(RGB, self._out.frames[games], axis=0)
        return self._stacks(games) if self._draws else self._out.tiles[games]

    def _stacks(self, games: Array) -> Array:
        return self._ring.stacks(self._time, games, self._out.steps["age"][games])

    def _begin(self, games: Iterable[int], source: NextStart) -> None:
        if starts := {game: start for game in games if (start := source(game))}:
            self._starts |= starts
            which = np.isin(np.arange(self.num_envs), list(starts))
            self.engine.restart(which, self.engine.table(starts), self._buffers())

    def close(self) -> None:
        if self._window:
            self._window = self._window.close()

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
