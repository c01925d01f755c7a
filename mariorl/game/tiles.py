"""The tile observation: what is around Mario, read from RAM.

Each channel is a grid of 16-pixel cells that moves with Mario. A cell holds the share of it that
is covered, so positions are exact to the pixel. Nothing beyond the screen is shown.

The seven main grids come first, then Mario's features, then smaller grids for what lies further
below and behind, and then the finer details of his motion. Rich tiles go on from there, with what
an agent needs on a level that it does not know: danger above, its situation, and kinds of thing.
"""

from typing import Annotated

import numpy as np

from mariorl.game import bodies
from mariorl.game import ram as at
from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.game.bodies import ENEMY, HAZARD, NOTHING, PLATFORM, SOLID, SPECIAL
from mariorl.nes.jit import inline, kernel, subroutine
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

CHANNELS = ("solid", "platform", "enemy", "hazard", "special", "motion x", "motion y")
MOTION_X, MOTION_Y = SPECIAL + 1, SPECIAL + 2
FEATURES = (
    "speed x", "speed y", "height", "standing", "swimming", "facing right", "big", "protected",
    "running", "screen x", "A held", "B held", "left held", "right held", "down held", "castle",
)  # fmt: skip
DETAILS = (
    "subpixel x", "fraction of speed y", "risen in this jump", "jump held", "whirlpool",
    "crouching", "climbing", "pushing a wall",
)  # fmt: skip
SITUATION = ("lost levels", "hard enemies", "time without progress", "distance gone back")
KIND_CHANNELS = 2
CELL = 16
ROWS, COLUMNS = 12, 12
ROWS_ABOVE, COLUMNS_BEHIND = 4, 2
FAR_ROWS, FAR_COLUMNS = 6, 4  # below the main grids, and behind them

# Where each part starts.
GRID_SIZE = len(CHANNELS) * ROWS * COLUMNS
FOOTING_BELOW = GRID_SIZE + len(FEATURES)
DANGER_BEHIND = FOOTING_BELOW + FAR_ROWS * COLUMNS
MOTION_BEHIND = DANGER_BEHIND + ROWS * FAR_COLUMNS
CANNONS = MOTION_BEHIND + ROWS * FAR_COLUMNS
FIRST_DETAIL = CANNONS + FAR_COLUMNS + COLUMNS
SIZE = DANGER_ABOVE = FIRST_DETAIL + len(DETAILS)
FIRST_SITUATION = DANGER_ABOVE + ROWS_ABOVE * COLUMNS
KINDS = FIRST_SITUATION + len(SITUATION)
RICH_SIZE = KINDS + KIND_CHANNELS * ROWS * COLUMNS

ONE = CELL * CELL  # a covered cell; values are 16-bit integers
LIMIT = 8 * ONE
_MOTION_PER_PIXEL = ONE // 4
_LONGEST_MOVE = 32  # in one step; anything longer is a new object in an old slot
_CASTLE = 3
_LOST_TOP_SPEEDS = (
    12,
    16,
    24,
    40,
)  # the first game runs on a slower clock, so its speeds are higher
_LONGEST_WAIT = 64  # steps

# By kind of block: 1 if it is solid, plus `_IS_SPECIAL`. One sum then adds up both channels.
_SPECIAL_SHIFT = 16
_IS_SPECIAL = 1 << _SPECIAL_SHIFT
_BLOCKS = (bodies.IS_SOLID + _IS_SPECIAL * bodies.IS_SPECIAL).astype(np.int32)


class Tracks:
    """Where each object was at the last observation, from which its motion follows."""

    x: Annotated[Array, np.int64, at.OBJECTS]
    y: Annotated[Array, np.int64, at.OBJECTS]
    furthest: int  # Mario's x, since he last came to a new place
    waited: int  # steps since he was there


type Box = tuple[int, int, int, int]  # left, top, width, height, from the main grids' corner
type Thing = tuple[int, int]  # its channel and its slot
type Grid = tuple[int, int, int]  # where it starts in the observation, its rows and its columns


@subroutine
def _cover(out: Array, grid: Grid, box: Box, value: int) -> None:
    """Add to each cell the value times the share of it that the box covers."""
    start, rows, columns = grid
    left, top = box[0], box[1]
    right, bottom = left + box[2], top + box[3]
    for column in range(max(left >> 4, 0), min(right + 15 >> 4, columns)):
        width = min(right, (column + 1) * CELL) - max(left, column * CELL)
        for row in range(max(top >> 4, 0), min(bottom + 15 >> 4, rows)):
            height = min(bottom, (row + 1) * CELL) - max(top, row * CELL)
            index = np.uint64(start + row * columns + column)
            out[index] = min(max(out[index] + (value * width * height >> 8), -LIMIT), LIMIT)


