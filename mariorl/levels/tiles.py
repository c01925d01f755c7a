"""Which of the game's 16x16 tiles each symbol becomes. A tile gives both looks and collisions."""

import numpy as np
from numpy.typing import NDArray

from mariorl.levels.course import Course
from mariorl.levels.design import (
    AXE,
    BALANCE_LIFT,
    BLOCK,
    BRIDGE,
    CANNON,
    CANNON_BASE,
    DOWN_PIPE,
    FIRE_BARS,
    FLOOR,
    GROUND,
    LIQUID,
    PIPE,
    PLANT,
    ROWS,
    SCREEN_COLUMNS,
    SIDE_PIPE,
    SPRING,
    TREETOP,
    Changes,
    Design,
    Place,
)

type Grid = NDArray[np.uint8]  # by column, then row
type Mask = NDArray[np.bool_]

EMPTY = 0  # the game's scenery shows through
PIPE_RIM, _OPEN_PIPE_RIM, _PIPE_SHAFT = 0x12, 0x10, 0x14  # each is followed by its right half
SPRING_TOP, _SPRING_BASE = 0x67, 0x68
_BLANK, _BLOCK, _CANNON_NECK = 0x44, 0x61, 0x65
_WAVES, _DEPTHS = 0x86, 0x87
_RAILING, _CHAIN, _CASTLE_BRIDGE = 0x0B, 0x0C, 0x89
_TREETOP, _TRUNK, _MUSHROOM, _STEM = 0x17, 0x4C, 0x1A, 0x50  # a top lies between its two ends
_ROPE, _CROSS_ROPE, _LEFT_PULLEY, _RIGHT_PULLEY = range(0x40, 0x44)
_SIDE_PIPE = ((0x1C, 0x1F), (0x1D, 0x20), (0x1E, 0x21))
_WATER_PIPE = (0x6B, 0x6C)
_SCENERY_TOPS = {"hills": 8, "fences": 8, "wall": 5}  # the highest row of what stands on the floor

_OUTDOORS = {
    "X": 0x54, "#": _BLOCK, "S": 0x51, "U": 0x55, "I": 0x57, "C": 0x58, "L": 0x59, "2": 0x5F,
    "1": 0x60, "Q": 0xC0, "?": 0xC1, "o": 0xC2, "D": 0xC4, "A": 0xC5, "B": 0x64, "b": 0x66,
    "=": 0x63, "~": _DEPTHS, "J": _SPRING_BASE, **dict.fromkeys(FIRE_BARS, 0xC4),
}  # fmt: skip
_INDOORS = _OUTDOORS | {"S": 0x52, "U": 0x5A, "I": 0x5C, "C": 0x5D, "L": 0x5E}
_BY_THEME = {
    "ground": _OUTDOORS,
    "cave": _INDOORS,
    "castle": _INDOORS | {"X": 0x62, "=": _CASTLE_BRIDGE},
    "water": _INDOORS | {"X": 0x69, "#": 0x69, "S": 0x22, "o": 0xC3, "~": EMPTY},
}
_TABLES = {
    theme: np.array([codes.get(chr(byte), EMPTY) for byte in range(128)], np.uint8)
    for theme, codes in _BY_THEME.items()
}
_MAX_SPRINGS, _SPRING_SPAN = 4, 2 * SCREEN_COLUMNS


def places(mask: Mask) -> list[Place]:
    """Where a mask is true, from left to right."""
    return [divmod(index, ROWS) for index in np.flatnonzero(mask).tolist()]


def _beside(mask: Mask, right: int = 0, down: int = 0) -> Mask:
    """For each cell, the mask at a neighbour of it."""
    edged = np.zeros((len(mask) + 2, ROWS + 2), bool)
    edged[1:-1, 1:-1] = mask
    return edged[1 + right : len(mask) + 1 + right, 1 + down : ROWS + 1 + down]


def _draw_pipes(symbols: Grid, tiles: Grid, changes: Changes) -> None:
    """Each row's run of pipe is paired off from its left."""
    is_pipe = (symbols == ord(PIPE)) | (symbols == ord(PLANT))
    columns = np.arange(len(symbols))[:, None]
    last_gap = np.maximum.accumulate(np.where(is_pipe, -1, columns), axis=0)
    is_left = ((columns - last_gap) & 1).astype(bool) & _beside(is_pipe, right=1)
    is_right = _beside(is_left, right=-1)
    for half, mask in enumerate((is_left, is_right)):
        tiles[mask] = _PIPE_SHAFT + half
        tiles[mask & ~_beside(mask, down=-1)] = PIPE_RIM + half
    is_odd = is_pipe & ~is_left & ~is_right
    tiles[is_odd] = _BLOCK
    changes.add("A pipe is two columns wide, so each odd half became a block", places(is_odd))


