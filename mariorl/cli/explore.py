"""`mariorl explore`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.errors import RunError


def explore(
    context: typer.Context,
    stage: Annotated[
        str, o.text("STAGES", "One stage or level, or several.", "--stage", "--level")
    ],
    out: Annotated[Path, o.text("TAPE", "A .json file; for several stages, a folder.")],
    actions: o.Actions = None,
    seed: o.Seed = None,
) -> None:
    """Find a route by search, with no learning."""
    from mariorl import files
    from mariorl.config import sources
    from mariorl.config.game import Protocol

    protocol = sources.checked(Protocol, sources.normalised({"seed": seed}))
    stages = sources.game({"stage": stage, "actions": actions}).levels
    out = files.expand_home(out)
    if len(stages) > 1:
        files.check_folder_name(out)
    paths = {stage: out / f"{stage.name}.json" if len(stages) > 1 else out for stage in stages}
    for path in paths.values():
        context.with_resource(files.output(path, ".json"))
    from mariorl.config import seeds
    from mariorl.levels.selection import Selection
    from mariorl.routes import explorer

    unsolved = []
    for level, path in paths.items():
        name = level.name
        began, buttons = (
            time.monotonic(),
            sources.game({"stage": Selection([level]), "actions": actions}).buttons,
        )
        try:
            tape = explorer.explore(level, buttons, seeds.derive(protocol.seed, seeds.Stream.ROUTE))
        except RunError:
            print(f"{name}: no route in {time.monotonic() - began:.1f} s", flush=True)
            unsolved.append(name)
            continue
        assert tape is not None  # only a caller's time limit ends the search with nothing
        tape.save(path)
        took = time.monotonic() - began
        print(
            f"{name}: a route of {len(tape.buttons):,} frames in {took:.1f} s. Wrote {path}",
            flush=True,
        )
    if unsolved:
        raise RunError(
            f"found no route through {', '.join(unsolved)}: try another --seed, or more --actions"
        )