@inline
def _paint(out: Array, channel: int, box: Box, value: int) -> None:
    _cover(out, (channel * ROWS * COLUMNS, ROWS, COLUMNS), box, value)


@inline
def _corner(ram: Array) -> tuple[int, int]:
    """Where the main grids begin. Mario's y is that of the cell above him."""
    x, y = at.x_of(ram, at.MARIO), at.y_of(ram, at.MARIO)
    return x - COLUMNS_BEHIND * CELL, y - (ROWS_ABOVE - 1) * CELL


@subroutine
def _paint_moving(ram: Array, out: Array, thing: Thing, place: Box, dx: int, dy: int) -> None:
    """`place` is in the area's pixels."""
    if place[0] >= at.screen_left(ram) + SCREEN_WIDTH or place[1] >= SCREEN_HEIGHT:
        return
    (left, top), (channel, slot) = _corner(ram), thing
    box = place[0] - left, place[1] - top, place[2], place[3]
    _paint(out, channel, box, ONE)
    if dx:
        _paint(out, MOTION_X, box, dx * _MOTION_PER_PIXEL)
    if dy:
        _paint(out, MOTION_Y, box, dy * _MOTION_PER_PIXEL)
    if len(out) == RICH_SIZE:
        for index, digit in enumerate(bodies.code(ram, slot)):
            _cover(out, (KINDS + index * ROWS * COLUMNS, ROWS, COLUMNS), box, digit * ONE)
        if channel in (ENEMY, HAZARD):
            above = box[0], box[1] + ROWS_ABOVE * CELL, box[2], box[3]
            _cover(out, (DANGER_ABOVE, ROWS_ABOVE, COLUMNS), above, ONE)
    if channel == PLATFORM:
        below = box[0], box[1] - ROWS * CELL, box[2], box[3]
        _cover(out, (FOOTING_BELOW, FAR_ROWS, COLUMNS), below, ONE)
    elif channel in (ENEMY, HAZARD) and box[0] < 0 and place[0] + place[2] > at.screen_left(ram):
        behind = box[0] + FAR_COLUMNS * CELL, box[1], box[2], box[3]
        _cover(out, (DANGER_BEHIND, ROWS, FAR_COLUMNS), behind, ONE)
        _cover(out, (MOTION_BEHIND, ROWS, FAR_COLUMNS), behind, dx * _MOTION_PER_PIXEL)


@inline
def _block(ram: Array, row: int, column: int, screen: int) -> int:
    """A block's entry in `_BLOCKS`, or 0 off the screen, whose first column is `screen`."""
    entry: int = _BLOCKS[np.uint8(at.block_at(ram, row, column))] + 0
    return entry if 0 <= column - screen <= SCREEN_WIDTH // CELL else 0


@inline
def _add_blocks(out: Array, row: int, column: int, shares: int, is_real: bool) -> None:
    if 0 <= row < ROWS:
        out[np.uint64((SOLID * ROWS + row) * COLUMNS + column)] += shares & _IS_SPECIAL - 1
        out[np.uint64((SPECIAL * ROWS + row) * COLUMNS + column)] += shares >> _SPECIAL_SHIFT
    elif is_real and ROWS <= row < ROWS + FAR_ROWS:
        out[np.uint64(FOOTING_BELOW + (row - ROWS) * COLUMNS + column)] += shares & _IS_SPECIAL - 1


@inline
def _paint_blocks(ram: Array, out: Array) -> None:
    """Every cell overlaps four blocks in the same proportions, so this is bilinear interpolation.

    In the main grid the ground goes on downwards, so a pit is a gap at any depth.
    """
    (x, y), screen = _corner(ram), at.screen_left(ram) >> 4
    y -= at.BLOCKS_TOP
    for row in range(max(-(y >> 4), 0), max(at.BLOCK_ROWS - (y >> 4), ROWS + 1)):
        is_real = (y >> 4) + row < at.BLOCK_ROWS
        block_row = min((y >> 4) + row, at.BLOCK_ROWS - 1)
        right = _block(ram, block_row, x >> 4, screen)
        for column in range(COLUMNS):
            left, right = right, _block(ram, block_row, (x >> 4) + column + 1, screen)
            if left | right:
                widths = left * (CELL - (x & 15)) + right * (x & 15)
                _add_blocks(out, row, column, widths * (CELL - (y & 15)), is_real)
                _add_blocks(out, row - 1, column, widths * (y & 15), is_real)


