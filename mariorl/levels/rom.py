"""A level as the bytes that a patched ROM reads, as a whole ROM, and as a patch to share."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mariorl.errors import InputError
from mariorl.game import rom as stock
from mariorl.game.actions import DOWN
from mariorl.game.areas import STAGES_PER_WORLD
from mariorl.game.level import DATA_END, DATA_START
from mariorl.levels import lists, patch, tiles
from mariorl.levels.course import Course, lay_out
from mariorl.levels.design import CELL, DOWN_PIPE, ROWS, Changes, Design

DATA_BYTES = DATA_END - DATA_START
PLACES = (12, 28)
"""The stages whose places levels take: 4-1, and 8-1 for hard enemies."""

_FILE_OFFSET = 16 - 0x8000  # from a CPU address to its place in an iNES file
_AREA_TYPES = {"water": 0x00, "ground": patch.OUTDOORS, "cave": 0x40, "castle": 0x60}

# An area's header is two bytes. These are fields of the first, and then of the second.
_CLOCK_400, _ENTRANCE, _FROM_PIPE = 0x40, 2, 8
_COLOURS = {"night": 4, "snow": 5, "snowy night": 6, "grey": 7}
_MUSHROOM_COLOURS, _PLAIN_FLOOR = 0x40, 0x01
_BACKGROUNDS = {"clouds": 0x10, "hills": 0x20, "fences": 0x30, "wall": 0x10, "sea": 0x10}
_BELOW_THE_SCREEN = 0xF0


@dataclass(frozen=True)
class Built:
    """A level that the game can play."""

    rom: int
    place: int
    """The index of the stage whose place it takes."""
    data: bytes
    """The window at `DATA_START`."""
    length: int
    """Pixels from Mario's start to the goal."""
    needs: int
    """The buttons, beyond right, A and B, that it is known to need."""
    changes: tuple[str, ...]
    """What the game could not hold, and what became of it."""


def _header(design: Design) -> bytes:
    is_water = design.theme == "water"
    foreground = lists.FOREGROUNDS.get("water" if is_water else design.scenery, 0)
    style = _MUSHROOM_COLOURS if design.palette == "mushroom" else 0
    first = _CLOCK_400 | _ENTRANCE << 3 | _COLOURS.get(design.palette, foreground)
    return bytes([first, style | (0 if is_water else _BACKGROUNDS.get(design.scenery, 0))])


def _columns(grid: tiles.Grid, course: Course, name: str) -> dict[int, bytes]:
    """Each distinct column is stored once."""
    marked = np.zeros((len(grid), ROWS + 1), np.uint8)
    marked[:, :ROWS] = grid
    marked[(grid == tiles.SPRING_TOP).any(axis=1), ROWS] = patch.NEEDS_SPRING
    marked[lists.flag_columns(course), ROWS] = patch.NEEDS_FLAG
    distinct: dict[bytes, int] = {}
    columns = marked.view(f"V{ROWS + 1}").ravel().tolist()
    numbers = [distinct.setdefault(column, len(distinct)) for column in columns]
    if len(distinct) > patch.MAX_DISTINCT:
        raise InputError(
            f"{name} has {len(distinct)} different columns, over the limit of "
            f"{patch.MAX_DISTINCT}: shorten it, or repeat more of it"
        )
    stored = b"".join(distinct).ljust(patch.MAX_DISTINCT * (ROWS + 1), b"\0")
    planes = b"".join(stored[row :: ROWS + 1] for row in range(ROWS + 1))
    return {patch.COLUMN_NUMBERS: bytes(numbers), patch.PLANES: planes}


def _pointers(table: int, *addresses: int) -> dict[int, bytes]:
    low, high = bytes(each & 0xFF for each in addresses), bytes(each >> 8 for each in addresses)
    return {table: low, table + patch.HIGH_BYTES: high}


def _written(data: bytes, parts: dict[int, bytes], offset: int) -> bytes:
    written = bytearray(data)
    for address, part in parts.items():
        written[address + offset : address + offset + len(part)] = part
    return bytes(written)


def build(design: Design) -> Built:
    """The level that the game can play which is nearest to the design."""
    changes = Changes(design)
    course = lay_out(design, changes)
    symbols = np.frombuffer("".join(course.columns).encode(), np.uint8).reshape(-1, ROWS)
    grid = tiles.draw(symbols, design, course, changes)
    place = PLACES[design.is_hard]
    world, exit_area = place // STAGES_PER_WORLD, patch.OUTDOORS | patch.EXIT_AREA
    hills = _BACKGROUNDS["hills"]
    parts = {
        patch.AREAS_BY_STAGE: bytes([_AREA_TYPES[design.theme] | patch.LEVEL_AREA]) * patch.STAGES,
        **_pointers(patch.OBJECT_POINTERS, patch.OBJECTS, patch.EXIT_OBJECTS, patch.TITLE_OBJECTS),
        **_pointers(patch.ENEMY_POINTERS, patch.ENEMIES, patch.NO_ENEMIES, patch.NO_ENEMIES),
        patch.WORLD: bytes([world]),
        patch.START_HEIGHTS + _ENTRANCE: bytes([course.start_row * CELL]),
        patch.START_HEIGHTS + _FROM_PIPE: bytes([_BELOW_THE_SCREEN]),
        patch.TITLE_OBJECTS: bytes([_CLOCK_400, hills | _PLAIN_FLOOR]) + lists.OBJECTS_END,
        patch.NO_ENEMIES: lists.ENEMIES_END,
        patch.EXIT_OBJECTS: bytes([0, hills]) + lists.exit_objects(course),
        patch.OBJECTS: _header(design) + lists.objects(symbols, grid, design, course, changes),
        patch.ENEMIES: lists.enemies(course, exit_area, world, changes),
        **_columns(grid, course, design.name),
    }
    data = _written(bytes(DATA_BYTES), parts, -DATA_START)
    needs = DOWN if course.goal == DOWN_PIPE else 0
    return Built(design.rom, place, data, course.length, needs, tuple(changes.sentences))


def image(rom: int, data: bytes) -> bytes:
    """An iNES file, in which pressing start begins the level."""
    return _written(stock.image(rom), {DATA_START: data, **patch.PATCHES}, _FILE_OFFSET)


@cache
def base_image(rom: int) -> bytes:
    """The iNES file with an empty window, which is all that the levels of a ROM have in common."""
    return image(rom, bytes(DATA_BYTES))


def ips(rom: int, data: bytes) -> bytes:
    """An IPS patch that turns the stock ROM into `image`. It holds only bytes of ours."""
    records = (
        (address + _FILE_OFFSET).to_bytes(3) + len(part).to_bytes(2) + part
        for address, part in sorted({DATA_START: data, **patch.PATCHES}.items())
    )
    return b"PATCH" + b"".join(records) + b"EOF"
