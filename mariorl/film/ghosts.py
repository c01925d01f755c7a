"""Several attempts at a stage in one picture: one Mario is solid, and the others translucent."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from mariorl.envs.emulators import FastEmulator
from mariorl.envs.episodes import Result
from mariorl.envs.replay import Frame, Replay
from mariorl.game import frames
from mariorl.game import ram as at
from mariorl.game.level import Level
from mariorl.nes.canvas import RGB
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array
from mariorl.tapes import Tape

_OPACITY = 0.5
_LINGERING_FRAMES = 130  # after its tape, in which a ghost falls off the screen or down the pole
_SPRITE, _SPRITE_PALETTES = 8, 0x10
_FLIP_X, _FLIP_Y = 0x40, 0x80


def leader_first(results: Iterable[Result]) -> list[Tape]:
    """The camera follows the first: the furthest, and of those the slowest, so all are seen."""

    def rank(result: Result) -> tuple[bool, int, int]:
        return result.cleared, 0 if result.cleared else result.progress, len(result.tape.buttons)

    return [result.tape for result in sorted(results, key=rank, reverse=True)]


@cache
def _pattern(level: Level, tile: int, attributes: int) -> Array:
    """A sprite's pixels, as entries of its palette. Those that are 0 are transparent."""
    rows = frames.translated(level.image)[0]["tile_rows"][tile * _SPRITE : (tile + 1) * _SPRITE]
    pixels: Array = rows.astype("<i8").view(np.uint8).reshape(_SPRITE, _SPRITE)
    return pixels[:: -1 if attributes & _FLIP_Y else 1, :: -1 if attributes & _FLIP_X else 1]


def _view(ram: Array) -> tuple[bytes, int]:
    """The area on a game's screen, and the x of its left edge."""
    area = ram[[at.AREA_TYPE, at.AREA_NUMBER]].tobytes()
    return area, int(ram[at.SCREEN_PAGE]) * 256 + int(ram[at.SCREEN_LOW])


class _Ghost:
    """A tape that is played but not drawn, on whose console we look for Mario's sprites."""

    def __init__(self, tape: Tape) -> None:
        self._level = tape.level
        self._emulator = FastEmulator(frames.boot(tape.level), tape.level, drawing=False)
        self._buttons, self._played = tape.buttons, 0

    def advance(self) -> None:
        if self._played < len(self._buttons):
            self._emulator.step(self._buttons[self._played])
        else:
            self._emulator.coast()
        self._played += 1

    def draw(self, screen: Array, view: tuple[bytes, int]) -> None:
        area, left = _view(self._emulator.ram)
        if area != view[0] or self._played > len(self._buttons) + _LINGERING_FRAMES:
            return
        ppu = self._emulator.console["ppu"]
        for y, tile, attributes, x in ppu["sprites"].reshape(-1, 4)[at.MARIO_SPRITES].tolist():
            x, y = x + left - view[1], y + 1  # a sprite shows one line below its y
            if 0 <= x <= SCREEN_WIDTH - _SPRITE and y <= SCREEN_HEIGHT - _SPRITE:
                entries, patch = (
                    _pattern(self._level, tile, attributes),
                    screen[y : y + _SPRITE, x : x + _SPRITE],
                )
                colours = RGB[ppu["palette"][_SPRITE_PALETTES + 4 * (attributes & 3) + entries]]
                blended = _OPACITY * colours + (1 - _OPACITY) * patch
                np.copyto(patch, blended, "unsafe", where=entries[..., None] > 0)


def film(
    leader: Replay, tapes: list[Tape], buttons: Iterable[int] | None = None
) -> Iterator[Frame]:
    """The leader's film, with a ghost for each tape. `buttons` is as in `Replay.steps`."""
    ghosts, played, view = [_Ghost(tape) for tape in tapes], 0, _view(leader.emulator.ram)
    for frame in leader.film(buttons):
        # A frame shows the sprites and the scroll that the frame before it left behind.
        screen = frame.screen.copy()
        for ghost in ghosts:
            ghost.draw(screen, view)
            # Ghosts skip their cutscenes, and so wait through the leader's.
            if frame.played > played or leader.episode["outcome"]:
                ghost.advance()
        played, view = frame.played, _view(leader.emulator.ram)
        yield replace(frame, screen=screen)
