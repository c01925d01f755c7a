"""A hash of what a user's function or class does, which tells two of one name apart.

It covers the bytecode, and the values that this refers to: defaults, closures, globals and
attributes. Installed libraries count by name alone. Nothing is called.
"""

import hashlib
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from mariorl.networks.custom import Custom
from mariorl.runs.lineage import Code

_DIGITS = 16
_OF_ANY_CALLBACK = {"n_calls", "num_timesteps", "verbose", "locals", "globals", "parent", "model"}
_LIBRARIES = sys.prefix, sys.base_prefix, str(Path(__file__).parent.parent)


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _members(thing: Any, own_module: str) -> Iterable[Any]:
    """What a thing is made of."""
    if isinstance(thing, list | tuple | dict):
        return list(thing.items()) if isinstance(thing, dict) else thing
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, thing.co_consts
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, MethodType | staticmethod | classmethod | property):
        return [getattr(thing, key, None) for key in ("__func__", "__self__", "fget")]
    module = getattr(thing, "__module__", "builtins")
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if module != own_module and (module in sys.stdlib_module_names or file.startswith(_LIBRARIES)):
        return ()
    if isinstance(thing, FunctionType):
        used = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        cells = [cell.cell_contents for cell in thing.__closure__ or () if cell != CellType()]
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, used
    kept = getattr(thing, "__dict__", {}).items()
    attributes = [pair for pair in kept if not pair[0].startswith("__") or callable(pair[1])]
    return attributes, thing.__bases__ if isinstance(thing, type) else type(thing)


def _name(thing: Any) -> str:
    named = thing.func if isinstance(thing, partial) else thing
    is_named = isinstance(named, FunctionType | MethodType | ModuleType | type | np.ufunc)
    return str((named if is_named else type(named)).__name__)


def of(kind: Any, thing: Any, values: Any = None) -> Code:
    """The name and the fingerprint of a thing, with any other `values` that it works by."""
    digest, waiting, met = hashlib.sha256(), [values, thing], {}
    own_module = getattr(getattr(thing, "func", thing), "__module__", "")
    while waiting:
        each = waiting.pop()
        if isinstance(each, int | float | str | bytes | set | frozenset | None):
            plain = sorted(map(repr, each)) if isinstance(each, set | frozenset) else each
            digest.update(repr(plain).encode(errors="replace"))
        elif hasattr(type(each), "tolist"):  # an array or a tensor
            digest.update(repr(each.tolist()).encode())
        elif id(each) not in met:
            met[id(each)] = each  # kept, so that no other thing gets its id
            digest.update(_name(each).encode())
            waiting += _members(each, own_module)
    return Code(kind=kind, name=_name(thing), fingerprint=digest.hexdigest()[:_DIGITS])


def of_all(custom: Custom) -> list[Code]:
    """Those of a run's parts. A callback's texts, such as where it saves, do not count."""
    parts = {"reward function": custom.reward, "network": custom.network}
    found = [of(kind, part) for kind, part in parts.items() if part]
    for callback in custom.callbacks:
        own = {key: value for key, value in vars(callback).items() if key not in _OF_ANY_CALLBACK}
        values = {key: value for key, value in own.items() if not isinstance(value, str)}
        found.append(of("callback", type(callback), values))
    return found
