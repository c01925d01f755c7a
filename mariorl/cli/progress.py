"""Showing training: a bar on a terminal, and plain lines anywhere else."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from mariorl.cli import terminal
from mariorl.runs.tables import Row
from mariorl.training.events import Watcher

_SLOW_SECONDS = 120


class _Lines(Watcher):
    def __init__(self, advice: str) -> None:
        self._advice = advice
        self._recent: deque[tuple[int, float]] = deque(maxlen=50)
        self._due = 0.0

    def say(self, line: str) -> None:
        print(line, flush=True)

    def phase(self, doing: str) -> None:
        self.say(f"{doing}...")

    def describe(self, row: Row, spent: float) -> tuple[str, str]:
        """The pace of the last updates, and how the last training episodes went."""
        self._recent.append((row["step"], row["seconds"]))
        steps, seconds = (b - a for a, b in zip(self._recent[0], self._recent[-1], strict=True))
        pace = f"{terminal.clock(row['seconds'])}  step {row['step']:,}, {spent:.0%} of the budget"
        pace += f", {steps / seconds:,.0f} steps/s" if seconds > 0 else ""
        if math.isnan(row.get("clear_rate", math.nan)):
            return pace, "No episode has ended yet."
        return pace, (
            f"While still trying random moves, it clears {row['clear_rate']:.0%} "
            f"and covers {row['mean_covered']:.0%} of the stage."
        )

    def update(self, row: Row, spent: float) -> None:
        parts = self.describe(row, spent)
        if row["seconds"] >= self._due:
            self._due = row["seconds"] + terminal.SECONDS_PER_LINE
            self.say("\n      ".join(parts))

    def evaluation(self, row: Row) -> None:
        self.say(
            f"{terminal.clock(row['seconds'])}  step {row['step']:,}: playing its best, it clears "
            f"{row['clears']} of {row['episodes']} and covers {row['mean_covered']:.0%}"
        )
        if self._advice and row["seconds"] >= _SLOW_SECONDS:
            self.say(f"      {self._advice}")
            self._advice = ""

    def target_tested(self, episodes: int, passed: bool, stalls: bool) -> None:
        verdict = "confirm" if passed or stalls else "do not confirm"
        but = ", but the agent can still stand stuck" * stalls
        self.say(f"      {episodes:,} fresh episodes {verdict} the target{but}")


class _Bar(_Lines):
    def __init__(self, live: Live, advice: str) -> None:
        super().__init__(advice)
        self._live = live

    def say(self, line: str) -> None:
        self._live.console.print(line)

    def phase(self, doing: str) -> None:
        self._live.update(Spinner("dots", Text(doing)))

    def update(self, row: Row, spent: float) -> None:
        bar = Padding(ProgressBar(1, spent), 0)  # the bar alone does not end its line
        self._live.update(Group(bar, *map(Text, self.describe(row, spent))))


@contextmanager
def watching(advice: str = "") -> Iterator[Watcher]:
    """The display that suits standard output. It gives the advice once, if the run is slow."""
    console = terminal.console()
    if not console.is_terminal:
        yield _Lines(advice)
        return
    with Live(Spinner("dots", "Loading"), console=console, transient=True) as live:
        yield _Bar(live, advice)
