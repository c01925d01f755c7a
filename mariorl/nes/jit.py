"""How kernels are compiled and cached, and how they share records with Python."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from functools import cache as once
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, serialize, types
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from mariorl.nes import cache
from mariorl.nes.callees import Callee

# Kernels allocate nothing, so reference counting is off; it would cost more than they do.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
REORDERING = {"reassoc", "contract", "nsz"}
# In the order of the layers: a kernel calls only what is in its own entry or an earlier one.
_KERNEL_SOURCES = ("nes/*.py", "game/*.py", "envs/kernels.py", "networks/kernels.py")
_linked_functions: dict[str, Any] = {}


def host() -> tuple[str, str, str]:
    """The triple, the name and the features of the CPU for which Numba compiles."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


@once
def _sources_digest(file: Path) -> str:
    """A hash of a kernel's own file, and of all that it may call."""
    called = []
    for pattern in _KERNEL_SOURCES:
        called.append(pattern)
        if file in cache.PACKAGE.glob(pattern):
            break
    return cache.source_digest(*called) + hashlib.sha256(file.read_bytes()).hexdigest()


class _KernelCache(NullCache):  # type: ignore[misc]
    """Keeps a function's compiled forms in `cache`.

    Numba's own cache notices edits only to a function's own file, and raises an exception when a
    file is damaged or no folder can be written.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._sources = _sources_digest(Path(inspect.getfile(function)))

    def _path(self, signature: Any) -> Path:
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        return cache.path_of(self._name, self._sources, str(signature), tools, host())

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (data := cache.read(self._path(signature))) is None:
            return None
        rtsys.initialize(context)  # Numba would also import its whole compiler, which is slow
        return CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # such addresses hold in this process only
            cache.write(self._path(signature), serialize.dumps(compiled._reduce()))


def cached(compiled: Any, function: Callable[..., Any]) -> Any:
    """Have something that Numba compiles kept on disk, under a function's name."""
    compiled._cache = _KernelCache(function)
    return compiled


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other kernels call, into each of them."""
    return cast(F, Callee(function, forceinline=True, **OPTIONS))


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other kernels call, and that is too large to copy."""
    return cast(F, Callee(function, forceinline=False, **OPTIONS))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    return cast(F, cached(numba.njit(nogil=True, **OPTIONS)(function), function))


def fast_math_subroutine[F: Callable[..., Any]](function: F) -> F:
    """A `subroutine` whose sums may be reordered, so that they can use vector instructions."""
    return cast(F, Callee(function, fastmath=REORDERING, **OPTIONS))


def linked[F: Callable[..., int | None]](function: F) -> F:
    """Compile a function once, for kernels and translated code to call by address.

    Numba otherwise optimises a callee again inside each caller, at every level. Parameters are
    records or integers.
    """
    hints = get_type_hints(function)
    returned = types.int64 if hints.pop("return") is int else types.void
    parameters = tuple(numba.from_dtype(dtype_of(hint)) for hint in hints.values())
    compiled = cached(CFunc(function, (parameters, returned), {}, OPTIONS), function)
    compiled.compile()
    symbol = f"{function.__module__}.{function.__name__}".replace(".", "_")
    _linked_functions[symbol] = compiled
    llvmlite.binding.add_symbol(symbol, compiled.address)
    return cast(F, types.ExternalFunction(symbol, returned(*parameters)))


def address_of(function: Any) -> int:
    """Where the machine code of a `linked` function starts."""
    address: int = _linked_functions[function.symbol].address
    return address


@once
def dtype_of(hint: Any) -> np.dtype[Any]:
    """The storage of an annotation. A class becomes a record, which kernels use as that class.

    An array field is written `Annotated[Array, element type, shape]`.
    """
    if hint in (int, float, bool):
        return np.dtype({int: np.int64, float: np.float64, bool: np.bool_}[hint])
    if get_args(hint):
        _, element, shape = get_args(hint)
        return np.dtype((element, shape))
    fields = get_type_hints(hint, include_extras=True)
    return np.dtype([(name, dtype_of(field)) for name, field in fields.items()], align=True)


def records(layout: type, count: int = 1) -> Any:
    """An array of zeroed records."""
    return np.zeros(count, dtype_of(layout))


def _copy(_: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(builder, *arguments, cgutils.intp_t(source.size), 1)
        return context.get_dummy_value()

    return types.void(source, source), emit


def _call(_: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        passed = cgutils.unpack_tuple(builder, values[1])
        callee = ir.FunctionType(ir.VoidType(), [value.type for value in passed])
        builder.call(builder.inttoptr(values[0], callee.as_pointer()), passed)
        return context.get_dummy_value()

    return types.void(types.int64, arguments), emit


copy: Any = intrinsic(_copy)
"""`copy(target, source)` overwrites a record in one block; assignment goes byte by byte."""

call: Any = intrinsic(_call)
"""`call(address, arguments)` runs a C function with a tuple of records and integers."""
