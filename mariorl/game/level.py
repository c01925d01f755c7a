"""A level: all that it takes to play one, to seed its episodes and to say how far Mario came."""

from dataclasses import dataclass, field
from functools import cached_property

from mariorl.game import areas, rom
from mariorl.game.actions import RIGHT

DATA_START, DATA_END = 0x9CB4, 0xADD0
"""The addresses of the stock stages, which a level of another kind replaces with its own bytes."""


@dataclass(frozen=True)
class Level:
    """Something to play. One that is no stock stage is a `levels.built.BuiltLevel`."""

    name: str
    key: int
    """What sets its episodes' seeds apart from other levels'. It never changes."""
    rom: int
    place: int
    """The index of the stage at which the ROM is booted, which is 0 for 1-1."""
    needs: int = RIGHT
    """A button without which it cannot be finished."""

    data: bytes = field(default=b"", compare=False, repr=False)
    """Its own bytes, which lie at `DATA_START` while it is played."""
    text: str = field(default="", compare=False, repr=False)
    """What those were built from."""

    @property
    def image(self) -> bytes:
        """The iNES file less its `data`. Levels share these, so each is translated only once."""
        return rom.image(self.rom)

    @property
    def stem(self) -> str:
        """What the names of files about it begin with."""
        return self.name.removesuffix(".txt")

    @property
    def frames_per_second(self) -> int:
        """At the game's own speed."""
        return rom.FRAMES_PER_SECOND[self.rom]

    @cached_property
    def length(self) -> int:
        """Pixels from the start to the way out."""
        return areas.length(self.rom, self.place)

    def covered(self, progress: float, cleared: bool) -> float:
        """The share of it that an episode got through. Only a clear covers all."""
        return 1.0 if cleared else min(progress / self.length, 0.99)
