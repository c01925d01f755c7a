"""`mariorl level`: checking, drawing, generating and exporting levels."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError

app = typer.Typer(help="Check, draw, generate and export levels.", no_args_is_help=True)

_One = Annotated[str, typer.Argument(metavar="LEVEL", help="A text file, or a name such as G17.")]
_Steps = Annotated[str | None, o.text("N", "Search a level for up to N steps. Default: 1M.")]


def _verdict(name: str, row: dict[str, Any]) -> str:
    if row["error"]:
        return f"{name}: not read. {row['error']}"
    found = f"search got stuck at x={row['stuck_at_x']}, though there may still be a way."
    if row["beatable"]:
        found = f"search beats it in {row['frames']:,} frames."
    return "\n    ".join((f"{name}: {found}", *row["changes"]))


def _search(seed: str | None, steps: str | None) -> tuple[int, int]:
    from mariorl.config import sources
    from mariorl.config.recipe import RunSettings
    from mariorl.routes import checking

    asked = sources.checked(RunSettings, sources.normalised({"seed": seed, "steps": steps}))
    return asked.seed, (steps and asked.steps) or checking.STEPS


@app.command()
def check(
    context: typer.Context,
    levels: Annotated[
        list[str], typer.Argument(metavar="LEVEL...", help="Files, folders, or such as G0..G99.")
    ],
    out: Annotated[Path | None, o.text("FILE", "Also write a table, as .csv.")] = None,
    tapes: Annotated[Path | None, o.text("DIR", "Keep each route there, as its proof.")] = None,
    steps: _Steps = None,
    seed: o.Seed = None,
    scheduler: Annotated[str | None, o.text("ADDRESS", "Search on a Dask scheduler.")] = None,
    json: o.Json = False,
) -> None:
    """Say whether search can beat each level, and what the game could not hold of it."""
    from mariorl import files
    from mariorl.levels import selection

    entries, rows = selection.entries(levels), dict[str, dict[str, Any]]()
    if out:
        context.with_resource(files.output(out := files.expand_home(out), ".csv"))
    if tapes:
        files.check_folder_name(tapes := files.expand_home(tapes))
    from mariorl.campaign import checks

    with terminal.progress() as progress:
        for name, found in checks.check_all(entries, *_search(seed, steps), scheduler):
            rows[name] = found.summary() | {"tape": None}
            if tapes and found.tape and found.is_beaten:
                with files.unused(tapes, found.tape.level.stem, ".json") as path:
                    found.tape.save(path)
                rows[name]["tape"] = str(path)
            if not json and not (found.error and len(entries) == 1):
                print(_verdict(name, rows[name]), flush=True)
            progress("Searching", len(rows) / len(entries))
    if json:
        terminal.print_json({"levels": rows})
    if not (read := [row for row in rows.values() if not row["error"]]):
        raise InputError(next(iter(rows.values()))["error"])
    if out:
        changes = {name: {"changes": " ".join(row["changes"])} for name, row in rows.items()}
        files.write_table(out, [{"level": name} | rows[name] | changes[name] for name in rows])
    if not json:
        beaten = sum(bool(row["beatable"]) for row in read)
        kept = f"The routes are in {tapes}" if tapes else "To keep them as tapes, add --tapes DIR."
        print(f"Search found routes through {beaten} of {len(read)} levels. {kept}")


@app.command()
def show(
    context: typer.Context,
    level: _One,
    out: Annotated[Path, o.text("FILE", "A .png. Default: map.png.")] = Path("map.png"),
    steps: _Steps = None,
    seed: o.Seed = None,
) -> None:
    """Draw the whole level, with the route that search finds or where it gets stuck."""
    from mariorl import files
    from mariorl.levels import selection

    chosen = selection.one(level)
    context.with_resource(files.output(out := files.expand_home(out), ".png"))
    from mariorl.film import maps
    from mariorl.routes import checking

    found = checking.check(chosen, *_search(seed, steps))
    assert found.tape
    files.write(out, maps.png(found.tape, found.is_beaten))
    print(_verdict(chosen.name, found.summary()))
    print(f"Wrote {out}. Its line is the way that search took, and no agent's play.")


@app.command()
def new(
    context: typer.Context,
    out: Annotated[Path, o.text("FILE", "A .txt file.")],
    seed: Annotated[str | None, o.text("N", "Generate level GN. Default: a new number.")] = None,
    theme: Annotated[str | None, o.text("T", "ground, cave, castle or water.")] = None,
    difficulty: Annotated[str | None, o.text("D", "From 0 to 1.")] = None,
) -> None:
    """Write a generated level as a text that you can edit."""
    import secrets

    from mariorl import files
    from mariorl.config import parse
    from mariorl.levels import generator, text

    number = parse.count(seed) if seed else secrets.randbelow(generator.FIRST_SUPPLIED)
    hardness = parse.rate(difficulty) if difficulty else None
    design = generator.generate(number, theme and theme.strip().lower(), hardness)
    context.with_resource(files.output(out := files.expand_home(out), ".txt"))
    files.write(out, text.write(design))
    print(f"Wrote {out}: {len(design.columns)} columns of {design.theme}, from seed {number}")
    print(f"Next: {terminal.command('level', 'show', out)}")


@app.command()
def export(
    context: typer.Context,
    level: _One,
    out: Annotated[Path, o.text("FILE", "A .nes for an emulator, or an .ips patch to share.")],
) -> None:
    """Write the level as a ROM, or as a patch that holds nothing of the game."""
    from mariorl import files
    from mariorl.game import rom as stock
    from mariorl.levels import built, rom, selection

    if not isinstance(chosen := selection.one(level), built.BuiltLevel):
        raise InputError(f"{chosen.name} is in the stock ROM already: name a level, such as my.txt")
    context.with_resource(files.output(out := files.expand_home(out), ".nes", ".ips"))
    is_patch = out.suffix.lower() == ".ips"
    files.write(out, rom.ips(chosen.rom, chosen.data) if is_patch else built.ines(chosen))
    print(*chosen.changes, f"Wrote {out}", sep="\n")
    if is_patch:
        print(f"It applies to gym-super-mario-bros's {stock.path(chosen.rom).name}")
    else:
        print("It holds the game, which is not yours to share. An .ips patch holds only the level.")
