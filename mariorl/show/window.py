"""A window that shows frames at the game's speed."""

import os
import sys
import time

from mariorl.errors import InputError
from mariorl.game.rom import FRAMES_PER_SECOND
from mariorl.nes.state import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

_MAX_LAG_SECONDS = 0.25  # a longer delay, as between episodes, is not caught up on


class Window:
    """A pygame window. Escape or the close button closes it."""

    def __init__(self) -> None:
        if sys.platform == "linux":
            # Left to choose with no display, SDL opens an invisible window instead of failing.
            drivers = "x11,wayland" if "WAYLAND_DISPLAY" in os.environ else "x11"
            os.environ.setdefault("SDL_VIDEODRIVER", drivers)
        try:
            pygame.display.init()
        except pygame.error as error:
            raise InputError(
                f"cannot open a window here ({error}): make a video with `mariorl record` instead"
            ) from None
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

    def show(self, frame: Array, title: str) -> None:
        """Show an RGB frame when it is due. A slow machine drops frames and keeps the pace."""
        size, surface = (frame.shape[1], frame.shape[0]), pygame.display.get_surface()
        if surface is None or surface.get_size() != size:
            surface = pygame.display.set_mode(size)
        if pygame.display.get_caption()[0] != title:
            pygame.display.set_caption(title)
        now = time.monotonic()
        is_lagging = now - self._due > _MAX_LAG_SECONDS
        self._due = now if is_lagging else self._due + 1 / FRAMES_PER_SECOND
        if now <= self._due:
            time.sleep(self._due - now)
            surface.blit(pygame.image.frombuffer(frame.tobytes(), size, "RGB"), (0, 0))
            pygame.display.flip()

    def close(self) -> None:
        """Close the window."""
        pygame.display.quit()