def _draw_treetops(symbols: Grid, tiles: Grid, are_mushrooms: bool) -> None:
    is_top = symbols == ord(TREETOP)
    left, right = _beside(is_top, right=-1), _beside(is_top, right=1)
    middle, trunk = (_MUSHROOM, _STEM) if are_mushrooms else (_TREETOP, _TRUNK)
    tiles[is_top] = middle + left[is_top].astype(int) - right[is_top]
    is_held = is_top & (left == right)
    if are_mushrooms:
        is_held &= _beside(left, right=-1) == _beside(right, right=1)
    for column, row in places(is_held):
        below = tiles[column, row + 1 :]
        below[np.logical_and.accumulate(below == EMPTY)] = trunk


def _draw_springs(symbols: Grid, tiles: Grid, changes: Changes) -> None:
    """Mario would freeze on a spring that had found no enemy slot, so they are kept few."""
    kept: list[int] = []
    lost = []
    for column, row in places(symbols == ord(SPRING)):
        is_crowded = len(kept) >= _MAX_SPRINGS and column - kept[-_MAX_SPRINGS] < _SPRING_SPAN
        if is_crowded or column in kept or row == 0 or tiles[column, row - 1] != EMPTY:
            tiles[column, row] = _BLOCK
            lost.append((column, row))
        else:
            tiles[column, row - 1] = SPRING_TOP
            kept.append(column)
    changes.add("A spring with no room, or among too many, became a block", lost)


def _draw_ropes(symbols: Grid, tiles: Grid) -> None:
    lifts = places(symbols == ord(BALANCE_LIFT))
    ropes = np.zeros_like(tiles)
    for (left, left_row), (right, right_row) in zip(lifts[::2], lifts[1::2], strict=False):
        ropes[left + 1, :left_row] = ropes[right + 1, :right_row] = _ROPE
        ropes[left + 1 : right + 1, 0] = _CROSS_ROPE
        ropes[left + 1, 0], ropes[right + 1, 0] = _LEFT_PULLEY, _RIGHT_PULLEY
    np.copyto(tiles, ropes, where=tiles == EMPTY)


def _draw_goal(course: Course, tiles: Grid, is_water: bool) -> None:
    column, row = course.goal_place
    if course.goal == AXE and tiles[column - 1, row + 1 : row + 3].tolist() == [0, _CASTLE_BRIDGE]:
        tiles[column - 1, row + 1] = _CHAIN
    elif course.goal == DOWN_PIPE:
        for half in range(2):
            tiles[column + half, row:] = _PIPE_SHAFT + half
            tiles[column + half, row] = _OPEN_PIPE_RIM + half
    elif course.goal == SIDE_PIPE and is_water:
        tiles[column : column + 2] = tiles[column + 2]
        tiles[column, row - 1 : row + 1] = _WATER_PIPE
    elif course.goal == SIDE_PIPE:
        tiles[column + 2, : row + 1], tiles[column + 3, : row + 1] = _PIPE_SHAFT, _PIPE_SHAFT + 1
        tiles[column : column + 3, row - 1 : row + 1] = _SIDE_PIPE


def _hide_scenery(tiles: Grid, scenery: str, has_floor: Mask) -> None:
    """It must not float over a pit, and bricks could not be seen against a wall."""
    band = tiles[:, _SCENERY_TOPS[scenery] : FLOOR]
    is_shown = has_floor & ~band.any(axis=1) if scenery == "wall" else has_floor
    band[(band == EMPTY) & ~is_shown[:, None]] = _BLANK


def draw(symbols: Grid, design: Design, course: Course, changes: Changes) -> Grid:
    """The tiles of a course, whose columns are given as bytes."""
    table = _TABLES[design.theme]
    tiles = table[symbols]
    is_ground = symbols == ord(GROUND)
    is_rooted = np.logical_and.accumulate(is_ground[:, ::-1], axis=1)[:, ::-1]
    if design.theme in ("ground", "cave"):  # their ground breaks like a brick, if hit from below
        tiles[is_ground & ~is_rooted] = table[ord(BLOCK)]
    tiles[(symbols == ord(CANNON_BASE)) & _beside(symbols == ord(CANNON), down=-1)] = _CANNON_NECK
    is_liquid = (symbols == ord(LIQUID)) & (tiles != EMPTY)
    tiles[is_liquid & ~_beside(is_liquid, down=-1)] = _WAVES
    _draw_pipes(symbols, tiles, changes)
    _draw_springs(symbols, tiles, changes)
    _draw_goal(course, tiles, design.theme == "water")
    _draw_treetops(symbols, tiles, design.palette == "mushroom")
    _draw_ropes(symbols, tiles)
    if design.theme != "castle":
        tiles[_beside(symbols == ord(BRIDGE), down=1) & (tiles == EMPTY)] = _RAILING
    if design.theme == "water":  # its scenery comes with a floor
        tiles[:, FLOOR:][tiles[:, FLOOR:] == EMPTY] = _DEPTHS
    elif design.scenery in _SCENERY_TOPS:
        _hide_scenery(tiles, design.scenery, is_ground[:, FLOOR])
    if course.exit_page:
        beyond = slice(course.exit_page * SCREEN_COLUMNS, None)
        outdoors = _TABLES["ground"][symbols[beyond]]
        np.copyto(tiles[beyond], outdoors, where=outdoors != EMPTY)
    return tiles
