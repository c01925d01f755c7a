"""The tile observation: what is around Mario, read from RAM.

Each channel is a grid of 16-pixel cells that moves with Mario. A cell holds the share of it that
is covered, so positions are exact to the pixel. Nothing beyond the screen is shown.
"""

from typing import Annotated

import numpy as np

from mariorl.game import ram as at
from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.nes.jit import inline, kernel, subroutine
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

CHANNELS = ("solid", "platform", "enemy", "hazard", "special", "motion x", "motion y")
SOLID, PLATFORM, ENEMY, HAZARD, SPECIAL, MOTION_X, MOTION_Y = range(len(CHANNELS))
FEATURES = (
    "speed x", "speed y", "height", "standing", "swimming", "facing right", "big", "protected",
    "running", "screen x", "A held", "B held", "left held", "right held", "down held", "castle",
)  # fmt: skip
CELL = 16
ROWS, COLUMNS = 12, 12
ROWS_ABOVE, COLUMNS_BEHIND = 4, 2
GRID_SIZE = len(CHANNELS) * ROWS * COLUMNS
SIZE = GRID_SIZE + len(FEATURES)
ONE = CELL * CELL  # a covered cell; values are 16-bit integers
LIMIT = 8 * ONE

_NOTHING = -1
_MOTION_PER_PIXEL = ONE // 4
_LONGEST_MOVE = 32  # in one step; anything longer is a new object in an old slot
_DEFEATED = 0x20  # in an enemy's state
_HAMMER = 0x80  # in a missile's state
_GOOMBA, _FLATTENED = 0x06, 4
_FIRE_BARS = (0x1B, 0x1F)
_SMALL_LIFTS = (0x2B, 0x2C)  # each is a pair, half a screen apart
_FIRE_BALL_TILES = (0x64, 0x65)
_CASTLE = 3

# By kind of block: 1 if it is solid, plus `_IS_SPECIAL`. One sum then adds up both channels.
_SPECIAL_SHIFT = 16
_IS_SPECIAL = 1 << _SPECIAL_SHIFT
_BLOCKS = np.ones(256, np.int32)
_BLOCKS[[0x00, 0xC2, 0xC3]] = 0  # air and coins
_BLOCKS[[0x24, 0x25, 0x26, 0x5F, 0x60, 0xC5]] = _IS_SPECIAL  # pole, vine, hidden blocks, axe
_BLOCKS[[0x10, 0x11, 0x1F, 0x6C]] += _IS_SPECIAL  # the mouths of open pipes
_DEEPEST_ROW = at.BLOCK_ROWS - 2 + SCREEN_HEIGHT // CELL  # the last row goes on for a screen

# By kind of enemy: channel, then the top, width and height of its body.
_BODIES = np.tile([_NOTHING, 0, 0, 0], (256, 1))
_BODIES[[0x00, 0x01, 0x02, 0x03, 0x04, 0x06, 0x08, 0x09]] = ENEMY, 8, 16, 16  # walkers, bullets
_BODIES[[0x0E, 0x0F, 0x10, 0x11, 0x14, 0x33]] = ENEMY, 8, 16, 16  # fliers, Lakitu
_BODIES[0x05] = ENEMY, 0, 16, 28  # Hammer Brother
_BODIES[[0x07, 0x0A, 0x0B, 0x0C, 0x0D, 0x12]] = HAZARD, 8, 16, 16  # swimmers, lava, plant, Spiny
_BODIES[0x15] = HAZARD, 0, 24, 8  # Bowser's flame
_BODIES[at.BOWSER] = HAZARD, 0, 24, 24
_BODIES[0x24 : _SMALL_LIFTS[1] + 1] = PLATFORM, 0, 0, 16
_BODIES[0x2E] = SPECIAL, 8, 16, 16  # power-up
_BODIES[0x32] = SPECIAL, 0, 16, 32  # springboard
_PLATFORM_WIDTH = np.array([0, 0, 0, 0, 24, 32, 48, 0])  # by the shape of its box


