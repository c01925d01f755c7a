"""An endless supply of levels, each known by a number that keeps its meaning for ever.

A level strings pieces together by a taste of its own, so that one is all treetops and another has a
little of everything. Then it gets an ending, a ceiling, stray enemies and perhaps a swarm.
"""

from collections.abc import Callable

from mariorl.errors import InputError, quoted
from mariorl.levels import pieces, rough_pieces
from mariorl.levels.course import AXE_COLUMN, AXE_PERIOD
from mariorl.levels.design import (
    AXE,
    BOWSER,
    BRICK,
    BRIDGE,
    BULLETS,
    CALM,
    COIN,
    DOWN_PIPE,
    ENEMIES,
    FIRE_BARS,
    FLAGPOLE,
    FLAMES,
    FLOOR,
    GROUND,
    LAKITU,
    LAVA_BUBBLE,
    LEAPING_FISH,
    LIFTS,
    PALETTES,
    PIPE,
    PLANT,
    ROWS,
    SCENERIES,
    SCREEN_COLUMNS,
    SIDE_PIPE,
    SKY,
    SPRING,
    START,
    THEMES,
    USED,
    Design,
)
from mariorl.levels.lists import ENEMY_SLOTS
from mariorl.levels.sketch import HIGHEST_JUMP, Sketch

VERSION = 1
"""Of what the numbers mean. Other levels must come under other names."""

type _Piece = Callable[[Sketch], None]

_THEME_SHARES = dict(zip(THEMES, (0.56, 0.16, 0.18, 0.10), strict=True))
_WEIGHTS: dict[_Piece, tuple[float, float, float, float]] = {  # in each theme
    pieces.plain: (5, 4, 1, 3),
    pieces.terraces: (3, 3, 4, 3),
    pieces.pits: (6, 5, 6, 1),
    pieces.long_jump: (3, 2, 2, 0),
    pieces.bounce: (0.7, 0.4, 0.2, 0),
    pieces.islands: (6, 2, 2, 0.5),
    pieces.pillars: (4, 3, 4, 0.5),
    pieces.pipes: (5, 5, 2, 1),
    pieces.stairs: (4, 3, 1, 0.5),
    pieces.blocks: (5, 4, 1, 0),
    pieces.brothers: (1, 0.5, 0.5, 0),
    pieces.cannons: (3, 1, 0.5, 0),
    pieces.wall: (3, 2, 1, 0),
    pieces.leap: (0.7, 0.3, 0.2, 0),
    pieces.corridor: (1, 4, 8, 2),
    pieces.squeeze: (1, 4, 2, 1),
    pieces.fork: (1, 3, 2, 1.5),
    pieces.switchback: (0.3, 0.7, 1, 0.7),
    pieces.lifts: (11, 11, 10, 0.3),
    pieces.ride: (0.8, 0.5, 0.5, 0),
    pieces.fire_bars: (0.3, 0.3, 10, 1),
    pieces.clutter: (2.5, 2.5, 1, 1.5),
    pieces.rubble: (3, 2, 1, 0.5),
    pieces.canopy: (2.5, 1, 0.3, 0.5),
    pieces.stepping_stones: (1.2, 1, 1, 0),
    pieces.reef: (0, 0, 0, 9),
    pieces.whirlpool: (0, 0, 0, 6),
}
FIRST_SUPPLIED = 1_000_000
"""The endless supply holds no level of a lower number. Its levels have more kinds of piece."""
_SUPPLY_WEIGHTS = _WEIGHTS | {
    rough_pieces.high_road: (3.5, 1.5, 1, 0),
    rough_pieces.comb: (4, 2, 1, 0),
    rough_pieces.layers: (4, 1, 0.5, 0),
    rough_pieces.garden: (17, 13, 1, 0),
    rough_pieces.descent: (2, 2, 4, 0),
    rough_pieces.overhang: (3, 3, 1, 0),
    rough_pieces.gauntlet: (0, 0.3, 9, 0),
}
_GOALS = {
    "ground": {FLAGPOLE: 0.92, SIDE_PIPE: 0.05, DOWN_PIPE: 0.03},
    "cave": {FLAGPOLE: 0.2, SIDE_PIPE: 0.72, DOWN_PIPE: 0.08},
    "castle": {AXE: 0.88, SIDE_PIPE: 0.05, DOWN_PIPE: 0.07},
    "water": {SIDE_PIPE: 1.0},
}
_SWARMS = {
    "ground": {"": 0.68, LAKITU: 0.12, LEAPING_FISH: 0.11, BULLETS: 0.09},
    "cave": {"": 0.88, LAKITU: 0.03, LEAPING_FISH: 0.04, BULLETS: 0.05},
    "castle": {"": 0.25, FLAMES: 0.65, LEAPING_FISH: 0.06, BULLETS: 0.04},
    "water": {"": 0.3, BULLETS: 0.7},
}
_SHORTEST, _LONGEST = 56, 180  # columns before the ending
_MISFITS = 6  # pieces too long for the room that is left, after which no more are tried
_SURE_RUN_UP = 4  # further back, something may hang over the ground or stand on it
_BRIDGE_ROW, _APPROACH = 8, 4
_IN_SLOTS = frozenset(ENEMIES + FIRE_BARS + LIFTS + PLANT + SPRING)
_DISARMED = {PLANT: PIPE, **dict.fromkeys(FIRE_BARS, USED)}
_SLOT_COLUMNS = 22  # over which an enemy keeps its slot


