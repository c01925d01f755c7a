"""The game's own graphics for the page, taken from the installed ROM as it runs."""

import base64
from functools import lru_cache
from typing import Any

import numpy as np

from mariorl.envs.emulators import FastEmulator
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.film import maps, panorama
from mariorl.game import frames
from mariorl.game.level import Level
from mariorl.levels import built, text
from mariorl.levels.course import START_X
from mariorl.levels.design import CELL, FLOOR, LIFTS, Design, floor_column
from mariorl.nes.canvas import RGB
from mariorl.nes.state import Array

# The showroom is a level with one of each thing, so far apart that the game has room for them all.
_BLOCKS, _MOVING = "#DSCUIL?Qo=~Bb", "gkrzhKRPqcfl3J" + LIFTS.replace("&", "") + "Z"
_FIRST, _SPACING, _ROW = 20, 6, 7
_LOOKS_LIKE = {"&": "d", "T": "t", "V": "t", **dict.fromkeys("4567", "3")}


def _url(picture: Array, sky: Array | None = None) -> str:
    """A picture as a PNG, in which the colour of the `sky` is transparent."""
    if sky is not None:
        picture = np.dstack((picture, np.uint8(255) * (picture != sky).any(axis=2)))
    return f"data:image/png;base64,{base64.b64encode(panorama.png(picture)).decode()}"


@lru_cache(maxsize=8)
def scene(level: Level) -> dict[str, Any]:
    """A level with no enemies, and every sprite: a row for each palette and way of flipping it."""
    palette = FastEmulator(frames.boot(level), level).console["ppu"]["palette"]
    rows = frames.translated(level.image)[0]["tile_rows"][: 256 * 8].astype("<i8")
    entries = rows.view(np.uint8).reshape(256, 8, 8)
    colours = np.dstack((RGB[palette[16:]].reshape(4, 4, 3), [[0, 255, 255, 255]] * 4))
    flipped = [entries[:, ::down, ::across] for down in (1, -1) for across in (1, -1)]
    sprites = np.vstack([own[np.hstack(list(each))] for each in flipped for own in colours])
    return {
        "backdrop": _url(maps.fly_over(level, has_enemies=False), sky := RGB[palette[0]]),
        "sky": f"#{sky.tobytes().hex()}",
        "sprites": _url(sprites.astype(np.uint8)),
    }


@lru_cache(maxsize=32)
def brushes(theme: str, palette: str) -> dict[str, Any]:
    """A picture, and for each symbol its box in that: x, y, width, height and where its cell is."""
    grid = [list(floor_column()) for _ in range(_FIRST + 3 * len(_BLOCKS))]
    boxes = {"X": (0, FLOOR, 1, 1, 0, 0), "M": (START_X / CELL, FLOOR - 1, 1, 1, 0, 0)}
    for index, symbol in enumerate(_BLOCKS):
        grid[_FIRST + 3 * index][_ROW] = symbol
        boxes[symbol] = _FIRST + 3 * index, _ROW, 1, 1, 0, 0
    for x, symbol in enumerate("tt-%%%", 8):
        grid[x][_ROW : _ROW + 1 + (symbol == "t")] = symbol * (1 + (symbol == "t"))
    parts = {"t": (8, 0), "t right": (9, 0), "t under": (8, 1), "t right under": (9, 1)}
    for name, (x, down) in (parts | {"% left": (11, 0), "%": (12, 0), "% right": (13, 0)}).items():
        boxes[name] = x, _ROW + down, 1, 1, 0, 0
    for symbol in _MOVING:
        grid += [list(floor_column()) for _ in range(_SPACING)]
        grid[x := len(grid) - _SPACING // 2][_ROW] = symbol
        boxes[symbol] = x - 1, _ROW - 1, 4, 3, 1, 1
    grid += [list(floor_column()) for _ in range(16 + 8 - len(grid) % 16)]
    grid[-1][FLOOR - 1], boxes["F"] = "F", (len(grid) - 2, 0, 2, FLOOR, 1, FLOOR - 1)
    design = Design(tuple(map("".join, grid)), 0, theme, palette)
    level = built.from_text(text.write(design), "showroom")
    picture, start = maps.fly_over(level), FastEmulator(frames.boot(level), level).screen()
    picture[:, : 4 * CELL] = start[STATUS_BAR_LINES:, : 4 * CELL]
    boxes |= {symbol: boxes[like] for symbol, like in _LOOKS_LIKE.items()}
    return {
        "picture": _url(picture, sky := picture[_ROW * CELL, 0]),
        "sky": f"#{sky.tobytes().hex()}",
        "boxes": {name: [CELL * number for number in box] for name, box in boxes.items()},
    }
