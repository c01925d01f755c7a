"""A window that shows frames at the game's speed."""

import time

from mariorl.errors import InputError
from mariorl.nes.state import Array
from mariorl.show.video import FRAMES_PER_SECOND


class Window:
    """Escape or the close button ends it."""

    def __init__(self) -> None:
        try:
            import pyglet.window

            self._window = pyglet.window.Window(visible=False, vsync=False)
        except Exception as error:  # pyglet has a class for each platform's way of having no screen
            raise InputError(
                f"cannot open a window here ({error}): make a video with `mariorl record` instead"
            ) from None
        self._due = time.monotonic()

    @property
    def is_open(self) -> bool:
        """Whether the viewer still wants it. Asking keeps the window responsive."""
        self._window.dispatch_events()
        return not self._window.has_exit

    def show(self, frame: Array, title: str) -> None:
        """Show an RGB frame when it is due. A slow machine drops frames and keeps the pace."""
        import pyglet.image

        window, (height, width, _) = self._window, frame.shape
        if (window.caption, window.get_size()) != (title, (width, height)):
            window.set_caption(title)
            window.set_size(width, height)
            window.set_visible()
        now = time.monotonic()
        self._due = now if now - self._due > 0.25 else self._due + 1 / FRAMES_PER_SECOND
        if now <= self._due:
            time.sleep(self._due - now)
            window.switch_to()
            pyglet.image.ImageData(width, height, "RGB", frame[::-1].tobytes()).blit(0, 0)
            window.flip()

    def close(self) -> None:
        """Take the window away."""
        self._window.close()
