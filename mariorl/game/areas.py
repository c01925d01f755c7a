"""Which area each stage begins in, and how long that is by the ROM's list of its objects."""

from mariorl.game.rom import image

STAGES_PER_WORLD, STAGES_PER_GAME = 4, 32
# In each game, the second stage of these worlds opens with a walk to a pipe, which is an area.
_WORLDS_WITH_A_WALK = ((0, 1, 3, 6), (0, 2))
# The ROM's tables: from a world to its areas, from a kind of area to its lists, and to addresses.
_WORLDS, _AREAS, _KINDS, _LISTS_LOW, _LISTS_HIGH = 0x9CB4, 0x9CBC, 0x9D28, 0x9D2C, 0x9D4E
_FILE_START, _HEADER_BYTES = 0x8000 - 16, 2
_END_OF_LIST, _NEXT_PAGE, _PAGE_PIXELS, _COLUMN_PIXELS = 0xFD, 0x80, 256, 16
_COMMAND_ROW, _LARGE_ROW, _IS_OBJECT = 13, 15, 0x40
_FLAGPOLE, _AXE, _WATER_PIPE, _EXIT_PIPE = 0x41, 0x42, 0x09, 0x40
_START_X = 40


def _is_way_out(row: int, kind: int) -> bool:
    if row == _COMMAND_ROW:
        return kind in (_FLAGPOLE, _AXE)
    if row == _LARGE_ROW:
        return kind & 0xF0 == _EXIT_PIPE
    return row < _COMMAND_ROW - 1 and kind == _WATER_PIPE


def area_in_world(rom: int, place: int) -> int:
    """The area that a stage's play begins in, counted within its world."""
    world, number = divmod(place, STAGES_PER_WORLD)
    return number + (world in _WORLDS_WITH_A_WALK[rom] and number > 0)


def length(rom: int, place: int) -> int:
    """Pixels from the start to the last flagpole, axe or sideways pipe, or else to the end."""
    program = bytes(_FILE_START) + image(rom)
    area = program[
        _AREAS + program[_WORLDS + place // STAGES_PER_WORLD] + area_in_world(rom, place)
    ]
    index = program[_KINDS + (area >> 5 & 3)] + (area & 31)
    address = (program[_LISTS_LOW + index] | program[_LISTS_HIGH + index] << 8) + _HEADER_BYTES
    page, x, way_out = 0, 0, 0
    while program[address] != _END_OF_LIST:
        where, kind = program[address : address + 2]
        (column, row), address = divmod(where, 16), address + 2
        page, kind = page + bool(kind & _NEXT_PAGE), kind & ~_NEXT_PAGE
        if row == _COMMAND_ROW and not kind & _IS_OBJECT:
            page = kind & 0x1F
        x = page * _PAGE_PIXELS + column * _COLUMN_PIXELS
        way_out = x if _is_way_out(row, kind) else way_out
    return (way_out or x) - _START_X
