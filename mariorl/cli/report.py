"""`mariorl report`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o


def report(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUN]...", help="Runs or campaigns. Default: the newest run."),
    ] = None,
    out: Annotated[
        Path, o.text("FILE", "Default: report.html. A .png gets only the learning curves.")
    ] = Path("report.html"),
) -> None:
    """Write a page that shows how runs learned, and where they fail."""
    from mariorl import files
    from mariorl.runs import folder

    found = folder.expand(runs or [])
    files.check_output(out, ".html", ".png")
    from mariorl.show import curves, history
    from mariorl.show import report as page

    histories = [history.read(run) for run in found]
    if out.suffix.lower() == ".png":
        curves.save_png(out, history.groups(histories))
    else:
        has_campaign = any((path / folder.CAMPAIGN).exists() for path in runs or ())
        page.write(out, histories, has_campaign and len({h.settings.stage for h in histories}) > 1)
    print(f"Wrote {out}")
