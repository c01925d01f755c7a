"""Levels as text: our own dialect, and those of VGLC, MarioGPT and the Mario AI Framework.

Ours extends the Framework's, so there are only two ways to read a grid. VGLC and MarioGPT draw one
row of floor, and have other meanings for a few symbols.
"""

import re
import textwrap

from mariorl.errors import InputError, quoted
from mariorl.levels.design import (
    CANNON,
    CANNON_BASE,
    GROUND,
    MAX_COLUMNS,
    PALETTES,
    PLANT,
    ROWS,
    SCENERIES,
    SKY,
    SOLIDS,
    SYMBOLS,
    THEMES,
    Design,
    sentence,
)

FORMAT = 1
MAX_BYTES = 100_000
"""No file of a level within the limits needs more."""
MAX_ROWS = 16

_GAMES, _ENEMIES = ("first", "lost"), ("normal", "hard")
_DIALECTS = _VGLC, _MARIOGPT, _FRAMEWORK, _OURS = "vglc", "mariogpt", "framework", "mariorl"
_CHOICES = {
    "format": (str(FORMAT),),
    "game": _GAMES,
    "theme": THEMES,
    "palette": PALETTES,
    "scenery": SCENERIES,
    "enemies": _ENEMIES,
    "dialect": _DIALECTS,
}
_VGLC_ROWS = 14
_ALIASES = dict(zip(" |E@!<>[]*GyY", "--g?QttttBKzK", strict=True))
_MARIOGPT_ALIASES = _ALIASES | {"x": SKY, "Y": SKY, "F": "K"}
_BEYOND_MARIOGPT = r"[^- XS?QoE<>\[\]BbxYF]"
_LOSSES = {
    "G": "The game has no winged Goomba, so each became a hopping Paratroopa",
    "y": "The game has no Spiny without Lakitu, so each became a Buzzy Beetle",
    "Y": "The game has no winged Spiny, so each became a hopping Paratroopa",
    "%": "The game has no platform that Mario can jump through, so each became a solid treetop",
}

type _Rows = dict[int, str]  # by line number


def _places(rows: _Rows, pattern: str) -> list[str]:
    return [
        f"line {line}, column {match.start() + 1}"
        for line, row in rows.items()
        for match in re.finditer(pattern, row)
    ]


def _header(lines: _Rows, name: str) -> dict[str, str]:
    header: dict[str, str] = {}
    for line, text in lines.items():
        key, value = (" ".join(part.lower().split()) for part in text.split(":", 1))
        if key == "note":
            continue
        problem = ""
        if key not in _CHOICES:
            problem = f"unknown setting {quoted(key)}: use {', '.join(_CHOICES)} or note"
        elif key == "format" and value.isdecimal() and value.lstrip("0") > str(FORMAT):
            problem = f"format {quoted(value)} is newer than this mariorl's: upgrade mariorl"
        elif value not in _CHOICES[key]:
            problem = f"unknown {key} {quoted(value)}: write {' or '.join(_CHOICES[key])}"
        elif header.setdefault(key, value) != value:
            problem = f"{key} is set twice: remove one of the two lines"
        if problem:
            raise InputError(f"{name}, line {line}: {problem}")
    return header


def _grid(lines: _Rows, name: str) -> _Rows:
    """The lines that are rows. A blank one is a row of sky only where sky has been trimmed off."""
    rows = {line: text for line, text in lines.items() if text}
    if not rows:
        raise InputError(f"{name} has no grid: draw the level in rows, such as ---?--- and XXXXXXX")
    widths = set(map(len, rows.values()))
    is_whole = len(widths) == 1 and len(rows) >= ROWS
    if not is_whole and not any(row.endswith(SKY) for row in rows.values()):
        span = range(min(rows), max(rows) + 1)
        rows = {line: text for line, text in lines.items() if line in span}
    if len(rows) > MAX_ROWS:
        raise InputError(
            f"{name} has {len(rows)} rows, over the limit of {MAX_ROWS}: "
            f"keep one level to a file, and remove the rows above line {list(rows)[-MAX_ROWS]}"
        )
    if max(widths) > MAX_COLUMNS:
        raise InputError(
            f"{name} has {max(widths):,} columns, over the limit of {MAX_COLUMNS}: shorten it"
        )
    return rows


