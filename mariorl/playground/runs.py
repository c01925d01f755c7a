"""What the page can ask about runs."""

import math
from pathlib import Path
from typing import Any, Literal

from mariorl.errors import InputError
from mariorl.game import stages
from mariorl.game.level import Level
from mariorl.levels import selection
from mariorl.playground import commands, graphics, places
from mariorl.playground.commands import Trainers
from mariorl.runs import checkpoints, folder, tables
from mariorl.runs.folder import Run

_POINTS, _MOST_LEVELS = 200, 48


def level_of(run: Run, index: int) -> Level:
    """One of a run's levels."""
    return (levels := run.settings().levels)[index % len(levels)]


def _curve(rows: list[tables.Row]) -> list[tuple[int, float]]:
    points = [(row["step"], row["clear_rate"]) for row in rows if not math.isnan(row["clear_rate"])]
    return points[:: -max(len(points) // _POINTS, 1)][::-1]


class Runs:
    """The runs under the playground's folder."""

    def __init__(self) -> None:
        self.trainers = Trainers()

    def _state(self, run: Run) -> dict[str, Any]:
        own = self.trainers.of(run)
        if not run.exists and own:
            return {"state": "starting" if own.is_running else "failed", "failure": own.failure}
        settings = run.settings()
        is_training = (own and own.is_running) or run.is_training
        name = "latest" if run.checkpoint("latest").exists() else "best"
        state = checkpoints.state_of(run, name) if run.checkpoint(name).exists() else None
        return {
            "state": "training" if is_training else (state and state.finished) or "stopped",
            "step": state.step if state else 0, "seconds": state.seconds if state else 0,
            "stage": selection.brief(settings.stage), "obs": settings.obs,
            "levels": [level.name for level in settings.levels[:_MOST_LEVELS]],
            "has_best": run.checkpoint("best").exists(), "target": settings.target,
            "failure": own and own.failure,
        }  # fmt: skip

    def overview(self) -> dict[str, Any]:
        """All that can be chosen. A run that cannot be read says why."""
        runs = {}
        for name in places.run_folders():
            try:
                runs[name] = self._state(places.run(name))
            except InputError as error:
                runs[name] = {"state": "failed", "failure": str(error)}
        names = [stage.name for stage in stages.ALL + stages.LOST]
        return {"stages": names, "levels": places.level_files(), "runs": list(runs.items())}

    def progress(self, run: str) -> dict[str, Any]:
        """Where a run stands, and its clear rates so far. From now on it saves often."""
        found = Run(places.inside(Path(run)))
        if (state := self._state(found))["state"] == "training":
            found.ask(".watched")
        curves = {"training": tables.METRICS, "evaluations": tables.EVALUATIONS}
        return state | {key: _curve(log.read(found)) for key, log in curves.items()}

    def scene(self, run: str, level: int) -> dict[str, Any]:
        """The graphics of one of a run's levels."""
        return graphics.scene(level_of(places.run(run), level))

    def train(self, stage: str, obs: Literal["tiles", "pixels"], warm: bool) -> dict[str, Any]:
        """Start a run, from the generalist if it is to be `warm`."""
        level = selection.one(stage := places.stage(stage))
        name = places.inside((run := folder.fresh(level.stem)).path).as_posix()
        words = ["train", "--stage", stage, "--obs", obs, *["--init", "generalist"] * warm]
        self.trainers.start(run, [*words, "--run", name])
        return {"run": name, "command": words}

    def resume(self, run: str) -> dict[str, Any]:
        """Go on with a run."""
        words = ["train", "--resume", "--run", _typed(run)]
        self.trainers.start(places.run(run), words)
        return {"command": words}

    def stop(self, run: str) -> dict[str, Any]:
        """Have a run saved and stopped."""
        self.trainers.stop(found := Run(places.inside(Path(run))))
        return {"is_gone": not found.exists}


def _typed(run: str) -> str:
    """A run's folder, as a command takes it."""
    places.run(run)
    return f"./{run}" if run[0] in "~-" else run


def _made(words: list[str], out: str, suffix: str) -> dict[str, Any]:
    return {"file": commands.made_by(words, out, suffix), "command": [*words, "--out", out]}


def report(run: str) -> dict[str, Any]:
    """A run's report."""
    return _made(["report", _typed(run)], "report.html", ".html")


def agent(run: str) -> dict[str, Any]:
    """A run's agent, as one file."""
    name = places.run(run).name.lstrip("~-") + folder.AGENT_SUFFIX
    return _made(["export", _typed(run)], name, folder.AGENT_SUFFIX)


def clip(run: str, trim: bool, quickest: int, gif: bool) -> dict[str, Any]:
    """A film of a run's agent: the `quickest` of so many clears, or with 0, its first episode."""
    words = ["record", _typed(run), *["--trim"] * trim, *["--gif"] * gif]
    if len(levels := places.run(run).settings().levels) > 1 and not levels[0].name.endswith(".txt"):
        words += ["--stage", levels[0].name]
    words += ["--quickest", str(quickest)] * (quickest != 0)
    return _made(words, "video", ".gif" if gif else ".mp4")
