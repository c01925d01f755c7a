"""Whether search can beat a level. It may miss a way, so no level is ever called impossible."""

import time
from dataclasses import dataclass
from typing import Any

from mariorl.config import seeds
from mariorl.errors import InputError
from mariorl.game import actions
from mariorl.game.level import Level
from mariorl.levels import selection
from mariorl.levels.selection import Entry
from mariorl.routes import explorer, route
from mariorl.tapes import Tape

STEPS = 1_000_000
"""Of search, after which a level is given up on. Most need a twentieth of that."""


@dataclass(frozen=True)
class Check:
    """What came of one level."""

    tape: Tape | None = None
    """A clear, or the furthest that search came."""
    is_beaten: bool = False
    x: int = 0
    """Where that tape ends."""
    seconds: float = 0.0
    error: str | None = None
    """Why the level could not be read."""

    def summary(self) -> dict[str, Any]:
        """Under the keys of `level check --json`."""
        tape = self.tape
        return {
            "beatable": self.is_beaten or None,
            "frames": len(tape.buttons) if tape and self.is_beaten else None,
            "stuck_at_x": self.x if tape and not self.is_beaten else None,
            "seconds": round(self.seconds, 2),
            "changes": list(getattr(tape and tape.level, "changes", ())),
            "error": self.error,
        }


def check(level: Level, seed: int = 0, steps: int = STEPS) -> Check:
    """Search with every button."""
    route.trail_of(Tape(level, bytes(4)))  # compiling is no part of the time
    began, luck = time.monotonic(), seeds.derive(seed, seeds.Stream.ROUTE)
    tape, is_beaten = explorer.attempt(level, actions.SETS["complex"], luck, steps)
    x = int(route.trail_of(tape)["episode"]["x"][-1]) if tape.buttons else 0
    return Check(tape, is_beaten, x, time.monotonic() - began)


def read(name: str, entry: Entry) -> Level | Check:
    """An entry's level, or why there is none."""
    try:
        return selection.level_of(name, entry)
    except InputError as error:
        return Check(error=str(error))
