"""What a policy sees, defined once for both engines."""

import cv2
import numpy as np
from gymnasium import spaces

from mariorl.config.settings import GameSettings
from mariorl.game import tiles
from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.nes.canvas import ALL_COLUMNS, ALL_LINES
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

SIDE = 84
STACK = 4
STATUS_BAR_LINES = 32
_BLUE_LEAD = 100  # over both red and green, in the colours of sky and water

# A jump needs A released first, which no picture shows. So the bottom row, which a television
# would hide, shows the held buttons instead. A matters most, and gets most of the row.
_BUTTON_OF_COLUMN = np.repeat([A, B, LEFT, RIGHT, DOWN], [52, 8, 8, 8, 8])
_BUTTON_ROWS = np.where(np.arange(256)[:, None] & _BUTTON_OF_COLUMN, 255, 0).astype(np.uint8)


def grey(settings: GameSettings, rgb: Array) -> Array:
    """The shade of each pixel. Mario is nearly as bright as the sky, so `contrast` darkens that."""
    shades = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    if settings.screen == "contrast":
        shades[rgb[..., 2] > rgb[..., :2].max(axis=-1).astype(int) + _BLUE_LEAD] = 0
    return shades


def sampled(settings: GameSettings) -> tuple[Array, Array]:
    """The lines and columns of the screen that an engine has to supply."""
    if settings.screen == "whole":
        return ALL_LINES, ALL_COLUMNS
    centres = (np.arange(SIDE) + 0.5) / SIDE
    lines = STATUS_BAR_LINES + centres * (SCREEN_HEIGHT - STATUS_BAR_LINES)
    return lines.astype(int), (centres * SCREEN_WIDTH).astype(int)


def finish_frames(
    settings: GameSettings, samples: Array, buttons: Array, games: Array, out: Array
) -> None:
    """Make some games' 84x84 frames from their grey samples. Cropped ones are already in `out`."""
    if settings.screen == "whole":
        for game in games:
            cv2.resize(samples[game], (SIDE, SIDE), out[game], interpolation=cv2.INTER_AREA)
    else:
        out[games, -1] = _BUTTON_ROWS[buttons[games]]


def space(obs: str) -> spaces.Box:
    """The space of a whole observation."""
    if obs == "tiles":
        return spaces.Box(-tiles.LIMIT, tiles.LIMIT, (tiles.SIZE,), np.int16)
    return spaces.Box(0, 255, (STACK, SIDE, SIDE), np.uint8)


def channels(observation: Array) -> Array:
    """The grids of a tile observation, with 1 for a covered cell."""
    return observation[: tiles.GRID_SIZE].reshape(-1, tiles.ROWS, tiles.COLUMNS) / tiles.ONE
