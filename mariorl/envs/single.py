"""One game as a Gymnasium environment, for wrappers and libraries that want one."""

from typing import Any

import gymnasium
import numpy as np

from mariorl.config import sources
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import RandomStarts
from mariorl.envs.fast import RENDER_MODES, FastVecEnv, GamesState
from mariorl.errors import InputError
from mariorl.nes.state import Array


def _idle(game: int) -> None:
    """The game has no next episode until `reset` asks for one."""


class MarioEnv(gymnasium.Env[Array, np.int64]):
    """The fast engine with one game. It takes the game's settings by name."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 12.5}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        game = sources.game(sources.with_levels(settings))
        if game.engine != "fast":
            raise InputError(
                "this environment runs on the fast engine: use make_vec_env for nes-py"
            )
        self._levels = game.levels
        self._games = FastVecEnv(Engine(game, 1), _idle, render_mode)
        self.observation_space = self._games.observation_space
        self.action_space = self._games.action_space
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": game.steps_per_second}

    @property
    def ram(self) -> Array:
        """The console's 2 KB of RAM. What is written to it changes the game."""
        ram: Array = self._games.engine.slots["game"]["console"]["ram"][0]
        return ram

    def get_state(self) -> GamesState:
        """The game as it stands, for `set_state`."""
        return self._games.get_state()

    def set_state(self, state: GamesState) -> Array:
        """Go back to a saved moment, luck included; returns its observation."""
        observation: Array = self._games.set_state(state)[0]
        return observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observation = self._games.begin(RandomStarts(self._levels, self.np_random))[0]
        self._show()
        return observation, self._games.infos()[0]

    def step(self, action: np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._games.engine.slots["playing"][0]:
            raise gymnasium.error.ResetNeeded(
                "the episode has ended or not begun: call reset first"
            )
        observations, rewards, dones, (info,) = self._games.step(np.asarray(action))
        observation = info.pop("terminal_observation", np.asarray(observations)[0])
        info.pop("episode", None)  # Gymnasium's own wrappers add this
        if dones[0]:  # `stage` stays gym-super-mario-bros's number
            info |= self._games.infos()[0]
        self._show()
        return observation, float(rewards[0]), bool(dones[0]), False, info

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def render(self) -> Any:
        """The screen in colour, one frame on."""
        return self._games.render() if self.render_mode else None

    def close(self) -> None:
        self._games.close()
