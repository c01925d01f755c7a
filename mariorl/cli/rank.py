"""`mariorl rank`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError

_WIDEST_NAME = 20


def rank(
    folder: Annotated[
        Path, typer.Argument(help="It holds each submitter's exported agent or run.")
    ],
    stage: o.Stage = None,
    episodes: Annotated[str | None, o.text("N", "Episodes of each stage. Default: 100.")] = None,
    seed: o.Seed = None,
    out: Annotated[Path | None, o.text("FILE", "Also write the table, as .csv or .html.")] = None,
    json: o.Json = False,
) -> None:
    """Play a folder of agents on the same episodes, and rank them."""
    from rich.table import Column, Table

    from mariorl import api

    if not stage:
        raise InputError("all agents must play the same stage or level: name it with --stage")
    with terminal.progress() as progress:
        rows = api.rank(
            folder, stage=stage, out=out, progress=progress, episodes=episodes, seed=seed
        )
    from mariorl.report import ranking

    if json:
        terminal.print_json({"rows": rows, "notes": ranking.NOTES})
        return
    shown = list(map(ranking.cells, rows))
    headings = [heading for heading in shown[0] if heading not in ("Notes", "Sees")]
    table = Table(
        *(Column(text, overflow="fold") for text in headings),
        box=None,
        pad_edge=False,
        collapse_padding=True,
    )
    if "Rank" in headings:
        table.columns[1].min_width = min(max(len(row["name"]) for row in rows), _WIDEST_NAME)
    for row in shown:
        table.add_row(*(row.get(heading, "") for heading in headings))
    terminal.console().print(table)
    print("", *(f"{row['Name']}: {row['Notes']}" for row in shown if row["Notes"]), sep="\n")
    print(*ranking.NOTES, *[f"Wrote {out}"] * bool(out), sep="\n")
