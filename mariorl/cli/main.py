"""The `mariorl` program: its commands, and how mistakes and failures end it."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn, TextIO

import typer

from mariorl import machine
from mariorl.cli import (
    bench,
    campaign,
    dataset,
    evaluate,
    explore,
    export,
    level,
    play,
    playground,
    rank,
    record,
    replay,
    report,
    terminal,
    train,
    tune,
    watch,
)  # fmt: skip
from mariorl.cli.terminal import FAILED, INTERRUPTED, MISTAKE
from mariorl.errors import InputError, RunError

app = typer.Typer(
    help="Teach an agent to clear Super Mario Bros. Start with: mariorl train",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"mariorl {version('mariorl')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command("train")(train.train)
app.command("eval")(evaluate.evaluate)
app.command("record")(record.record)
app.command("watch")(watch.watch)
app.command("play")(play.play)
app.command("playground")(playground.playground)
app.command("report")(report.report)
app.command("replay")(replay.replay)
app.command("explore")(explore.explore)
app.command("campaign")(campaign.campaign)
app.command("tune")(tune.tune)
app.command("export")(export.export)
app.command("dataset")(dataset.dataset)
app.command("rank")(rank.rank)
app.command("bench")(bench.bench)
app.add_typer(level.app, name="level")


def _fail(message: object, status: int) -> int:
    printable = "".join(c if c.isprintable() else " " for c in str(message))
    print(f"mariorl: {printable}", file=sys.stderr)
    return status


def run(arguments: list[str]) -> int:
    """Run one command; returns its exit status."""
    try:
        return app(arguments or ["--help"], prog_name="mariorl", standalone_mode=False) or 0
    except InputError as error:
        return _fail(error, MISTAKE)
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See --help.", MISTAKE)
    except RunError as error:
        return _fail(error, FAILED)
    except OSError as error:
        return _fail(
            f"{error.filename or 'a file'}: {error.strerror}; check the path and the disk", FAILED
        )
    except (KeyboardInterrupt, typer.Abort):
        return _fail("interrupted", INTERRUPTED)


class _Output:
    """A standard stream whose reader may go away, as `head` or a closed terminal does.

    The work then goes on unseen, since what it leaves on disk matters more than what it prints.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if isinstance(stream, io.TextIOWrapper):
            # Windows writes redirected output in a code page, which may lack a name's characters.
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._outliving_the_reader():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._outliving_the_reader():
            self._stream.flush()

    @contextmanager
    def _outliving_the_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO, errno.EINVAL):  # the last is Windows's
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def main() -> NoReturn:
    """The entry point."""
    for number in machine.stop_signals():
        signal.signal(number, signal.default_int_handler)
    sys.stdout, sys.stderr = _Output(sys.stdout), _Output(sys.stderr)
    terminal.announce_waits()
    # Torch's modules are a million objects, which the collector would go through again and again.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    if "triton" not in sys.modules:  # which prints pages of leaks if it is not collected
        gc.freeze()
    sys.exit(status)
