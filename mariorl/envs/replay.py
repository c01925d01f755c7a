"""Replaying a tape: its outcome, and every frame of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from mariorl.config.settings import GameSettings
from mariorl.envs.emulators import Emulator, FastEmulator, NesPyEmulator
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of
from mariorl.game import frames
from mariorl.game import rules as game_rules
from mariorl.game.episode import Episode
from mariorl.game.outcomes import CLEAR, DEATH, OUTCOMES, TIMEOUT, UNFINISHED
from mariorl.game.tapes import Tape
from mariorl.nes.jit import records
from mariorl.nes.state import Array

# Long enough to walk into the castle, or to fall off the screen.
ENDING_FRAMES = {CLEAR: 300, DEATH: 130, TIMEOUT: 130}


@dataclass(frozen=True)
class Frame:
    """One frame of film."""

    screen: Array
    played: int
    """How many of the tape's frames have been played. It stands still in a cutscene."""
    buttons: int


class Replay:
    """One playing of a tape, with no cut-off for a stall or a loop."""

    def __init__(self, tape: Tape, engine: str) -> None:
        self.tape = tape
        is_fast, stage = engine == "fast", tape.stage
        self.emulator: Emulator = (
            FastEmulator(frames.boot(stage)) if is_fast else NesPyEmulator(stage)
        )
        self.episode = records(Episode)[0]
        game_rules.begin(self.emulator.ram, self.episode)

    def steps(self) -> Iterator[int]:
        """Play the tape until it or the episode ends, yielding each frame's buttons after it."""
        rules = rules_of(GameSettings(patience=None))[0]
        for buttons in self.tape.buttons:
            if self.episode["outcome"] != UNFINISHED:
                return
            self.emulator.step(buttons)
            game_rules.after_frame(self.emulator.ram, self.episode, rules, NO_WAYPOINTS)
            yield buttons

    def film(self) -> Iterator[Frame]:
        """Play the tape, yielding every frame, with cutscenes and the ending."""
        screens: list[Array] = []
        self.emulator.screens = screens
        yield Frame(self.emulator.screen().copy(), 0, 0)
        played = 0
        for played, buttons in enumerate(self.steps(), 1):
            yield from (Frame(s, played, 0 if i else buttons) for i, s in enumerate(screens))
            screens.clear()
        for _ in range(ENDING_FRAMES.get(int(self.episode["outcome"]), 0)):
            self.emulator.coast()
            yield Frame(screens.pop(), played, 0)

    def finish(self) -> "Replay":
        """Play the whole tape."""
        for _ in self.steps():
            pass
        return self

    def summary(self) -> dict[str, str | int]:
        """The outcome so far, the frames played, and Mario's x."""
        outcome, played, x = (int(self.episode[key]) for key in ("outcome", "frames", "x"))
        return {"outcome": OUTCOMES[outcome], "frames": played, "x": x}
