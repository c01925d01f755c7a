"""Replaying the tape of a whole playthrough, on a bare console of either engine."""

from collections.abc import Iterator
from typing import Any

from mariorl import machine
from mariorl.envs.emulators import BareFastEmulator, Film
from mariorl.envs.replay import Frame
from mariorl.game import playthrough, rom
from mariorl.game import ram as at
from mariorl.game.outcomes import OUTCOMES, UNFINISHED
from mariorl.nes.jit import records
from mariorl.tapes import Tape

BLANK_FRAMES = 50
"""Left out of a film, so that its first picture is the title and not a console that is starting."""
ENDING_FRAMES = 250
"""Filmed after the tape, while the princess's last message or Game Over stands."""


def _bare_nespy() -> Any:
    from nes_py import NESEnv

    with machine.utf8_paths():
        env = NESEnv(str(rom.path()))
    env.reset()
    return env


class GameReplay:
    """One playing of a playthrough's tape."""

    def __init__(self, tape: Tape, engine: str) -> None:
        self.tape = tape
        self.emulator = BareFastEmulator(drawing=False) if engine == "fast" else _bare_nespy()
        self._game = records(playthrough.Playthrough)[0]

    def steps(self) -> Iterator[int]:
        """Play the tape until it or the game ends, yielding each frame's buttons after it."""
        for pressed in self.tape.buttons:
            self.emulator.step(pressed)
            playthrough.after_frame(self.emulator.ram, self._game)
            yield pressed
            if self._game["outcome"] != UNFINISHED:
                return

    def film(self) -> Iterator[Frame]:
        """Play the tape, yielding every frame with its sound and its chapter.

        The pictures are always our console's, since nes-py's tear as its frame's end drifts.
        """
        camera, chapter = BareFastEmulator(drawing=True), "Title"
        film: Film = []
        camera.film = film
        for played, pressed in enumerate(self.steps(), 1):
            camera.step(pressed)
            chapter = self._chapter() or chapter
            shot = film.pop()
            if played > min(BLANK_FRAMES, len(self.tape.buttons) - 1):
                yield Frame(*shot, played, pressed, chapter)
        for _ in range(ENDING_FRAMES if self._game["outcome"] != UNFINISHED else 1):
            camera.coast()
            yield Frame(*film.pop(), len(self.tape.buttons), 0, chapter)

    def _chapter(self) -> str | None:
        """A stage's chapter begins with its card, which the game shows before it plays."""
        ram = self.emulator.ram
        if ram[at.MODE] != at.IN_GAME or ram[at.TASK] != at.SHOWING_CARD:
            return None
        return f"World {int(ram[at.WORLD]) + 1}-{int(ram[at.STAGE]) + 1}"

    def summary(self) -> dict[str, str | int]:
        """The outcome so far, the frames played, Mario's x, the stages cleared and the deaths."""
        figures = {key: int(self._game[key]) for key in ("frames", "x", "stages")}
        deaths = int(self._game["deaths"].sum())
        return {"outcome": OUTCOMES[self._game["outcome"]], **figures, "deaths": deaths}
