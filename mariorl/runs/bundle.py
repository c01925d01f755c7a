"""The agents that come with the package. Each is a run folder, cut down to its best weights."""

from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.config import sources
from mariorl.errors import InputError
from mariorl.runs.folder import Run, find

HOME = Path(__file__).parent.parent / "pretrained"
RESULT = "result.json"


def result(run: Run) -> dict[str, Any] | None:
    """The published evaluation of a run, which a campaign makes, if it has one."""
    path = run.file(RESULT)
    return files.read_json(path, "result", sources.MAX_BYTES) if path.exists() else None


def best(stage: str, obs: str | None = None) -> Run:
    """The bundled agent with the highest clear rate on a stage."""
    runs = [find(path) for path in sorted(HOME.glob(f"{stage}_{obs or '*'}"))]
    if not runs:
        raise InputError(f"no bundled agent plays {stage} from {obs}: leave out --obs, or train one")
    return max(runs, key=lambda run: (result(run) or {}).get("clear_rate", 0))
