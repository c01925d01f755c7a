"""One game played frame by frame, on either engine, for replays and for film."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from mariorl.game import frames
from mariorl.nes.canvas import RGB, canvases
from mariorl.nes.state import Array


class Emulator(Protocol):
    """A game at its stage's start. `on_frame` is called after every frame, hidden ones too."""

    ram: Array
    on_frame: Callable[[], None]

    def step(self, buttons: int) -> None:
        """Play a frame and any cutscene that it starts, as gym-super-mario-bros does."""

    def coast(self) -> None:
        """Run one bare frame with no buttons, which works after the episode's end too."""

    def screen(self) -> Array:
        """The RGB screen, which the next frame may overwrite."""


class FastEmulator:
    """A `Emulator` on a copy of one of our consoles, which it first runs for a frame to draw it."""

    def __init__(self, console: Any) -> None:
        consoles, self._canvases = np.array([console]), canvases()
        self._canvases["drawing"] = True
        self._machine = consoles[0], frames.cartridges()[0], self._canvases[0]
        self.ram: Array = consoles["ram"][0]
        self.on_frame: Callable[[], None] = lambda: None
        self.coast()

    def step(self, buttons: int) -> None:
        frames.press(*self._machine, buttons)
        self.on_frame()
        hidden = 0
        while frames.hides_next_frame(self.ram, hidden):
            self.coast()
            hidden += 1

    def coast(self) -> None:
        frames.press(*self._machine, 0)
        self.on_frame()

    def screen(self) -> Array:
        screen: Array = RGB.take(self._canvases["pixels"][0], axis=0)
        return screen


class NesPyEmulator:
    """A `Emulator` on gym-super-mario-bros."""

    def __init__(self, stage: str) -> None:
        from gym_super_mario_bros.smb_env import SuperMarioBrosEnv

        self.stage = stage
        self._env = SuperMarioBrosEnv(target=tuple(map(int, stage.split("-"))))
        self.ram: Array = self._env.ram
        self.on_frame: Callable[[], None] = lambda: None
        # The package runs cutscenes inside `step`; these are the only places to see each frame.
        self._bare_frame, self._hurry = self._env._frame_advance, self._env._did_step
        self._env._frame_advance = lambda _: self.coast()
        self._env._did_step = self._after_frame
        self.reset()

    def reset(self) -> None:
        """Go back to the stage's start."""
        self._env.reset()

    def _after_frame(self, done: bool) -> None:
        self.on_frame()
        self._hurry(done)

    def step(self, buttons: int) -> None:
        self._env.step(buttons)

    def coast(self) -> None:
        self._bare_frame(0)
        self.on_frame()

    def screen(self) -> Array:
        screen: Array = self._env.screen
        return screen
