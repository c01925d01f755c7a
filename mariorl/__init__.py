"""Teach an agent to clear Super Mario Bros. with Stable-Baselines3 PPO."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mariorl.errors import InputError, RunError

if TYPE_CHECKING:
    from mariorl.api import evaluate, load, make_vec_env, record, train

__all__ = ["InputError", "RunError", "evaluate", "load", "make_vec_env", "record", "train"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that `mariorl --help` does not wait for it."""
    if name in __all__:
        return getattr(import_module("mariorl.api"), name)
    raise AttributeError(f"module 'mariorl' has no attribute {name!r}")
