"""The rules of a playthrough: the whole first game from power-on, on its own lives.

They only read RAM, and hold at any moment of the game's frame, so they suit both engines.
"""

from typing import Annotated

import numpy as np

from mariorl.game import ram as at
from mariorl.game.areas import STAGES_PER_GAME
from mariorl.game.outcomes import CLEAR, DEATH, MAX_GAME_FRAMES, STALL, TIMEOUT, WARP
from mariorl.nes.jit import kernel
from mariorl.nes.state import Array

LONGEST_FREEZE = 1800
"""Frames. The clock ends whatever the player does, and stands still only in a cutscene, none of
which lasts this long. But the ROM can lock up, as when Mario takes a pole at the screen's edge."""


class Playthrough:
    """One playthrough so far."""

    outcome: int  # a clear at the princess, and a death at Game Over
    frames: int
    stages: int  # how many are cleared, which is also the index of the one in play
    x: int  # where Mario last had control
    spare_lives: int
    clock: int
    frames_frozen: int  # since the clock last changed
    deaths: Annotated[Array, np.int64, STAGES_PER_GAME]


@kernel
def after_frame(ram: Array, game: Playthrough) -> None:
    """Bring the playthrough up to date after a frame."""
    game.frames += 1
    mode, lives = ram[at.MODE], np.int8(ram[at.SPARE_LIVES])
    if mode != at.TITLE and lives < game.spare_lives:
        game.deaths[game.stages] += 1
    game.spare_lives = lives  # type: ignore[assignment]
    has_won_a_castle = mode == at.VICTORY and ram[at.TASK] == at.LAST_MESSAGE_SHOWN
    if at.has_control(ram):
        game.x = at.x_of(ram, at.MARIO)
        if at.stage(ram) == game.stages + 1:
            game.stages += 1
        elif at.stage(ram) != game.stages:
            game.outcome = WARP
    elif mode == at.GAME_OVER:
        game.outcome = DEATH
    elif has_won_a_castle and game.stages == STAGES_PER_GAME - 1:
        game.outcome, game.stages = CLEAR, STAGES_PER_GAME
    is_frozen = at.clock(ram) == game.clock and mode != at.TITLE
    game.clock, game.frames_frozen = at.clock(ram), (game.frames_frozen + 1) * is_frozen
    if game.frames_frozen >= LONGEST_FREEZE and not game.outcome:
        game.outcome = STALL
    if game.frames >= MAX_GAME_FRAMES and not game.outcome:
        game.outcome = TIMEOUT
