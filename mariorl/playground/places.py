"""What the page may name: only what lies under the folder in which the playground was started."""

import re
from pathlib import Path

from mariorl.errors import InputError, quoted
from mariorl.game import stages
from mariorl.levels import built
from mariorl.runs import folder
from mariorl.runs.folder import Run

_MOST_LISTED = 200


def _is_inside(path: Path) -> bool:
    return path.resolve().is_relative_to(Path.cwd().resolve())


def inside(path: Path) -> Path:
    """The path, unless it or a link in it leads out of the folder."""
    if not _is_inside(path):
        raise InputError(f"{quoted(str(path))} leads out of the playground's folder: move it there")
    return path


def _newest(*patterns: str) -> list[Path]:
    found = (path for pattern in patterns for path in Path().glob(pattern))
    own = [path for path in found if path.is_file() and _is_inside(path)]
    return sorted(own, key=lambda path: -path.stat().st_mtime)[:_MOST_LISTED]


def level_files() -> list[str]:
    """The text files that may be levels, the newest first."""
    found = _newest("*.txt", "levels/*.txt", "examples/levels/*.txt")
    return [path.as_posix() for path in found if path.stem not in ("requirements", "constraints")]


def run_folders() -> list[str]:
    """The runs, the newest first."""
    found = _newest("*/run.json", "[!.]*/*/run.json", "runs/*/*/run.json")
    return [path.parent.as_posix() for path in found]


def run(name: str) -> Run:
    """The run in a folder."""
    return folder.find(inside(Path(name)).absolute())


def stage(name: str) -> str:
    """One stage or level, as `--stage` takes it."""
    if name in level_files():
        return f"./{name}" if name[0] in "~-" else name
    return (
        name.strip()
        if re.fullmatch(r"(?i)g\d{1,15}", name.strip())
        else stages.parse_one(name).name
    )


def level_file(name: str) -> Path:
    """Where a drawing of that name is saved."""
    path = Path(name.strip() if name.strip().lower().endswith(".txt") else f"{name.strip()}.txt")
    if name in level_files():
        return path
    if str(path) != built.safe_name(str(path)) or str(path) == ".txt":
        raise InputError(
            f"{quoted(name)} cannot name a level: use up to 60 letters, digits, - and _"
        )
    return inside(path)