def _dialect(rows: _Rows, header: dict[str, str], name: str) -> str:
    if "dialect" in header or "format" in header:
        return header.get("dialect", _OURS)
    text = "".join(rows.values())
    is_rich = re.search(_BEYOND_MARIOGPT, text)
    if "x" in text and not is_rich:
        return _MARIOGPT
    if len(rows) == MAX_ROWS or is_rich:
        return _OURS if header and len(rows) <= ROWS else _FRAMEWORK
    if len(rows) == _VGLC_ROWS:
        return _MARIOGPT
    if header:
        return _OURS
    for place in _places(rows, "[FY]"):
        raise InputError(
            f"{name}, {place}: F and Y differ between dialects, and {len(rows)} rows do not tell "
            "which this is: add the first line 'dialect: mariorl', or framework or mariogpt"
        )
    return _VGLC


def _column(symbols: str, aliases: dict[int, str], has_one_floor: bool) -> str:
    """A column in our own symbols, and of the game's height."""
    symbols = re.sub(r"(?<=\*)\*", CANNON_BASE, symbols).translate(aliases)
    if has_one_floor:
        below = {CANNON: CANNON_BASE, **dict.fromkeys("XStTb", symbols[-1])}
        symbols += below.get(symbols[-1], GROUND if symbols[-1] in SOLIDS else SKY)
    return symbols[-ROWS:].rjust(ROWS, SKY)


def _with_plants(grid: list[str]) -> list[str]:
    """VGLC draws a plant as an enemy on its pipe."""
    cells = [list(row) for row in grid]
    for row, text in enumerate(grid[:-1]):
        for match in re.finditer("E", text):
            if cells[row + 1][match.start()] in "<>":
                cells[row][match.start()], cells[row + 1][match.start()] = SKY, PLANT
    return ["".join(row) for row in cells]


def read(text: str, name: str) -> Design:
    """The level in a text of any dialect. Messages call it by the name."""
    lines = dict(enumerate(map(str.rstrip, text.removeprefix("\ufeff").splitlines()), 1))
    header = _header({line: each for line, each in lines.items() if ":" in each}, name)
    rows = _grid({line: each for line, each in lines.items() if ":" not in each}, name)
    dialect = _dialect(rows, header, name)
    has_one_floor = dialect in (_VGLC, _MARIOGPT)
    aliases = _MARIOGPT_ALIASES if has_one_floor else _ALIASES
    for line, row in rows.items():
        if match := re.search(f"[^{re.escape(SYMBOLS + ''.join(aliases))}]", row):
            raise InputError(
                f"{name}, line {line}, column {match.start() + 1}: unknown symbol "
                f"{quoted(match[0])}: write - for sky, or a symbol from docs/levels.md"
            )

    grid = textwrap.dedent("\n".join(rows.values())).split("\n")
    width = max(1, *(len(row.rstrip(SKY)) for row in grid))
    grid = [row[:width].ljust(width, SKY) for row in grid]
    grid = _with_plants(grid) if has_one_floor else grid
    table = str.maketrans(aliases)
    columns = [_column("".join(each), table, has_one_floor) for each in zip(*grid, strict=True)]
    while len(columns) > 1 and not columns[-1].strip(SKY):
        columns.pop()

    numbers = [min(rows)] * ROWS + list(rows) + [max(rows)] * has_one_floor
    too_high = {line: row for line, row in rows.items() if line < numbers[-ROWS]}
    empty = re.escape(SKY + "".join(alias for alias in aliases if aliases[alias] == SKY))
    losses = {
        f"The game has {ROWS} rows, so all above is left out": _places(too_high, f"[^{empty}]")
    }
    for symbol in {_FRAMEWORK: "GyY%", _OURS: "GyY"}.get(dialect, "Gy"):
        losses[_LOSSES[symbol]] = _places(rows, f"{symbol}+" if symbol == "%" else symbol)
    theme = header.get("theme", THEMES[0])
    return Design(
        tuple(columns),
        _GAMES.index(header.get("game", _GAMES[0])),
        theme,
        header.get("palette", PALETTES[0]),
        header.get("scenery", "hills" if theme == "ground" else "none"),
        header.get("enemies") == "hard",
        name,
        tuple(numbers[-ROWS:]),
        tuple(sentence(what, places) for what, places in losses.items() if places),
    )


def write(design: Design) -> str:
    """The level in our own dialect, with every setting spelled out."""
    header = {
        "format": FORMAT,
        "game": _GAMES[design.rom],
        "theme": design.theme,
        "palette": design.palette,
        "scenery": design.scenery,
        "enemies": _ENEMIES[design.is_hard],
    }
    settings = [f"{key}: {value}" for key, value in header.items()]
    return "\n".join([*settings, "", *map("".join, zip(*design.columns, strict=True)), ""])
