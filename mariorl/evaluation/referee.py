"""Checking episodes of the fast engine on unmodified gym-super-mario-bros."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mariorl.envs.episodes import Result
from mariorl.envs.replay import Replay
from mariorl.errors import RunError

_CUT_OFFS = ("stall", "loop")  # a replay has none, so such a tape just runs out


def sample(results: Sequence[Result]) -> list[Result]:
    """The first clear and the first failure, or the first and the last if all are alike."""
    kinds = {result.cleared: result for result in reversed(results)}
    chosen = list(kinds.values()) if len(kinds) > 1 else [results[0], results[-1]]
    return list({result.tape: result for result in chosen}.values())


def check(results: Sequence[Result]) -> int:
    """Replay a sample of the tapes on both engines; returns how many.

    All of RAM must be equal after every frame, and each tape must end as its episode did.
    """
    chosen = sample(results)
    with ThreadPoolExecutor() as threads:  # both emulators release the interpreter's lock
        return len(list(threads.map(_check_one, chosen)))


def _check_one(result: Result) -> None:
    ours, theirs = Replay(result.tape, "fast"), Replay(result.tape, "nespy")
    for frame, _ in enumerate(zip(ours.steps(), theirs.steps(), strict=True), 1):
        if not np.array_equal(ours.emulator.ram, theirs.emulator.ram):
            raise _disagreement(result, f"their RAM differs after frame {frame:,}")
    outcome = "unfinished" if result.outcome in _CUT_OFFS else result.outcome
    wanted = {"outcome": outcome, "frames": len(result.tape.buttons), "x": result.x}
    if (found := theirs.summary()) != wanted:
        raise _disagreement(result, f"it ends as {found} there, and as {wanted} here")


def _disagreement(result: Result, how: str) -> RunError:
    return RunError(
        f"the fast engine and gym-super-mario-bros disagree on an episode of {result.tape.stage}: "
        f"{how}. Use --engine nespy, and report this fault"
    )
