"""A run's CSV logs. Each row has a step, so that resuming can cut them back to a checkpoint."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.errors import InputError
from mariorl.runs.folder import Run

MAX_BYTES = 500_000_000
# On Windows, a log that Excel has open cannot be written. All of it then goes on under this prefix,
# and moves back at the first write after Excel lets go.
_HELD = "newer-"
_TEXT_COLUMNS = ("stage", "outcome", "purpose")

type Row = dict[str, Any]


def _newest(run: Run, name: str) -> Path:
    return held if (held := run.file(_HELD + name)).exists() else run.file(name)


def _settle(run: Run, name: str) -> None:
    with suppress(FileNotFoundError, PermissionError):
        run.file(_HELD + name).replace(run.file(name))


def write(run: Run, name: str, data: bytes) -> None:
    """Replace a log, even one that another program holds."""
    files.write(run.file(_HELD + name), data)
    _settle(run, name)


@dataclass(frozen=True)
class Table:
    """One log."""

    name: str
    columns: tuple[str, ...]

    def _text(self, rows: Iterable[Mapping[str, Any]], header: bool) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, extrasaction="ignore", lineterminator="\n")
        if header:
            writer.writeheader()
        for row in rows:
            writer.writerow({key: _short(value) for key, value in row.items()})
        return text.getvalue()

    def append(self, run: Run, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows."""
        path, text = _newest(run, self.name), self._text(rows, header=False).encode()
        with files.naming_errors(path):
            try:
                with path.open("ab") as file:
                    file.write(text)
            except PermissionError:
                files.write(run.file(_HELD + self.name), path.read_bytes() + text)
        _settle(run, self.name)

    def replace(self, run: Run, rows: Iterable[Row]) -> None:
        """Write the whole log."""
        write(run, self.name, self._text(rows, header=True).encode())

    def read(self, run: Run) -> list[Row]:
        """The rows, less a last one that was cut off. A number that is missing is NaN."""
        path = _newest(run, self.name)
        text = files.read_text(path, "log", MAX_BYTES) if path.exists() else ""
        lines = text.splitlines()
        if lines and not text.endswith("\n"):
            lines.pop()
        try:
            rows = [
                {key: _value(key, row[key]) for key in self.columns}
                for row in csv.DictReader(lines)
            ]
            return [row | {"step": int(row["step"])} for row in rows]
        except (KeyError, ValueError, OverflowError, csv.Error):
            raise InputError(f"log {path} is damaged: use an intact copy, or delete it") from None


def _short(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return "" if math.isnan(value) else f"{value:.7g}"


def _value(column: str, text: str | None) -> str | float:
    return text or "" if column in _TEXT_COLUMNS else float(text or "nan")


METRICS = Table("metrics.csv", (
    "step", "seconds", "clear_rate", "mean_reward", "mean_progress", "entropy", "approx_kl",
    "clip_fraction", "explained_variance", "value_loss", "policy_gradient_loss", "learning_rate",
    "student_kl",
))  # fmt: skip
EVALUATIONS = Table("evaluations.csv", (
    "step", "seconds", "purpose", "episodes", "clears", "clear_rate", "mean_reward",
    "mean_progress",
))  # fmt: skip
EPISODES = Table("episodes.csv", (
    "step", "purpose", "stage", "episode", "outcome", "area", "x", "y", "progress", "frames",
    "reward",
))  # fmt: skip