def _string_pieces(s: Sketch, end: int, is_supplied: bool) -> None:
    """Add pieces up to the column `end`, or nearly. One that would pass it is taken back."""
    theme, focus = THEMES.index(s.theme), s.choice((1, 2, 2, 4, 8))
    taste = {}
    for piece, weights in (_SUPPLY_WEIGHTS if is_supplied else _WEIGHTS).items():
        liking = 0.1 + s.fraction()
        taste[piece] = weights[theme]
        for _ in range(focus):  # `**` may round differently on another computer
            taste[piece] *= liking
    misfits = 0
    while misfits < _MISFITS:
        x, ground, run_up = s.x, s.ground, s.run_up
        s.weighted(taste)(s)
        if s.x > end:
            del s.columns[x:]
            s.ground, s.run_up, misfits = ground, run_up, misfits + 1
        elif not s.risk(1.0):
            s.land(min(s.between(1, 5), end - s.x))
        s.run_up = min(s.run_up, _SURE_RUN_UP)


def _lair(s: Sketch) -> None:
    """Bowser's bridge, where the game expects it."""
    s.land(-(s.x + _APPROACH) % AXE_PERIOD)
    s.land(2, max(s.ground - 2, _BRIDGE_ROW - 1))
    s.land(2, s.between(_BRIDGE_ROW - 1, _BRIDGE_ROW))
    s.has_liquid = True
    x = s.land(AXE_COLUMN, _BRIDGE_ROW, BRIDGE)
    s.put(x + s.between(7, 9), _BRIDGE_ROW - 1, BOWSER)
    if s.chance(0.5):
        s.put(x + s.between(8, 10), 4, "_")
    elif s.chance(0.5):
        s.fill(x + s.between(0, 5), s.between(2, 6), s.between(3, 4), 1, BRICK)
    if s.risk(0.6):
        s.put(x + s.between(1, 6), FLOOR - 1, LAVA_BUBBLE)
    elif s.risk(0.5):
        s.fill(x + s.between(0, 4), 1, s.choice((4, _BRIDGE_ROW)), 1, s.choice("3456"))
    s.put(s.land(1, _BRIDGE_ROW - 1), _BRIDGE_ROW - 2, AXE)
    s.fill(x, s.x - x, 0, s.between(1, 2), GROUND)


