"""Pieces that only the levels of the endless supply have. They are rough, or set a trap.

As with `pieces.py`, any change here changes what those levels' numbers mean.
"""

from mariorl.levels.design import BLOCK, FIRE_BARS, FLOOR, GROUND, LAVA_BUBBLE, PIPE, PLANT, TREETOP
from mariorl.levels.sketch import HIGHEST_GROUND, LOWEST_GROUND, Sketch


def high_road(s: Sketch) -> None:
    """Ledges that climb to a high platform. The ground goes on beneath it, but ends at a pit."""
    s.land(s.between(2, 4), max(s.ground, s.between(FLOOR - 1, LOWEST_GROUND)))
    row, top = s.ground, s.between(HIGHEST_GROUND + 1, s.ground - 5)
    while row - top > 3:
        row -= s.between(3, min(4, row - top))
        x = s.land((width := s.between(3, 7)) + s.between(0, 2))
        s.fill(x, width, row, 1, s.choice("SSQ#%"))
    below, beyond = s.between(0, 5), s.between(7, 13)
    x = s.land(below)
    s.pit(beyond)
    s.fill(x, below + beyond, top, 1, s.choice("%%S#"))
    s.ground, s.run_up = top, 4
    s.pit(s.between(0, 4))
    s.land(s.between(2, 6), s.near(0, 8))


def comb(s: Sketch) -> None:
    """Ground that is nearly half holes, each a column wide, under a crowd of walkers."""
    s.land(s.between(1, 3), s.near(1, 8))
    material, holes, crowd = s.choice("%%X#"), s.between(4, 10) / 10, s.harder(0, 5) / 10
    for _ in range(s.between(5, 18)):
        s.pit(s.chance(holes) * (1 + s.risk(0.08)))
        x = s.land(1 + s.chance(0.2), None, material)
        if s.chance(crowd):
            s.put(x, s.ground - 1, s.choice(s.walkers))
        if s.chance(0.08):
            s.tower(1, s.between(1, 3), "#")
    s.land(s.between(1, 3))


def layers(s: Sketch) -> None:
    """Platforms over a pit, with others above and below that may lead nowhere."""
    for _ in range(s.between(2, 5)):
        row, first = s.near(4, 5), s.x
        s.pit(s.harder(1, min(s.reach(row), 4)))
        s.land(s.between(2, 6), row, TREETOP)
        for offset in sorted({s.choice((-6, -5, -4, 3, 4, 5, 7)) for _ in range(2)}):
            left, symbol = s.between(first, s.x - 1), s.choice("%%%SD#")
            for x in range(left, left + s.between(1, 5)) if row + offset > 1 else ():
                s.put(x, row + offset, symbol)
    s.pit(s.between(1, 2))
    s.land(s.between(2, 4), s.near(1, 8))


def garden(s: Sketch) -> None:
    """Plants after open ground. One is out of its pipe just when a runner gets there."""
    s.land(s.between(2, 8), max(s.ground, FLOOR))
    for _ in range(s.between(2, 4)):
        x, height = s.land(s.between(3, 10)), s.choice((2, 3, 3, 4, 4))
        if s.chance(0.25):
            s.fill(x, s.between(1, s.x - x - 2), s.ground - 4, 1, s.choice("SQ"))
        elif s.chance(0.3):
            s.tower(s.between(1, 2), step := s.between(2, 4), BLOCK)
            s.land(s.between(1, 3))
            height += s.between(0, step - 1)
        s.fill(s.tower(2, height, PIPE), 1, s.ground - height, 1, PLANT)
        s.pit(s.between(1, 3) * s.risk(0.25))
    s.land(s.between(2, 4))


def descent(s: Sketch) -> None:
    """Steps down, which end in a pit or at its very edge."""
    while s.ground > 8:
        s.land(s.between(1, 3), s.ground - s.between(2, 4))
    s.land(s.between(1, 4))
    for _ in range(s.between(1, min(4, FLOOR - s.ground))):
        s.land(s.between(1, 2), s.ground + 1)
    if s.chance(0.4):
        s.land(s.between(1, 3), s.between(s.ground, FLOOR))
    s.pit(s.between(2, s.reach(row := s.between(s.ground, FLOOR))))
    s.land(s.between(2, 6), row)


def overhang(s: Sketch) -> None:
    """Walkers on higher ground, who drop on the place from which Mario must jump."""
    material = s.choice((TREETOP, GROUND, "S"))
    for _ in range(s.between(1, 2)):
        s.land(s.between(3, 7), max(s.ground, s.between(7, FLOOR)), material)
        s.pit(s.chance(0.3))
        x = s.land(width := s.between(4, 8), s.ground - s.between(3, 4), material)
        for column in range(x + s.between(1, 3), x + width, 2)[: s.between(1, 3)]:
            s.put(column, s.ground - 1, s.choice(s.walkers))
    s.land(s.between(2, 4), s.near(0, 8))


def gauntlet(s: Sketch) -> None:
    """Fire bars close together, in the floor and in a low roof, some beyond a pit."""
    x, room = s.land(s.between(2, 4), max(s.ground, s.between(7, FLOOR))), s.between(3, 5)
    bars = []
    for _ in range(s.harder(2, 4)):
        if s.chance(0.3):
            s.pit(s.between(1, room - 1))
            s.put(s.x - 1, FLOOR - 1, s.choice((LAVA_BUBBLE, "-")))
        bars.append(s.land(s.between(3, 8)) + s.between(0, 2))
    depth = s.choice((1, LOWEST_GROUND, LOWEST_GROUND))
    s.fill(x + 2, s.x - x - 2, s.ground - room - depth, depth, s.choice((GROUND, BLOCK)))
    for column in bars:
        s.fill(column, 1, s.ground - s.choice((0, room + 1)), 1, s.choice(FIRE_BARS[:4]))
    s.land(2)
