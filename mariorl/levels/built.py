"""Text levels and generated ones as `Level`s, which everything else can play."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from mariorl import files
from mariorl.errors import InputError, quoted
from mariorl.game.actions import RIGHT
from mariorl.game.level import Level
from mariorl.levels import generator, rom, text
from mariorl.levels.design import Design

_NAME_LENGTH = 60


@dataclass(frozen=True)
class BuiltLevel(Level):
    """Its key is a hash of its bytes, so it is the same level under any name."""

    distance: int = field(default=0, compare=False)
    changes: tuple[str, ...] = field(default=(), compare=False)
    """What the game could not hold, and what became of it."""

    @property
    def image(self) -> bytes:
        return rom.base_image(self.rom)

    @property
    def length(self) -> int:
        return self.distance


def _of(design: Design, name: str) -> BuiltLevel:
    made = rom.build(design)
    digest = hashlib.sha256(bytes([made.rom, made.place]) + made.data).digest()
    return BuiltLevel(
        name, int.from_bytes(digest[:6]), made.rom, made.place, made.needs or RIGHT, made.data,
        text.write(design), made.length, made.changes,
    )  # fmt: skip


def safe_name(name: str) -> str:
    """A name that can stand in a list of levels and in any file's name, and is like no stage's."""
    stem = re.sub(r"[^\w+()-]+", "_", re.sub(r"(?i)\.txt$", "", name))
    return f"{stem[:_NAME_LENGTH]}.txt"


@lru_cache(maxsize=4096)
def from_text(written: str, name: str, source: str | None = None) -> BuiltLevel:
    """The level in a text. Its errors name the `source`."""
    if len(written) > text.MAX_BYTES:
        raise InputError(f"{quoted(name)} is over the limit of {text.MAX_BYTES:,} bytes: cut it")
    name = name if re.fullmatch(r"G\d{1,16}", name, re.ASCII) else safe_name(name)
    return _of(text.read(written, source or name), name)


def from_file(path: Path, name: str | None = None) -> BuiltLevel:
    """The level in a file."""
    written = files.read_text(path, "level", text.MAX_BYTES)
    return from_text(written, safe_name(name or path.name), str(path))


@lru_cache(maxsize=2048)
def generated(number: int) -> BuiltLevel:
    """The generated level of a number."""
    return _of(generator.generate(number), f"G{number}")


def ines(level: Level) -> bytes:
    """A ROM for any emulator, in which pressing start begins the level."""
    return rom.image(level.rom, level.data)
