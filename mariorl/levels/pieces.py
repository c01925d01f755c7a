"""The stretches that generated levels are strung from. Each asks one kind of thing of a player.

A level's number must keep its meaning, so any change here is a new version of the generator.
"""

from mariorl.levels.design import (
    BALANCE_LIFT,
    BLOCK,
    BRICK,
    CANNON,
    CANNON_BASE,
    CARRYING_LIFT,
    COIN,
    FIRE_BARS,
    FLOOR,
    GROUND,
    HAMMER_BROTHER,
    HIDDEN,
    LAVA_BUBBLE,
    LIFTS,
    PARATROOPAS,
    PIPE,
    PLANT,
    ROWS,
    SKY,
    SPRING,
    TREETOP,
    WHIRLPOOL,
)
from mariorl.levels.sketch import HIGHEST_GROUND, HIGHEST_JUMP, LOWEST_GROUND, Sketch

_ROW_OF_BLOCKS = "SSSSSSSSSSSSQQQQ??CUID#2"
_CLUTTER = "SSS###XDQ?CU2%"


def _go_down_to(s: Sketch, row: int) -> None:
    """Make room overhead."""
    s.land(s.between(1, 3), max(s.ground, row))


def _guard_pit(s: Sketch, x: int, width: int) -> None:
    if width > 1 and s.risk(0.6 if s.theme == "castle" else 0.1):
        s.put(x + s.between(0, width - 1), FLOOR - 1, LAVA_BUBBLE)
    elif width > 2 and s.risk(0.3):
        s.put(x + width // 2, s.ground - s.between(1, 5), s.choice("RRRPPKq"))


def _jump(s: Sketch, width: int, row: int, material: str = "") -> int:
    """A gap that Mario can cross, and ground after it. Returns the ground's first column."""
    gap = s.harder(1 + (s.reach(row) > 3), s.reach(row))
    _guard_pit(s, s.pit(gap), gap)
    return s.land(width, row, material)


def _blocks(s: Sketch, x: int, width: int, row: int) -> None:
    symbols = s.choice((_ROW_OF_BLOCKS, _ROW_OF_BLOCKS + SKY * 12, BRICK, "Q", "?--"))
    for column in range(x, x + width):
        s.put(column, row, s.choice(symbols))


def _group(s: Sketch, x: int, row: int) -> None:
    walker, spacing = s.choice(s.walkers), s.between(2, 4)
    for index in range(s.harder(1, 4)):
        s.put(x + index * spacing // 2, row, walker)


def plain(s: Sketch) -> None:
    """Open ground, where walkers come in groups and Paratroopas hop."""
    x = s.land(width := s.between(4, 14))
    if s.risk(0.4):
        for column in range(x + 2, x + width, s.between(2, 5))[:3]:
            s.put(column, s.ground - s.between(1, 4), s.choice("KKK" + PARATROOPAS))
    elif s.chance(0.7):
        _group(s, x + width // 2, s.ground - 1)


def terraces(s: Sketch) -> None:
    """Ground that rises and drops, at times to the last row."""
    for _ in range(s.between(1, 4)):
        s.land(s.between(1, 7), LOWEST_GROUND if s.chance(0.1) else s.near(HIGHEST_JUMP, 6))


def pits(s: Sketch) -> None:
    """Gaps with little ground between, some under blocks that spoil a high jump."""
    s.land(s.between(1, 5))
    for _ in range(s.harder(1, 4)):
        x, before = s.x, s.ground
        after = _jump(s, s.harder(6, 1), s.ground if s.chance(0.6) else s.near(3, 4))
        if after - x <= 4 and s.ground >= before and s.risk(0.4):
            _blocks(s, x - s.between(0, 3), s.between(1, 6), before - s.between(4, 5))


def long_jump(s: Sketch) -> None:
    """A gap that needs full speed, which may have to be kept over small holes."""
    s.land(s.between(7, 11))
    holes = s.between(1, 3) if s.risk(0.5) else 0
    for _ in range(holes):
        s.pit(1)
        s.land(s.between(1, 2))
    gap = s.harder(5, 7 if holes else 9)
    _guard_pit(s, s.pit(gap), gap)
    s.land(s.harder(6, 1), s.near(1 if gap < 8 else 0, 2))


def bounce(s: Sketch) -> None:
    """A gap too wide to jump, but for a Paratroopa to bounce off."""
    s.land(s.between(6, 9), max(min(s.ground, 9), s.ground - 3))
    x = s.pit(gap := s.harder(7, 10))
    s.put(x + gap // 2 + 1, min(s.ground, 8), s.choice("RRP"))
    s.land(s.between(3, 6), min(s.ground + s.between(1, 3), FLOOR))


def islands(s: Sketch) -> None:
    """Treetops, bridges or floating blocks, with others above and below the way."""
    material = s.choice(("%", "%", "%", "=", "S", "%=SQD#X"))
    for _ in range(s.between(2, 6)):
        width = s.harder(9, 1 + s.chance(0.6)) if s.chance(0.7) else s.between(2, 4)
        x = _jump(s, width, s.near(HIGHEST_JUMP, 6), s.choice(material))
        if width > 3 and s.chance(0.3):
            row = s.ground + s.choice((-4, -4, -3, 3))
            s.fill(x + 1, s.between(2, width - 2), max(row, 1), 1, TREETOP)
        elif width > 2 and s.risk(0.6):
            s.put(x + width - 1, s.ground - 1, s.choice("rrrK" + s.walkers))


def pillars(s: Sketch) -> None:
    """Narrow landings over a pit: blocks, pipes with plants, and cannons."""
    materials = s.choice(("#", "X", "tT", "T", "#XtTBD"))
    for _ in range(s.harder(2, 6)):
        material = s.choice(materials)
        width = {PIPE: 2, PLANT: 2, CANNON: 1}.get(material) or s.harder(3, 1)
        _jump(s, width, min(s.near(3, 4), FLOOR - 1), material)
    _jump(s, s.between(2, 5), s.near(2, 8))


def pipes(s: Sketch) -> None:
    """Pipes to hop, with plants in them and walkers between."""
    _go_down_to(s, 8)
    for _ in range(s.between(1, 4)):
        height, lift = s.between(2, HIGHEST_JUMP), s.between(1, 3) * s.chance(0.15)
        x = s.tower(2, height, PIPE)
        if lift and s.ground - lift > 6:  # on blocks in the air, with a way under
            s.fill(x, 2, 0, s.ground, SKY)
            s.fill(x, 2, s.ground - lift - 2, 1, BLOCK)
            s.fill(x, 2, s.ground - lift - 4, 2, PIPE)
            height = lift + 4
        if s.chance(0.4 + 0.5 * s.difficulty):
            s.fill(x, 1, s.ground - height, 1, PLANT)
        if s.risk(0.2):
            s.pit(s.between(1, 3))
        x = s.land(width := s.harder(8, 1))
        if width > 2 and s.risk(0.6):
            _group(s, x + 1, s.ground - 1)


def stairs(s: Sketch, is_last: bool = False) -> None:
    """Stairs up, which may be steep or broken, then a pit or a well, and maybe stairs down."""
    _go_down_to(s, FLOOR if is_last else 9)
    top = s.between(3, s.ground - HIGHEST_GROUND) if is_last else s.between(2, 6)
    stride, tread, is_broken = s.choice((1, 1, 1, 2, 3)), s.choice((1, 1, 1, 2)), s.risk(0.4)
    heights = range(1 + (top - 1) % stride, top + 1, stride)
    for height in heights:
        x = s.tower(tread + (height == top and s.chance(0.5)), height, BLOCK)
        if s.risk(0.2):
            s.put(x, s.ground - height - 1, s.choice(s.walkers + "K"))
        if is_broken and height < top and s.chance(0.7):
            s.pit(s.between(1, 3 - stride // 2))
    if not is_last:
        (s.pit if top > HIGHEST_JUMP or s.chance(0.6) else s.land)(s.harder(1, 4))
        for height in reversed(heights) if s.chance(0.6) else ():
            s.tower(tread, height, BLOCK)
    s.land(s.between(2, 8))


def blocks(s: Sketch) -> None:
    """One or two rows of blocks overhead, with walkers or Hammer Brothers on them."""
    _go_down_to(s, FLOOR if s.chance(0.7) else 8)
    x = s.land(width := s.between(4, 13))
    rows = [s.ground - s.choice((4, 4, 4, 3, 2)), s.ground - 8][: s.between(1, 2)]
    has_brothers = s.risk(0.45)
    for row in rows:
        if has_brothers:
            s.fill(x, width - 1, row, 1, BRICK)
        _blocks(s, x + s.between(0, 2), width - 2, row)
        if not has_brothers and s.risk(0.6):
            _group(s, x + width // 2, row - 1)
    for index in range(s.between(1, 2) * has_brothers):
        s.put(x + width // 2 + index * 2 - 1, s.choice([s.ground, *rows]) - 1, HAMMER_BROTHER)


def brothers(s: Sketch) -> None:
    """Hammer Brothers in the open."""
    for _ in range(s.harder(1, 3)):
        s.land(s.between(6, 12), s.near(1, 3) if s.chance(0.3) else s.ground)
        s.put(s.x - 3, s.ground - 1, HAMMER_BROTHER)


def cannons(s: Sketch) -> None:
    """Cannons of every height, stacked, or up on a block."""
    _go_down_to(s, 8)
    for _ in range(s.harder(1, 4)):
        height = s.between(1, HIGHEST_JUMP)
        x = s.tower(1, height, CANNON_BASE)
        s.fill(x, 1, s.ground - height, 1, CANNON)
        if height > 1 and s.risk(0.4):
            s.fill(x, 1, s.ground - s.between(1, height - 1), 1, CANNON)
        x = s.land(s.between(1, 7))
        if s.x - x > 4 and s.chance(0.3):
            s.put(x + 2, s.ground - 4, BLOCK)
            s.put(x + 2, s.ground - 5, CANNON)


def wall(s: Sketch) -> None:
    """A wall too high to hop. It takes a run, a spring, a ledge behind Mario or a hidden block."""
    s.land(s.between(5, 8), max(s.ground, s.between(FLOOR - 1, FLOOR)))
    aid = s.choice("---JJJJJSS##Q2")
    height, back = s.between(6, s.ground - 2 if aid == SPRING else 7), s.between(1, 4)
    if aid == SKY:
        height = HIGHEST_JUMP + 1
        s.land(3)
    elif aid == SPRING:
        s.put(s.x - back, s.ground - 1, SPRING)
    elif aid in HIDDEN:
        s.put(s.x - back, s.ground - HIGHEST_JUMP, aid)
    else:
        s.fill(s.x - back - 1, s.between(1, min(back, 2)), s.ground - s.between(3, 4), 1, aid)
    if aid not in SKY + HIDDEN and s.risk(0.3):
        s.pit(1)
    symbol = s.choice("##XXSt")
    s.tower(2 if symbol == PIPE else s.between(1, 4), height, symbol)
    s.land(s.between(2, 5))


def leap(s: Sketch) -> None:
    """A spring before a wide pit, or before high ground."""
    _go_down_to(s, 9)
    s.land(s.between(3, 6))
    s.put(s.x - s.between(1, 2), s.ground - 1, SPRING)
    x = s.pit(gap := s.harder(2, 8))
    s.fill(x, gap, 2, 1, COIN)
    s.land(s.between(3, 6), max(s.ground - s.between(0, 9 - gap), HIGHEST_GROUND))


def corridor(s: Sketch) -> None:
    """A low ceiling, over walkers, small pits and fire bars."""
    _go_down_to(s, 6)
    x, room = s.land(s.between(2, 4)), s.harder(5, 2) + (s.theme == "water")
    for _ in range(s.between(1, 3)):
        if room > 2 and s.risk(0.6):
            _guard_pit(s, s.pit(gap := s.between(1, room - 1)), gap)
        start = s.land(s.between(3, 7))
        if s.risk(0.6):
            _group(s, start + 1, s.ground - 1)
    depth = s.choice((1, 2, ROWS, ROWS))
    s.fill(x, s.x - x, s.ground - room - depth, depth, s.choice("XXS#"))
    if s.risk(0.9 if s.theme == "castle" else 0.1):
        for column in range(x + 2, s.x, s.between(6, 10)):
            s.fill(column, 1, s.ground - s.choice((0, room + 1)), 1, s.choice(FIRE_BARS[:4]))
    s.land(2)


def squeeze(s: Sketch) -> None:
    """Blocks that hang low and blocks that stand, so the way winds under and over."""
    _go_down_to(s, 9)
    symbol = s.choice("SSX#")
    for _ in range(s.between(1, 3)):
        x, room = s.land(width := s.between(1, 4)), s.harder(4, 2)
        if s.chance(0.2):  # only small Mario fits under this one, so there is a way over it
            s.fill(x, width, s.ground - HIGHEST_JUMP, 3, symbol)
        else:
            s.fill(x, width, s.choice((0, 0, 2)), s.ground, symbol)
            s.fill(x, width, s.ground - room, room, SKY)
            s.fill(x, width, s.ground, ROWS, GROUND)
        s.land(s.between(2, 4))
        s.tower(s.between(1, 3), s.between(1, HIGHEST_JUMP), symbol)
        s.land(s.between(2, 4))


def fork(s: Sketch) -> None:
    """Two or three lanes. All but one may be dead ends, short enough to walk back out of."""
    s.land(s.between(3, 5), max(s.ground, FLOOR))
    x, symbol = s.land(width := s.between(3, 12)), s.choice("XX#S")
    floors = [s.ground, s.ground - s.between(3, 4)]
    floors += [floors[1] - s.between(3, 4)] * s.chance(0.4)
    way = s.choice(floors)
    for index, (floor, above) in enumerate(zip(floors, [*floors[1:], -1], strict=True)):
        indent = min(max(index - 1, 0) * 2, width - 1)
        s.fill(x + indent, width - indent, floor, index > 0, symbol)
        if floor != way and s.chance(0.8):
            depth = min(s.between(1, 5), width - 1)
            s.fill(x + max(depth, indent), 1, above + 1, floor - above - 1, symbol)
        elif s.risk(0.5):
            _group(s, x + width // 2, floor - 1)
    if way == floors[-1] and len(floors) > 2:  # the step up to the highest lane
        s.fill(x, 2, floors[2], floors[1] - floors[2], SKY)
    s.land(s.between(2, 4))


def switchback(s: Sketch) -> None:
    """A shelf that ends at a wall. The way on is down through a hole, and back under the shelf."""
    s.land(s.between(3, 5), max(s.ground, FLOOR))
    symbol, shelf = s.choice("XX#"), s.ground - s.between(3, 4)
    s.tower(s.between(1, 3), s.ground - shelf, symbol)
    s.land(s.between(2, 3))
    x = s.land(width := s.between(2, 4))
    s.fill(x, width, shelf, 1, symbol)
    s.fill(s.x - 1, 1, 0, shelf, symbol)
    s.land(s.between(2, 4))


def lifts(s: Sketch) -> None:
    """Lifts over a pit, of one kind or mixed. Each is two or three columns wide."""
    s.land(s.between(3, 6), min(max(s.ground, 6), FLOOR))
    kinds = s.choice(("_", "/", "^v", "^v", "nu", "d", "&", "_/", LIFTS.replace(CARRYING_LIFT, "")))
    for _ in range(s.harder(1, 5 if kinds == "d" else 4)):
        kind, row = s.choice(kinds), max(s.near(2, 3), 5)
        for _ in range(1 + (kind == BALANCE_LIFT)):
            gap = s.harder(2, 3) + (kind == "_") * s.between(0, 2)
            if s.chance(0.7):
                s.pit(gap)
            else:
                _guard_pit(s, s.pit(gap), gap)
            s.put(s.pit(3), s.between(2, 4) if kind == "/" else min(row, FLOOR - 1), kind)
        s.ground = row
    s.pit(s.harder(1, 2))
    row = s.between(4, FLOOR) if kind in "/^n" else s.near(1, 4)
    s.land(s.harder(6, 2), row, TREETOP if s.theme == "ground" and s.chance(0.4) else "")


def ride(s: Sketch) -> None:
    """A lift that carries Mario over a long pit, past blocks that he must hop."""
    s.land(s.between(3, 5), min(max(s.ground, 6), FLOOR))
    row = min(s.ground, FLOOR - 1)
    x = s.pit(width := s.between(10, 18))
    s.put(x + 1, row, CARRYING_LIFT)
    for column in range(x + 6, x + width - 2, s.between(5, 8)):
        s.put(column, row - s.between(1, 4), s.choice("#Do"))
    s.land(s.between(3, 5), s.near(1, 3))


def fire_bars(s: Sketch) -> None:
    """Fire bars in the floor, in the air, on posts, and on landings between pits."""
    _go_down_to(s, 7)
    for _ in range(s.harder(1, 3)):
        bar = s.choice(FIRE_BARS if s.risk(0.7) else "35")
        if s.risk(0.4):
            x = _jump(s, width := s.between(1, 3), s.near(1, 2))
            s.fill(x + width // 2, 1, s.ground, 1, bar)
            _jump(s, s.between(3, 5), s.near(1, 2))
            continue
        x = s.land(s.between(4, 8) + 4 * (bar == FIRE_BARS[-1])) + 2
        row = s.ground - s.choice((0, 0, 1, 2, 3, 4, 4, 5))
        if s.chance(0.5):
            post = range(row, s.ground) if s.ground - row < HIGHEST_JUMP else range(row)
            s.fill(x, 1, post.start, len(post), GROUND)
        s.fill(x, 1, row, 1, bar)


def canopy(s: Sketch) -> None:
    """Platforms at every height over the ground, each to be passed under or climbed."""
    _go_down_to(s, s.between(9, LOWEST_GROUND))
    for _ in range(s.between(1, 4)):
        x, symbol = s.land(width := s.between(3, 10)), s.choice("%%%S#")
        for height in sorted({s.choice((1, 3, 3, 4, 4, 5, 6, 7)) for _ in range(2)}):
            left = s.between(x, s.x - 2)
            s.fill(left, s.between(2, s.x - left), s.ground - height, 1, symbol)
            if s.risk(0.5):
                _group(s, left, s.ground - height - 1)
        s.land(s.between(1, 2))
        if width > 5 and s.risk(0.4):
            s.pit(s.between(1, 3))
    s.land(2)


def stepping_stones(s: Sketch) -> None:
    """Single blocks in the air over a pit, which climb and then may fall again."""
    _go_down_to(s, 9)
    symbol = s.choice("DDSQ")
    for _ in range(s.between(2, 5)):
        row = s.ground - s.between(1, 3)
        _jump(s, s.harder(3, 1), row if row >= HIGHEST_GROUND else s.near(0, 4), symbol)
    _jump(s, s.between(2, 5), s.near(0, 8))


def clutter(s: Sketch) -> None:
    """Blocks strewn at random over whole ground."""
    _go_down_to(s, 9)
    x = s.land(width := s.between(6, 18))
    for _ in range(s.harder(width // 2, width * 3 // 2)):
        column, row, symbol = s.between(x, s.x - 2), s.ground - s.between(1, 8), s.choice(_CLUTTER)
        for offset in range(s.choice((1, 1, 1, 2, 4))):
            s.put(column + offset, row, symbol)
    s.land(2)


def rubble(s: Sketch) -> None:
    """Ragged ground of every material, full of small holes, with stray blocks above."""
    for _ in range(s.between(4, 12)):
        before, x = s.ground, s.pit(gap := s.harder(0, 2) * s.chance(0.6))
        material = s.choice("XXX###%%%StTBD")
        width = {PIPE: 2, PLANT: 2, CANNON: 1}.get(material) or s.between(1, 3)
        row = LOWEST_GROUND if material in "X%" and s.chance(0.2) else s.near(4 - gap, 4)
        s.land(width, row, material)
        if s.chance(0.35):
            s.put(s.between(x, s.x), min(before, row) - s.between(4, 6), s.choice(_CLUTTER))
    s.land(2)


def reef(s: Sketch) -> None:
    """Under water: coral and rock that stand, hang, or leave a gate between them."""
    for _ in range(s.between(1, 3)):
        x, room = s.land(width := s.between(1, 4)), s.harder(7, 2)
        top = s.choice((1, s.ground - room, s.between(1, s.ground - room)))
        symbol = BRICK if width == 1 else GROUND
        s.fill(x, width, 0, top * (top > 1), symbol)
        s.fill(x, width, top + room, s.ground - top - room, symbol)
        s.land(s.between(3, 7))


def whirlpool(s: Sketch) -> None:
    """Under water: a pit that pulls Mario down, at times under a roof."""
    s.land(2, max(s.ground, s.between(7, FLOOR)))
    x = s.pit(width := s.harder(3, 12))
    s.fill(x, width, LOWEST_GROUND, 1, WHIRLPOOL)
    s.fill(x + 1, width - 2, s.between(8, FLOOR), s.chance(0.4), COIN)
    if s.risk(0.6):
        s.fill(x, width, s.between(0, 3), s.between(1, 2), GROUND)
    s.land(s.between(2, 4), s.between(7, FLOOR))
