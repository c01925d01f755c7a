"""Training stages times seeds on Dask. Results come back to this process's disk."""

import json
import logging
import signal
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from mariorl import files, machine
from mariorl.campaign import jobs
from mariorl.campaign.jobs import Channel
from mariorl.config import sources
from mariorl.config.settings import Choices, Count, Model
from mariorl.errors import InputError, quoted
from mariorl.runs import folder
from mariorl.runs.folder import CAMPAIGN, Run
from mariorl.training import planning

HOME = folder.HOME / "campaign"
_SECONDS_PER_POLL = 1.0
_SECONDS_TO_CONNECT = 10
_MAX_QUEUED = 64  # submitted jobs that have no worker yet; each holds a lock, so an open file
_BUDGET = {"steps", "minutes"}
_FREE_TO_CHANGE = {"device", "checkpoint_seconds", "keep_every"}  # these define no experiment
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_LOCAL_CLUSTER_CONFIG = {
    "distributed.worker.daemon": False,  # nes-py's games are children, which a daemon cannot have
    # Dask's own monitoring wakes 150 times a second, and takes that time from training.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    # By default, Dask has malloc return freed memory at once, which costs page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class _Size(Model):
    seeds: Annotated[Count, Field(ge=1, le=100)] = 1


class _Manifest(BaseModel):
    """The contents of `campaign.json`."""

    format: int = folder.FORMAT
    settings_given: dict[str, list[str]] = {}
    """For each job, the names of the settings that its command gave."""


@dataclass
class Job:
    """One stage with one seed."""

    run: Run
    values: dict[str, Any]
    state: str = "waiting"
    """`waiting`, `starting`, `training`, `done` or `failed`."""
    progress: dict[str, Any] = field(default_factory=dict)
    """Its figures while it trains, then the published evaluation, or the `error`."""


def plan(values: sources.Values, seeds: object, path: Path) -> list[Job]:
    """The jobs, each checked against what the folder already holds of it."""
    asked = sources.checked(Choices, values)
    count = sources.checked(_Size, sources.normalised({"seeds": seeds})).seeds
    if Run(path).exists or path.is_file():
        raise InputError(f"{path} is not a campaign's folder: use another --run")
    if not find_spec("distributed"):
        raise InputError("campaigns need Dask: install mariorl with its [campaign] extra")
    given_before = _read_manifest(path).settings_given
    planned = []
    for stage in asked.stages:
        for seed in range(asked.seed, asked.seed + count):
            run = Run(path / f"{stage}_{asked.obs}_seed{seed}")
            job = Job(run, {**values, "stage": stage, "seed": seed})
            extended = _check(job, given_before.get(run.name, ()))
            if not extended and (result := run.result()):
                job.state, job.progress = "done", result
            planned.append(job)
    return planned


def _read_manifest(path: Path) -> _Manifest:
    file = path / CAMPAIGN
    if not file.exists():
        return _Manifest()
    data = files.read_json(file, "campaign file", 100 * sources.MAX_BYTES)
    files.check_version(data.get("format"), folder.FORMAT, "campaign file", file)
    try:
        return _Manifest(**data)
    except ValidationError:
        raise InputError(f"{file} is damaged: use an intact copy, or delete it") from None


def _check(job: Job, given_before: Iterable[str] = ()) -> bool:
    """Refuse settings that differ from those of the job's run; returns whether its budget grows.

    A setting that was given before and is left out now asks for its default. One that was never
    given is not compared, since defaults follow the worker's hardware and the release.
    """
    if not job.run.exists:
        planning.plan(job.values, job.run.path, here=False)
        return False
    settings = sources.resolve(job.values)
    old, new = job.run.settings().model_dump(), settings.model_dump()
    compared = {*job.values, *given_before} - _FREE_TO_CHANGE - settings.unused.keys()
    changed = [key for key in new if key in compared and new[key] != old[key]]
    if not (refused := [key for key in changed if key not in _BUDGET]):
        if planning.plan(job.values, job.run.path, resume=True, here=False).extended:
            return True
        refused = changed
    if refused:
        key = refused[0]
        before, now = ("off" if value is None else value for value in (old[key], new[key]))
        raise InputError(
            f"{job.run.path} was trained with {key}={before}, and this campaign has {key}={now}: "
            f"use another --run, or --set {key}={before}"
        )
    return False


def _start_local_cluster(stack: ExitStack, workers: int) -> Any:
    """A cluster on loopback, which the stack closes.

    A terminal sends Ctrl-C to the workers too, but it is the client that stops them. They inherit
    this thread's signal mask, or on Windows ignore the signal once they have started.
    """
    from distributed import LocalCluster

    if sys.platform != "win32":
        resource_tracker.ensure_running()  # started later, it would unblock the signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", memory_limit=0,
        dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL, preload=[_IGNORE_CTRL_C],
    )  # fmt: skip
    return stack.enter_context(cluster)