class Tracks:
    """Where each object was at the last observation, from which its motion follows."""

    x: Annotated[Array, np.int64, at.OBJECTS]
    y: Annotated[Array, np.int64, at.OBJECTS]


type Box = tuple[int, int, int, int]  # left, top, width, height, in the area's pixels


@inline
def _cell(channel: int, row: int, column: int) -> np.uint64:
    """An index into the observation. It is unsigned, so Numba does not check for a negative one."""
    return np.uint64((channel * ROWS + row) * COLUMNS + column)


@inline
def _origin(ram: Array) -> tuple[int, int]:
    """The top left corner of the grid, in the area's pixels. Mario's y is a cell above him."""
    left = at.x_of(ram, at.MARIO) - COLUMNS_BEHIND * CELL
    return left, at.y_of(ram, at.MARIO) - (ROWS_ABOVE - 1) * CELL


@inline
def _add(out: Array, cell: np.uint64, amount: int) -> None:
    out[cell] = min(max(out[cell] + amount, -LIMIT), LIMIT)


@subroutine
def _paint_moving(ram: Array, out: Array, channel: int, box: Box, dx: int, dy: int) -> None:
    if box[0] >= at.screen_left(ram) + SCREEN_WIDTH or box[1] >= SCREEN_HEIGHT:
        return
    x, y = _origin(ram)
    left, top = box[0] - x, box[1] - y
    right, bottom = left + box[2], top + box[3]
    for row in range(max(top >> 4, 0), min(bottom + 15 >> 4, ROWS)):
        height = min(bottom, (row + 1) * CELL) - max(top, row * CELL)
        for column in range(max(left >> 4, 0), min(right + 15 >> 4, COLUMNS)):
            share = height * (min(right, (column + 1) * CELL) - max(left, column * CELL))
            _add(out, _cell(channel, row, column), share)
            _add(out, _cell(MOTION_X, row, column), dx * _MOTION_PER_PIXEL * share >> 8)
            _add(out, _cell(MOTION_Y, row, column), dy * _MOTION_PER_PIXEL * share >> 8)


@inline
def _block(ram: Array, row: int, column: int, screen: int) -> int:
    """A block's entry in `_BLOCKS`, or 0 off the screen, whose first column is `screen`."""
    entry: int = _BLOCKS[np.uint8(at.block_at(ram, row, column))] + 0
    return entry if 0 <= column - screen <= SCREEN_WIDTH // CELL else 0


@inline
def _add_blocks(out: Array, row: int, column: int, shares: int) -> None:
    out[_cell(SOLID, row, column)] += shares & _IS_SPECIAL - 1
    out[_cell(SPECIAL, row, column)] += shares >> _SPECIAL_SHIFT


@inline
def _paint_blocks(ram: Array, out: Array) -> None:
    """Every cell overlaps four blocks in the same proportions, so this is bilinear interpolation.

    The ground goes on downwards, so a pit is a gap at any depth.
    """
    x, y = _origin(ram)
    y -= at.BLOCKS_TOP
    screen = at.screen_left(ram) >> 4
    for row in range(max(-(y >> 4), 0), min(_DEEPEST_ROW - (y >> 4), ROWS) + 1):
        block_row = min((y >> 4) + row, at.BLOCK_ROWS - 1)
        right = _block(ram, block_row, x >> 4, screen)
        for column in range(COLUMNS):
            left, right = right, _block(ram, block_row, (x >> 4) + column + 1, screen)
            if left | right:
                widths = left * (CELL - (x & 15)) + right * (x & 15)
                if row < ROWS:
                    _add_blocks(out, row, column, widths * (CELL - (y & 15)))
                if row > 0:
                    _add_blocks(out, row - 1, column, widths * (y & 15))