def _end(s: Sketch, goal: str) -> None:
    s.material = GROUND
    if goal == AXE:
        _lair(s)
    elif goal == FLAGPOLE:
        if s.chance(0.75):
            pieces.stairs(s, is_last=True)
        s.land(s.between(1, 6), max(s.ground, FLOOR))
        s.land((s.x + 1) % SCREEN_COLUMNS == 0)  # no flagpole can stand in a page's last column
        s.put(s.land(1, FLOOR), FLOOR - 1, FLAGPOLE)
    elif goal == DOWN_PIPE:
        s.land(s.between(3, 6), max(s.near(0, 4), 7))
        s.put(s.land(1), s.ground - s.between(1, 3), DOWN_PIPE)
    else:
        is_water = s.theme == "water"
        s.land(s.between(2, 5), s.near(0, 8))
        row = s.between(5, FLOOR) if is_water else s.near(3, 0)
        for step in range(s.between(0, 3) * is_water, 0, -1):
            s.land(1, min(row + step, FLOOR))
        x = s.land(width := s.between(1, 6), row)
        if s.chance(0.8 if is_water else 0.3):
            s.fill(x, width, 0, row - s.between(2 + (not is_water) * 2, 4), GROUND)
        s.put(s.land(1), row - 1, SIDE_PIPE)


def _roof(s: Sketch, thickness: int, symbol: str) -> None:
    """A ceiling that keeps clear of every jump, and so has holes where the way runs high."""
    tops = [ROWS - len("".join(column).lstrip(SKY)) or ROWS for column in s.columns]
    for x, column in enumerate(s.columns):
        top = min(tops[max(x - 5, 0) : x + 6])
        for row in range(min(thickness, max(top - HIGHEST_JUMP - 2, top > HIGHEST_JUMP))):
            column[row] = symbol if column[row] == SKY else column[row]


