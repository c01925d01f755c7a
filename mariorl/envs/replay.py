"""Replaying a tape: its outcome, and every frame of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from mariorl.config.game import GameSettings
from mariorl.envs.emulators import SILENCES, Emulator, FastEmulator, Film, NesPyEmulator
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of
from mariorl.game import frames
from mariorl.game import rules as game_rules
from mariorl.game.episode import Episode
from mariorl.game.outcomes import CLEAR, DEATH, OUTCOMES, TIMEOUT, UNFINISHED
from mariorl.nes.apu import SAMPLE_HZ
from mariorl.nes.jit import records
from mariorl.nes.state import Array
from mariorl.tapes import Tape

# A clear is filmed until the next stage loads. That never comes after 8-4, whose last message has
# been shown by this limit. A death is filmed until Mario has fallen off the screen.
ENDING_FRAMES = {CLEAR: 1200, DEATH: 130, TIMEOUT: 130}


@dataclass(frozen=True)
class Frame:
    """One frame of film."""

    screen: Array
    sound: Array
    played: int = 0
    """How many of the tape's frames have been played. It stands still in a cutscene."""
    buttons: int = 0
    chapter: str = ""

    @property
    def rate(self) -> int:
        """Frames in a second, which follows from the length of the sound."""
        return SAMPLE_HZ // len(self.sound)


class Replay:
    """One playing of a tape, with no cut-off for a stall or a loop."""

    def __init__(self, tape: Tape, engine: str) -> None:
        self.tape, self._is_fast = tape, engine == "fast"
        self.emulator: Emulator = (
            FastEmulator(frames.boot(tape.level), tape.level)
            if self._is_fast
            else NesPyEmulator(tape.level)
        )
        self.episode, self.reward = records(Episode)[0], 0.0
        game_rules.begin(self.emulator.ram, self.episode)

    def steps(self, buttons: Iterable[int] | None = None) -> Iterator[int]:
        """Play the tape until it or the episode ends, yielding each frame's buttons after it.

        Other `buttons`, such as a person's, can take the tape's place.
        """
        rules = rules_of(GameSettings(patience=None))[0]
        for pressed in self.tape.buttons if buttons is None else buttons:
            self.emulator.step(pressed)
            ram = self.emulator.ram
            self.reward += game_rules.after_frame(ram, self.episode, rules, NO_WAYPOINTS)
            yield pressed
            if self.episode["outcome"] != UNFINISHED:
                return

    def film(self, buttons: Iterable[int] | None = None) -> Iterator[Frame]:
        """Play the tape, yielding every frame, with cutscenes, the ending and sound."""
        if self._is_fast:
            return self._frames(buttons)
        pairs = zip(self._frames(buttons), Replay(self.tape, "fast").film(), strict=False)
        return (replace(seen, sound=heard.sound) for seen, heard in pairs)

    def _frames(self, buttons: Iterable[int] | None) -> Iterator[Frame]:
        film: Film = []
        self.emulator.film, played = film, 0
        yield Frame(self.emulator.screen().copy(), SILENCES[self.tape.level.rom])
        for played, pressed in enumerate(self.steps(buttons), 1):
            yield from (Frame(*shot, played, 0 if i else pressed) for i, shot in enumerate(film))
            film.clear()
        for _ in range(ENDING_FRAMES.get(int(self.episode["outcome"]), 0)):
            self.emulator.coast()
            if game_rules.has_left_the_stage(self.emulator.ram, self.episode):
                return
            yield Frame(*film.pop(), played)

    def summary(self) -> dict[str, str | int]:
        """The outcome so far, the frames played, and Mario's x."""
        outcome, played, x = (int(self.episode[key]) for key in ("outcome", "frames", "x"))
        return {"outcome": OUTCOMES[outcome], "frames": played, "x": x}
