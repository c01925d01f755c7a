"""Checking many levels, here or on a Dask scheduler's workers."""

from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import batched

from mariorl import machine
from mariorl.campaign import cluster
from mariorl.errors import InputError
from mariorl.game.level import Level
from mariorl.levels.selection import Entry
from mariorl.routes import checking
from mariorl.routes.checking import Check

_AT_ONCE = 256


def _on_a_worker(level: Level, seed: int, steps: int) -> Check:
    machine.limit_threads(1)
    return checking.check(level, seed, steps)


def check_all(
    entries: Mapping[str, Entry], seed: int, steps: int, scheduler: str | None
) -> Iterator[tuple[str, Check]]:
    """Each level's check, in order. Files are read here, so workers need no shared disk."""
    levels = ((name, checking.read(name, entry)) for name, entry in entries.items())
    if scheduler is None:
        for name, level in levels:
            yield name, checking.check(level, seed, steps) if isinstance(level, Level) else level
        return
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: install mariorl with its [campaign] extra")
    with cluster.connected(scheduler, 0) as client:
        for batch in batched(levels, _AT_ONCE):
            futures = {
                name: client.submit(_on_a_worker, level, seed, steps, pure=False)
                for name, level in batch
                if isinstance(level, Level)
            }
            for name, level in batch:
                yield name, futures[name].result() if isinstance(level, Level) else level
