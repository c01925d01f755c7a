"""Choosing what a frame draws, and the console's colours."""

from typing import Any

import numpy as np

from mariorl.nes.jit import records
from mariorl.nes.simd import LANES
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array, Canvas

RGB = np.frombuffer(
    bytes.fromhex(
        "7C7C7C 0000FC 0000BC 4428BC 940084 A80020 A81000 881400"
        "503000 007800 006800 005800 004058 000000 000000 000000"
        "BCBCBC 0078F8 0058F8 6844FC D800CC E40058 F83800 E45C10"
        "AC7C00 00B800 00A800 00A844 008888 000000 000000 000000"
        "F8F8F8 3CBCFC 6888FC 9878F8 F878F8 F85898 F87858 FCA044"
        "F8B800 B8F818 58D854 58F898 00E8D8 787878 000000 000000"
        "FCFCFC A4E4FC B8B8F8 D8B8F8 F8B8F8 F8A4C0 F0D0B0 FCE0A8"
        "F8D878 D8F878 B8F8B8 B8F8D8 00FCFC F8D8F8 000000 000000"
    ),
    np.uint8,
).reshape(64, 3)
"""The 64 colours, with the values that nes-py shows."""

ALL_LINES = np.arange(SCREEN_HEIGHT)
ALL_COLUMNS = np.arange(SCREEN_WIDTH)
COLOUR_NUMBERS = np.arange(len(RGB))


def canvases(
    count: int = 1,
    lines: Array = ALL_LINES,
    columns: Array = ALL_COLUMNS,
    shades: Array = COLOUR_NUMBERS,
) -> Any:
    """An array of `Canvas` that keep the given lines and columns, both in rising order."""
    made = records(Canvas, count)
    made["lines"][:, : len(lines)] = lines
    made["columns"][:, : len(columns)] = columns
    made["rows_above"] = np.searchsorted(lines, np.arange(SCREEN_HEIGHT + 1))
    made["columns_before"] = np.searchsorted(columns, np.arange(SCREEN_WIDTH + 1))
    is_unwanted = np.isin(ALL_COLUMNS, columns, invert=True).reshape(-1, LANES)
    made["picks"] = np.argsort(is_unwanted, stable=True).ravel()
    made["shades"] = shades
    return made
