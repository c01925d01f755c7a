"""The agents that come with the package. Each is a run folder, cut down to its best weights.

`python -m mariorl.evaluation.bundle RUN_OR_CAMPAIGN...` adds runs to them, or replaces their like,
and prints their rows of docs/stages.md.
"""

import json
import shutil
import sys
from pathlib import Path

from mariorl import files
from mariorl.errors import InputError
from mariorl.runs import folder
from mariorl.runs.folder import RESULT, Run

HOME = Path(__file__).parent.parent / "pretrained"


def best(stage: str, obs: str | None = None) -> Run:
    """The bundled agent with the highest clear rate on a stage."""
    runs = [folder.find(path) for path in sorted(HOME.glob(f"{stage}_{obs or '*'}"))]
    if not runs:
        kind = f" from {obs}" if obs else ""
        raise InputError(f"no bundled agent plays {stage}{kind}: make one with `mariorl train`")
    return max(runs, key=lambda run: (run.result() or {}).get("clear_rate", 0))


def add(source: Run, home: Path = HOME) -> Run:
    """Bundle a run in float16, and measure the weights as they then are."""
    from mariorl.evaluation import agents
    from mariorl.runs import checkpoints

    settings, best = source.settings(), checkpoints.load(source.checkpoint("best"))
    run = Run(home / f"{settings.stage}_{settings.obs}")
    prefixed = ((key.partition("."), tensor) for key, tensor in best.tensors.items())
    weights = {name: tensor.half() for (part, _, name), tensor in prefixed if part == "policy"}
    checkpoints.save(run.checkpoint("best"), best.state, {"policy": weights})
    for name in ("config.toml", "run.json"):
        shutil.copyfile(source.file(name), run.file(name))
    end = checkpoints.load(source.checkpoint("latest")).state
    result = agents.measure(run) | {"trained_steps": end.step, "minutes": end.seconds / 60}
    files.write(run.file(RESULT), json.dumps(result, indent=2) + "\n")
    return run


def row(run: Run) -> str:
    """A bundled agent's line in the manual's table."""
    settings, result = run.settings(), run.result() or {}
    cells = (
        settings.stage,
        settings.obs,
        f"{result['clear_rate']:.0%}",
        "{:.0%} to {:.0%}".format(*result["clear_rate_ci95"]),
        f"{result['trained_steps']:,}",
        f"{result['minutes']:.1f}",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    for trained in folder.expand([Path(path) for path in sys.argv[1:]]):
        print(row(add(trained)), flush=True)
