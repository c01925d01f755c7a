"""What a run's files say, gathered for a report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mariorl.config.settings import Settings
from mariorl.game import tapes
from mariorl.game.tapes import Tape
from mariorl.runs import checkpoints, tables
from mariorl.runs.folder import Run
from mariorl.runs.tables import Row


@dataclass(frozen=True)
class History:
    """One run, as it stood when it was read. It may still be training."""

    run: Run
    settings: Settings
    metrics: list[Row]
    evaluations: list[Row]
    best_step: int | None
    episodes: list[Row]
    """Those that evaluated the best weights."""
    result: dict[str, Any] | None

    @property
    def best(self) -> Row | None:
        """The evaluation of the best weights."""
        return next((row for row in self.evaluations if row["step"] == self.best_step), None)

    def best_tape(self, stage: str) -> Tape | None:
        """The best episode of that evaluation."""
        return _tape(self.run.tape(self.best_step or 0, stage))

    def route(self, stage: str) -> Tape | None:
        """The route that search found, if the run used one."""
        return _tape(self.run.route(stage))


def _tape(path: Path) -> Tape | None:
    return tapes.load(path) if path.exists() else None


def read(run: Run) -> History:
    """Read a run's files."""
    best = run.checkpoint("best")
    step = checkpoints.load(best).state.step if best.exists() else None
    episodes = [row for row in tables.EPISODES.read(run) if row["step"] == step]
    logs = tables.METRICS.read(run), tables.EVALUATIONS.read(run)
    return History(run, run.settings(), *logs, step, episodes, run.result())


def groups(histories: list[History]) -> dict[str, list[History]]:
    """Runs that differ only in their seed, together under one label."""
    same: dict[Settings, list[History]] = {}
    for history in histories:
        same.setdefault(history.settings.model_copy(update={"seed": 0}), []).append(history)
    labelled: dict[str, list[History]] = {}
    for first, *others in same.values():
        name = first.run.name if first.run.name not in labelled else str(first.run.path)
        labelled[f"{name} ({len(others) + 1} seeds)" if others else name] = [first, *others]
    return labelled
