"""How kernels are compiled and cached, and the few things that Numba lacks for an emulator."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast, get_args, get_type_hints

import llvmlite.binding
import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from platformdirs import user_cache_path

# Kernels allocate nothing, so reference counting is off; it would cost more than they do.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_REORDERING = {"reassoc", "contract", "nsz"}
_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = ("nes/*.py", "game/*.py", "envs/kernels.py", "learn/kernels.py")
_linked_functions: list[object] = []


def _cache_folder() -> Path:
    """Numba notices edits only to a kernel's own file, so the name hashes all that they call."""
    files = sorted(file for pattern in _KERNEL_SOURCES for file in _PACKAGE.glob(pattern))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return user_cache_path("mariorl") / digest[:16]


CACHE_FOLDER = _cache_folder()


@contextmanager
def _our_cache() -> Iterator[None]:
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        yield
    finally:
        config.CACHE_DIR = theirs


def inline[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other kernels call, into each of them."""
    return cast(F, numba.njit(forceinline=True, **_INTERNAL)(function))


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other kernels call, and that is too large to copy."""
    return cast(F, numba.njit(forceinline=False, **_INTERNAL)(function))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and keep it on disk."""
    with _our_cache():
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def parallel_kernel[F: Callable[..., Any]](function: F) -> F:
    """A `kernel` whose `prange` loop runs on threads."""
    with _our_cache():
        return cast(F, numba.njit(cache=True, nogil=True, parallel=True)(function))


def fast_math_subroutine[F: Callable[..., Any]](function: F) -> F:
    """A `subroutine` whose sums may be reordered, so that they can use vector instructions."""
    return cast(F, numba.njit(fastmath=_REORDERING, **_INTERNAL)(function))


def linked[F: Callable[..., None]](function: F) -> F:
    """Compile a function once, for kernels to call by address.

    Numba otherwise optimises a callee again inside each caller, at every level, which for the
    interpreter adds up to minutes. Parameters are records or integers.
    """
    hints = [hint for name, hint in get_type_hints(function).items() if name != "return"]
    signature = types.void(*(numba.from_dtype(dtype_of(hint)) for hint in hints))
    with _our_cache():
        compiled = numba.cfunc(signature, cache=True, **_OPTIONS)(function)
    _linked_functions.append(compiled)
    symbol = f"mariorl_{function.__name__}"
    llvmlite.binding.add_symbol(symbol, compiled.address)
    return cast(F, types.ExternalFunction(symbol, signature))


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


def _local_like(_: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        words = cgutils.alloca_once(builder, cgutils.intp_t, size=-(-record.size // 8))
        return builder.bitcast(words, arguments[0].type)

    return record(record), emit


copy: Any = intrinsic(_copy)
"""`copy(target, source)` overwrites a record in one block; assignment goes byte by byte."""

local_like: Any = intrinsic(_local_like)
"""A record of the same type on the stack, from where the compiler moves it into registers."""


def switch(function: Any, cases: Mapping[int, tuple[int, ...]], otherwise: tuple[int, ...]) -> Any:
    """Build `dispatch(key, arguments)`, which calls `function(*cases[key], *arguments)`.

    Each case passes constants to an `inline` function, so the compiler keeps only the branches
    that the case takes, and `dispatch` is a single jump table.
    """

    rows = sorted({*cases.values(), otherwise})

    def dispatch(typing: Any, key: Any, arguments: Any) -> Any:
        callee = typing.resolve_value_type(function)
        constants = [types.int64 for _ in otherwise]
        signature = callee.get_call_type(typing, (*constants, *arguments), {})

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            call = context.get_function(callee, signature)
            rest = cgutils.unpack_tuple(builder, values[1])
            blocks = {row: builder.append_basic_block() for row in rows}
            done = builder.append_basic_block()
            table = builder.switch(values[0], blocks[otherwise])
            for number, row in cases.items():
                table.add_case(number, blocks[row])
            for row, block in blocks.items():
                builder.position_at_end(block)
                call(builder, [*(context.get_constant(types.int64, c) for c in row), *rest])
                builder.branch(done)
            builder.position_at_end(done)
            return context.get_dummy_value()

        return types.void(types.int64, arguments), emit

    return intrinsic(dispatch)
