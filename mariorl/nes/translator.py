"""A program as machine code: a function for each block, and an interpreter for all the rest.

A block runs on through branches that are not taken, up to the start of another. It is entered only
if its last instruction must start before the cycle limit, and otherwise hands over to the
interpreter, which has a function for each opcode and checks the limit before every instruction.
"""

import hashlib
from typing import Any

from llvmlite import ir

from mariorl.nes import instructions, native
from mariorl.nes.addresses import ROM_START
from mariorl.nes.discovery import CodeMap, find_code
from mariorl.nes.jit import dtype_of
from mariorl.nes.opcodes import INSTRUCTIONS, JUMPS, UNDOCUMENTED, Instruction
from mariorl.nes.processor import CONVENTION, SIGNATURE, Processor
from mariorl.nes.state import Cartridge
from mariorl.nes.values import WORD, Value, below, bit_of

OPCODES = range(256)
# An entry point takes the console, the cartridge, the cycle limit and the canvas.
_ENTRY_SIGNATURE = ir.FunctionType(ir.VoidType(), [WORD] * 4)
_RARELY = [1, 1000]  # branch weights


def _declare(module: Any, name: str) -> Any:
    function = native.declare(module, name, SIGNATURE)
    function.calling_convention, function.linkage = CONVENTION, "internal"
    return function


def _builder(function: Any) -> Any:
    return ir.IRBuilder(function.append_basic_block())


def _is_short_of_time(cpu: Processor, cycles: int) -> Any:
    """The bit that says whether the limit is at most `cycles` away."""
    is_short = below(cpu.cycles_left(), cycles + 1)
    assert isinstance(is_short, Value)
    return bit_of(is_short)


def _emit_block(start: int, program: bytes, code: CodeMap, blocks: dict[int, Any]) -> None:
    """The check for time comes first, but is emitted last, when the block's length is known."""
    check, fallback, body = (_builder(blocks[start]) for _ in range(3))
    first = body.block
    cpu = Processor(body, program, blocks)
    cpu.pc = start
    while True:
        instruction, last_start = INSTRUCTIONS[program[cpu.pc]], cpu.most_cycles
        instructions.execute(cpu, instruction)
        if instruction[0] in JUMPS or cpu.pc in code.starts or cpu.pc not in code.instructions:
            break
    cpu.jump(cpu.pc)
    is_short = _is_short_of_time(Processor(check), last_start)
    check.cbranch(is_short, fallback.block, first).set_weights(_RARELY)
    Processor(fallback, program).interpret(start)


def translate(program: bytes) -> Any:
    """An LLVM module of a program's blocks, which it exports by their 6502 addresses."""
    module, code = ir.Module(), find_code(program)
    blocks = {start: _declare(module, f"block_{start:04X}") for start in sorted(code.starts)}
    for start in blocks:
        _emit_block(start, program, code, blocks)
    native.export(module, blocks)
    return module


def library_name(rom: bytes) -> str:
    """What the cache calls the translation of 32 KB of program."""
    return f"program.{hashlib.sha256(rom).hexdigest()[:24]}"


def library(rom: bytes) -> native.Library:
    """That translation, loaded."""
    program = (bytes(ROM_START) + rom).ljust(dtype_of(Cartridge)["program"].itemsize, b"\0")
    return native.Library(library_name(rom), "", lambda: translate(program))


def _emit_handler(module: Any, instruction: Instruction) -> Any:
    """One instruction at any address. The limit is reached only here."""
    op, mode, _ = instruction
    function = _declare(module, f"{op.name}_{mode.name}")
    cpu = Processor(_builder(function))
    cpu.pc = Value(cpu.builder, cpu.get("pc").word, 0, 0xFFFF)
    with cpu.builder.if_then(_is_short_of_time(cpu, 0), likely=False):
        cpu.store_registers()
        cpu.builder.ret_void()
    instructions.execute(cpu, instruction)
    cpu.jump(cpu.pc)
    return function


def _entry_point(module: Any, name: str) -> Processor:
    cpu = Processor(_builder(native.declare(module, name, _ENTRY_SIGNATURE)))
    cpu.load_registers()
    return cpu


def interpreter() -> Any:
    """An LLVM module that serves all programs.

    It exports a function for each opcode, and has the entry points `run` and `take_nmi`.
    """
    module = ir.Module()
    handlers = {each: _emit_handler(module, each) for each in INSTRUCTIONS.values()}
    native.export(
        module, {code: handlers[INSTRUCTIONS.get(code, UNDOCUMENTED)] for code in OPCODES}
    )

    cpu = _entry_point(module, "run")
    cpu.jump(cpu.pc)

    cpu = _entry_point(module, "take_nmi")
    instructions.take_nmi(cpu)
    cpu.store_registers()
    cpu.builder.ret_void()
    return module
