"""The game's two lists for an area: of objects, for all that is more than tiles, and of enemies.

An entry is two bytes: a column within its page and a row, then a kind. Both lists run from left to
right, and hold at most 127 entries.
"""

import re
from collections import Counter
from typing import NamedTuple

from mariorl.levels.course import EXIT_POLE, Course
from mariorl.levels.design import (
    AXE,
    BALANCE_LIFT,
    BOWSER,
    BULLETS,
    CALM,
    CANNON,
    FALLING_LIFT,
    FIRE_BARS,
    FLAGPOLE,
    FLAMES,
    FLOOR,
    LEAPING_FISH,
    LIFTS,
    PLANT,
    ROWS,
    SCREEN_COLUMNS,
    SOLIDS,
    WHIRLPOOL,
    Changes,
    Design,
    Place,
)
from mariorl.levels.tiles import PIPE_RIM, SPRING_TOP, Grid, places

OBJECTS_END, ENEMIES_END = b"\xfd", b"\xff"
ENEMY_SLOTS = 5
_MAX_ENTRIES = 104  # which leaves room for skips between pages, and for the ending's entries
_NEXT_PAGE = 0x80

# An object in a row past the last is a command. These are their rows, and then some kinds.
_HOLE_ROW, _COMMAND_ROW, _SCENERY_ROW, _CASTLE_ROW = range(12, 16)
_FLAGPOLE, _AXE, _SCROLL_LOCK = 0x41, 0x42, 0x47
_SWARMS = {LEAPING_FISH: 0x48, BULLETS: 0x49, CALM: 0x4A}
_SPRING, _CANNON, _PIPE_WITH_PLANT, _SMALL_CASTLE, _FOREGROUND = 0x0B, 0x10, 0x71, 0x26, 0x40
_OBJECTS_AT_ONCE, _WIDEST_WHIRLPOOL = 3, 13
_CASTLE_AFTER_POLE, _FLAG_AFTER_POLE = 4, 6
# The game reads 22 columns past the screen's left edge. These stop it with the goal still in view.
_LOCK_AFTER_POLE, _LOCK_AFTER_AXE, _LOCK_AFTER_PIPE = 18, 8, 12
FOREGROUNDS = {"water": 1, "wall": 2, "sea": 3}

_ENEMY_KINDS = {
    "k": 0x00, "z": 0x02, "r": 0x03, "h": 0x05, "g": 0x06, "q": 0x07, "c": 0x0A, "f": 0x0B,
    "p": 0x0C, "K": 0x0E, "R": 0x0F, "P": 0x10, "l": 0x11, FLAMES: 0x15, "3": 0x1B, "4": 0x1C,
    "5": 0x1D, "6": 0x1E, "7": 0x1F, "&": 0x24, "/": 0x25, "^": 0x26, "v": 0x27, "_": 0x28,
    "d": 0x29, "}": 0x2A, "n": 0x2B, "u": 0x2C, BOWSER: 0x2D,
}  # fmt: skip
_ENEMY = re.compile(f"[{re.escape(''.join(_ENEMY_KINDS))}]")
_LOWEST_ENEMY_ROW, _PIPE_ROW, _ENEMY_SKIP_ROW = 13, 14, 15
_BOWSER_ROW = 7  # he ignores the ground, and always walks at the height of his bridge
_TOAD, _TOAD_AFTER_AXE = 0x35, 12


class _Entry(NamedTuple):
    column: int
    row: int
    kind: int
    width: int = 1


def _encode(entries: list[_Entry], skip_row: int) -> bytes:
    data, page = bytearray(), 0
    for column, row, kind, _ in sorted(entries):
        pages_on = column // SCREEN_COLUMNS - page
        page += pages_on
        if pages_on > 1:
            data += bytes([skip_row, page])
        data += bytes([column % SCREEN_COLUMNS << 4 | row, kind | _NEXT_PAGE * (pages_on == 1)])
    return bytes(data)


def _command(column: int, kind: int) -> _Entry:
    """In a page's last column, a command's first byte would be the one that ends the list."""
    return _Entry(column - (column % SCREEN_COLUMNS == SCREEN_COLUMNS - 1), _COMMAND_ROW, kind)


def _flagpole(column: int) -> list[_Entry]:
    return [
        _Entry(column, _COMMAND_ROW, _FLAGPOLE),
        _Entry(column + _CASTLE_AFTER_POLE, _CASTLE_ROW, _SMALL_CASTLE),
        _command(column + _LOCK_AFTER_POLE, _SCROLL_LOCK),
    ]


def _ending(course: Course) -> list[_Entry]:
    column = course.goal_place[0]
    if course.goal == FLAGPOLE:
        return _flagpole(column)
    if course.goal != AXE:
        return [_command(column + _LOCK_AFTER_PIPE, _SCROLL_LOCK)]
    # The game's own axe brings Bowser's colours, but comes in one row only.
    axe = [_command(column, _AXE)] if course.goal_place[1] == _BOWSER_ROW - 1 else []
    return [*axe, _command(column + _LOCK_AFTER_AXE, _SCROLL_LOCK)]


def _plants(symbols: Grid, tiles: Grid, course: Course, changes: Changes) -> list[_Entry]:
    """The game draws a second row of pipe under a plant, so only solid tiles may lie there."""
    plants, lost = [], []
    for column, row in places(tiles == PIPE_RIM):
        if ord(PLANT) in symbols[column : column + 2, row].tolist():
            pair = course.columns[column : column + 2]
            if row <= FLOOR and all(each[row + 1] in SOLIDS for each in pair):
                plants.append(_Entry(column, row, _PIPE_WITH_PLANT, 2))
            else:
                lost.append((column, row))
    changes.add("A plant with no pipe under it to hide in is left out", lost)
    return plants


