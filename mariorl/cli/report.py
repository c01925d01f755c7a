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
    from mariorl.show import signature

    found, out = folder.expand(runs or []), files.expand_home(out)
    files.check_output(out, ".html", ".png", replace=signature.is_report(out))
    from mariorl.show import curves, history

    histories = history.read(found)
    if out.suffix.lower() == ".png":
        curves.save_png(out, history.groups(histories))
    else:
        from mariorl.show import report as page

        has_campaign = any(map(folder.is_campaign, runs or ()))
        page.write(out, histories, has_campaign and len({h.settings.stage for h in histories}) > 1)
    print(f"Wrote {out}")
