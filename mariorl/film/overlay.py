"""A panel beside the screen: the buttons, the policy's probabilities and value, and its view."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mariorl.config.game import GameSettings
from mariorl.envs.episodes import Decision, Result
from mariorl.envs.observations import channels
from mariorl.envs.replay import Frame, Replay
from mariorl.game import actions, planes, tiles
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array

_WIDTH = 200  # of the panel, in the console's pixels
_BACKGROUND, _DIM, _TEXT, _LIT = (22, 24, 32), (70, 74, 88), (235, 235, 240), (252, 188, 60)
_CHANNEL_COLOURS = np.array(
    [(150, 150, 150), (80, 200, 120), (250, 160, 40), (250, 60, 60), (90, 150, 255)]
)

type Colour = tuple[int, int, int]


@lru_cache(maxsize=512)
def _ink(words: str, size: int, room: int) -> tuple[Array, int]:
    """How much of each pixel a line of text covers, and its ascent. It shrinks to fit its room."""
    font: Any = ImageFont.load_default(size)
    if font.getlength(words) > room and size > 1:
        return _ink(words, size - 1, room)
    ascent, descent = font.getmetrics()
    mask = Image.new("L", (math.ceil(font.getlength(words)), ascent + descent))
    ImageDraw.Draw(mask).text((0, 0), words, 255, font)
    return np.asarray(mask)[..., None] / np.float32(255), ascent


class Painter:
    """Draws on an image in units of the console's pixels."""

    def __init__(self, image: Array, zoom: int) -> None:
        self.image, self._zoom = image, zoom

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A filled rectangle."""
        left, top, right, bottom = (round(n * self._zoom) for n in (x, y, x + width, y + height))
        self.image[top:bottom, left:right] = colour

    def text(self, x: int, y: int, words: str, colour: Colour = _TEXT, size: int = 8) -> None:
        """A line of text, by the left end of its baseline."""
        left = x * self._zoom
        ink, ascent = _ink(words, size * self._zoom, self.image.shape[1] - left - self._zoom)
        patch = self.image[y * self._zoom - ascent :, left:][: len(ink), : ink.shape[1]]
        patch[:] = patch + ink[: len(patch)] * (np.array(colour, np.float32) - patch)

    def picture(self, x: int, y: int, side: int, pixels: Array) -> None:
        """A square RGB picture, stretched without blur."""
        left, top, size = (n * self._zoom for n in (x, y, side))
        nearest = np.arange(size) * len(pixels) // size
        self.image[top : top + size, left : left + size] = pixels[nearest][:, nearest]


def enlarged(screen: Array, zoom: int) -> Array:
    """Each pixel as a square."""
    return screen.repeat(zoom, axis=1).repeat(zoom, axis=0) if zoom > 1 else screen


def zoomed(film: Iterable[Frame], zoom: int) -> Iterator[Frame]:
    """A film with each screen enlarged."""
    return (replace(frame, screen=enlarged(frame.screen, zoom)) for frame in film)


def captioned(film: Iterable[Frame], zoom: int, caption: str) -> Iterator[Frame]:
    """A film with each screen enlarged, over a line of text."""
    strip = Painter(np.zeros((16 * zoom, SCREEN_WIDTH * zoom, 3), np.uint8), zoom)
    strip.text(4, 12, caption, size=10)
    for frame in film:
        yield replace(frame, screen=np.vstack((enlarged(frame.screen, zoom), strip.image)))


def view(observation: Array) -> Array:
    """An observation as one RGB picture: the newest frame, or the tile channels in colour."""
    if observation.shape == planes.SHAPE:
        return np.pad(observation[:3, : planes.ROWS], ((0, 0), (4, 4), (0, 0))).transpose(1, 2, 0)
    if observation.ndim == 3:
        return np.dstack([observation[-1]] * 3)
    covered = channels(observation)[: len(_CHANNEL_COLOURS)].clip(0, 1)
    picture: Array = np.tensordot(covered, _CHANNEL_COLOURS, (0, 0)).clip(0, 255).astype(np.uint8)
    picture[tiles.ROWS_ABOVE, tiles.COLUMNS_BEHIND] = 255
    return picture


def _panel(settings: GameSettings, decision: Decision, zoom: int) -> Array:
    painter = Painter(
        np.full((SCREEN_HEIGHT * zoom, _WIDTH * zoom, 3), _BACKGROUND, np.uint8), zoom
    )
    painter.text(6, 11, f"sees {settings.obs}")
    painter.picture(6, 16, 84, view(decision.observation))
    painter.text(100, 11, "buttons")
    if not math.isnan(decision.value):
        painter.text(100, 74, f"expects reward {decision.value:+.2f}")
    if settings.obs == "tiles":
        key = zip(("Mario", *tiles.CHANNELS), (_TEXT, *_CHANNEL_COLOURS.tolist()), strict=False)
        for index, (name, shade) in enumerate(key):
            x, y = 100 + 48 * (index % 2), 85 + 8 * (index // 2)
            painter.box(x, y - 5, 5, 5, shade)
            painter.text(x + 7, y, name)
    spacing = min(132 // len(settings.buttons), 18)
    for action, (buttons, chance) in enumerate(
        zip(settings.buttons, decision.probabilities, strict=True)
    ):
        y, colour = 106 + action * spacing, _LIT if action == decision.action else _TEXT
        painter.text(6, y + 8, actions.name(buttons), colour)
        painter.box(62, y + 1, 104, 8, _DIM)
        painter.box(62, y + 1, 104 * chance, 8, colour)
        painter.text(170, y + 8, f"{chance:.0%}", colour)
    return painter.image


_PAD = {
    actions.UP: (112, 24), actions.LEFT: (100, 36), actions.RIGHT: (124, 36),
    actions.DOWN: (112, 48), actions.B: (152, 36), actions.A: (172, 36),
}  # fmt: skip


def film(settings: GameSettings, result: Result, engine: str, zoom: int) -> Iterator[Frame]:
    """Every frame of an episode that kept its decisions, enlarged and with the panel."""
    shown = -1
    for frame in Replay(result.tape, engine).film():
        step = max(frame.played - 1 - result.idle_frames, 0) // settings.frame_skip
        if step != shown:
            shown, painter = step, Painter(_panel(settings, result.decisions[step], zoom), zoom)
            painter.text(144, 57, "B runs")
            painter.text(163, 32, "A jumps")
        for button, (x, y) in _PAD.items():
            painter.box(x, y, 12, 12, _LIT if frame.buttons & button else _DIM)
        yield replace(frame, screen=np.hstack((enlarged(frame.screen, zoom), painter.image)))