@contextmanager
def _connected(scheduler: str | None, workers: int) -> Iterator[Any]:
    import dask
    from distributed import Client

    with ExitStack() as stack:
        address: Any = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_CLUSTER_CONFIG))
            # In a thread, so that Ctrl-C waits until there is a whole cluster to close.
            with ThreadPoolExecutor(1) as thread:
                address = thread.submit(_start_local_cluster, stack, workers).result()
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"no Dask scheduler answers at {quoted(scheduler)}: "
                "start one, or leave out --scheduler"
            ) from None
        yield stack.enter_context(client)


def run_jobs(
    planned: list[Job], path: Path, scheduler: str | None, on_change: Callable[[], None]
) -> None:
    """Run the jobs that are not done, keeping each one's state and folder up to date."""
    waiting = deque(job for job in planned if job.state != "done")
    if not waiting:
        return
    workers, campaign = min(machine.cores(), len(waiting)), f"mariorl-{uuid.uuid4().hex}"
    threads = 1 if scheduler else machine.cores() // workers
    with _connected(scheduler, workers) as client, Run(path).writing(), ExitStack() as stack:
        manifest = _read_manifest(path)
        manifest.settings_given |= {job.run.name: sorted(job.values) for job in waiting}
        files.write(path / CAMPAIGN, json.dumps(manifest.model_dump()) + "\n")
        client.set_metadata([campaign, "running"], True)
        stack.callback(client.set_metadata, [campaign], {})  # this stops the jobs
        tasks: list[_Task] = []
        while waiting or tasks:
            limit = len(client.nthreads()) + _MAX_QUEUED
            while waiting and len(tasks) < limit:
                task = _Task(client, campaign, waiting.popleft())
                stack.callback(task.lock.close)
                if task.submit(threads, priority=len(waiting)):
                    tasks.append(task)
            time.sleep(_SECONDS_PER_POLL)
            tasks = [task for task in tasks if task.poll()]
            on_change()


class _Task:
    """A job on Dask. Its run is locked from when its files are read until the last come back."""

    def __init__(self, client: Any, campaign: str, job: Job) -> None:
        self._client, self._job, self._channel = client, job, Channel(campaign, job.run.name)
        self.lock = ExitStack()

    def submit(self, threads: int, priority: int) -> bool:
        """Hand the job to the scheduler; returns False if another process has its run."""
        job, channel = self._job, self._channel
        try:
            self.lock.enter_context(job.run.writing())
            _check(job)  # the run may have been trained since the campaign was planned
        except InputError as error:
            self._end("failed", {"error": str(error)})
            return False
        channel.put(self._client, "files", jobs.read_files(job.run))
        arguments = channel, job.values, str(job.run.path), threads
        key = f"{channel.campaign}-{channel.job}"
        self._future = self._client.submit(jobs.train, *arguments, key=key, priority=priority)
        return True

    def poll(self) -> bool:
        """Fetch progress and new files; returns whether the job is still going.

        Dask itself retries the job of a lost worker.
        """
        job, ended = self._job, self._future.done()
        if progress := self._channel.get(self._client, "progress"):
            if progress["saved"] != job.progress.get("saved", 0):
                jobs.write_files(self._channel.get(self._client, "files"), job.run)
            job.state, job.progress = progress["state"], progress
        if not ended:
            return True
        try:
            contents = self._future.result()
        except Exception as error:  # whatever one job did, the others go on
            self._end("failed", {"error": str(error) or type(error).__name__})
        else:
            jobs.write_files(contents, job.run)
            self._end("done", job.run.result() or {})
        self._future.release()
        return False

    def _end(self, state: str, progress: dict[str, Any]) -> None:
        self._job.state, self._job.progress = state, progress
        self._channel.put(self._client, "files", None)
        self.lock.close()
