"""Compiling the functions that only kernels call, as far as LLVM IR and no further.

Each kernel links the IR of its callees and optimises the whole. Numba would also optimise every
callee alone, and make machine code of it that never runs, which doubles the time to compile.
"""

from collections.abc import Callable
from typing import Any

from numba import _dynfunc
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _IrLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _IrCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _IrLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # With no code to enter, the entry point is only the key by which callers find the IR.
        module = compiled.fndesc.lookup_module()
        key = _dynfunc.make_function(module, function.__name__, "", 0, compiled.environment, ())
        context.insert_user_function(key, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=key)


class Callee(CPUDispatcher):  # type: ignore[misc]
    """A function that kernels can call, and Python cannot."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_IrCompiler)

    def __call__(self, *_: Any, **__: Any) -> None:
        raise TypeError(f"only kernels can call {self.__name__}: make it a kernel")

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile once for all integer constants, and not for each. Inlining still folds them."""
        general = [
            each.literal_type if isinstance(each, types.IntegerLiteral) else each
            for each in arguments
        ]
        return super().get_call_template(general, keywords)
