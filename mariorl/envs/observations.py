"""What a policy sees, defined once for both engines."""

import numpy as np
from gymnasium import spaces

from mariorl.config.game import GameSettings
from mariorl.game import foveation, planes, tiles
from mariorl.game.actions import DOWN, LEFT, RIGHT, A, B
from mariorl.nes.canvas import ALL_COLUMNS, ALL_LINES, RGB, canvases
from mariorl.nes.jit import kernel, records
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

SIDE = 84  # of the grey pictures that do not follow Mario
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


def depth(settings: GameSettings) -> int:
    """How many frames make an observation."""
    return 1 if settings.screen == "planes" else STACK


def frame_shape(settings: GameSettings) -> tuple[int, int]:
    """The rows and columns of a frame. Planes lie one below another in it."""
    if settings.obs != "pixels":
        return 0, 0
    count, rows, columns = space(settings).shape
    return count * rows // depth(settings), columns


def tile_count(settings: GameSettings) -> int:
    """The length of a tile observation."""
    return tiles.RICH_SIZE if settings.rich_tiles else tiles.SIZE


def grey(settings: GameSettings, rgb: Array) -> Array:
    """The shade of each pixel. Mario is nearly as bright as the sky, which is darkened."""
    shades: Array = ((rgb @ _LUMA + (1 << _LUMA_BITS - 1)) >> _LUMA_BITS).astype(np.uint8)
    if settings.follows_mario:
        warmth = (_BLACK_SHADE + rgb @ _WARMTH).clip(_COLDEST, _WARMEST).astype(np.uint8)
        shades = planes.shades(rgb) if settings.screen == "planes" else warmth
        for colour in foveation.MARIO_COLOURS:
            shades[(rgb == RGB[colour]).all(axis=-1)] = foveation.MARIO_SHADE
    if settings.screen in ("contrast", "foveated"):
        shades[rgb[..., 2] > rgb[..., :2].max(axis=-1).astype(int) + _BLUE_LEAD] = 0
    return shades


def sampled(settings: GameSettings) -> tuple[Array, Array]:
    """The lines and columns of the screen that an engine has to supply."""
    if settings.screen == "whole" or settings.follows_mario:
        return ALL_LINES if settings.screen == "whole" else foveation.LINES, ALL_COLUMNS
    centres = (np.arange(SIDE) + 0.5) / SIDE
    lines = STATUS_BAR_LINES + centres * (SCREEN_HEIGHT - STATUS_BAR_LINES)
    return lines.astype(int), (centres * SCREEN_WIDTH).astype(int)


def canvases_for(settings: GameSettings, count: int) -> Array:
    """Canvases that draw those lines and columns in those shades."""
    drawn = () if settings.obs == "rgb" else (*sampled(settings), grey(settings, RGB[None])[0])
    made: Array = canvases(count, *drawn)
    return made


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


class Finisher:
    """Makes the frames of some games out of what their consoles have drawn."""

    def __init__(self, settings: GameSettings, games: int, threads: int = 1) -> None:
        self._threads = threads
        # A teacher's game is of tiles, and draws its student's frames too.
        self._screen = None if settings.obs == "rgb" else settings.screen
        lines = len(sampled(settings)[0]) if self._screen in ("whole", "planes") else 0
        self.screens = np.zeros((games, lines, SCREEN_WIDTH), np.uint8)
        """Where the samples go, unless they are the frames already."""
        self.memories = records(planes.Memory, games * (self._screen == "planes"))

    def finish(self, games: Array, buttons: Array, ages: Array, out: Array) -> None:
        """Complete some games' frames. The other arrays have a row for every game."""
        if self._screen == "whole":
            _shrink(self.screens, games, np.empty(SCREEN_WIDTH, np.int32), out)
        elif self._screen == "planes":
            rooms = np.zeros((self._threads, *planes.ROOM), np.uint8)
            given = self.screens, games, buttons.astype(np.int64), ages.copy(), self.memories
            planes.fill(len(rooms), *given, rooms, out.reshape(-1, *planes.SHAPE))
        elif self._screen in ("contrast", "cropped"):
            out[games, -1] = _BUTTON_ROWS[buttons[games]]


def space(settings: GameSettings) -> spaces.Box:
    """The space of a whole observation."""
    if settings.obs == "tiles":
        return spaces.Box(-tiles.LIMIT, tiles.LIMIT, (tile_count(settings),), np.int16)
    if settings.obs == "rgb":
        return spaces.Box(0, 255, (SCREEN_HEIGHT, SCREEN_WIDTH, 3), np.uint8)
    side = foveation.SIDE if settings.screen == "foveated" else SIDE
    shape = planes.SHAPE if settings.screen == "planes" else (STACK, side, side)
    return spaces.Box(0, 255, shape, np.uint8)


def channels(observation: Array) -> Array:
    """The grids of a tile observation, with 1 for a covered cell."""
    return observation[: tiles.GRID_SIZE].reshape(-1, tiles.ROWS, tiles.COLUMNS) / tiles.ONE
