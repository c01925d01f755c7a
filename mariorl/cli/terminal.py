"""What the commands share when they print."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

FAILED, MISTAKE, INTERRUPTED = 1, 2, 130
STARTED = time.monotonic()


def console(stderr: bool = False) -> "Console":
    """Where tables and bars go. Users' text is never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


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
    """A clear rate with its interval."""
    low, high = summary["clear_rate_ci95"]
    return f"{summary['clear_rate']:.0%} ({low:.0%} to {high:.0%})"
