"""Teach an agent to clear Super Mario Bros. with Stable-Baselines3 PPO."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mariorl.errors import InputError, RunError

if TYPE_CHECKING:
    from mariorl.api import (
        compare,
        evaluate,
        experiment,
        failure_map,
        load,
        make_vec_env,
        rank,
        record,
        reel,
        train,
        wrap,
    )

__all__ = [
    "InputError",
    "RunError",
    "compare",
    "evaluate",
    "experiment",
    "failure_map",
    "load",
    "make_vec_env",
    "rank",
    "record",
    "reel",
    "train",
    "wrap",
]

# An OpenMP thread with no work spins for milliseconds by default, and on a busy machine that takes
# the core from the thread that it waits for. These are read once, when torch or Numba loads OpenMP.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("KMP_BLOCKTIME", "1")


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `mariorl --help` does not wait for it."""
    if name in __all__:
        return getattr(import_module("mariorl.api"), name)
    raise AttributeError(f"module 'mariorl' has no attribute {name!r}")
