"""Training stages times seeds on Dask. Results come back to this process's disk."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mariorl import files, machine
from mariorl.campaign import jobs
from mariorl.campaign.jobs import Mailbox
from mariorl.config import sources
from mariorl.config.settings import Choices, Count, Model
from mariorl.errors import InputError, quoted
from mariorl.runs import folder
from mariorl.runs.folder import CAMPAIGN, Run
from mariorl.training import planning

HOME = folder.HOME / "campaign"
_SECONDS_PER_LOOK = 1.0
_SECONDS_TO_CONNECT = 10
_LOCAL = {
    "distributed.worker.daemon": False,  # a daemon may have no children, as nes-py's games are
    # Dask's own monitoring wakes 150 times a second, and takes that time from training.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    # Dask would have freed memory go back to the system at once, to be faulted in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class _Size(Model):
    seeds: Annotated[Count, Field(ge=1, le=100)] = 1


@dataclass
class Job:
    """One stage with one seed."""

    run: Run
    values: dict[str, Any]
    state: str
    """`waiting`, `starting`, `training`, `done` or `failed`."""
    news: dict[str, Any] = field(default_factory=dict)
    """Progress while it trains, then the published evaluation, or the `error`."""


def plan(values: sources.Values, seeds: object, path: Path) -> list[Job]:
    """The jobs, each checked against what the folder already holds of it."""
    asked = sources.checked(Choices, values)
    count = sources.checked(_Size, sources.normalised({"seeds": seeds})).seeds
    if Run(path).exists or path.is_file():
        raise InputError(f"{path} is not a campaign's folder: use another --run")
    if not find_spec("distributed"):
        raise InputError("campaigns need Dask: install mariorl with its [campaign] extra")
    planned = []
    for stage in asked.stages:
        for seed in range(asked.seed, asked.seed + count):
            run = Run(path / f"{stage}_{asked.obs}_seed{seed}")
            own = {**values, "stage": stage, "seed": seed}
            checked = planning.plan(own, run.path, resume=run.exists, here=False)
            result = run.result() if run.exists and checked.settings == run.settings() else None
            planned.append(Job(run, own, "done" if result else "waiting", result or {}))
    return planned


@contextmanager
def _connected(scheduler: str | None, workers: int) -> Iterator[Any]:
    import dask
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        address: Any = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL))
            cluster = LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", memory_limit=0,
                dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )  # fmt: skip
            address = stack.enter_context(cluster)
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"no Dask scheduler answers at {quoted(scheduler)}: "
                "start one, or leave out --scheduler"
            ) from None
        yield stack.enter_context(client)


def carry_out(
    planned: list[Job], path: Path, scheduler: str | None, on_change: Callable[[], None]
) -> None:
    """Run the jobs that are not done, keeping each one's state and folder up to date."""
    todo = [job for job in planned if job.state != "done"]
    if not todo:
        return
    workers, name = min(machine.cores(), len(todo)), f"mariorl-{uuid.uuid4().hex}"
    threads = 1 if scheduler else machine.cores() // workers
    with _connected(scheduler, workers) as client, Run(path).writing():
        files.write(path / CAMPAIGN, json.dumps({"format": folder.FORMAT}) + "\n")
        client.set_metadata([name, "wanted"], True)
        running = []
        for index, job in enumerate(todo):
            mailbox = Mailbox(name, job.run.name)
            work = mailbox, job.values, jobs.pack(job.run), threads
            future = client.submit(jobs.train, *work, key=f"{name}-{mailbox.job}", priority=-index)
            running.append((job, mailbox, future))
        try:
            while running:
                time.sleep(_SECONDS_PER_LOOK)
                running = [each for each in running if _follow(client, *each)]
                on_change()
        finally:
            client.set_metadata([name], {})


def _follow(client: Any, job: Job, mailbox: Mailbox, future: Any) -> bool:
    """Take in a job's news; returns whether it is still going. Dask retries a lost worker's job."""
    ended, news = future.done(), mailbox.get(client, "news")
    if news and news["saved"] != job.news.get("saved", 0):
        _store(mailbox.get(client, "parcel"), job.run)
    if news:
        job.state, job.news = news["state"], news
    if ended:
        try:
            parcel = future.result()
        except Exception as error:  # whatever one job did, the others go on
            job.state, job.news = "failed", {"error": str(error) or type(error).__name__}
        else:
            _store(parcel, job.run)
            job.state, job.news = "done", job.run.result() or {}
        mailbox.put(client, "parcel", None)
    return not ended


def _store(parcel: jobs.Parcel, run: Run) -> None:
    with run.writing():
        jobs.unpack(parcel, run)
