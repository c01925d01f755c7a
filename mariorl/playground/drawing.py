"""What the page can ask about a drawing, which it sends as the text of a level."""

import secrets
from functools import cache
from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.config.game import Protocol
from mariorl.envs.replay import Replay
from mariorl.errors import InputError
from mariorl.evaluation import agents, bundle, measuring
from mariorl.game import rom as stock
from mariorl.levels import built, generator, rom
from mariorl.levels import text as texts
from mariorl.levels.course import lay_out
from mariorl.levels.design import CELL, Changes, Design
from mariorl.playground import graphics, places
from mariorl.playground.streams import mark
from mariorl.routes import checking, route
from mariorl.tapes import Tape

NAME = "the drawing"
_EPISODES = 20
_SEARCH_STEPS = 400_000  # someone is waiting


def level(text: str) -> built.BuiltLevel:
    """The level of a drawing."""
    return built.from_text(text, "drawing", NAME)


def _shift(text: str) -> int:
    """How many pixels further right the game has the drawing, as after a run-in."""
    lay_out(design := texts.read(text, NAME), changes := Changes(design))
    return changes.shift * CELL


def _opened(design: Design) -> dict[str, Any]:
    return {"text": texts.write(design), "changes": design.changes}


def paste(text: str) -> dict[str, Any]:
    """A text of any dialect, in ours."""
    try:
        return _opened(texts.read(text, "the text"))
    except InputError as error:
        raise InputError(f"that is not a level that can be read ({error})") from None


def open_file(name: str) -> dict[str, Any]:
    """A file's level, in our dialect."""
    written = files.read_text(places.level_file(name), "level", texts.MAX_BYTES)
    return _opened(texts.read(written, name))


def generate() -> dict[str, Any]:
    """A generated level."""
    number = secrets.randbelow(generator.FIRST_SUPPLIED)
    command = ["level", "new", "--seed", number, "--out", f"G{number}.txt"]
    return _opened(generator.generate(number)) | {"name": f"G{number}", "command": command}


def save(name: str, text: str, filed: str = "", replace: bool = False) -> dict[str, Any]:
    """Write a drawing to a file, unless that holds other than what the page has `filed` there."""
    texts.read(text, NAME)
    with files.output(path := places.level_file(name), ".txt", replace=True):
        if (
            path.exists()
            and not replace
            and path.read_bytes() not in (text.encode(), filed.encode())
        ):
            return {"exists": path.as_posix()}
        files.write(path, text)
    return {"saved": path.as_posix()}


def brushes(theme: str, palette: str) -> dict[str, Any]:
    """The pictures to paint with."""
    return graphics.brushes(theme, palette)


def check(text: str) -> dict[str, Any]:
    """Whether search can beat it, and the way that search took."""
    found = checking.check(level(text), steps=_SEARCH_STEPS)
    assert found.tape
    way = route.trail_of(Tape(found.tape.level, found.tape.buttons or bytes(1)))["episode"]
    points, shift = way[way["area"] == way["area"][0]][["x", "y"]].tolist(), _shift(text)
    return found.summary() | {"way": [(x + 8 - shift, y - 8) for x, y in points]}


def try_generalist(text: str) -> dict[str, Any]:
    """How each of the generalist's episodes ends."""
    own, shift = level(text), _shift(text)
    results = measuring.play({own: _generalist()}, Protocol(episodes=_EPISODES))
    area = int(Replay(Tape(own, b""), "fast").episode["area"])
    marks = [mark(result, area) for result in results]
    return {"marks": [each | {"x": each["x"] - shift} if "x" in each else each for each in marks]}


@cache
def _generalist() -> agents.Agent:
    return agents.load(bundle.generalist("tiles"))


def patch(text: str, name: str) -> dict[str, Any]:
    """The level as an IPS patch."""
    own = level(text)
    file = Path(built.safe_name(name or "level")).with_suffix(".ips").name
    return {"file": (file, rom.ips(own.rom, own.data)), "applies_to": stock.path(own.rom).name}
