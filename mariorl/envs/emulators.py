"""One game played frame by frame, on either engine, for replays and for film."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mariorl import machine
from mariorl.game import frames
from mariorl.game import ram as at
from mariorl.game.areas import STAGES_PER_WORLD
from mariorl.game.level import Level
from mariorl.game.rom import FIRST_GAME, FRAMES_PER_SECOND
from mariorl.game.stages import GAME
from mariorl.levels import built
from mariorl.nes import apu
from mariorl.nes.canvas import RGB, canvases
from mariorl.nes.console import power_on
from mariorl.nes.jit import records
from mariorl.nes.state import Array

SILENCES = tuple(np.zeros(apu.SAMPLE_HZ // rate, np.int16) for rate in FRAMES_PER_SECOND)
"""A frame's worth, for each ROM."""

_BLACK = 0x0F

type Film = list[tuple[Array, Array]]


class Emulator(Protocol):
    """A game at its stage's start."""

    ram: Array
    film: Film | None
    """While this is a list, every frame's screen and sound are added to it, hidden frames' too."""

    def step(self, buttons: int) -> None:
        """Play a frame and any cutscene that it starts, as gym-super-mario-bros does."""

    def coast(self) -> None:
        """Run one bare frame with no buttons, which works after the episode's end too."""

    def screen(self) -> Array:
        """The RGB screen, which the next frame may overwrite."""


class FastEmulator:
    """An `Emulator` on a copy of one of our consoles. It first runs a frame, to draw it."""

    def __init__(self, console: Any, level: Level, drawing: bool = True) -> None:
        consoles, self._canvases, self._apu = np.array([console]), canvases(), records(apu.Apu)[0]
        self._canvases["drawing"] = drawing
        self._apu["standard"] = apu.PAL if level.rom == FIRST_GAME else apu.NTSC
        self.console, self._silence = consoles[0], SILENCES[level.rom]
        self._machine = self.console, frames.cartridge(level), self._canvases[0]
        self.ram: Array = consoles["ram"][0]
        self.film: Film | None = None
        self._begin()

    def _begin(self) -> None:
        self.coast()

    def step(self, buttons: int) -> None:
        self._press(buttons)
        hidden = 0
        while frames.hides_next_frame(self.ram, hidden):
            self.coast()
            hidden += 1

    def coast(self) -> None:
        self._press(0)

    def _press(self, buttons: int) -> None:
        canvas = self._canvases[0]
        canvas["listening"], canvas["heard"] = self.film is not None, 0
        frames.press(*self._machine, buttons)
        if self.film is not None:
            sound = self._silence.copy()
            apu.play(self._apu, canvas["sound_writes"][: canvas["heard"]], sound)
            # Booting ends by unpausing the game, whose chime is no part of the episode.
            self.film.append((self.screen(), self._silence if self.ram[at.PAUSE_SOUND] else sound))

    def screen(self) -> Array:
        screen: Array = RGB.take(self._canvases["pixels"][0], axis=0)
        return screen


class BareFastEmulator(FastEmulator):
    """The first game from power-on, with no frame hidden and no write to RAM."""

    def __init__(self, drawing: bool) -> None:
        super().__init__(power_on(frames.translated(GAME.image))[0], GAME, drawing)

    def _begin(self) -> None:
        self._canvases["latching"], self._canvases["latched_pixels"] = True, _BLACK

    def step(self, buttons: int) -> None:
        self._press(buttons)

    def screen(self) -> Array:
        """The last whole picture. Late in a game, a frame ends partway down the next one."""
        screen: Array = RGB.take(self._canvases["latched_pixels"][0], axis=0)
        return screen


@cache
def _observed_env_class() -> Any:
    """The package is imported on first use, since most commands never need it."""
    from gym_super_mario_bros.smb_env import SuperMarioBrosEnv
    from nes_py import NESEnv

    class OwnRom(NESEnv):  # type: ignore[misc]
        """It stands between the package and nes-py, to hand that a level's own ROM."""

        level: Level

        def __init__(self, path: str, **options: Any) -> None:
            with tempfile.TemporaryDirectory() as scratch, machine.utf8_paths():
                if self.level.data:
                    Path(path := f"{scratch}/level.nes").write_bytes(built.ines(self.level))
                super().__init__(path, **options)

    class ObservedEnv(SuperMarioBrosEnv, OwnRom):  # type: ignore[misc]
        """The package runs cutscenes inside `step`, and only these two methods see each frame."""

        def __init__(self, level: Level, on_frame: Callable[[], None]) -> None:
            self.level, self._on_frame = level, on_frame
            world, number = divmod(level.place, STAGES_PER_WORLD)
            is_lost = level.rom != FIRST_GAME and not level.data  # the package has no world 8 there
            SuperMarioBrosEnv.__init__(self, lost_levels=is_lost, target=(world + 1, number + 1))

        def _frame_advance(self, action: int) -> None:
            super()._frame_advance(action)
            self._on_frame()

        def _did_step(self, done: bool) -> None:
            self._on_frame()
            super()._did_step(done)

    return ObservedEnv


class NesPyEmulator:
    """An `Emulator` on gym-super-mario-bros, which has no sound."""

    def __init__(self, level: Level) -> None:
        self.level = level
        self.film: Film | None = None
        self._env = _observed_env_class()(level, self._after_frame)
        self.ram: Array = self._env.ram
        self.reset()

    def reset(self) -> None:
        """Go back to the stage's start."""
        self._env.reset()

    def _after_frame(self) -> None:
        if self.film is not None:
            self.film.append((self.screen().copy(), SILENCES[self.level.rom]))

    def step(self, buttons: int) -> None:
        self._env.step(buttons)

    def coast(self) -> None:
        self._env._frame_advance(0)

    def screen(self) -> Array:
        screen: Array = self._env.screen
        return screen
