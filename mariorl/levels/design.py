"""A level as its author meant it: a grid of symbols, and a few choices that hold for all of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

ROWS, MAX_COLUMNS = 13, 400
FLOOR = 11  # the upper of the two rows of ordinary ground
SCREEN_COLUMNS = 16  # the game calls this a page
CELL = 16  # pixels

THEMES = ("ground", "cave", "castle", "water")
PALETTES = ("day", "night", "snow", "snowy night", "grey", "mushroom")
SCENERIES = ("none", "clouds", "hills", "fences", "wall", "sea")

# The symbols, all of which docs/levels.md explains.
SKY, GROUND, BLOCK, BRICK, USED, COIN, LIQUID = "-X#SDo~"
PIPE, PLANT, CANNON, CANNON_BASE, TREETOP, BRIDGE, SPRING, WHIRLPOOL = "tTBb%=JW"
ITEM_BRICKS, QUESTIONS, HIDDEN = "CULI", "?Q", "12"
WALKERS, PARATROOPAS, SWIMMERS = "gkrz", "KRP", "qcf"
HAMMER_BROTHER, LAKITU, LAVA_BUBBLE, BOWSER = "hlpZ"
FIRE_BARS, LIFTS = "34567", "_/^vnud}&"
FALLING_LIFT, CARRYING_LIFT, BALANCE_LIFT = "d}&"
SWARMS = LEAPING_FISH, BULLETS, FLAMES, CALM = "j", "s", "w", ";"
START = "M"
GOALS = FLAGPOLE, AXE, SIDE_PIPE, DOWN_PIPE = "F", "A", "O", "V"

SOLIDS = "X#SDtTBb%=" + ITEM_BRICKS + QUESTIONS + FIRE_BARS
ENEMIES = WALKERS + PARATROOPAS + SWIMMERS + HAMMER_BROTHER + LAKITU + LAVA_BUBBLE + BOWSER
SYMBOLS = "".join((SOLIDS, "-o~JW", HIDDEN, ENEMIES, LIFTS, *SWARMS, START, *GOALS))

type Place = tuple[int, int]  # a column and a row, from 0 at the top left


@dataclass(frozen=True)
class Design:
    """Two designs are equal when they are the same level, wherever they came from."""

    columns: tuple[str, ...]
    """From left to right, each of `ROWS` symbols from the top down."""
    rom: int = 0
    theme: str = "ground"
    palette: str = "day"
    scenery: str = "none"
    is_hard: bool = False
    """Whether enemies and lifts behave as they do in the last world."""
    name: str = field(default="the level", compare=False)
    lines: tuple[int, ...] = field(default=(), compare=False)
    """The line of its file that each row came from."""
    changes: tuple[str, ...] = field(default=(), compare=False)
    """What reading the file changed."""


def floor_column(top: int = FLOOR) -> str:
    """A column with ground from a row down."""
    return SKY * top + GROUND * (ROWS - top)


def sentence(what: str, places: list[str]) -> str:
    """One change, and the first place at which it was made."""
    more = f", and in {len(places) - 1} more" if len(places) > 1 else ""
    return f"{what} (at {places[0]}{more})."


class Changes:
    """What building changes, told in the columns and lines of the author's file."""

    def __init__(self, design: Design) -> None:
        self._lines = design.lines
        self.sentences = list(design.changes)
        self.shift = 0
        """How far the design's columns have moved to the right."""

    def add(self, what: str, places: Iterable[Place]) -> None:
        """Record a change, unless it was made nowhere."""
        if named := [self._name(*place) for place in places]:
            self.sentences.append(sentence(what, named))

    def _name(self, column: int, row: int) -> str:
        height = f"line {self._lines[row]}" if self._lines else f"row {row + 1}"
        return f"{height}, column {column - self.shift + 1}"
