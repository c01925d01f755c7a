"""The `mariorl` program: its commands, and how mistakes and failures end it."""

import signal
import sys
from typing import NoReturn

import typer

from mariorl.cli import (
    bench,
    campaign,
    evaluate,
    explore,
    export,
    record,
    replay,
    report,
    train,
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
app.command("train")(train.train)
app.command("eval")(evaluate.evaluate)
app.command("record")(record.record)
app.command("watch")(watch.watch)
app.command("report")(report.report)
app.command("replay")(replay.replay)
app.command("explore")(explore.explore)
app.command("campaign")(campaign.campaign)
app.command("export")(export.export)
app.command("bench")(bench.bench)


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


def main() -> NoReturn:
    """The entry point."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
