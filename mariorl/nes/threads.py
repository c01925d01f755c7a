"""Kernels that run on Numba's threads.

Numba optimises all that a `prange` loop calls three times over. So there is one such loop, which
calls a kernel's task by its address, with the address of its arguments.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, Concatenate

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from mariorl.nes.jit import OPTIONS, cached, call, subroutine


def _loop(task: int, arguments: int, count: int) -> None:
    for index in numba.prange(count):
        call(task, (arguments, numba.int64(index)))


@cache
def _compiled_loop() -> Any:
    loop = cached(CFunc(_loop, ((types.int64,) * 3, types.void), {}, {"parallel": True}), _loop)
    loop.compile()
    return loop


def _packer(callee: Any) -> Any:
    """An intrinsic that gives a C function for a task, and puts its arguments on the stack."""

    def typed(_: Any, arguments: Any) -> Any:
        callee.compile(wanted := (types.int64, *arguments))
        compiled, word = callee.overloads[wanted], cgutils.intp_t

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            packed = cgutils.alloca_once_value(builder, values[0])
            task = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [word, word]), "task")
            task.linkage, inner = "internal", ir.IRBuilder(task.append_basic_block())
            rest = cgutils.unpack_tuple(
                inner, inner.load(inner.inttoptr(task.args[0], packed.type))
            )
            context.add_linking_libs([compiled.library])
            passed = [task.args[1], *rest]
            context.call_internal_no_propagate(inner, compiled.fndesc, compiled.signature, passed)
            inner.ret_void()
            addresses = [builder.ptrtoint(each, word) for each in (task, packed)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return numba.typeof((0, 0))(arguments), emit

    return intrinsic(typed)


def parallel_kernel[**P](
    function: Callable[Concatenate[int, P], None],
) -> Callable[Concatenate[int, P], None]:
    """Compile a task. Its first parameter is its index, and for its caller the number of tasks.

    A lone task uses no thread pool, which a forked process could not use.
    """
    pack = _packer(subroutine(function))

    def run(loop: int, count: int, arguments: Any) -> None:
        task, packed = pack(arguments)
        if loop:
            call(loop, (task, packed, count))
        else:
            call(task, (packed, 0))

    run.__module__, run.__qualname__ = function.__module__, f"{function.__name__}_on_threads"
    compiled = cached(numba.njit(nogil=True, **OPTIONS)(run), function)

    def launch(count: int, /, *arguments: P.args, **_: P.kwargs) -> None:
        compiled(_compiled_loop().address if count > 1 else 0, count, arguments)

    return launch
