"""`mariorl report`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.progress import log

_PICTURES = (".png", ".svg", ".pdf")


def report(
    context: typer.Context,
    runs: o.Runs = None,
    out: Annotated[
        Path,
        o.text(
            "FILE", "Default: report.html. A .csv gets the table; a .png, .svg or .pdf the curves."
        ),
    ] = Path("report.html"),
) -> None:
    """Write a page that shows how runs learned, and where they fail."""
    from mariorl import files
    from mariorl.report import signature
    from mariorl.runs import folder

    found, out = folder.expand(runs or []), files.expand_home(out)
    context.with_resource(
        files.output(out, ".html", ".csv", *_PICTURES, replace=signature.is_report(out))
    )
    log.info("Measuring the runs and drawing them")
    from mariorl.report import comparison, curves, history, published

    histories = history.read(found)
    if out.suffix.lower() in _PICTURES:
        curves.save(out, history.groups(histories))
    elif out.suffix.lower() == ".csv":
        rates = comparison.of_results(published.of(histories, most_played=len(histories)))
        comparison.save_csv(out, comparison.rows(histories, rates))
    else:
        from mariorl.report import page

        has_campaign = any(map(folder.is_campaign, runs or ()))
        page.write(out, histories, has_campaign and len({h.settings.stage for h in histories}) > 1)
    print(f"Wrote {out}")
