"""What the commands share when they print."""

import json
import logging
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mariorl.progress import Progress, log

if TYPE_CHECKING:
    from rich.console import Console

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130
STARTED = time.monotonic()
SECONDS_PER_LINE = 10


def console(stderr: bool = False) -> "Console":
    """Where tables and bars go. Users' text is never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class _Announcer(logging.Handler):
    """It looks standard error up each time, since a live display replaces that while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        dots = "..." * (record.levelno < logging.WARNING)
        print(record.getMessage() + dots, file=sys.stderr, flush=True)


def announce_waits() -> None:
    """Tell a person at a terminal why nothing is happening, as when compiling."""
    if sys.stderr.isatty():
        log.addHandler(_Announcer())
        log.setLevel(logging.INFO)


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on standard error, or if that is no terminal, a line every few seconds."""
    from rich.progress import Progress as Bar

    out, due = console(stderr=True), 0.0

    def show(doing: str, share: float) -> None:
        nonlocal due
        due = due or time.monotonic() + SECONDS_PER_LINE
        bar.update(task, description=doing, completed=share, total=1)
        if not out.is_terminal and time.monotonic() >= due:
            due = time.monotonic() + SECONDS_PER_LINE
            out.print(f"{doing}: {share:.0%}")

    with Bar(console=out, transient=True, disable=not out.is_terminal) as bar:
        task = bar.add_task("Loading", total=None)
        yield show


def print_json(data: dict[str, Any]) -> None:
    """The one thing that a command with `--json` puts on standard output."""
    print(json.dumps(data))


def command(*words: object) -> str:
    """A command to suggest, quoted for the platform's shell. It names this program as typed."""
    program = Path(sys.argv[0])
    if program.stem != "mariorl":
        start = ["python", "-m", "mariorl"] if program.stem == "__main__" else ["mariorl"]
    else:
        from shutil import which

        start = ["mariorl" if which("mariorl") == str(program) else str(program)]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*start, *map(str, words)])


def clock(seconds: float) -> str:
    """A duration, such as `2:05` or `1:02:05`."""
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


def rate(summary: dict[str, Any]) -> str:
    """A clear rate, with its interval if it has one."""
    if not summary["clear_rate_ci95"]:
        return f"{summary['clear_rate']:.0%}"
    low, high = summary["clear_rate_ci95"]
    return f"{summary['clear_rate']:.0%} ({low:.0%} to {high:.0%})"
