"""The 6502 while one function of machine code is emitted: its registers, memory and clock.

Every function has the same parameters, and ends in a tail call to the next one. So the 6502's
registers stay in the host's from one function to the next, and the host's stack does not grow.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from llvmlite import ir

from mariorl.nes import addresses
from mariorl.nes.jit import dtype_of
from mariorl.nes.state import RAM_BYTES, Cartridge, Console
from mariorl.nes.values import (
    WORD,
    Number,
    Value,
    below,
    bit_of,
    bounds,
    choose,
    load,
    store,
    word_of,
)

# The bits of each register that is a parameter. The program counter and `other_flags` are in
# memory, since a block knows the first and seldom needs the second.
REGISTERS = {"a": 0xFF, "x": 0xFF, "y": 0xFF, "stack": 0xFF, "carry": 1, "result": 0x1FF}
# The parameters are the console, the cartridge, the cycles left, the registers and the canvas.
SIGNATURE = ir.FunctionType(ir.VoidType(), [WORD] * (len(REGISTERS) + 4))
# This convention passes all ten in registers and saves none. GHC's does too, but on arm64 it gives
# a function no stack frame, so that calling the bus would lose the return address.
CONVENTION = "preserve_nonecc"
STACK_PAGE = 0x100
ADDRESS_BYTES = 8


@cache
def _offset(layout: type, path: str) -> int:
    """Where a field such as `cpu.pc` lies in its record."""
    dtype, total = dtype_of(layout), 0
    for name in path.split("."):
        assert dtype.fields is not None
        dtype, offset = dtype.fields[name][:2]
        total += offset
    return total


class Processor:
    """The state of the 6502 at the point where `builder` is emitting.

    With `program`, ROM is read at translation time wherever the address is known. `blocks` are the
    functions that a jump reaches directly, by the address that they translate.
    """

    a: Number
    x: Number
    y: Number
    stack: Number
    carry: Number
    result: Number
    pc: Number

    def __init__(
        self, builder: Any, program: bytes = b"", blocks: Mapping[int, Any] | None = None
    ) -> None:
        self.builder, self._program, self._blocks = builder, program, blocks or {}
        console, cartridge, left, *registers, canvas = builder.function.args
        self._console, self._cartridge = Value(builder, console), Value(builder, cartridge)
        self._canvas = Value(builder, canvas)
        # An entry point has no registers among its parameters, and calls `load_registers`.
        for (name, bits), register in zip(REGISTERS.items(), registers, strict=False):
            setattr(self, name, Value(builder, register, 0, bits))
        # Known cycles add up here, and are subtracted once, when the function is left.
        self._left: Number = Value(builder, left)
        self._pending = 0
        self.most_cycles = 0
        """The most that the instructions emitted so far can take."""

    def get(self, field: str) -> Value:
        """A field of the console's `Cpu`."""
        return load(self._console + _offset(Console, f"cpu.{field}"), WORD)

    def set(self, field: str, number: Number) -> None:
        """Write a field of the console's `Cpu`."""
        store(self._console + _offset(Console, f"cpu.{field}"), number, WORD)

    def load_registers(self) -> None:
        """Take over from the console's record. The third parameter is the cycle limit."""
        for name, bits in REGISTERS.items():
            setattr(self, name, self.get(name) & bits)
        self.pc = self.get("pc") & 0xFFFF
        self.set("limit", self._left)
        self._left -= self.get("cycle")

    def store_registers(self) -> None:
        """Hand back to the console's record."""
        for name in (*REGISTERS, "pc"):
            self.set(name, getattr(self, name))
        self.set("cycle", self.cycle())

    def cycles_left(self) -> Number:
        """The cycles from now until the limit."""
        return self._left - self._pending

    def cycle(self) -> Number:
        """The present cycle, counted from power-on."""
        return self.get("limit") - self.cycles_left()

    def spend(self, cycles: Number) -> None:
        """Let time pass."""
        self.most_cycles += bounds(cycles)[1]
        if isinstance(cycles, int):
            self._pending += cycles
        else:
            self._left -= cycles

    def rom(self, address: Number) -> Number:
        """A byte of the program, which is 0 outside ROM."""
        if isinstance(address, int) and self._program:
            return self._program[address]
        return load(self._cartridge + _offset(Cartridge, "program") + address)

    def rom_word(self, address: Number) -> Number:
        """Two bytes of the program, low first."""
        return self.rom(address) | self.rom(address + 1) << 8

    def _in_ram(self, address: Number) -> Number:
        return self._console + _offset(Console, "ram") + (address & RAM_BYTES - 1)

    def read(self, address: Number) -> Number:
        """A byte of RAM, ROM or a register. Only the cases that the address allows are emitted."""
        return choose(
            below(address, addresses.RAM_END),
            lambda: load(self._in_ram(address)),
            lambda: choose(
                below(address, addresses.ROM_START),
                lambda: self.call_bus("read", address, self.cycle()) & 0xFF,
                lambda: self.rom(address),
            ),
        )

    def write(self, address: Number, value: Number) -> None:
        """Write a byte to RAM or a register, and wait for any sprite DMA that this starts."""

        def to_ram() -> Number:
            store(self._in_ram(address), value)
            return 0

        def to_register() -> Number:
            halted = self.call_bus("write", address, value, self.cycle())
            low, high = bounds(address)
            is_possible = low <= addresses.SPRITE_DMA <= high
            return (
                Value(self.builder, halted.word, 0, addresses.DMA_CYCLES + 1) if is_possible else 0
            )

        self.spend(choose(below(address, addresses.RAM_END), to_ram, to_register))

    def push(self, value: Number) -> None:
        """Push the low byte of a number."""
        self.write(STACK_PAGE + self.stack, value)
        self.stack = self.stack - 1 & 0xFF

    def pull(self) -> Number:
        """Pull a byte."""
        self.stack = self.stack + 1 & 0xFF
        return self.read(STACK_PAGE + self.stack)

    def _code(self, field: str, index: Number, signature: Any) -> Any:
        """The function whose address is in a field of the cartridge's `Code`."""
        table = self._cartridge + _offset(Cartridge, f"code.{field}")
        address = load(table + index * ADDRESS_BYTES, WORD)
        return self.builder.inttoptr(address.word, signature.as_pointer())

    def call_bus(self, function: str, *arguments: Number) -> Value:
        """Call a function of `bus`, which takes the console, cartridge and canvas first."""
        words = [word_of(n) for n in (self._console, self._cartridge, self._canvas, *arguments)]
        callee = self._code(function, 0, ir.FunctionType(WORD, [WORD] * len(words)))
        return Value(self.builder, self.builder.call(callee, words))

    def _go_to(self, callee: Any, left: Number) -> None:
        registers = (getattr(self, name) for name in REGISTERS)
        arguments = (self._console, self._cartridge, left, *registers, self._canvas)
        tail = "musttail" if self.builder.function.calling_convention == CONVENTION else ""
        self.builder.call(callee, [word_of(n) for n in arguments], cconv=CONVENTION, tail=tail)
        self.builder.ret_void()

    def jump(self, target: Number, extra_cycles: Number = 0) -> None:
        """Leave the function for the code that runs the instruction at `target`."""
        if isinstance(target, int) and target in self._blocks:
            callee = self._blocks[target]
        else:
            self.set("pc", target)
            callee = self._code("by_address", target, SIGNATURE)
        self._go_to(callee, self._left - (extra_cycles + self._pending))

    def jump_if(self, condition: Number, target: Number, extra_cycles: Number) -> None:
        """Jump if a comparison holds. Otherwise the function goes on."""
        if isinstance(condition, Value):
            with self.builder.if_then(bit_of(condition)):
                self.jump(target, extra_cycles)
        elif condition:
            self.pc = target
            self.spend(extra_cycles)

    def interpret(self, address: int) -> None:
        """Leave the function for the interpreter, which runs the instruction at `address`."""
        self.set("pc", address)
        self._go_to(self._code("by_opcode", self.rom(address), SIGNATURE), self.cycles_left())
