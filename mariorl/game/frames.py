"""What gym-super-mario-bros does around the console, so that ours stays equal to it."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from mariorl.game import areas
from mariorl.game import ram as at
from mariorl.game.actions import START
from mariorl.game.level import DATA_END, DATA_START, Level
from mariorl.nes import cartridge as ines
from mariorl.nes.canvas import canvases
from mariorl.nes.console import power_on, run_frame
from mariorl.nes.jit import copy, inline, kernel, records
from mariorl.nes.state import Array, Canvas, Cartridge, Console

# Far longer than any cutscene; it keeps a crashed game from hanging its thread.
MAX_HIDDEN_FRAMES = 10_000
_PAST_ANY_HALFWAY_PAGE = 16


@kernel
def hides_next_frame(ram: Array, hidden: int) -> bool:
    """Hurry a cutscene along, and say whether another frame runs unseen after `hidden` of them."""
    if hidden == 0:
        if at.is_dying(ram) or at.is_at_goal(ram):
            return False
        if 1 < ram[at.AREA_CHANGE_TIMER] < 255:
            ram[at.AREA_CHANGE_TIMER] = 1
    if not at.is_in_cutscene(ram) or hidden == MAX_HIDDEN_FRAMES:
        return False
    ram[at.INTRO_TIMER] = 0
    return True


@inline
def advance(console: Console, cartridge: Cartridge, canvas: Canvas, buttons: int) -> bool:
    """One `step` of gym-super-mario-bros: a frame, then any cutscene. False if that never ends."""
    run_frame(console, cartridge, canvas, buttons)
    hidden = 0
    while hides_next_frame(console.ram, hidden):
        run_frame(console, cartridge, canvas, 0)
        hidden += 1
    return hidden < MAX_HIDDEN_FRAMES


@kernel
def press(console: Console, cartridge: Cartridge, canvas: Canvas, buttons: int) -> None:
    """One bare frame, for callers in Python."""
    run_frame(console, cartridge, canvas, buttons)


@cache
def translated(image: bytes) -> Any:
    """A one-element array with an iNES file's `Cartridge`, which is translated on first use."""
    return ines.load(image)


@lru_cache(maxsize=8)
def cartridge(level: Level) -> Any:
    """A `Cartridge` that holds a level."""
    shared = translated(level.image)
    if not level.data:
        return shared[0]
    own = shared.view(np.uint8).copy().view(shared.dtype)
    own["program"][0, DATA_START:DATA_END] = np.frombuffer(level.data, np.uint8)
    return own[0]


@kernel
def _boot(
    console: Console,
    cartridge: Cartridge,
    canvas: Canvas,
    place: tuple[int, int, int],
    start: Console,
) -> None:
    ram = console.ram
    run_frame(console, cartridge, canvas, START)
    run_frame(console, cartridge, canvas, 0)
    while at.clock(ram) == 0:
        run_frame(console, cartridge, canvas, START)
        ram[at.WORLD], ram[at.STAGE], ram[at.AREA_IN_WORLD] = place
        run_frame(console, cartridge, canvas, 0)
        ram[at.INTRO_TIMER] = 0
    before = at.clock(ram)
    while at.clock(ram) >= before:
        before = at.clock(ram)
        run_frame(console, cartridge, canvas, START)
        copy(start, console)
        run_frame(console, cartridge, canvas, 0)


@lru_cache(maxsize=2048)
def boot(level: Level) -> Any:
    """A console one frame short of the level's start, so that the start itself can be drawn.

    It presses start until the level has loaded and the clock has ticked once.
    """
    console, start = power_on(translated(level.image))[0], records(Console)[0]
    place = (
        *divmod(level.place, areas.STAGES_PER_WORLD),
        areas.area_in_world(level.rom, level.place),
    )
    _boot(console, cartridge(level), records(Canvas)[0], place, start)
    return start


@lru_cache(maxsize=64)
def boot_halfway(level: Level) -> Any:
    """A console as Mario gets control again, after losing a life at the far end of the stage.

    The game itself picks the place: its halfway point, or the start in a stage that has none.
    """
    consoles = np.array([boot(level)])
    machine, ram = (consoles[0], cartridge(level), canvases()[0]), consoles["ram"][0]
    ram[at.SCREEN_PAGE], ram[at.ROUTINE] = _PAST_ANY_HALFWAY_PAGE, at.DEAD
    while ram[at.ROUTINE] != at.IN_CONTROL:
        press(*machine, 0)
    return consoles[0]
