"""`mariorl eval`."""

from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import results, terminal
from mariorl.errors import InputError


@o.taking(o.PLAY)
def evaluate(
    runs: o.Runs = None,
    episodes: Annotated[str | None, o.text("N", "Episodes of each stage. Default: 20.")] = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Measure an agent's clear rate, or compare several runs."""
    from mariorl import api
    from mariorl.runs import folder

    runs, game, options["episodes"] = runs or [], options["game"], episodes
    compares = len(runs) > 1 or (any(map(folder.is_campaign, runs)) and not game)
    if compares:
        alone = {key: options.pop(key) for key in (*o.AGENT, "game") if key != "stage"}
        if unused := [key for key, value in alone.items() if value]:
            raise InputError(f"--{unused[0]} is for one agent: leave it out, or name one run")
    with terminal.progress() as progress:
        if compares:
            summary = {"rows": api.compare(*runs, progress=progress, **options)}
        else:
            summary = api.evaluate(*runs, progress=progress, **options)
    if json:
        terminal.print_json(summary)
    elif compares:
        results.show_comparison(summary["rows"], options)
    else:
        (results.show_games if game else results.show_episodes)(summary)
