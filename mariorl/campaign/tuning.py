"""Searching for settings with Optuna. Each trial is a job of a campaign.

A trial's cost is the steps until its target is confirmed. One that uses its whole budget costs
that, and up to as much again for the share of episodes that it still fails.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import Field

from mariorl import files
from mariorl.campaign import campaigns, dispatch, jobs
from mariorl.campaign.campaigns import Job
from mariorl.config import grids, sources
from mariorl.config.fields import Count, Model
from mariorl.config.settings import Settings
from mariorl.errors import InputError, RunError
from mariorl.levels import selection
from mariorl.runs import folder
from mariorl.runs.folder import Run
from mariorl.training import planning

HOME = folder.HOME / "tune"
STUDY, BEST = "study.sqlite3", "best.toml"
STEPS = 1_000_000
RANGES = {
    "learning_rate": (3e-4, 2e-2, True), "ent_coef": (2e-3, 5e-2, True),
    "gae_lambda": (0.6, 0.97, False), "weight_decay": (0.01, 0.3, True),
    "practice": (0.5, 0.95, False), "from_mistakes": (0.1, 0.8, False),
}  # fmt: skip
"""The settings that are searched unless they are given: the ends, and whether on a log scale."""
_FIRST_SEED = 1_000_000  # of training; no published run has such a seed
_MARKS = 10  # moments of the budget at which a trial is compared with the others
_STARTUP_TRIALS = 4
_WAVES = (
    4  # the sampler learns only from trials that have ended, so they must not all start at once
)


class _Size(Model):
    trials: Annotated[Count, Field(ge=1, le=campaigns.MAX_JOBS)] = 20


def cost(result: dict[str, Any], budget: int) -> float:
    """What the search minimises, for a finished trial's result."""
    if result["ending"] == "target":
        return float(result["trained_steps"])
    return float(budget * (2 - result["clear_rate"]))


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__cause__) if error.__cause__ else error


