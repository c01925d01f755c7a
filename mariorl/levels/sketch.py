"""A generated level while it is drawn from left to right, and the chance that draws it."""

import random
from collections.abc import Mapping, Sequence
from itertools import accumulate

from mariorl.levels.design import (
    BRIDGE,
    CANNON,
    CANNON_BASE,
    FLOOR,
    GROUND,
    LIQUID,
    PIPE,
    PLANT,
    ROWS,
    SKY,
    SOLIDS,
    TREETOP,
)

HIGHEST_GROUND, LOWEST_GROUND = 3, ROWS - 1
HIGHEST_JUMP = 4  # rows, from a standstill
_REACH = (0, 3, 4, 5, 6, 6, 7, 8, 8, 9)  # the widest level gap, by the columns of its run-up
_UNDER = {PLANT: PIPE, CANNON: CANNON_BASE, **dict.fromkeys(TREETOP + BRIDGE + "SQD", SKY)}


class Chance:
    """Python promises the same stream for ever only from `random()`, so all draws come from it."""

    def __init__(self, seed: int) -> None:
        self.fraction = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        """True with a probability."""
        return self.fraction() < probability

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, or `low` if there is none."""
        return low + int(self.fraction() * max(high - low + 1, 1))

    def choice[T](self, options: Sequence[T]) -> T:
        """One of the options."""
        return options[int(self.fraction() * len(options))]

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        """One of the keys, in proportion to its weight."""
        sums = list(accumulate(weights.values()))
        drawn = self.fraction() * sums[-1]
        return next(key for key, total in zip(weights, sums, strict=True) if drawn < total)


class Sketch(Chance):
    """The columns so far. Every piece leaves Mario on solid ground in the last of them."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.columns: list[list[str]] = []
        self.ground = FLOOR  # the row that he last stood on
        self.run_up = 0  # how many columns of it there are
        self.theme, self.difficulty, self.has_liquid = "ground", 0.0, False
        self.material = GROUND  # of ordinary ground
        self.walkers = "g"  # one is drawn from these

    @property
    def x(self) -> int:
        """The next column."""
        return len(self.columns)

    def harder(self, easy: int, hard: int) -> int:
        """A number from `easy` towards `hard`, which only difficult levels reach."""
        share = min(self.fraction() * (0.45 + 0.75 * self.difficulty), 0.999)
        steps = int(share * (abs(hard - easy) + 1))
        return easy + (steps if hard > easy else -steps)

    def risk(self, probability: float) -> bool:
        """True with a probability in the hardest levels, and a quarter of it in the easiest."""
        return self.chance(probability * (0.25 + 0.75 * self.difficulty))

    def near(self, up: int, down: int) -> int:
        """A row for new ground, at most so far above or below the last, and drawn to the floor."""
        low, high = max(self.ground - up, HIGHEST_GROUND), min(self.ground + down, FLOOR)
        return max(self.between(low, high), self.between(low, high - 2))

    def reach(self, row: int) -> int:
        """The widest gap over which Mario can jump to ground in a row."""
        rise, level = self.ground - row, _REACH[min(self.run_up, len(_REACH) - 1)]
        return max(level - (rise * 3 + 2) // 4, 1) if rise > 0 else level + -rise // 3

    def land(self, width: int, row: int | None = None, material: str = "") -> int:
        """Add ground, a pillar or a platform, and return its first column."""
        row, material = self.ground if row is None else row, material or self.material
        column = (SKY * row + material).ljust(ROWS, _UNDER.get(material, material))
        self.run_up = width + self.run_up * (row == self.ground)
        self.ground = row
        self.columns += [self._flooded(column) for _ in range(width)]
        return self.x - width

    def tower(self, width: int, height: int, symbol: str) -> int:
        """Add ground with something standing on it, and return its first column."""
        first = self.land(width)
        self.fill(first, width, self.ground - height, height, symbol)
        self.run_up = 0
        return first

    def pit(self, width: int) -> int:
        """Add columns with no ground, and return the first."""
        self.columns += [self._flooded(SKY * ROWS) for _ in range(width)]
        self.run_up = 0
        return self.x - width

    def _flooded(self, column: str) -> list[str]:
        if self.has_liquid and self.ground < LOWEST_GROUND:
            column = column[:FLOOR] + column[FLOOR:].replace(SKY, LIQUID)
        return list(column)

    def fill(self, x: int, width: int, row: int, height: int, symbol: str) -> None:
        """Draw a rectangle, as far as it lies in the level."""
        top, bottom = max(row, 0), min(row + height, ROWS)
        for column in self.columns[x : x + width]:
            column[top : max(bottom, top)] = symbol * (bottom - top)

    def put(self, x: int, row: int, symbol: str) -> None:
        """Draw one symbol, if there is sky for it."""
        if 0 <= x < self.x and 0 <= row < ROWS and self.columns[x][row] == SKY:
            self.columns[x][row] = symbol

    def footings(self, x: int) -> list[int]:
        """The rows in a column where something could stand."""
        column = self.columns[x]
        return [
            row for row in range(1, ROWS - 1) if column[row] == SKY and column[row + 1] in SOLIDS
        ]
