"""A campaign's jobs: stages times seeds times a grid of settings, checked against its folder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from mariorl import files
from mariorl.campaign.jobs import is_half_delivered
from mariorl.config import grids, sources
from mariorl.config.fields import INCIDENTAL, Count, Model
from mariorl.config.settings import Choices
from mariorl.errors import InputError
from mariorl.levels.selection import Selection
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.runs import fingerprints, folder
from mariorl.runs.folder import CAMPAIGN, Run
from mariorl.training import planning

HOME = folder.HOME / "campaign"
MAX_JOBS = 6400
_BUDGET = {"steps", "minutes"}
_IN_EVERY_NAME = {"stage", "obs", "seed"}
_LONGEST_NAME = 200


class _Size(Model):
    seeds: Annotated[Count, Field(ge=1, le=100)] = 1


class _Manifest(BaseModel):
    """The contents of `campaign.json`."""

    format: int = folder.FORMAT
    settings_given: dict[str, list[str]] = {}
    """For each job, the names of the settings that its command gave."""
    code: dict[str, list[str]] = {}
    """For each job, the fingerprints of any code of its user's own."""


@dataclass
class Job:
    """One stage with one seed and one value of each setting."""

    run: Run
    values: dict[str, Any]
    state: str = "waiting"
    """`waiting`, `starting`, `training`, `done`, `pruned` or `failed`."""
    progress: dict[str, Any] = field(default_factory=dict)
    """Its figures while it trains, then the published evaluation, or the `error`."""
    is_trial: bool = False
    """Whether it belongs to `tune`, and so is measured on seeds that are never published."""
    is_pruned: bool = False
    """Set this to stop it."""
    custom: Custom = BUILT_IN
    init: str | None = None
    """A bundled agent, which any worker has."""


def check_folder(path: Path) -> None:
    """Refuse a place where a campaign cannot be run."""
    if Run(path).exists or path.is_file():
        raise InputError(f"{path} is not a campaign's folder: use another --run")
    if not find_spec("distributed"):
        raise InputError("campaigns need Dask: install mariorl with its [campaign] extra")


def _name(asked: Choices, swept: Iterable[str], stage: str, seed: int) -> str:
    values = {key: getattr(asked, key) for key in sorted(set(swept) - _IN_EVERY_NAME)}
    parts = (f"{key}={'off' if value is None else value}".lower() for key, value in values.items())
    name = "_".join((stage, asked.obs, *parts, f"seed{seed}"))
    if len(name) > _LONGEST_NAME:
        raise InputError(
            f"a run's name would be over {_LONGEST_NAME} characters: sweep fewer settings"
        )
    return name


def plan(values: sources.Values, seeds: object, path: Path, init: str | None = None) -> list[Job]:
    """The jobs, each checked against what the folder already holds of it."""
    count = sources.checked(_Size, sources.normalised({"seeds": seeds})).seeds
    if (init := init and init.strip().lower()) not in (None, "generalist"):
        raise InputError(
            "a campaign's jobs start from nothing, or from --init generalist: use that"
        )
    axes, jobs = grids.axes(values), {}
    for point in grids.points(axes, MAX_JOBS):
        given: sources.Values = {**values, **point}
        given = planning.starting(init, given)[0] if init else given
        asked = sources.checked(Choices, given)
        if asked.is_endless:
            raise InputError("a campaign has a job for each level: name some, such as G0..G9")
        for stage, seed in product(asked.levels, range(asked.seed, asked.seed + count)):
            run = Run(path / _name(asked, axes, stage.name, seed))
            jobs[run] = Job(run, {**given, "stage": Selection([stage]), "seed": seed}, init=init)
        if len(jobs) > MAX_JOBS:
            raise InputError(f"this campaign is over the limit of {MAX_JOBS:,} runs: split it")
    return checked(list(jobs.values()), path)


def _code(job: Job) -> list[str]:
    return [code.fingerprint for code in fingerprints.of_all(job.custom)]


def checked(jobs: list[Job], path: Path) -> list[Job]:
    """The jobs, of which those that the folder holds whole are `done`."""
    check_folder(path)
    manifest = _read_manifest(path)
    for job in jobs:
        if job.run.exists and manifest.code.get(job.run.name, []) != _code(job):
            raise InputError(f"{job.run.path} was trained with other code: use another run folder")
        extended = check(job, manifest.settings_given.get(job.run.name, ()))
        if not extended and (result := job.run.result()):
            job.state, job.progress = "done", result
    return jobs


@contextmanager
def opened(path: Path, waiting: Sequence[Job] = ()) -> Iterator[None]:
    """Hold the campaign's lock, and note down which settings the waiting jobs were given."""
    with Run(path).writing():
        manifest = _read_manifest(path)
        manifest.format = folder.FORMAT
        manifest.settings_given |= {job.run.name: sorted(job.values) for job in waiting}
        manifest.code |= {job.run.name: _code(job) for job in waiting}
        files.write(path / CAMPAIGN, json.dumps(manifest.model_dump()) + "\n")
        yield


def _read_manifest(path: Path) -> _Manifest:
    file = path / CAMPAIGN
    if not file.exists():
        return _Manifest()
    data = files.read_json(file, "campaign file", sources.MAX_BYTES)
    files.check_version(data.get("format"), folder.FORMAT, "campaign file", file)
    try:
        return _Manifest(**data)
    except ValidationError:
        raise InputError(f"{file} is damaged: use an intact copy, or delete it") from None


def check(job: Job, given_before: Iterable[str] = ()) -> bool:
    """Refuse settings that differ from those of the job's run; returns whether it is to go further.

    A setting that was given before and is left out now asks for its default. One that was never
    given is not compared, since defaults follow the worker's hardware and the release.
    """
    if not job.run.exists:
        path = None if is_half_delivered(job.run) else job.run.path
        planning.plan(job.values, path, init=job.init, here=False, custom=job.custom)
        return False
    settings = sources.resolve(job.values)
    old, new = job.run.settings().model_dump(), settings.model_dump()
    compared = {*job.values, *given_before} - Choices.marked(INCIDENTAL) - settings.unused.keys()
    changed = [key for key in new if key in compared and new[key] != old[key]]
    if aims_higher := "target" in changed and (new["target"] or 0) > (old["target"] or 1):
        changed.remove("target")
    if not (refused := [key for key in changed if key not in _BUDGET]):
        if planning.plan(
            job.values, job.run.path, resume=True, here=False, custom=job.custom
        ).extended:
            return True
        refused = changed
    if refused:
        if (key := refused[0]) == "stage":
            raise InputError(f"{job.run.path} trained on an earlier {new[key]}: use another --run")
        before, now = ("off" if value is None else value for value in (old[key], new[key]))
        raise InputError(
            f"{job.run.path} was trained with {key}={before}, and this campaign has {key}={now}: "
            f"use another --run, or --set {key}={before}"
        )
    return aims_higher
