"""Feature planes: the screen as eight small pictures, slid sideways so that Mario stays in place.

They are made from the screen and the held buttons alone, and read no RAM. A value is the mean over
4x4 pixels. Two planes show what has moved against the scenery, so the frames need no stacking.
Below the picture is a row of numbers, which follow Mario's motion, pose and buttons for a while.
"""

from typing import Annotated

import numpy as np

from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.game.foveation import (
    FIRST_SHOWN,
    LINES,
    LONGEST_SCROLL,
    MARIO_SHADE,
    Gaze,
    find_mario,
    find_scroll,
)
from mariorl.nes.jit import inline
from mariorl.nes.state import SCREEN_WIDTH, Array
from mariorl.nes.threads import parallel_kernel

NAMES = ("red", "green", "blue", "no backdrop", "edge", "Mario", "moved", "moved before")
ROWS, COLUMNS, BEHIND = 52, 60, 80  # the last is in pixels, from the middle of Mario
SHAPE = len(NAMES), ROWS + 1, COLUMNS
ROOM = len(NAMES) + 1, 3 * SCREEN_WIDTH
"""The shape of `fill`'s scratch space: a row of each plane with wide margins, and one line."""
_PLANES, _STEPS, _PER_STEP = len(NAMES), 4, 12
_COLOUR, _MOVED, _LONGEST_WAIT = 0x3F, 6, 64  # a mask, a bit's number, and steps


class Memory:
    """What a game's last steps showed."""

    gaze: Gaze
    lines: Annotated[Array, np.uint8, (len(LINES), SCREEN_WIDTH + LONGEST_SCROLL)]
    """Each pixel's colour, and in two more bits whether it had moved then and the step before."""
    numbers: Annotated[Array, np.uint8, _STEPS * _PER_STEP]
    gone_back: int
    waited: int


def shades(rgb: Array) -> Array:
    """A pixel as `fill` takes it, with two bits for each of red, green and blue."""
    packed: Array = ((rgb >> 6) @ np.array([16, 4, 1])).astype(np.uint8)
    return packed


@inline
def _follow(line: Array, backdrop: int, past: Array, known: int, now: Array) -> None:
    """Compare a line with the last step's, of which the first `known` pixels lie under it."""
    for x in range(np.uint64(SCREEN_WIDTH)):
        colour = np.uint8(line[x] & _COLOUR)
        has_moved = (colour != np.uint8(past[x] & _COLOUR)) & (colour != np.uint8(backdrop))
        now[x] = colour | np.uint8(has_moved) << _MOVED | (past[x] >> _MOVED & 1) << _MOVED + 1
    for x in range(np.uint64(known), np.uint64(SCREEN_WIDTH)):
        now[x] &= _COLOUR


@inline
def _add(line: Array, now: Array, backdrop: int, sums: Array) -> None:
    """Add a line to each plane's row, after its margin. Eight pixels come to 240 at most."""
    for plane in range(3):
        row, shift = sums[plane, SCREEN_WIDTH:], np.uint8(4 - 2 * plane)
        for x in range(np.uint64(SCREEN_WIDTH)):
            row[x] += np.uint8(line[x] >> shift & 3) * 10 * (line[x] != np.uint8(backdrop))
    filled, edges, mario = (
        sums[3, SCREEN_WIDTH:],
        sums[4, SCREEN_WIDTH + 1 :],
        sums[5, SCREEN_WIDTH:],
    )
    for x in range(np.uint64(SCREEN_WIDTH)):
        filled[x] += 30 * (line[x] != np.uint8(backdrop))
        mario[x] += 30 * (line[x] == MARIO_SHADE)
    for x in range(np.uint64(SCREEN_WIDTH - 1)):
        edges[x] += 30 * (line[x] != line[x + np.uint64(1)])
    moved, before = sums[6, SCREEN_WIDTH:], sums[7, SCREEN_WIDTH:]
    for x in range(np.uint64(SCREEN_WIDTH)):
        moved[x] += 30 * (now[x] >> _MOVED & 1)
        before[x] += 30 * (now[x] >> _MOVED + 1)


