"""What training tells whoever is watching."""

from dataclasses import dataclass

from mariorl.runs.folder import Run
from mariorl.runs.tables import Row


class Watcher:
    """Hears how training goes. This one ignores it all."""

    def phase(self, doing: str) -> None:
        """Something that takes a while has begun."""

    def update(self, row: Row, spent: float) -> None:
        """A row of `metrics.csv`, with the share of the budget that is spent."""

    def evaluation(self, row: Row) -> None:
        """A row of `evaluations.csv`."""

    def target_tested(self, episodes: int, passed: bool, stalls: bool) -> None:
        """The last evaluation's weights have been tested against the target, and for stalling."""


@dataclass(frozen=True)
class Trained:
    """Where a call to train left a run."""

    run: Run
    ending: str
    """`target`, `steps`, `minutes` or `interrupted`."""
    step: int
    seconds: float
    was_finished: bool = False
    """Whether there was nothing left to do."""
