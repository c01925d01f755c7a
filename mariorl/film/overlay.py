"""A panel beside the screen: the buttons, the policy's probabilities and value, and its view."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs.episodes import Decision, Result
from mariorl.envs.observations import channels
from mariorl.envs.replay import Frame, Replay
from mariorl.game import actions, tiles
from mariorl.nes.state import SCREEN_HEIGHT, Array

_WIDTH = 200  # of the panel, in the console's pixels
_BACKGROUND, _DIM, _TEXT, _LIT = (22, 24, 32), (70, 74, 88), (235, 235, 240), (252, 188, 60)
_CHANNEL_COLOURS = np.array(
    [(150, 150, 150), (80, 200, 120), (250, 160, 40), (250, 60, 60), (90, 150, 255)]
)

type Colour = tuple[int, int, int]


class Painter:
    """Draws on an image in units of the console's pixels."""

    def __init__(self, image: Array, zoom: int) -> None:
        self.image, self._zoom = image, zoom

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A filled rectangle."""
        left, top, right, bottom = (round(n * self._zoom) for n in (x, y, x + width, y + height))
        self.image[top:bottom, left:right] = colour

    def text(self, x: int, y: int, words: str, colour: Colour = _TEXT) -> None:
        """A line of ASCII, by the left end of its baseline."""
        place, size = (x * self._zoom, y * self._zoom), 0.27 * self._zoom
        weight = max(self._zoom * 2 // 3, 1)
        cv2.putText(
            self.image, words, place, cv2.FONT_HERSHEY_SIMPLEX, size, colour, weight, cv2.LINE_AA
        )

    def picture(self, x: int, y: int, side: int, pixels: Array) -> None:
        """A square RGB picture, stretched without blur."""
        left, top, size = (n * self._zoom for n in (x, y, side))
        self.image[top : top + size, left : left + size] = cv2.resize(
            pixels, (size, size), interpolation=cv2.INTER_NEAREST
        )


def enlarged(screen: Array, zoom: int) -> Array:
    """Each pixel as a square."""
    return cv2.resize(screen, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)


def zoomed(film: Iterable[Frame], zoom: int) -> Iterator[Frame]:
    """A film with each screen enlarged."""
    return (replace(frame, screen=enlarged(frame.screen, zoom)) for frame in film)


def captioned(film: Iterable[Frame], zoom: int, caption: str) -> Iterator[Frame]:
    """A film with each screen enlarged, over a line of text."""
    for frame in film:
        painter = Painter(enlarged(np.pad(frame.screen, ((0, 16), (0, 0), (0, 0))), zoom), zoom)
        painter.text(4, SCREEN_HEIGHT + 11, caption)
        yield replace(frame, screen=painter.image)


def view(observation: Array) -> Array:
    """An observation as one RGB picture: the newest frame, or the tile channels in colour."""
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