@inline
def _paint_cannons(ram: Array, out: Array) -> None:
    left, screen = _corner(ram)[0] - FAR_COLUMNS * CELL, at.screen_left(ram) >> 4
    for column in range(screen, screen + SCREEN_WIDTH // CELL + 1):
        for row in range(at.BLOCK_ROWS):
            if at.block_at(ram, row, column) == bodies.CANNON:
                barrel = column * CELL - left, 0, CELL, CELL
                _cover(out, (CANNONS, 1, FAR_COLUMNS + COLUMNS), barrel, ONE)


@inline
def _paint_objects(ram: Array, tracks: Tracks, out: Array) -> None:
    for slot in range(at.FIRST_ENEMY, at.OBJECTS):
        x, y = at.x_of(ram, slot), at.y_of(ram, slot)
        dx, dy = x - tracks.x[slot], y - tracks.y[slot]
        if max(abs(dx), abs(dy)) > _LONGEST_MOVE:
            dx = dy = 0
        tracks.x[slot], tracks.y[slot] = x, y
        channel, top, width, height = bodies.body(ram, slot)
        if channel != NOTHING:
            _paint_moving(ram, out, (channel, slot), (x, y + top, width, height), dx, dy)
        if channel == PLATFORM and ram[at.KIND + slot] in bodies.SMALL_LIFTS:
            _paint_moving(ram, out, (channel, slot), (x, y + 128 & 0xFF, width, height), dx, dy)


@inline
def _paint_fire_bars(ram: Array, out: Array) -> None:
    for slot in range(at.FIRST_ENEMY, at.FIRST_ENEMY + at.ENEMIES):
        for ball in range(bodies.fire_balls(ram, slot)):
            across, down = bodies.fire_ball(ram, slot, ball)
            spin = ram[at.SPIN_SPEED + slot] * (-1 if ram[at.FACING + slot] else 1)
            place = at.x_of(ram, slot) + across - 2, at.y_of(ram, slot) + down - 2, 12, 12
            _paint_moving(ram, out, (HAZARD, slot), place, -down * spin >> 8, across * spin >> 8)


@inline
def _write(out: Array, start: int, values: tuple[float, ...]) -> None:
    for index, value in enumerate(values):
        out[start + index] = min(max(int(value * ONE), -LIMIT), LIMIT)


@inline
def _write_situation(ram: Array, tracks: Tracks, out: Array) -> None:
    """This is all the memory that an agent has. It lets one that is stuck try something else."""
    x = at.x_of(ram, at.MARIO)
    tracks.waited = min(tracks.waited + 1, _LONGEST_WAIT)
    if x > tracks.furthest or abs(x - tracks.x[at.MARIO]) > _LONGEST_MOVE:
        tracks.furthest, tracks.waited = x, 0
    tracks.x[at.MARIO] = x
    situation = (
        1.0 * (ram[at.TOP_SPEED] + 0 in _LOST_TOP_SPEEDS),
        1.0 * (ram[at.HARD_ENEMIES] != 0),
        2 * tracks.waited / _LONGEST_WAIT,
        (tracks.furthest - x) / 64,
    )
    _write(out, FIRST_SITUATION, situation)


@kernel
def observe(ram: Array, buttons: int, tracks: Tracks, out: Array) -> None:
    """Fill `out` with the whole observation, of `SIZE` or `RICH_SIZE`. Call it once a step."""
    for index in range(len(out)):
        out[index] = 0
    _paint_blocks(ram, out)
    _paint_cannons(ram, out)
    _paint_objects(ram, tracks, out)
    _paint_fire_bars(ram, out)
    is_swimming, is_airborne = ram[at.SWIMMING] != 0, ram[at.STATE] != at.STANDING
    features = (
        np.int8(ram[at.X_SPEED]) / 24,
        np.int8(ram[at.Y_SPEED]) / 3,
        (176 - at.y_of(ram, at.MARIO)) / 64,
        1.0 * (not is_airborne),
        1.0 * is_swimming,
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
    _write(out, GRID_SIZE, features)
    details = (
        ram[at.X_SUBPIXEL] / 256,
        ram[at.Y_SPEED_FRACTION] / 256 * is_airborne,
        np.int8(ram[at.JUMP_ORIGIN] - ram[at.Y_LOW]) / 64 * is_airborne,
        1.0 * (is_airborne and ram[at.GRAVITY] != ram[at.FALLING_GRAVITY]),
        1.0 * (is_swimming and ram[at.WHIRLPOOL] != 0),
        1.0 * (ram[at.CROUCHING] != 0),
        1.0 * (ram[at.STATE] == at.CLIMBING),
        1.0 * (ram[at.FREE_SIDES] != 0xFF),
    )
    _write(out, FIRST_DETAIL, details)
    if len(out) == RICH_SIZE:
        _write_situation(ram, tracks, out)
