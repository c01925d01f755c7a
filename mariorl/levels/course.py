"""From a design to all that Mario can see: a run-in, the level, its ending, and any exit area."""

import re
from dataclasses import dataclass

from mariorl.levels.design import (
    AXE,
    BRICK,
    CELL,
    DOWN_PIPE,
    ENEMIES,
    FIRE_BARS,
    FLAGPOLE,
    FLOOR,
    GOALS,
    GROUND,
    LIFTS,
    ROWS,
    SCREEN_COLUMNS,
    SIDE_PIPE,
    SKY,
    SOLIDS,
    SPRING,
    START,
    Changes,
    Design,
    Place,
    floor_column,
)

START_X = 40
AXE_COLUMN, AXE_PERIOD = 13, 2 * SCREEN_COLUMNS
"""The game draws the bridge's fall and the thanks at fixed places, which suit only such an axe."""
EXIT_POLE = 13  # its column in the area to which a pipe leads

_START_COLUMN, _SHORTEST_RUN_IN = START_X // CELL, 4  # Mario starts across two columns
_HIGHEST_START = 3  # on higher ground, the game would wait for ever for him to fall into view
_POLE_MARGIN, _ENDING_COLUMNS = 2, 24
_GOAL = re.compile(f"[{''.join(GOALS)}]")
_LISTED = re.compile(f"[{re.escape(ENEMIES + FIRE_BARS + LIFTS)}]")
_SOLID = re.compile(f"[{re.escape(SOLIDS)}]")
_FREE = f"[^{re.escape(SOLIDS + SPRING)}]"
_FOOTING = re.compile(f"(?<=.{_FREE}{_FREE}){_SOLID.pattern}")  # with room for big Mario above
_PLAIN, _WALL = floor_column(), floor_column(0)
_EXIT_AREA = [
    *[_PLAIN] * 3,
    *["---------ttXX"] * 2,  # the game has Mario rise from here
    *(("#" * height + "XX").rjust(ROWS, SKY) for height in range(1, 6)),
    *[_PLAIN] * _ENDING_COLUMNS,
]


@dataclass(frozen=True)
class Course:
    """A design with a safe start and exactly one goal."""

    columns: list[str]
    start_row: int  # of the ground under Mario
    goal: str
    goal_place: Place
    exit_page: int  # where the area behind a pipe begins; 0 when there is none

    @property
    def length(self) -> int:
        """Pixels from the start to the goal, those of the exit area included."""
        beyond = EXIT_POLE * CELL - START_X if self.exit_page else 0
        return self.goal_place[0] * CELL - START_X + beyond


def _cut_at_goal(columns: list[str], changes: Changes) -> tuple[list[str], str, int]:
    """The columns before the first goal, its symbol and its row."""
    if not (match := _GOAL.search("".join(columns))):
        changes.add("The level has no goal, so a flagpole follows it", [(len(columns) - 1, FLOOR)])
        return columns + [_PLAIN] * _POLE_MARGIN, FLAGPOLE, FLOOR - 1
    goal, (column, row) = match[0], divmod(match.start(), ROWS)
    if not {each.strip(SKY + GROUND) for each in columns[column + 1 :]} <= {""}:
        changes.add("The level ends at its goal, so all after that is left out", [(column, row)])
    fitted = FLOOR - 1 if goal == FLAGPOLE else min(max(row, 2), FLOOR)
    if fitted != row:
        changes.add(f"The goal moved to row {fitted + 1}, where it can stand", [(column, row)])
    return columns[:column], goal, fitted


def _start(columns: list[str]) -> Place:
    """The ground under `M`, or else the lowest in the first column that has any."""
    if (mark := "".join(columns).find(START)) >= 0:
        column, row = divmod(mark, ROWS)
        below = _SOLID.search(columns[column], row)
        return column, max(below.start() if below else min(row + 1, ROWS - 1), _HIGHEST_START)
    for column in range(_START_COLUMN, len(columns)):
        if rows := [match.start() for match in _FOOTING.finditer(columns[column])]:
            return column, rows[-1]
    return 0, FLOOR


def _is_ready(columns: list[str], column: int, row: int) -> bool:
    """Whether Mario can start in a column as it is, and the next."""
    pair = columns[column : column + 2]
    return column >= _START_COLUMN and sum(bool(_FOOTING.match(each, row)) for each in pair) == 2


def _with_run_in(columns: list[str], goal: str, changes: Changes) -> tuple[list[str], int]:
    """Enemies on the first screen never appear, and nor does a castle's flag."""
    column, row = _start(columns)
    listed = _LISTED.search("".join(columns), column * ROWS)
    first = listed.start() // ROWS if listed else len(columns)
    needed = SCREEN_COLUMNS - (first - column)

    def is_aligned(before: int) -> bool:
        return goal != AXE or (before + len(columns) - column) % AXE_PERIOD == AXE_COLUMN

    behind = columns[max(column - _START_COLUMN, 0) : column]
    fits = needed <= _START_COLUMN and is_aligned(_START_COLUMN)
    if not fits or not _is_ready(columns, column, row) or _LISTED.search("".join(behind)):
        count = max(needed, _SHORTEST_RUN_IN)
        count = next(each for each in range(count, count + AXE_PERIOD) if is_aligned(each))
        behind = [floor_column(row)] * count
        changes.add(f"A run-in of {count} columns replaces all before the start", [(column, row)])
    elif column > _START_COLUMN:
        changes.add("The screen begins two columns before the start", [(column, row)])
    changes.shift = len(behind) - column
    return behind + columns[column:], row


def _ending(goal: str, row: int, ceiling: str) -> list[str]:
    """The goal's column and all after it. `tiles` draws the pipes, and the game the flagpole."""
    ledge = (ceiling if ceiling in (GROUND, BRICK) else SKY) + floor_column(row + 1)[1:]
    if goal == AXE:
        hall = GROUND + _PLAIN[1:]
        return [ledge[:row] + AXE + ledge[row + 1 :], ledge, ledge] + [hall] * _ENDING_COLUMNS
    if goal == FLAGPOLE:
        return [_PLAIN] * _ENDING_COLUMNS
    return [ledge, ledge] + [_WALL] * _ENDING_COLUMNS


def lay_out(design: Design, changes: Changes) -> Course:
    """The course of a design."""
    columns, goal, row = _cut_at_goal(list(design.columns), changes)
    columns, start_row = _with_run_in(columns, goal, changes)
    if goal == FLAGPOLE and len(columns) % SCREEN_COLUMNS == SCREEN_COLUMNS - 1:
        # In a page's last column, a flagpole would be written as the end of the object list.
        changes.add("The flagpole moved one column to the right", [(len(columns), row)])
        columns.append(_PLAIN)
    if goal == SIDE_PIPE and columns[-1][row + 1] not in SOLIDS:
        columns[-1] = columns[-1][: row + 1] + GROUND + columns[-1][row + 2 :]
        changes.add("Mario must stand to enter a pipe, so it has a step", [(len(columns), row)])
    place, exit_page = (len(columns), row), 0
    columns += _ending(goal, row, columns[-1][0])
    if goal in (SIDE_PIPE, DOWN_PIPE):
        columns += [_WALL] * (-len(columns) % SCREEN_COLUMNS)
        exit_page = len(columns) // SCREEN_COLUMNS
        columns += _EXIT_AREA
    return Course(columns, start_row, goal, place, exit_page)