def _scatter(s: Sketch) -> None:
    """Enemies on whatever there is to stand on, swimmers, and coins."""
    for _ in range(int(s.x * s.fraction() * (0.03 + 0.12 * s.difficulty))):
        x = s.between(SCREEN_COLUMNS, s.x - 4)
        if rows := s.footings(x):
            s.put(x, s.choice(rows), s.choice(s.walkers * 6 + "KKKrrh"))
    swimmers = s.choice(("q", "qqcf", "qcf"))
    most = s.x // 7 if s.theme == "water" else s.risk(0.15) * s.x // 30  # they can fly, too
    for _ in range(s.harder(most // 4, most)):
        s.put(s.between(SCREEN_COLUMNS, s.x - 4), s.between(2, FLOOR - 1), s.choice(swimmers))
    for _ in range(s.between(0, s.x // 16)):
        x, row = s.between(4, s.x - 6), s.between(2, FLOOR - 1)
        for offset in range(s.between(1, 4)):
            s.put(x + offset, row, COIN)


def _swarm(s: Sketch, swarm: str) -> None:
    """Fish and Spinies would take the slots that lifts need, so they stop short of any."""
    first = s.between(SCREEN_COLUMNS, s.x // 2)
    last = s.between(first + 30, first + 150)
    if swarm == FLAMES:
        first, last = s.x - s.between(30, 60), s.x
    lifts = [x for x in range(first, s.x) if not frozenset(LIFTS).isdisjoint(s.columns[x])]
    if lifts and swarm in (LAKITU, LEAPING_FISH):
        last = min(last, lifts[0] - 8)
    for x, symbol in ((first, swarm), (last, CALM)) if last > first + 10 else ():
        if SCREEN_COLUMNS <= x < s.x - 2:
            x = next((each for each in range(x, s.x - 1) if SKY in s.columns[each][:FLOOR]), x)
            s.put(x, "".join(s.columns[x]).find(SKY, 1), symbol)


def _free_slots(s: Sketch) -> None:
    """Take enemies off the first screen, and from where they would crowd out a lift or Bowser."""
    held: list[tuple[int, int]] = []
    for x, column in enumerate(s.columns):
        for row in () if _IN_SLOTS.isdisjoint(column) else range(ROWS):
            if x < SCREEN_COLUMNS and column[row] in ENEMIES + FIRE_BARS:
                column[row] = _DISARMED.get(column[row], SKY)
            elif column[row] in _IN_SLOTS:
                held = [place for place in held if place[0] > x - _SLOT_COLUMNS] + [(x, row)]
            if column[row] in LIFTS + BOWSER:
                spare = [(c, r) for c, r in held if s.columns[c][r] not in LIFTS + BOWSER + SPRING]
                for c, r in spare[: max(len(held) - ENEMY_SLOTS + 1, 0)]:
                    s.columns[c][r] = _DISARMED.get(s.columns[c][r], SKY)
                    held.remove((c, r))


def _begin(number: int) -> Sketch:
    s = Sketch(number)
    s.theme, s.difficulty = s.weighted(_THEME_SHARES), s.fraction()
    return s


def difficulty_of(number: int) -> float:
    """The difficulty that a number draws, from 0 to 1."""
    return _begin(number).difficulty


def generate(number: int, theme: str | None = None, difficulty: float | None = None) -> Design:
    """The level of a number. A theme, or a difficulty from 0 to 1, replaces the one it draws."""
    if number < 0:
        raise InputError(f"there is no level {number}: give a number from 0 up")
    if theme is not None and theme not in THEMES:
        raise InputError(f"unknown theme {quoted(theme)}: write {' or '.join(THEMES)}")
    if difficulty is not None and not 0 <= difficulty <= 1:
        raise InputError(f"difficulty {difficulty} is out of range: give a number from 0 to 1")
    s = _begin(number)
    s.theme, s.difficulty = theme or s.theme, s.difficulty if difficulty is None else difficulty
    rom, is_hard, is_outdoors = int(s.chance(0.4)), s.risk(0.6), s.theme == "ground"
    palette = s.choice(("day", "day", "night", *PALETTES)) if is_outdoors else "day"
    palette = "grey" if s.theme == "water" and s.chance(0.2) else palette
    scenery = s.choice(("hills", "fences", "clouds", *SCENERIES)) if is_outdoors else "none"
    s.has_liquid = s.chance({"castle": 0.75, "water": 0}.get(s.theme, 0.1)) and scenery != "sea"
    s.walkers = s.choice(("g", "ggk", "gggkkr", "gkrz", "kkr", "gzz", "ggkkrzK"))
    s.walkers = "ccf" if s.theme == "water" and s.chance(0.7) else s.walkers

    goal, end = s.weighted(_GOALS[s.theme]), s.between(_SHORTEST, _LONGEST)
    if goal == AXE:
        end = max(end // AXE_PERIOD, 2) * AXE_PERIOD - _APPROACH
    start = s.between(5, ROWS - 1) if s.chance(0.7 if goal == AXE else 0.25) else FLOOR
    s.land(s.between(5, 12), start)
    s.put(2, s.ground - 1, START)
    if is_outdoors and s.chance(0.2):
        s.material = s.choice("%%=")
    while s.x < SCREEN_COLUMNS - 3:  # no lift can appear before the second screen
        s.choice((pieces.plain, pieces.terraces, pieces.pits, pieces.pipes, pieces.blocks))(s)
    _string_pieces(s, max(end, s.x), number >= FIRST_SUPPLIED)
    _end(s, goal)
    if s.theme in ("cave", "castle"):
        _roof(s, *((1, BRICK) if s.theme == "cave" else (s.between(1, 4), GROUND)))
    _scatter(s)
    if swarm := s.weighted(_SWARMS[s.theme]):
        _swarm(s, swarm)
    _free_slots(s)
    columns = tuple(map("".join, s.columns))
    return Design(columns, rom, s.theme, palette, scenery, is_hard, f"G{number}")
