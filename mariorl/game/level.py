"""A level: all that it takes to play one, to seed its episodes and to say how far Mario came."""

from dataclasses import dataclass
from functools import cached_property

from mariorl.game import areas, rom
from mariorl.game.actions import RIGHT


@dataclass(frozen=True)
class Level:
    """Something to play."""

    name: str
    key: int
    """What sets its episodes' seeds apart from other levels'. It never changes."""
    rom: int
    place: int
    """The index of the stage at which the ROM is booted, which is 0 for 1-1."""
    needs: int = RIGHT
    """A button without which it cannot be finished."""

    @property
    def image(self) -> bytes:
        """The iNES file that holds it."""
        return rom.image(self.rom)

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
