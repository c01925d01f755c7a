"""Checking episodes of the fast engine on unmodified gym-super-mario-bros."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from mariorl import machine
from mariorl.envs.episodes import Result
from mariorl.envs.game_replay import GameReplay
from mariorl.envs.replay import Replay
from mariorl.errors import RunError
from mariorl.game.stages import GAME
from mariorl.progress import log
from mariorl.tapes import Tape

GAME_FRAMES = 3000
"""How much of a playthrough is checked by default. The whole takes nes-py minutes."""
_CUT_OFFS = ("stall", "loop")  # a replay has none, so such a tape just runs out


def sample(results: Sequence[Result]) -> list[Result]:
    """The first clear and the first failure, or the first and the last if all are alike."""
    kinds = {result.cleared: result for result in reversed(results)}
    chosen = list(kinds.values()) if len(kinds) > 1 else [results[0], results[-1]]
    return list({result.tape: result for result in chosen}.values())


def check(results: Sequence[Result], engine: str) -> int:
    """Replay a sample of the tapes on both engines; returns how many nes-py has then played.

    All of RAM must be equal after every frame, and each tape must end as its episode did.
    """
    if results[0].start.level == GAME:
        return _check_games([result.tape for result in results], engine)
    if engine == "nespy":
        return len(results)
    chosen = sample(results)
    with ThreadPoolExecutor() as threads:  # both emulators release the interpreter's lock
        return len(list(threads.map(_check_one, chosen)))


def _check_one(result: Result) -> None:
    ours, theirs = Replay(result.tape, "fast"), Replay(result.tape, "nespy")
    _compare(ours, theirs)
    outcome = "unfinished" if result.outcome in _CUT_OFFS else result.outcome
    wanted = {"outcome": outcome, "frames": len(result.tape.buttons), "x": result.x}
    if (found := theirs.summary()) != wanted:
        raise _disagreement(result.tape, f"it ends as {found} there, and as {wanted} here")


def _check_games(tapes: Sequence[Tape], engine: str) -> int:
    """Replay playthroughs on both bare consoles, comparing all of RAM; returns how many frames.

    For the `nespy` engine that is all of every tape, and otherwise the start of the first.
    """
    if engine == "fast":
        tapes = [replace(tapes[0], buttons=tapes[0].buttons[:GAME_FRAMES])]
    frames = sum(len(tape.buttons) for tape in tapes)
    log.info(f"Replaying {frames:,} frames on nes-py")

    def check_one(tape: Tape) -> None:
        _compare(GameReplay(tape, "fast"), GameReplay(tape, "nespy"))

    with ThreadPoolExecutor(machine.cores()) as threads:
        list(threads.map(check_one, tapes))
    return frames


def _compare(ours: Replay | GameReplay, theirs: Replay | GameReplay) -> None:
    for frame, _ in enumerate(zip(ours.steps(), theirs.steps(), strict=True), 1):
        if not np.array_equal(ours.emulator.ram, theirs.emulator.ram):
            raise _disagreement(ours.tape, f"their RAM differs after frame {frame:,}")


def _disagreement(tape: Tape, how: str) -> RunError:
    return RunError(
        f"the fast engine and gym-super-mario-bros disagree on an episode of {tape.level.name}: "
        f"{how}. Use --engine nespy, and report this fault"
    )
