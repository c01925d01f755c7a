"""Running jobs on Dask. Their files come back to this process's disk."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import cloudpickle

from mariorl import machine
from mariorl.campaign import campaigns, cluster, jobs
from mariorl.campaign.campaigns import Job
from mariorl.campaign.jobs import Channel
from mariorl.errors import InputError

_SECONDS_PER_POLL = 1.0
MAX_QUEUED = 64
"""Submitted jobs that have no worker yet. Each holds a lock, and so an open file."""


def run_jobs(
    waiting: Iterator[Job], count: int, scheduler: str | None, on_change: Callable[[], None],
    folder: AbstractContextManager[None] | None = None, queued: int = MAX_QUEUED,
    at_once: int | None = None, on_gpu: bool = False,
) -> None:  # fmt: skip
    """Run `count` jobs, keeping each one's state and folder up to date.

    A job is taken from `waiting` only when there is room for it, so it may depend on the others:
    on a worker or among the `queued`, and with no more than `at_once` in all.
    The `folder` is entered once the scheduler has answered, so that a mistake creates nothing.
    """
    if not count:
        return
    at_once, campaign = at_once or count, f"mariorl-{uuid.uuid4().hex}"
    workers = min(cluster.most_local_workers(on_gpu), at_once)
    threads = 1 if scheduler else machine.cores() // workers
    with (
        cluster.connected(scheduler, workers) as client,
        folder or nullcontext(),
        ExitStack() as stack,
    ):
        client.set_metadata([campaign, "running"], True)
        stack.callback(client.set_metadata, [campaign], {})  # this stops the jobs
        tasks: list[_Task] = []
        while count or tasks:
            limit = min(max(len(client.nthreads()), 1) + queued, at_once)
            while count and len(tasks) < limit:
                task, count = _Task(client, campaign, next(waiting)), count - 1
                stack.callback(task.lock.close)
                if task.submit(threads, priority=count):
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
            campaigns.check(job)  # the run may have been trained since the campaign was planned
        except InputError as error:
            self._end("failed", {"error": str(error)})
            return False
        channel.put(self._client, "files", jobs.read_files(job.run))
        values = job.values | {"device": jobs.device(job.values)}
        arguments = (
            channel,
            values,
            str(job.run.path),
            threads,
            job.is_trial,
            cloudpickle.dumps(job.custom),
            job.init,
        )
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
            if job.is_pruned:
                self._channel.put(self._client, "stop", True)
            return True
        try:
            contents, result = self._future.result()
        except Exception as error:  # whatever one job did, the others go on
            if job.is_pruned:
                self._end("pruned", job.progress)
            else:
                self._end("failed", {"error": cluster.cause(error)})
        else:
            jobs.write_files(contents, job.run)
            self._end("done", result)
        self._future.release()
        return False

    def _end(self, state: str, progress: dict[str, Any]) -> None:
        self._job.state, self._job.progress = state, progress
        self._channel.put(self._client, "files", None)
        self.lock.close()
