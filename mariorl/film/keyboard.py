"""A person playing a stage with the keyboard."""

from collections.abc import Iterator
from contextlib import suppress

from mariorl.envs.replay import Replay
from mariorl.envs.window import Window
from mariorl.film import ghosts, overlay
from mariorl.game.level import Level
from mariorl.tapes import Tape

_ZOOM = 3


def play(window: Window, level: Level, rivals: list[Tape]) -> tuple[Tape, dict[str, str | int]]:
    """Play until the episode ends or the window closes; returns the tape and how it ended."""
    replay, pressed = Replay(Tape(level, b""), "fast"), bytearray()

    def keys() -> Iterator[int]:
        while True:
            pressed.append(window.buttons())
            yield pressed[-1]

    with suppress(KeyboardInterrupt):  # what was played until then is still worth keeping
        for frame in overlay.zoomed(ghosts.film(replay, rivals, keys()), _ZOOM):
            window.show(frame, f"mariorl: {level.name}. Arrows move, X jumps, Z runs, Escape ends.")
            if not window.is_open:
                break
    return Tape(level, bytes(pressed), "human"), replay.summary()
