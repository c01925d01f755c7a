"""A campaign of named arms, each of which may have code of its user's own."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mariorl.campaign import campaigns, dispatch
from mariorl.campaign.campaigns import MAX_JOBS, Job
from mariorl.campaign.jobs import device
from mariorl.config import sources
from mariorl.config.settings import Choices
from mariorl.errors import InputError, RunError, quoted
from mariorl.levels.selection import Selection
from mariorl.networks.custom import Custom
from mariorl.progress import Progress
from mariorl.runs.folder import Run

_FEWEST_SEEDS = 3  # with two, a seed that fails to learn misleads any interval too often
_SHARED = ("stage", "seed")
_FAIR = {"target": "off", "steps": 1_000_000}  # an arm that stopped at a target would have less

type Arms = dict[str, list[list[Job]]]
"""For each arm and each of its seeds, a job for each level."""


def _jobs(name: str, given: dict[str, Any], seeds: int, path: Path) -> list[list[Job]]:
    custom = Custom.taken_from(given, given.pop("callback", None))
    values = sources.given(given.pop("preset", None), given.pop("config", None), given)
    values = (_FAIR | {"steps": "off"} if "minutes" in values else _FAIR) | values
    asked, stem = sources.checked(Choices, values), re.sub(r"[^\w+-]+", "_", name).lower()[:60]
    stages = [asked.stage] if asked.is_endless else [Selection([each]) for each in asked.levels]
    if seeds * len(stages) > MAX_JOBS:
        raise InputError(
            f"an arm is over the limit of {MAX_JOBS:,} runs: give fewer levels or seeds"
        )
    return [
        [
            Job(
                Run(path / f"{stem}_{stage}_seed{seed}"),
                values | {"stage": stage, "seed": seed},
                custom=custom,
            )
            for stage in stages
        ]
        for seed in range(asked.seed, asked.seed + seeds)
    ]


def train(
    arms: Mapping[str, Mapping[str, Any]], shared: dict[str, Any], seeds: int, path: Path,
    scheduler: str | None, progress: Progress,
) -> Arms:  # fmt: skip
    """Train whatever the folder still lacks."""
    if not isinstance(arms, Mapping) or len(arms) < 2 or seeds not in range(_FEWEST_SEEDS, 101):
        raise InputError(
            "an experiment needs 3 to 100 seeds, and two arms or more: write such as "
            '{"baseline": {}, "slow": {"learning_rate": 0.001}}'
        )
    for name, own in arms.items():
        if not isinstance(own, Mapping) or own.keys() & _SHARED:
            raise InputError(
                f"the arm {quoted(name)} must be a dictionary of settings, less stage and seed, "
                "which all arms share: give those beside the arms"
            )
    planned = {str(n): _jobs(str(n), {**shared, **own}, seeds, path) for n, own in arms.items()}
    jobs = [job for arm in planned.values() for seed in arm for job in seed]
    if len({job.run for job in jobs}) < len(jobs):
        raise InputError("two arms would share a folder: make their names differ in their letters")
    waiting = [job for job in campaigns.checked(jobs, path) if job.state != "done"]
    on_gpu = any(device(job.values) != "cpu" for job in waiting)
    folder = campaigns.opened(path, waiting)

    def report() -> None:
        progress("Training", sum(job.state == "done" for job in jobs) / len(jobs))

    dispatch.run_jobs(iter(waiting), len(waiting), scheduler, report, folder, on_gpu=on_gpu)
    for job in (job for job in jobs if job.state == "failed"):
        raise RunError(f"{job.run.path} failed: {job.progress['error']}. The other runs are kept")
    return planned
