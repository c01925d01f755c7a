"""`mariorl dataset`."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError
from mariorl.progress import Progress

if TYPE_CHECKING:
    from mariorl.config.game import GameSettings
    from mariorl.evaluation.datasets import Episode

type _Source = tuple[Iterator["Episode"], "GameSettings", str]


def _of_agent(run: Path | None, options: dict[str, Any], progress: Progress) -> _Source:
    from mariorl.evaluation import finding

    team, protocol = finding.team(run, options | {"episodes": options["episodes"] or 100})
    from mariorl.evaluation import datasets

    names = ", ".join(dict.fromkeys(Path(agent.name).name for agent in team.values()))
    return datasets.played(team, protocol, progress), datasets.game_of(team, protocol), names


def _of_tapes(path: Path, obs: str | None, progress: Progress) -> _Source:
    from mariorl import tapes
    from mariorl.config import sources
    from mariorl.game.stages import GAME
    from mariorl.levels.selection import Selection

    paths = sorted(path.glob("[!.]*.json")) if path.is_dir() else [path]
    found = [tape for tape in map(tapes.load, paths) if tape.buttons]
    if not found or any(tape.level == GAME for tape in found):
        raise InputError(f"{path} holds no tape, or one of a whole game: name tapes of stages")
    levels = Selection(tape.level for tape in found)
    game = {"stage": levels, "obs": obs, "actions": "complex", "sticky": 0, "patience": "off"}
    settings = sources.game(game)
    from mariorl.evaluation import datasets

    def replayed() -> Iterator["Episode"]:
        for index, tape in enumerate(found):
            progress("Replaying", index / len(found))
            yield datasets.replayed(tape, settings)

    return replayed(), settings, "tapes"


@o.taking({key: kind for key, kind in o.PLAY.items() if key != "game"})
def dataset(
    run: o.RunFolder = None,
    out: Annotated[Path, o.text("DIR", "A new folder. Default: dataset/.")] = Path("dataset"),
    episodes: Annotated[str | None, o.text("N", "Play N of each stage. Default: 100.")] = None,
    tapes: Annotated[
        Path | None, o.text("PATH", "Use a tape, or a folder of them, in place of an agent.")
    ] = None,
    only_clears: Annotated[bool, o.flag("--only-clears", "Keep only the clears.")] = False,
    **options: Any,
) -> None:
    """Write an agent's play, or a person's tapes, as a dataset in Minari's format."""
    from mariorl import files

    if not (find_spec("minari") and find_spec("pyarrow")):
        raise InputError("datasets need Minari: install mariorl with its [dataset] extra")
    if (out := files.expand_home(out)).is_file() or any(out.glob("*")):
        raise InputError(f"{out} is not an empty folder: use another --out")
    options["episodes"] = episodes
    if tapes and (run or any(value for key, value in options.items() if key != "obs")):
        raise InputError("--tapes have been played already: leave out all but --obs and --out")
    with terminal.progress() as progress:
        if tapes:
            found, settings, maker = _of_tapes(files.expand_home(tapes), options["obs"], progress)
        else:
            found, settings, maker = _of_agent(run, options, progress)
        from mariorl.evaluation import datasets

        files.make_folder(out)
        kept = (each for each in found if each.outcome == "clear" or not only_clears)
        count = datasets.write(out, kept, settings, maker)
    print(f"Wrote {count:,} episodes. To load them: minari.MinariDataset({str(out / 'data')!r})")
