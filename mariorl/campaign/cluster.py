"""Connecting to a Dask scheduler, or starting a cluster on this machine."""

import logging
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

from mariorl import machine
from mariorl.errors import InputError, quoted

_SECONDS_TO_CONNECT = 10
_BYTES_PER_WORKER = 1_500_000_000  # a job takes about 1 GB, and the system needs some too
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


def most_local_workers(on_gpu: bool) -> int:
    """One for each core, as far as the memory goes, or only one where all would open one GPU."""
    from distributed.system import MEMORY_LIMIT

    return 1 if on_gpu else max(min(machine.cores(), MEMORY_LIMIT // _BYTES_PER_WORKER), 1)


def cause(error: Exception) -> str:
    """Why a job failed. Dask's own text for workers that died names no cause."""
    from distributed import KilledWorker

    if not isinstance(error, KilledWorker):
        return str(error) or type(error).__name__
    if limit := error.last_worker.memory_limit:
        return (
            f"its workers kept dying, probably at Dask's memory limit of {limit / 1e6:,.0f} MB: "
            "start them with --memory-limit 0"
        )
    return "its workers kept dying, probably for lack of memory: free some, or use fewer workers"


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
def connected(scheduler: str | None, workers: int) -> Iterator[Any]:
    """A client of the scheduler, or with none, of a local cluster of so many workers."""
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
