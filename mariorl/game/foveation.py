"""The foveated picture: a small frame that moves with Mario, sharp near him and coarse far off.

It is made from the screen and the held buttons alone, and reads no RAM. Mario is found by a colour
that nothing else has. Each cell is the mean of the pixels under it, so a move of one pixel shows.
The last row holds numbers that a small network would be slow to work out from the others: the
buttons, where Mario is on the screen, and how far he and the scenery have moved.
"""

from typing import Annotated

import numpy as np

from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.nes.jit import inline, kernel
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

SIDE = 48
MARIO_COLOURS, MARIO_SHADE = (0x18, 0x37), 255  # his hair and shoes, or his cap with a fire flower
LINES = np.arange(16, SCREEN_HEIGHT, 2)
"""The lines of the screen that are drawn. Those of the status bar serve only to find Mario."""
_ROWS, FIRST_SHOWN = len(LINES), 8
_WIDEST, _TALLEST = 20, 17  # in columns and rows; anything larger is not Mario alone
LONGEST_SCROLL = 16
_NUMBER_WIDTH = 4


def _edges(before: int, after: int, smallest: float, growth: float) -> Array:
    """The edges of cells on both sides of 0, each a share `growth` larger than the last."""
    cells = np.arange(-before, after + 1)
    distances = smallest * np.expm1(abs(cells) * growth) / growth
    edges: Array = (np.sign(cells) * distances).round().astype(np.int64)
    return edges


# From the middle of Mario's feet: 62 pixels behind and 155 ahead, and 128 above and 162 below.
COLUMN_EDGES = _edges(18, 30, 2, 1 / 18)
ROW_EDGES = _edges(22, 25, 1.25, 1 / 15)


class Gaze:
    """What the last frame showed, and room to work in."""

    has_seen: bool
    x: int  # the middle of Mario, where he was last found
    y: int  # the row under his feet
    profile: Annotated[Array, np.uint16, SCREEN_WIDTH]  # the sum of each column of the screen
    sums: Annotated[Array, np.uint16, SCREEN_WIDTH + 1]


@inline
def find_mario(screen: Array, gaze: Gaze) -> None:
    """While he cannot be seen, as above the screen, the picture stays where it was."""
    left, right, top, bottom = SCREEN_WIDTH, 0, _ROWS, 0
    for row in range(_ROWS):
        brightest = np.uint8(0)
        for column in range(SCREEN_WIDTH):
            brightest = max(brightest, screen[row, column])
        if brightest == MARIO_SHADE:
            top, bottom = min(top, row), row + 1
            for column in range(SCREEN_WIDTH):
                if screen[row, column] == MARIO_SHADE:
                    left, right = min(left, column), max(right, column + 1)
    if 0 < right - left <= _WIDEST and bottom - top <= _TALLEST:
        gaze.x, gaze.y = left + right >> 1, bottom


@inline
def _sum_columns(screen: Array, top: int, bottom: int, sums: Array) -> None:
    for column in range(SCREEN_WIDTH):
        sums[column] = 0
    for row in range(max(top, FIRST_SHOWN), min(bottom, _ROWS)):
        line = screen[row]
        for column in range(SCREEN_WIDTH):
            sums[column] += line[column]


@inline
def find_scroll(screen: Array, gaze: Gaze) -> int:
    """The shift at which most columns of the screen have the sums that they had last time."""
    _sum_columns(screen, 0, _ROWS, gaze.sums)
    best, most = 0, 0
    for shift in range(LONGEST_SCROLL if gaze.has_seen else 0):
        matches, shifted = np.int32(0), gaze.profile[shift:]
        for column in range(SCREEN_WIDTH - LONGEST_SCROLL):
            matches = np.int32(matches + (gaze.sums[column] == shifted[column]))
        if matches > most:
            best, most = shift, int(matches)
    for column in range(SCREEN_WIDTH):
        gaze.profile[column] = gaze.sums[column]
    return best


@inline
def _resample(screen: Array, gaze: Gaze, out: Array) -> None:
    """What lies off the screen is black."""
    sums = gaze.sums
    for row in range(SIDE - 1):
        top, bottom = gaze.y + ROW_EDGES[row], gaze.y + ROW_EDGES[row + 1]
        _sum_columns(screen, top, bottom, sums[1:])
        running = sums[0] = np.uint16(0)
        for column in range(SCREEN_WIDTH):  # it may overflow, but no cell's difference can
            running = sums[column + 1] = np.uint16(running + sums[column + 1])
        for column in range(SIDE):
            left, right = gaze.x + COLUMN_EDGES[column], gaze.x + COLUMN_EDGES[column + 1]
            before = sums[np.uint64(min(max(left, 0), SCREEN_WIDTH))]
            total = np.uint16(sums[np.uint64(min(max(right, 0), SCREEN_WIDTH))] - before)
            out[row, column] = np.float32(total) / np.float32((right - left) * (bottom - top))


@kernel
def foveate(screen: Array, buttons: int, gaze: Gaze, out: Array) -> None:
    """Fill `out` from the shades of `LINES`. Call it once a step."""
    x, y = gaze.x, gaze.y
    find_mario(screen, gaze)
    dx, dy = (gaze.x - x, gaze.y - y) if gaze.has_seen else (0, 0)
    scroll = find_scroll(screen, gaze)
    gaze.has_seen = True
    _resample(screen, gaze, out)
    jump = 255 * (buttons & A)
    numbers = (
        jump, jump, 255 * (buttons & B), 255 * (buttons & LEFT), 255 * (buttons & RIGHT),
        255 * (buttons & DOWN), gaze.x, 2 * gaze.y, 16 * scroll, 128 + 10 * dx, 128 + 12 * dy,
        64 + 14 * (scroll + dx),
    )  # fmt: skip
    for column in range(SIDE):
        out[SIDE - 1, column] = min(max(numbers[column // _NUMBER_WIDTH], 0), 255)
