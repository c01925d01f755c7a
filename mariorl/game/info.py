"""The entries of `info` at every step: gym-super-mario-bros's that wrappers read, and ours."""

from typing import Any

import numpy as np

from mariorl.game import ram as at
from mariorl.nes.jit import kernel
from mariorl.nes.state import Array

_STATUSES = ("small", "tall", "fireball")
_KEYS = (
    "x_pos", "y_pos", "time", "score", "coins", "life", "world", "stage", "x", "y", "clock",
    "progress", "flag_get", "status",
)  # fmt: skip


@kernel
def _read(rams: Array, progress: Array, out: Array) -> None:
    for game in range(len(rams)):
        ram = rams[game]
        x, clock = at.x_of(ram, at.MARIO), at.clock(ram)
        height = 255 * (1 + (ram[at.Y_PAGE] == 0)) - ram[at.SCREEN_Y]
        values = (
            x, height, clock, at.score(ram), at.coins(ram), ram[at.SPARE_LIVES] + 0,
            ram[at.WORLD] + 1, ram[at.STAGE] + 1, x, at.y_of(ram, at.MARIO), clock, progress[game],
            int(at.is_at_goal(ram)), min(ram[at.SIZE] + 0, 2),
        )  # fmt: skip
        for index, value in enumerate(values):
            out[game, index] = value


def of(rams: Array, progress: Array) -> list[dict[str, Any]]:
    """An `info` for each game, from its RAM and its episode's progress."""
    out = np.empty((len(rams), len(_KEYS)), np.int64)
    _read(np.array(rams), np.array(progress, np.int64), out)
    rows = ((*numbers, bool(goal), _STATUSES[size]) for *numbers, goal, size in out.tolist())
    return [dict(zip(_KEYS, row, strict=True)) for row in rows]