def _whirlpools(course: Course) -> list[_Entry]:
    is_marked = "".join(WHIRLPOOL if WHIRLPOOL in each else " " for each in course.columns)
    pools = re.finditer(f"{WHIRLPOOL}{{1,{_WIDEST_WHIRLPOOL}}}", is_marked)
    return [_Entry(pool.start(), _HOLE_ROW, len(pool[0]) - 1, len(pool[0])) for pool in pools]


def objects(symbols: Grid, tiles: Grid, design: Design, course: Course, changes: Changes) -> bytes:
    """The object list. One entry too many in a column would hold up all the rest of its page."""
    springs = [_Entry(*place, _SPRING) for place in places(tiles == SPRING_TOP)]
    entries = springs + _ending(course)
    if foreground := FOREGROUNDS.get("water" if design.theme == "water" else design.scenery):
        entries.append(_Entry(0, _SCENERY_ROW, _FOREGROUND | foreground))
    wanted = [
        _command(column, kind)
        for swarm, kind in _SWARMS.items()
        for column, _ in places(symbols == ord(swarm))
    ]
    wanted += _plants(symbols, tiles, course, changes)
    cannons = places(symbols == ord(CANNON))
    if design.theme == "water":
        wanted += _whirlpools(course)
        changes.add("A cannon does not fire under water", cannons)
    else:
        wanted += [_Entry(column, row, _CANNON) for column, row in cannons if row <= FLOOR]
        changes.add("A cannon does not fire in the last row", (c for c in cannons if c[1] > FLOOR))
        changes.add("A whirlpool needs the water theme", places(symbols == ord(WHIRLPOOL)))
    busy, lost = Counter(entry.column for entry in entries), []
    for entry in wanted:
        span = range(entry.column, entry.column + entry.width)
        if len(entries) < _MAX_ENTRIES and all(busy[each] < _OBJECTS_AT_ONCE for each in span):
            entries.append(entry)
            busy.update(span)
        else:
            lost.append((entry.column, min(entry.row, ROWS - 1)))
    changes.add("A plant, cannon, whirlpool or swarm among too many does nothing", sorted(lost))
    return _encode(entries, _COMMAND_ROW) + OBJECTS_END


def exit_objects(course: Course) -> bytes:
    """The object list of the area behind a pipe. With none on its first page, the game hangs."""
    pole = course.exit_page * SCREEN_COLUMNS + EXIT_POLE
    return _encode(_flagpole(pole), _COMMAND_ROW) + OBJECTS_END


def flag_columns(course: Course) -> list[int]:
    """Where the castle's flag is made, by which a clear is known. An axe has none."""
    if course.exit_page:
        return [course.exit_page * SCREEN_COLUMNS + EXIT_POLE + _FLAG_AFTER_POLE]
    return [] if course.goal == AXE else [course.goal_place[0] + _FLAG_AFTER_POLE]


def _thinned(found: dict[Place, str], changes: Changes) -> dict[Place, str]:
    """As many as the list holds: first the lifts, then those furthest from the one before."""
    order = list(found)
    gaps = {place: place[0] - last[0] for last, place in zip([(0, 0), *order], order, strict=False)}
    ranked = sorted(order, key=lambda place: (found[place] not in LIFTS, -gaps[place]))
    lost = sorted(ranked[_MAX_ENTRIES:])
    changes.add(f"The game holds {_MAX_ENTRIES} enemies and lifts, so others are left out", lost)
    return {place: found[place] for place in sorted(ranked[:_MAX_ENTRIES])}


def enemies(course: Course, exit_area: int, world: int, changes: Changes) -> bytes:
    """The enemy list, which also tells where a pipe leads."""
    matches = _ENEMY.finditer("".join(course.columns))
    found = _thinned({divmod(match.start(), ROWS): match[0] for match in matches}, changes)
    order = list(found)
    crowded = zip(order, order[ENEMY_SLOTS:], strict=False)
    changes.add(
        f"The game moves {ENEMY_SLOTS} enemies and lifts at once, so another may not appear",
        (place for first, place in crowded if place[0] - first[0] < SCREEN_COLUMNS),
    )
    balanced = [place for place in order if found[place] == BALANCE_LIFT]
    if len(balanced) % 2:
        found[balanced[-1]] = FALLING_LIFT
        changes.add("A balance lift with no partner became a falling one", balanced[-1:])
    moved = (place for place in order if found[place] == BOWSER and place[1] != _BOWSER_ROW)
    changes.add(f"Bowser moved to row {_BOWSER_ROW + 1}, the only one he walks in", moved)
    guards = (place for place in order if found[place] == BOWSER and course.goal == FLAGPOLE)
    changes.add("Bowser leaves when the flagpole comes into view", guards)
    entries = []
    for (column, row), symbol in found.items():
        # The game counts rows from the top of the status bar, and from a walker's head.
        height = (_BOWSER_ROW if symbol == BOWSER else row) + 1 + (symbol in LIFTS + FIRE_BARS)
        column = max(column, SCREEN_COLUMNS)  # only flames can have been any earlier
        entries.append(_Entry(column, min(height, _LOWEST_ENEMY_ROW), _ENEMY_KINDS[symbol]))
    if course.goal == AXE:
        entries.append(_Entry(course.goal_place[0] + _TOAD_AFTER_AXE, FLOOR, _TOAD))
    pipe = bytes([_PIPE_ROW, exit_area, world << 5 | course.exit_page])
    return pipe * bool(course.exit_page) + _encode(entries, _ENEMY_SKIP_ROW) + ENEMIES_END
