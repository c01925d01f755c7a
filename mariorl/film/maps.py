"""A map of a whole level in the game's own graphics, whether or not anyone can get through it."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw

from mariorl.envs.emulators import FastEmulator
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.film import panorama
from mariorl.game import frames
from mariorl.game import ram as at
from mariorl.game.level import Level
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array
from mariorl.routes import route
from mariorl.tapes import Tape

_LONGEST_ROW, _GAP = 1536, 8
_STRIDE, _LONGEST_FLIGHT = 2, 5000  # pixels in a frame, and frames
_MARIO_ON_SCREEN = 120  # beyond this, the screen scrolls as fast as he moves
_ROUTE, _STUCK = "#ffff00", "#ff2d55"


def fly_over(level: Level, has_enemies: bool = True) -> Array:
    """A level's first area. Mario is carried above the screen, while enemies stand still."""
    game = FastEmulator(frames.boot(level), level)
    ram, strip = game.ram, np.zeros((panorama.HEIGHT, level.length + 2 * SCREEN_WIDTH, 3), np.uint8)
    before = shown = still = 0
    for _ in range(_LONGEST_FLIGHT):
        ram[at.FREEZE_TIMER], ram[at.Y_PAGE], ram[at.Y_LOW], ram[at.Y_SPEED] = 2, 0, 128, 0
        ram[at.X_SPEED], ram[at.STATE] = 16 * _STRIDE, at.FALLING
        ram[at.MAZE_CHECK_AHEAD] = 0
        if not has_enemies:
            game.console["ppu"]["sprites"][4::4] = SCREEN_HEIGHT  # but the status bar's
        game.coast()
        # The screen is a frame behind RAM. Its middle is used, where an enemy is drawn whole.
        if before + SCREEN_WIDTH > strip.shape[1]:
            break
        first = _MARIO_ON_SCREEN if before else 0
        strip[:, before + first : before + SCREEN_WIDTH] = game.screen()[STATUS_BAR_LINES:, first:]
        shown, before = (
            before + SCREEN_WIDTH,
            int(ram[at.SCREEN_PAGE]) * 256 + int(ram[at.SCREEN_LOW]),
        )
        still = (still + 1) * (shown == before + SCREEN_WIDTH)
        if shown >= level.length + SCREEN_WIDTH * 3 // 4 or still > _MARIO_ON_SCREEN:
            break
    return strip[:, :shown]


def png(tape: Tape, is_clear: bool) -> bytes:
    """The tape's level in rows, with its way as a line, and a cross at its end unless it clears."""
    picture = Image.fromarray(fly_over(tape.level))
    way = route.trail_of(replace(tape, buttons=tape.buttons or bytes(1)))["episode"]
    way = way[way["area"] == way["area"][0]]
    points = [(x + 8, y + 24 - STATUS_BAR_LINES) for x, y in way[["x", "y"]].tolist()]
    pen, (x, y) = ImageDraw.Draw(picture), points[-1]
    for colour, width in (("black", 4), (_ROUTE, 2)):
        pen.line(points, colour, width, "curve")
    for colour, width in () if is_clear else (("black", 8), (_STUCK, 4)):
        for slope in (-10, 10):
            pen.line((x - 10, y - slope, x + 10, y + slope), colour, width)
    pixels = np.asarray(picture)
    count = math.ceil(picture.width / _LONGEST_ROW)
    rows = np.pad(pixels, ((0, _GAP), (0, -picture.width % count), (0, 0)), constant_values=255)
    return panorama.png(np.vstack(np.hsplit(rows, count))[:-_GAP])
