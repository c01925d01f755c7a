"""The agents that come with the package. Each is a run folder, cut down to its best weights.

`python -m mariorl.evaluation.bundle RUN_OR_CAMPAIGN...` adds runs to them, or replaces their like,
and prints the rows of docs/stages.md.
"""

import json
import sys
from pathlib import Path

from mariorl import files
from mariorl.game.level import Level
from mariorl.game.stages import ALL
from mariorl.levels.selection import ENDLESS
from mariorl.runs import folder
from mariorl.runs.folder import RESULT, Run

HOME = Path(__file__).parent.parent / "pretrained"
EPISODES = {"tiles": 300, "pixels": 100}
"""Of each stage, in a bundled agent's result."""
_LEVEL_EPISODES = 20


def _least_rate(run: Run, stage: Level) -> float:
    """The low end of its interval, so that a few lucky episodes do not decide."""
    result = run.result() or {}
    return float(result.get("stages", {}).get(stage.name, result).get("clear_rate_ci95", [0])[0])


def generalist(obs: str | None = None) -> Run:
    """The bundled agent that has trained on generated levels alone."""
    return folder.find(HOME / f"{ENDLESS}_{obs or 'tiles'}")


def best(stage: Level, obs: str | None = None) -> Run:
    """The bundled agent with the highest clear rate on a stage, or else a generalist."""
    if stage not in ALL:
        return generalist(obs)
    paths = (path for name in (stage.name, "all") for path in HOME.glob(f"{name}_{obs or '*'}"))
    return max(map(folder.find, paths), key=lambda run: _least_rate(run, stage))


def add(source: Run, home: Path = HOME) -> Run:
    """Bundle a run in 16 or 8 bits, and measure the weights as they then are."""
    from mariorl.evaluation import measuring
    from mariorl.runs import checkpoints

    settings, best = source.settings(), checkpoints.load(source)
    run = Run(home / f"{settings.stage}_{settings.obs}")
    is_one_of_many = settings.network == "conv" and not settings.is_endless
    weights = (checkpoints.quantised if is_one_of_many else checkpoints.halved)(
        best.parts()["policy"]
    )
    checkpoints.save(run.checkpoint("best"), best.state, {"policy": weights})
    lineage = source.lineage().model_copy(update={"is_bundled": True})
    run.describe(settings, source.facts()["device"], lineage)
    end = checkpoints.load(source, "latest").state
    result = measuring.result_of(
        run, _LEVEL_EPISODES if settings.is_endless else EPISODES[settings.obs]
    )
    if settings.is_endless:
        del result["stages"]
    result |= {"trained_steps": end.step, "minutes": end.seconds / 60}
    files.write(run.file(RESULT), json.dumps(result, indent=2) + "\n")
    return run


def row(stage: Level) -> str:
    """A stage's line in the manual's table."""
    own, shared = (best(stage, obs).result() or {} for obs in ("tiles", "pixels"))
    cells = [
        "{:.0%} ({:.0%} to {:.0%})".format(result["clear_rate"], *result["clear_rate_ci95"])
        for result in (own, shared["stages"][stage.name])
    ]
    cells[1:1] = f"{own['trained_steps'] / 1e6:.1f}M", f"{own['minutes']:.1f}"
    return f"| {stage.name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    for trained in folder.expand([Path(path) for path in sys.argv[1:]]):
        print(f"Bundled {add(trained).name}", flush=True)
    print("\n".join(map(row, ALL)))
