"""A window that shows frames at the game's speed, plays their sound and reads the keyboard."""

import os
import sys
import time
from collections import deque

from mariorl.envs.replay import Frame
from mariorl.errors import InputError
from mariorl.game.actions import DOWN, LEFT, RIGHT, UP, A, B
from mariorl.nes.apu import SAMPLE_HZ
from mariorl.nes.state import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

_MAX_LAG_SECONDS = 0.25  # a longer delay, as between episodes, is not caught up on
# Frames of sound. The mixer needs some in hand to play without gaps, and more would lag.
_FEWEST_QUEUED, _MOST_WAITING = 2, 4
_KEYS = {
    pygame.K_LEFT: LEFT, pygame.K_RIGHT: RIGHT, pygame.K_UP: UP, pygame.K_DOWN: DOWN,
    pygame.K_x: A, pygame.K_SPACE: A, pygame.K_z: B, pygame.K_LSHIFT: B,
}  # fmt: skip


def _open_speaker() -> "pygame.mixer.Channel | None":
    """A channel of the mixer, or None on a machine that has no sound."""
    try:
        pygame.mixer.init(SAMPLE_HZ, -16, 1, 512, allowedchanges=0)
    except pygame.error:
        return None
    return pygame.mixer.Channel(0)


class Window:
    """A pygame window. Escape or the close button closes it."""

    def __init__(self, mute: bool = False, may_be_unseen: bool = False) -> None:
        if sys.platform == "linux" and not may_be_unseen:
            # Left to choose with no display, SDL opens an invisible window instead of failing.
            drivers = "x11,wayland" if "WAYLAND_DISPLAY" in os.environ else "x11"
            os.environ.setdefault("SDL_VIDEODRIVER", drivers)
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(
                f"cannot open a window here ({error}): use a desktop, or `mariorl record`"
            ) from None
        self._speaker = None if mute else _open_speaker()
        self._unplayed: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self._is_open = True
        self._due = time.monotonic()

    @property
    def is_open(self) -> bool:
        """Whether the user has not closed it. This handles the window's events, so ask often."""
        for event in pygame.event.get():
            is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if is_escape or event.type == pygame.QUIT:
                self._is_open = False
        return self._is_open

    def buttons(self) -> int:
        """The controller byte of the keys that are held. A pad cannot press opposite directions."""
        held, buttons = pygame.key.get_pressed(), 0
        for key, button in _KEYS.items():
            buttons |= button if held[key] else 0
        for opposites in (LEFT | RIGHT, UP | DOWN):
            buttons &= ~opposites if buttons & opposites == opposites else 0xFF
        return buttons

    def show(self, frame: Frame, title: str) -> None:
        """Show a frame when it is due, and play its sound."""
        self.draw(frame.screen, title, frame.rate)
        self._unplayed.append(frame.sound.tobytes())
        speaker = self._speaker
        if speaker and len(self._unplayed) >= _FEWEST_QUEUED and speaker.get_queue() is None:
            speaker.queue(pygame.mixer.Sound(buffer=b"".join(self._unplayed)))
            self._unplayed.clear()

    def draw(self, screen: Array, title: str, rate: float) -> None:
        """Show one of so many pictures a second. A slow machine drops some and keeps the pace."""
        pygame.event.pump()
        size, surface = screen.shape[1::-1], pygame.display.get_surface()
        if surface is None or surface.get_size() != size:
            surface = pygame.display.set_mode(size)
        if pygame.display.get_caption()[0] != title:
            pygame.display.set_caption(title)
        now = time.monotonic()
        is_lagging = now - self._due > _MAX_LAG_SECONDS
        self._due = now if is_lagging else self._due + 1 / rate
        if now <= self._due:
            time.sleep(self._due - now)
            surface.blit(pygame.image.frombuffer(screen.tobytes(), size, "RGB"), (0, 0))
            pygame.display.flip()

    def close(self) -> None:
        """Close the window."""
        pygame.mixer.quit()
        pygame.display.quit()