@inline
def _paint_objects(ram: Array, tracks: Tracks, out: Array) -> None:
    for slot in range(at.FIRST_ENEMY, at.OBJECTS):
        x, y, state = at.x_of(ram, slot), at.y_of(ram, slot), ram[at.STATE + slot]
        dx, dy = x - tracks.x[slot], y - tracks.y[slot]
        if max(abs(dx), abs(dy)) > _LONGEST_MOVE:
            dx = dy = 0
        tracks.x[slot], tracks.y[slot] = x, y
        if slot >= at.FIRST_MISSILE and state & _HAMMER:
            _paint_moving(ram, out, HAZARD, (x, y - 4, CELL, CELL), dx, dy)
        if slot >= at.FIRST_ENEMY + at.ENEMIES or not ram[at.ACTIVE + slot]:
            continue
        kind = ram[at.KIND + slot]
        channel, top, width, height = _BODIES[kind]
        if channel == PLATFORM:
            width = _PLATFORM_WIDTH[ram[at.BOX_SHAPE + slot] & 7]
        elif channel == _NOTHING or state & _DEFEATED or (kind == _GOOMBA and state == _FLATTENED):
            continue
        _paint_moving(ram, out, channel, (x, y + top, width, height), dx, dy)
        if kind in _SMALL_LIFTS:
            _paint_moving(ram, out, channel, (x, y + 128 & 0xFF, width, height), dx, dy)


@inline
def _is_hub(ram: Array, slot: int) -> bool:
    return bool(
        ram[at.ACTIVE + slot] == 1 and _FIRE_BARS[0] <= ram[at.KIND + slot] <= _FIRE_BARS[1]
    )


@inline
def _paint_fire(ram: Array, out: Array) -> None:
    """The balls of a fire bar exist only as sprites. Each turns about the nearest hub."""
    for sprite in range(at.SPRITES, at.SPRITES + 256, 4):
        if ram[sprite + 1] not in _FIRE_BALL_TILES or ram[sprite] >= SCREEN_HEIGHT:
            continue
        x, y = at.screen_left(ram) + ram[sprite + 3], ram[sprite] + 0
        nearest, dx, dy = 100 * 100, 0, 0
        for slot in range(at.FIRST_ENEMY, at.FIRST_ENEMY + at.ENEMIES):
            across, down = x - at.x_of(ram, slot), y - at.y_of(ram, slot)
            if _is_hub(ram, slot) and across * across + down * down < nearest:
                nearest = across * across + down * down
                spin = ram[at.SPIN_SPEED + slot] * (-1 if ram[at.FACING + slot] else 1)
                dx, dy = -down * spin >> 8, across * spin >> 8
        if nearest < 100 * 100:  # otherwise it is one that Mario threw
            _paint_moving(ram, out, HAZARD, (x - 2, y - 2, 12, 12), dx, dy)


@kernel
def observe(ram: Array, buttons: int, tracks: Tracks, out: Array) -> None:
    """Fill `out` with the channels and then the features. Call it once a step."""
    for index in range(SIZE):
        out[index] = 0
    _paint_blocks(ram, out)
    _paint_objects(ram, tracks, out)
    for slot in range(at.FIRST_ENEMY, at.FIRST_ENEMY + at.ENEMIES):
        if _is_hub(ram, slot):
            _paint_fire(ram, out)
            break
    features = (
        np.int8(ram[at.X_SPEED]) / 24,
        np.int8(ram[at.Y_SPEED]) / 3,
        (176 - at.y_of(ram, at.MARIO)) / 64,
        1.0 * (ram[at.STATE] == at.STANDING),
        1.0 * (ram[at.SWIMMING] != 0),
        1.0 * (ram[at.FACING] == 1),
        1.0 * (ram[at.SIZE] != 0),
        1.0 * (ram[at.INJURY_TIMER] != 0 or ram[at.STAR_TIMER] != 0),
        1.0 * (ram[at.RUNNING_TIMER] != 0),
        (at.x_of(ram, at.MARIO) - at.screen_left(ram)) / 112 - 1,
        1.0 * (buttons & A != 0),
        1.0 * (buttons & B != 0),
        1.0 * (buttons & LEFT != 0),
        1.0 * (buttons & RIGHT != 0),
        1.0 * (buttons & DOWN != 0),
        1.0 * (ram[at.AREA_TYPE] == _CASTLE),
    )
    for index, value in enumerate(features):
        out[GRID_SIZE + index] = min(max(int(value * ONE), -LIMIT), LIMIT)
