"""The agents in a folder that people have handed in."""

from collections.abc import Collection
from pathlib import Path

from mariorl.errors import InputError
from mariorl.runs import folder
from mariorl.runs.folder import AGENT_SUFFIX, Run

MOST = 1000
_LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def _is_litter(path: Path) -> bool:
    return any(part.startswith(".") or part in _LITTER for part in path.parts)


def listed(home: Path, others: Collection[Path]) -> dict[str, Path]:
    """Each file and folder by its submitter's name, less some `others` that are none."""
    if not home.is_dir() or Run(home).exists:
        raise InputError(f"{home} is not a folder of agents: name the one that holds their files")
    own = (path for path in sorted(home.iterdir()) if not _is_litter(Path(path.name)))
    paths = [path for path in own if path.resolve() not in others]
    if not 0 < len(paths) <= MOST:
        raise InputError(
            f"{home} holds {len(paths):,} files: give a folder of 1 to {MOST:,} agents"
        )
    found: dict[str, Path] = {}
    for path in paths:
        name = "".join(c if c.isprintable() else "?" for c in path.name.removesuffix(AGENT_SUFFIX))
        while name in found:
            name += " (another)"
        found[name] = path
    return found


def run_of(path: Path) -> Run:
    """The agent in a file, or the only one in a submitter's folder."""
    found = [path]
    if path.is_dir():
        runs = [file.parent for file in path.rglob("run.json")]
        inside = runs or list(path.rglob(f"*{AGENT_SUFFIX}"))
        found = [each for each in inside if not _is_litter(each.relative_to(path))]
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} agents: hand in one")
    if found[0].is_file() and found[0].suffix.lower() not in (AGENT_SUFFIX, ".zip"):
        raise InputError(f"{path} is no agent: hand in a {AGENT_SUFFIX} from `mariorl export`")
    return folder.find(found[0])