@inline
def _shrink(screen: Array, memory: Memory, scroll: int, known: int, left: int, room: Array,
            out: Array) -> None:  # fmt: skip
    backdrop, now = screen[0, 0], room[_PLANES]
    for row in range(ROWS):
        for plane in range(_PLANES):
            for x in range(SCREEN_WIDTH, 2 * SCREEN_WIDTH):
                room[plane, x] = 0
        for index in range(FIRST_SHOWN + 2 * row, FIRST_SHOWN + 2 * row + 2):
            past = memory.lines[index]
            _follow(screen[index], backdrop, past[scroll:], known, now)
            _add(screen[index], now, backdrop, room)
            for x in range(SCREEN_WIDTH):
                past[x] = now[x]
        for plane in range(_PLANES):
            sums, means = room[plane, SCREEN_WIDTH + left :], out[plane, row]
            for x in range(COLUMNS):
                means[x] = sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]


@inline
def _write(out: Array, start: int, numbers: tuple[int, ...]) -> None:
    for index, number in enumerate(numbers):
        out[start + index] = min(max(number, 0), 255)


@inline
def _write_pose(screen: Array, gaze: Gaze, out: Array) -> None:
    """His colour's pixels in six parts of him. His pose shifts the place where he is found."""
    for part in range(6):
        out[part] = 96  # so that it ends near the middle of a byte, as the other numbers do
    for row in range(max(gaze.y - 9, 0), gaze.y):
        for x in range(max(gaze.x - 10, 0), min(gaze.x + 10, SCREEN_WIDTH)):
            part = (gaze.y - 1 - row) // 3 * 2 + (x >= gaze.x)
            out[part] += 5 * (screen[row, x] == MARIO_SHADE)


@inline
def _fill(screen: Array, buttons: int, age: int, memory: Memory, room: Array, out: Array) -> None:
    gaze, history = memory.gaze, memory.numbers
    if age == 0:
        gaze.has_seen, gaze.x, gaze.y, memory.gone_back, memory.waited = False, 0, 0, 0, 0
    x, y = gaze.x, gaze.y
    find_mario(screen, gaze)
    dx, dy = (gaze.x - x, gaze.y - y) if gaze.has_seen else (0, 0)
    scroll = find_scroll(screen, gaze)
    # The screen is a frame behind the game, in which Mario has gone a quarter of a step further.
    left = gaze.x + min(max(scroll + dx + 2 >> 2, -4), 4) - BEHIND
    _shrink(screen, memory, scroll, (SCREEN_WIDTH - scroll) * gaze.has_seen, left, room, out)
    memory.gone_back, memory.waited = memory.gone_back - scroll - dx, memory.waited + 1
    if not 0 <= memory.gone_back < SCREEN_WIDTH:
        memory.gone_back = memory.waited = 0
    for index in range(len(history) - 1, _PER_STEP - 1, -1):
        history[index] = history[index - _PER_STEP] if gaze.has_seen else 0
    across = 128 + 127 * ((buttons & RIGHT != 0) - (buttons & LEFT != 0))
    moves = 16 * scroll, 128 + 12 * dy, 128 + 9 * (scroll + dx)
    _write(history, 0, (255 * (buttons & A), 255 * (buttons & B), across, *moves))
    _write_pose(screen, gaze, history[6:])
    gaze.has_seen, numbers, backdrop = True, out[0, ROWS], screen[0, 0] + 0
    for index in range(len(history)):
        numbers[index] = history[index]
    others = (
        255 * (buttons & DOWN), gaze.x, 2 * gaze.y, 256 * memory.waited // _LONGEST_WAIT,
        2 * memory.gone_back, 128 + 12 * dx, 80 * (backdrop >> 4), 80 * (backdrop & 3),
    )  # fmt: skip
    _write(numbers, len(history), others)


@parallel_kernel
def fill(
    task: int, screens: Array, games: Array, buttons: Array, ages: Array, memories: Array,
    rooms: Array, out: Array,
) -> None:  # fmt: skip
    """Make some games' planes from the `shades` of `LINES`, once a step.

    `rooms` starts as zeros, with one for each task.
    """
    for game in games[task :: len(rooms)]:
        _fill(screens[game], buttons[game], ages[game], memories[game], rooms[task], out[game])
