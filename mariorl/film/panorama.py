"""A picture of a whole stage, stitched from the screens of tapes."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.envs.replay import Replay
from mariorl.game import ram as at
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Array
from mariorl.tapes import Tape

HEIGHT = SCREEN_HEIGHT - STATUS_BAR_LINES
_WIDEST = 8192
_UNSEEN = 40  # a dark grey
_SETTLING_FRAMES = 3  # after a cutscene, while the screen still shows the place before it


def stitch(tapes: Iterable[Tape]) -> dict[int, Array]:
    """An RGB strip for each area. Each column is copied from the first screen that shows it."""
    strips: dict[int, Array] = {}
    seen: dict[int, Array] = {}
    for tape in tapes:
        replay, area = Replay(tape, "fast"), -1
        lefts: list[int] = []
        ram = replay.emulator.ram
        for _ in replay.steps():
            left = int(ram[at.SCREEN_PAGE]) * 256 + int(ram[at.SCREEN_LOW])
            if replay.episode["area"] != area or abs(left - lefts[-1]) > 16:
                area, lefts = int(replay.episode["area"]), []
            lefts.append(left)
            if len(lefts) < _SETTLING_FRAMES or lefts[-2] > _WIDEST - SCREEN_WIDTH:
                continue
            if area not in strips:
                strips[area] = np.full((HEIGHT, _WIDEST, 3), _UNSEEN, np.uint8)
                seen[area] = np.zeros(_WIDEST, bool)
            span = slice(lefts[-2], lefts[-2] + SCREEN_WIDTH)  # the screen is a frame behind RAM
            if (new := ~seen[area][span]).any():
                strips[area][:, span][:, new] = replay.emulator.screen()[STATUS_BAR_LINES:, new]
                seen[area][span] = True
    return {area: strip[:, : np.flatnonzero(seen[area])[-1] + 1] for area, strip in strips.items()}


def first_seen(strip: Array) -> int:
    """The x at which a strip's picture begins."""
    return int((strip != _UNSEEN).any(axis=(0, 2)).argmax())


def png(picture: Array) -> bytes:
    """An RGB picture as a file's bytes."""
    Image.fromarray(picture).save(file := io.BytesIO(), "png")
    return file.getvalue()
