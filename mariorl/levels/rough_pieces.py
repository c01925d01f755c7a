"""Pieces that only the levels of the endless supply have. They are rough, as some generators' are.

As with `pieces.py`, any change here changes what those levels' numbers mean.
"""

from mariorl.levels.design import FLOOR, TREETOP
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
