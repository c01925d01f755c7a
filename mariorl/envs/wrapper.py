"""A stock gym-super-mario-bros environment as one of our agents needs it."""

from typing import Any

import gymnasium
import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.choices import action_space, checked_actions
from mariorl.envs.episodes import rules_of
from mariorl.envs.observer import Observer
from mariorl.errors import InputError
from mariorl.game import rules as game_rules
from mariorl.game.episode import Episode
from mariorl.nes.jit import records
from mariorl.nes.state import Array

_CONTROLLER_BYTES = 256


class AgentWrapper(gymnasium.Wrapper[Array, np.int64, Any, Any]):
    """Rewards, endings and `info` stay the package's own. A step's reward is that of its frames."""

    def __init__(self, env: Any, settings: GameSettings) -> None:
        self._game: Any = getattr(env, "unwrapped", None)
        if (
            not hasattr(self._game, "screen")
            or getattr(env.action_space, "n", 0) != _CONTROLLER_BYTES
        ):
            raise InputError(
                "wrap takes the environment that gym_super_mario_bros.make returns: "
                "leave out JoypadSpace and other wrappers"
            )
        super().__init__(env)
        self._press: Any = env.step
        self._settings, self._rules = settings, rules_of(settings)[0]
        self.observation_space, self.action_space = (
            observations.space(settings),
            action_space(settings),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._episode = records(Episode)[0]
        self._episode["random"] = self.np_random.integers(2**63)
        for _ in range(game_rules.draw_idle_frames(self._episode, self._rules)):
            *_, info = self._press(0)
        self._observer = Observer(self._settings, self._game.ram, lambda: self._game.screen)
        return self._observer.whole(0), info

    def step(self, action: np.int64) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        wanted, total = self._settings.buttons[checked_actions(action, self._settings, 1)[0]], 0.0
        for frames_left in range(self._settings.frame_skip, 0, -1):
            held = game_rules.hold(self._episode, self._rules, wanted)
            _, reward, terminated, truncated, info = self._press(held)
            total += float(reward)
            if terminated or truncated:
                break
            if frames_left == 2:
                self._observer.before_last_frame()
        return self._observer.whole(held), total, terminated, truncated, info
