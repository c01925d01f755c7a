"""The action space of a game, and the check of what is chosen from it."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mariorl.config import sources
from mariorl.config.game import GameSettings
from mariorl.errors import InputError, quoted
from mariorl.nes.state import Array

PLAYED_BY = "mariorl_game"
"""An attribute of our action spaces. SB3 saves it with a model, which so remembers its game."""
OF_A_MODEL = ("obs", "actions", "screen", "frame_skip", "max_pool", "rich_tiles")


def action_space(settings: GameSettings) -> "spaces.Discrete[np.int64]":  # not generic in 1.2
    """A number for each action."""
    space: spaces.Discrete[np.int64] = spaces.Discrete(len(settings.buttons))
    setattr(space, PLAYED_BY, sources.plain(settings.model_dump(include={"stage", *OF_A_MODEL})))
    return space


def checked_actions(actions: Any, settings: GameSettings, games: int) -> Array:
    """An action for each game, in a flat array."""
    chosen, count = np.ravel(actions), len(settings.buttons)
    is_shaped = len(chosen) == games and chosen.dtype.kind in "iu"
    if not (is_shaped and chosen.min() >= 0 and chosen.max() < count):
        raise InputError(
            f"{quoted(chosen.tolist())} is not an action for each of {games} games: "
            f"give whole numbers from 0 to {count - 1}"
        )
    return chosen
