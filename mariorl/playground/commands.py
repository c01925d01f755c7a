"""Long work is a `mariorl` command in a process of its own, which the page shows."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from mariorl.errors import InputError, RunError
from mariorl.runs.folder import Run

_INTERRUPTED = 130


@dataclass(frozen=True)
class Command:
    """A command that has been started. It goes on if the playground is killed."""

    process: "subprocess.Popen[bytes]"
    errors: IO[bytes]

    @classmethod
    def start(cls, words: list[str]) -> "Command":
        """Start `mariorl` with some arguments."""
        errors, unused = tempfile.TemporaryFile(dir="."), subprocess.DEVNULL  # noqa: SIM115
        line = [sys.executable, "-P", "-X", "utf8", "-m", "mariorl", *words]
        return cls(subprocess.Popen(line, stdin=unused, stdout=unused, stderr=errors), errors)

    @property
    def is_running(self) -> bool:
        """Whether it has yet to end."""
        return self.process.poll() is None

    @property
    def failure(self) -> str | None:
        """Why it failed, if it has."""
        if self.process.poll() in (None, 0, _INTERRUPTED):
            return None
        self.errors.seek(0)
        last = self.errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        if last.startswith("mariorl: "):
            return last.removeprefix("mariorl: ")
        return f"the command ended unexpectedly, with status {self.process.returncode}: try again"


def made_by(words: list[str], out: str, suffix: str) -> tuple[str, bytes]:
    """The name and the contents of the file that a command writes at its `--out`."""
    with tempfile.TemporaryDirectory(prefix=".playground-", dir=".") as scratch:
        command = Command.start([*words, "--out", str(Path(scratch, out))])
        with command.errors:
            command.process.wait()
            if failure := command.failure:
                raise RunError(failure)
        for file in Path(scratch).rglob(f"*{suffix}"):
            return file.name, file.read_bytes()
    raise RunError("the command was interrupted: try again")


class Trainers:
    """The runs that this playground has started, by their folders."""

    def __init__(self) -> None:
        self._started: dict[Path, Command] = {}

    def of(self, run: Run) -> Command | None:
        """The command that last trained a run, if it was one of ours."""
        return self._started.get(run.path.resolve())

    def start(self, run: Run, words: list[str]) -> None:
        """Train one run at a time, since each uses every core."""
        for path, command in self._started.items():
            if command.is_running:
                raise InputError(f"{path.name} is still training: stop it first")
        self._started[run.path.resolve()] = Command.start(words)

    def stop(self, run: Run) -> None:
        """Have a run saved and stopped, wherever it was started."""
        if run.exists:
            run.ask(".stop")
        elif command := self._started.pop(run.path.resolve(), None):
            command.process.terminate()  # it has nothing to save yet
            command.process.wait()

    def close(self) -> None:
        """Stop our own runs, and wait until they are saved."""
        for path, command in list(self._started.items()):
            while command.is_running:
                self.stop(Run(path))
                with suppress(subprocess.TimeoutExpired):
                    command.process.wait(1)
