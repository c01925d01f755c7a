"""What a policy sees, defined once for both engines."""

import numpy as np
from gymnasium import spaces

from mariorl.config.game import GameSettings
from mariorl.game import foveation, tiles
from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.nes.canvas import ALL_COLUMNS, ALL_LINES, RGB, canvases
from mariorl.nes.jit import kernel
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

SIDE = 84  # of every picture but the foveated one
STACK = 4
STATUS_BAR_LINES = 32
_LUMA, _LUMA_BITS = np.array([9798, 19235, 3735]), 15  # as in the tutorials, which use OpenCV
_BLUE_LEAD = 100  # over both red and green, in the colours of sky and water
# The foveated picture's shade is a colour's warmth, since a Goomba is as bright as the hill behind
# it. Black is a middle shade, so that a bullet shows against the sky.
_WARMTH, _BLACK_SHADE, _COLDEST, _WARMEST = np.array([0.75, -0.42, -0.05]), 100, 25, 250

# A jump needs A released first, which no picture shows. So the bottom row, which a television
# would hide, shows the held buttons instead. A matters most, and gets most of the row.
_BUTTON_OF_COLUMN = np.repeat([A, B, LEFT, RIGHT, DOWN], [52, 8, 8, 8, 8])
_BUTTON_ROWS = np.where(np.arange(256)[:, None] & _BUTTON_OF_COLUMN, 255, 0).astype(np.uint8)


def side(settings: GameSettings) -> int:
    """The width and height of a frame."""
    return foveation.SIDE if settings.screen == "foveated" else SIDE


def tile_count(settings: GameSettings) -> int:
    """The length of a tile observation."""
    return tiles.RICH_SIZE if settings.rich_tiles else tiles.SIZE


def grey(settings: GameSettings, rgb: Array) -> Array:
    """The shade of each pixel. Mario is nearly as bright as the sky, which is darkened."""
    shades: Array = ((rgb @ _LUMA + (1 << _LUMA_BITS - 1)) >> _LUMA_BITS).astype(np.uint8)
    if settings.screen == "foveated":
        shades = (_BLACK_SHADE + rgb @ _WARMTH).clip(_COLDEST, _WARMEST).astype(np.uint8)
        for colour in foveation.MARIO_COLOURS:
            shades[(rgb == RGB[colour]).all(axis=-1)] = foveation.MARIO_SHADE
    if settings.screen in ("contrast", "foveated"):
        shades[rgb[..., 2] > rgb[..., :2].max(axis=-1).astype(int) + _BLUE_LEAD] = 0
    return shades


def sampled(settings: GameSettings) -> tuple[Array, Array]:
    """The lines and columns of the screen that an engine has to supply."""
    if settings.screen in ("whole", "foveated"):
        return ALL_LINES if settings.screen == "whole" else foveation.LINES, ALL_COLUMNS
    centres = (np.arange(SIDE) + 0.5) / SIDE
    lines = STATUS_BAR_LINES + centres * (SCREEN_HEIGHT - STATUS_BAR_LINES)
    return lines.astype(int), (centres * SCREEN_WIDTH).astype(int)


def canvases_for(settings: GameSettings, count: int) -> Array:
    """Canvases that draw those lines and columns in those shades."""
    drawn = () if settings.obs == "rgb" else (*sampled(settings), grey(settings, RGB[None])[0])
    made: Array = canvases(count, *drawn)
    return made


def screens_for(settings: GameSettings, games: int) -> Array:
    """Room for the samples that `finish_frames` has to shrink, or none if they are the frames."""
    lines = SCREEN_HEIGHT if settings.screen == "whole" else 0
    return np.zeros((games, lines, SCREEN_WIDTH), np.uint8)


@kernel
def _shrink(screens: Array, games: Array, sums: Array, out: Array) -> None:
    """Each pixel is the mean of the area that it covers, as with OpenCV's `INTER_AREA`."""
    height, width = SCREEN_HEIGHT, SCREEN_WIDTH  # of one of those, in 84ths of the screen's pixel
    for game in games:
        for row in range(SIDE):
            sums[:] = 0
            for line in range(row * height // SIDE, ((row + 1) * height - 1) // SIDE + 1):
                share = min((line + 1) * SIDE, (row + 1) * height) - max(line * SIDE, row * height)
                for x in range(width):
                    sums[x] += share * screens[game, line, x]
            for column in range(SIDE):
                left, right, total = column * width, (column + 1) * width, height * width // 2
                for x in range(left // SIDE, (right - 1) // SIDE + 1):
                    total += sums[x] * (min((x + 1) * SIDE, right) - max(x * SIDE, left))
                out[game, row, column] = total // (height * width)


def finish_frames(
    settings: GameSettings, samples: Array, buttons: Array, games: Array, out: Array
) -> None:
    """Make some games' frames. Only a whole screen needs `samples`: others are already in `out`."""
    if settings.screen == "whole":
        _shrink(samples, games, np.empty(SCREEN_WIDTH, np.int32), out)
    elif settings.screen != "foveated" and settings.obs != "rgb":
        out[games, -1] = _BUTTON_ROWS[buttons[games]]


def space(settings: GameSettings) -> spaces.Box:
    """The space of a whole observation."""
    if settings.obs == "tiles":
        return spaces.Box(-tiles.LIMIT, tiles.LIMIT, (tile_count(settings),), np.int16)
    if settings.obs == "rgb":
        return spaces.Box(0, 255, (SCREEN_HEIGHT, SCREEN_WIDTH, 3), np.uint8)
    return spaces.Box(0, 255, (STACK, side(settings), side(settings)), np.uint8)


def channels(observation: Array) -> Array:
    """The grids of a tile observation, with 1 for a covered cell."""
    return observation[: tiles.GRID_SIZE].reshape(-1, tiles.ROWS, tiles.COLUMNS) / tiles.ONE
