"""From LLVM modules to machine code in this process, by way of cached object files.

The code refers to no data and to no symbol outside its module. It finds everything through its
parameters, so it runs wherever it is loaded.
"""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding, ir

from mariorl.nes import cache
from mariorl.nes.jit import host
from mariorl.nes.values import WORD

# All that decides the emitted code: the emitter, and the constants and records that it uses.
_EMITTER = "addresses discovery instructions jit native opcodes processor state translator values"
_EMITTER_SOURCES = tuple(f"nes/{name}.py" for name in _EMITTER.split())
_EXPORTS = "exports"
_OPTIMISATION_LEVEL = 2


def declare(module: Any, name: str, signature: Any) -> Any:
    """A new function. It uses no vector registers, whose constants would be data."""
    function = ir.Function(module, signature, name)
    function.attributes.add("nounwind")
    function.attributes.add("noimplicitfloat")
    return function


def export(module: Any, functions: Mapping[int, Any]) -> None:
    """Give a module its table of functions: their count, their keys, and then their addresses."""
    addresses = [function.ptrtoint(WORD) for function in functions.values()]
    words = [WORD(len(functions)), *map(WORD, functions), *addresses]
    table = ir.GlobalVariable(module, ir.ArrayType(WORD, len(words)), _EXPORTS)
    table.initializer = ir.Constant(table.value_type, words)


def target_machine(triple: str, cpu: str = "", features: str = "") -> Any:
    """A code generator whose jumps between functions are relative."""
    if "windows" in triple:
        triple += "-elf"  # LLVM's loader takes no other format there
    return binding.Target.from_triple(triple).create_target_machine(
        cpu, features, _OPTIMISATION_LEVEL, reloc="pic", codemodel="small"
    )


def _parse(module: Any, machine: Any) -> Any:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return binding.parse_assembly(str(module))


def compile_object(module: Any, machine: Any) -> bytes:
    """An object file. The emitter folds constants itself, so no pass runs but code generation."""
    parsed = _parse(module, machine)
    parsed.verify()
    code: bytes = machine.emit_object(parsed)
    return code


class Library:
    """A module's machine code, which stays loaded for as long as this object lives.

    `build` runs only if the cache has no code of that name for the key, the emitter and the host.
    """

    def __init__(self, name: str, key: str, build: Callable[[], Any]) -> None:
        emitter = cache.source_digest(*_EMITTER_SOURCES), llvmlite.__version__
        path, machine = cache.path_of(name, key, emitter, host()), target_machine(*host())
        if (code := cache.read(path)) is None:
            code = compile_object(build(), machine)
            cache.write(path, code)
        self._engine = binding.create_mcjit_compiler(_parse(ir.Module(), machine), machine)
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, function: str) -> int:
        """Where a function that is not internal starts."""
        address: int = self._engine.get_function_address(function)
        return address

    def fill(self, table: Any) -> None:
        """Write the address of each exported function into an array, at its key."""
        start = self._engine.get_global_value_address(_EXPORTS)
        count = ctypes.c_int64.from_address(start).value
        words = np.frombuffer((ctypes.c_int64 * (1 + 2 * count)).from_address(start), np.int64)
        keys, addresses = words[1:].reshape(2, count)
        table[keys] = addresses