class Search:
    """A study in a folder. Its trials that were cut short go on from their last checkpoints."""

    def __init__(self, values: sources.Values, trials: object, path: Path) -> None:
        """A setting with several values is searched among those, and one with one is fixed."""
        self.path = path
        self.trials = sources.checked(_Size, sources.normalised({"trials": trials})).trials
        self._on_gpu = jobs.device(values) != "cpu"
        self._choices = grids.axes(values)
        self._fixed = {key: value for key, value in values.items() if key not in self._choices}
        if "minutes" in values or {"steps", "target", "seed"} & self._choices.keys():
            raise InputError("trials are compared by steps: give one --steps, and no --minutes")
        self._base = {"steps": STEPS} | self._fixed
        for point in grids.points(self._choices, campaigns.MAX_JOBS):
            usual = planning.plan(self._base | point, here=False).settings
        if usual.steps is None:
            raise InputError("trials are compared by steps: give --steps a number")
        self._usual: Settings = usual
        self._ranges = {key: RANGES[key] for key in RANGES if key not in (*values, *usual.unused)}
        campaigns.check_folder(path)
        if not find_spec("optuna"):
            raise InputError("tune needs Optuna: install mariorl with its [tune] extra")
        if (
            folder.is_campaign(path)
            and not (path / STUDY).exists()
            and any(path.glob("*/run.json"))
        ):
            raise InputError(f"{path} holds a campaign: use another --run")
        self.jobs: list[Job] = []
        """Those that this call has started."""
        self._running: list[tuple[Any, Job]] = []

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        """A failure of the study's database becomes one line."""
        from optuna.exceptions import StorageInternalError
        from sqlalchemy.exc import DBAPIError

        try:
            yield
        except (StorageInternalError, DBAPIError) as error:
            raise RunError(
                f"cannot write to {self.path / STUDY}: {_first_cause(error)}; "
                "check the disk, and run the same command to go on"
            ) from None

    def _open_study(self) -> Any:
        import optuna
        from sqlalchemy import URL

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        address = URL.create("sqlite", database=str(self.path / STUDY)).render_as_string()
        study = optuna.create_study(
            storage=address, study_name="mariorl", direction="minimize", load_if_exists=True,
            pruner=optuna.pruners.MedianPruner(_STARTUP_TRIALS, n_warmup_steps=2),
        )  # fmt: skip
        asked = {
            "settings": self._usual.model_dump_json(include={*self._base} - {"device"}),
            "choices": str(self._choices),
        }
        if texts := selection.select(self._usual.stage).texts:
            asked["levels"] = hashlib.sha256(repr(texts).encode()).hexdigest()
        asked["searched"] = ",".join(self._ranges)
        if study.user_attrs.get("asked", asked) != asked:
            raise InputError(f"{self.path} was searched with other settings: use another --run")
        study.set_user_attr("asked", asked)
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_STARTUP_TRIALS, seed=(self._usual.seed + len(study.trials)) % 2**32
        )
        if not study.trials:  # the defaults are the first trial
            defaults = {key: getattr(self._usual, key) for key in self._ranges}
            inside = {k: v for k, v in defaults.items() if RANGES[k][0] <= v <= RANGES[k][1]}
            study.enqueue_trial(inside)
        return study

    def _job(self, trial: Any) -> Job:
        """A trial that already has its values is given the same ones again."""
        values = {key: trial.suggest_categorical(key, each) for key, each in self._choices.items()}
        for key, (low, high, is_log) in self._ranges.items():
            values[key] = float(f"{trial.suggest_float(key, low, high, log=is_log):.3g}")
        trial.set_user_attr("settings", values)
        seed = (_FIRST_SEED + self._usual.seed * campaigns.MAX_JOBS + trial.number) % 2**32
        run = Run(self.path / f"trial{trial.number}")
        return Job(run, self._base | values | {"seed": seed}, is_trial=True)

    def _start(self, study: Any, unfinished: list[Any]) -> Iterator[Job]:
        from optuna import Trial

        while True:
            trial = Trial(study, unfinished.pop(0)._trial_id) if unfinished else study.ask()
            self.jobs.append(job := self._job(trial))
            self._running.append((trial, job))
            yield job

    def _follow(self, study: Any) -> None:
        """Tell the study how the running trials stand, and stop those that lag."""
        from optuna.trial import TrialState

        for trial, job in list(self._running):
            progress = job.progress
            if job.state == "training" and progress.get("clear_rate") is not None:
                mark = int(progress["spent"] * _MARKS)
                if mark not in study.trials[trial.number].intermediate_values:
                    trial.report(1 - progress["mean_covered"], mark)
                    job.is_pruned |= trial.should_prune()
            elif job.state in ("done", "pruned", "failed"):
                self._running.remove((trial, job))
                if job.state == "done":
                    trial.set_user_attr("reached", progress["ending"] == "target")
                    study.tell(trial, cost(progress, self._usual.steps or 0))
                else:
                    study.tell(trial, state=TrialState["PRUNED" if job.is_pruned else "FAIL"])

    def _best(self, trials: list[Any]) -> dict[str, Any]:
        """The cheapest trial that reached the target, or else the one that came nearest."""
        if not (complete := [trial for trial in trials if trial.state.name == "COMPLETE"]):
            raise RunError("no trial finished: see the errors above, and use another --run")
        budget = self._usual.steps
        reached = [t for t in complete if t.user_attrs.get("reached", t.value < budget)]
        best = min(reached or complete, key=lambda trial: trial.value)
        figure = {"steps": best.value} if reached else {"clear_rate": 2 - best.value / budget}
        return figure | {
            "trial": best.number, "settings": best.user_attrs["settings"], "reached": len(reached),
            "budget": budget, "target": self._usual.target,
        }  # fmt: skip

    def run(self, scheduler: str | None, on_change: Callable[[], None]) -> dict[str, Any]:
        """Run the trials that are left, and write the best one's settings; returns a summary."""
        with campaigns.opened(self.path), self._naming_errors():
            study = self._open_study()
            unfinished = [trial for trial in study.trials if trial.state.name == "RUNNING"]
            ended = sum(trial.state.is_finished() for trial in study.trials)

            def follow() -> None:
                self._follow(study)
                on_change()

            count = max(self.trials - ended, len(unfinished))
            dispatch.run_jobs(
                self._start(study, unfinished), count, scheduler, follow, queued=0,
                at_once=max(self.trials // _WAVES, 2), on_gpu=self._on_gpu,
            )  # fmt: skip
            states = [trial.state.name for trial in study.trials]
            best = self._best(study.trials)
            found = best["settings"]
            kept = {key: self._fixed[key] for key in self._fixed if key not in ("steps", "seed")}
            chosen = sources.resolve(kept | found).model_dump(include={*kept, *found})
            text = tomli_w.dumps(sources.plain(chosen), multiline_strings=True)
            files.write(self.path / BEST, text)
            counts = {name.lower(): states.count(name) for name in ("COMPLETE", "PRUNED", "FAIL")}
            return counts | best
