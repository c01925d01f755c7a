"""What we change in a ROM so that it plays the level in one window of its addresses.

The window takes the place of the stock stages. Our code lies after it, and reads it only by indexed
loads, so one translation serves all levels. Every address here is the same in both ROMs.
"""

from mariorl.game.level import DATA_END
from mariorl.levels.design import ROWS

# The game's own tables, by which it finds an area's lists. It keeps low and high bytes apart.
AREAS_BY_STAGE, STAGES = 0x9CBC, 36
ENEMY_POINTERS, OBJECT_POINTERS, HIGH_BYTES = 0x9CE4, 0x9D2C, 34
LEVEL_AREA, EXIT_AREA, TITLE_AREA = range(3)
OUTDOORS = 0x20  # in an area's code, beside its number

# Ours.
WORLD = 0x9D70
START_HEIGHTS = WORLD + 1  # Mario's y for each of the nine ways in which he can enter an area
TITLE_OBJECTS = START_HEIGHTS + 9
NO_ENEMIES = TITLE_OBJECTS + 3
EXIT_OBJECTS = NO_ENEMIES + 1
OBJECTS = EXIT_OBJECTS + 12
ENEMIES = OBJECTS + 258
COLUMN_NUMBERS = ENEMIES + 256  # which of the distinct columns stands at each x
PLANES = COLUMN_NUMBERS + 512  # for each row, every distinct column's tile; then what it needs
MAX_DISTINCT = 224
NEEDS_SPRING, NEEDS_FLAG = 1, 2  # in the last plane

# The game's routines, and then its RAM.
_FIND_AREA, _SET_AREA, _READ_HEADER, _HIDE_SPRITES = 0x9C03, 0x9C06, 0x9C22, 0x8220
_ADD_OBJECTS, _FIND_SLOT, _CANNON = 0x9508, 0x994A, 0x9A69
_COLUMN_BUFFER, _PAGE, _COLUMN = 0x06A1, 0x0725, 0x0726
_AREA, _WORLD, _MODE = 0x074F, 0x075F, 0x0770


def _at(address: int) -> str:
    return address.to_bytes(2, "little").hex()


# The title screen and the card that follows it show an area that is the same for every level, so
# no level can upset the title screen's demo.
_SHOW_TITLE = f"A9 {OUTDOORS | TITLE_AREA:02x} 4C {_at(_SET_AREA)}"
_START_GAME = f"AC {_at(_MODE)} B9 {_at(WORLD)} 8D {_at(_WORLD)} {_SHOW_TITLE}"  # the mode is 0
_END_CARD = (
    f"AD {_at(_AREA)} C9 {TITLE_AREA:02x} D0 06"  # If the area is still the title's,
    f"20 {_at(_FIND_AREA)} 20 {_at(_READ_HEADER)}"  # load the level's.
    f"4C {_at(_HIDE_SPRITES)}"
)
_BUILD_COLUMN = (
    f"AD {_at(_MODE)} D0 03 4C {_at(_ADD_OBJECTS)}"  # On the title screen, do as the game does.
    f"AD {_at(_PAGE)} 0A 0A 0A 0A 0D {_at(_COLUMN)} A8"  # Y and the carry are 16 * page + column.
    f"B9 {_at(COLUMN_NUMBERS)} 90 03 B9 {_at(COLUMN_NUMBERS + 256)}"  # Look up its number,
    "48 A8"  # and keep that on the stack and in Y.
    "A9 00 85 15"  # Stop Bowser's search for a second slot before it runs into other tables.
    f"B9 {_at(PLANES + ROWS * MAX_DISTINCT)} F0 2A 4A B0 15"  # If the castle's flag comes now,
    "A2 04 B5 16 49 2D D0 02 95 0F CA 10 F5"  # remove Bowser, who writes in slots not his own,
    "A9 30 85 1B A9 01 85 14"  # and give the flagpole its slot back.
    f"20 {_at(_FIND_SLOT)} 90 0D"  # If that flag or a spring would find no slot,
    "CA F0 06 B5 16 C9 32 F0 F7"  # find the last that holds no spring,
    "A9 00 95 0F"  # and empty it.
    f"20 {_at(_ADD_OBJECTS)} 68 A8"  # Let the game add its objects, and take the number back.
    + "".join(  # Each tile that is not empty replaces the game's.
        f"B9 {_at(PLANES + row * MAX_DISTINCT)} F0 03 8D {_at(_COLUMN_BUFFER + row)}"
        for row in range(ROWS)
    )
    + "60"
)


def _hooks(routines: dict[int, str]) -> dict[int, bytes]:
    """Lay routines after the window, and point the game's `JSR` at each address to its own."""
    hooks, code = {}, b""
    for call, routine in routines.items():
        hooks[call + 1] = bytes.fromhex(_at(DATA_END + len(code)))
        code += bytes.fromhex(routine)
    return hooks | {DATA_END: code}


PATCHES = {
    **_hooks({0x8FE1: _SHOW_TITLE, 0x82E6: _START_GAME, 0x88A2: _END_CARD, 0x94D3: _BUILD_COLUMN}),
    # Touching the flagpole removes all but the castle's flag. A lift would stop the slide for good.
    0x971E: bytes.fromhex("C0 31 F0"),
    # Mario can start at any height.
    0x916B: bytes.fromhex(_at(START_HEIGHTS)),
    # A second life begins at the start, since a halfway page with no object would hang the game.
    0x91BD: bytes(16),
    # The object that is a treetop, a mushroom or a cannon, by the area's style, is always a cannon.
    0x9669: bytes.fromhex(_at(_CANNON)),
}
"""New bytes, by their CPU address."""
