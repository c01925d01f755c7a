"""The 6502 interpreter: find the operand by addressing mode, then carry out the operation.

`jit.switch` compiles `_execute` once for each opcode, so the chains of comparisons below cost
nothing at run time. An instruction takes effect whole on its first cycle, as in nes-py. Code runs
from ROM only, undocumented opcodes do nothing, and there is no decimal mode.
"""

import numpy as np

from mariorl.nes import bus
from mariorl.nes.jit import copy, inline, linked, local_like, subroutine, switch
from mariorl.nes.opcodes import INSTRUCTIONS, Mode, Op
from mariorl.nes.ppu import next_status_change
from mariorl.nes.state import RAM_BYTES, Canvas, Cartridge, Console, Cpu

CARRY, ZERO, NO_INTERRUPTS, DECIMAL, BREAK, ALWAYS_SET, OVERFLOW, NEGATIVE = (
    1 << bit for bit in range(8)
)
SIGN_BITS = 0x180
STACK_PAGE = 0x100
NMI_VECTOR, RESET_VECTOR, BREAK_VECTOR = 0xFFFA, 0xFFFC, 0xFFFE
NMI_CYCLES = 7
# The loop that waits on the picture unit: LDA status, AND #bits, then BEQ or BNE to the LDA.
AND_IMMEDIATE, BNE, BEQ, BACK_TO_THE_LOAD = 0x29, 0xD0, 0xF0, 0xF9
POLL_CYCLES = 9

type Machine = tuple[Console, Cartridge, Canvas]


@inline
def _rom(cartridge: Cartridge, address: int) -> int:
    value: int = cartridge.program[np.uint64(address)] + 0
    return value


@inline
def rom_word(cartridge: Cartridge, address: int) -> int:
    """Two bytes of ROM, low first."""
    return _rom(cartridge, address) | _rom(cartridge, address + 1) << 8


@inline
def _ram(console: Console, address: int) -> int:
    value: int = console.ram[address & RAM_BYTES - 1] + 0
    return value


@inline
def _read(cpu: Cpu, machine: Machine, address: int) -> int:
    console, cartridge, canvas = machine
    if address < bus.RAM_END:
        return _ram(console, address)
    if address >= bus.ROM_START:
        return _rom(cartridge, address)
    return bus.read(console, cartridge, canvas, address, cpu.cycle)


@inline
def _write(cpu: Cpu, machine: Machine, address: int, value: int) -> None:
    console, cartridge, canvas = machine
    if address < bus.RAM_END:
        console.ram[address & RAM_BYTES - 1] = value
    else:
        cpu.cycle += bus.write(console, cartridge, canvas, address, value, cpu.cycle)


@inline
def _push(cpu: Cpu, console: Console, value: int) -> None:
    console.ram[STACK_PAGE | cpu.stack & 0xFF] = value
    cpu.stack = cpu.stack - 1 & 0xFF


@inline
def _pull(cpu: Cpu, console: Console) -> int:
    cpu.stack = cpu.stack + 1 & 0xFF
    return _ram(console, STACK_PAGE | cpu.stack)


@inline
def _result(cpu: Cpu, value: int) -> int:
    """Cut a result to a byte, and set the zero and negative flags from it."""
    cpu.result = value & 0xFF
    return value & 0xFF


@inline
def _status(cpu: Cpu) -> int:
    zero = 0 if cpu.result & 0xFF else ZERO
    negative = NEGATIVE if cpu.result & SIGN_BITS else 0
    return cpu.carry | zero | negative | cpu.other_flags | ALWAYS_SET


@inline
def _set_status(cpu: Cpu, status: int) -> None:
    cpu.carry, cpu.result = status & CARRY, ~status & ZERO | (status & NEGATIVE) << 1
    cpu.other_flags = status & (NO_INTERRUPTS | DECIMAL | OVERFLOW)


@inline
def _enter(cpu: Cpu, console: Console, handler: int, status: int) -> None:
    _push(cpu, console, cpu.pc >> 8)
    _push(cpu, console, cpu.pc)
    _push(cpu, console, status)
    cpu.other_flags |= NO_INTERRUPTS
    cpu.pc = handler


@inline
def take_nmi(console: Console, cartridge: Cartridge) -> None:
    """Enter the handler that runs at the start of each vertical blank."""
    _enter(console.cpu, console, rom_word(cartridge, NMI_VECTOR), _status(console.cpu))
    console.cpu.cycle += NMI_CYCLES


@inline
def _locate(mode: int, cpu: Cpu, machine: Machine) -> tuple[int, int]:
    """Step over the instruction; returns its operand's address, and 1 if indexing left a page."""
    console, cartridge, _ = machine
    at = cpu.pc + 1
    index = 0
    if mode in (Mode.ZPX, Mode.ABSX):
        index = cpu.x
    elif mode in (Mode.ZPY, Mode.ABSY, Mode.INDY):
        index = cpu.y
    if mode == Mode.NONE:
        cpu.pc += 1
        return 0, 0
    if mode in (Mode.ABS, Mode.ABSX, Mode.ABSY, Mode.IND):
        cpu.pc += 3
        base = rom_word(cartridge, at)
        if mode == Mode.IND:  # the pointer's high byte comes from the same page
            high = _read(cpu, machine, base & 0xFF00 | base + 1 & 0xFF)
            base = _read(cpu, machine, base) | high << 8
    else:
        cpu.pc += 2
        if mode == Mode.IMM:
            return at, 0
        base = _rom(cartridge, at)
        if mode in (Mode.ZP, Mode.ZPX, Mode.ZPY):
            return base + index & 0xFF, 0
        pointer = base + cpu.x if mode == Mode.INDX else base
        base = _ram(console, pointer & 0xFF) | _ram(console, pointer + 1 & 0xFF) << 8
    return base + index & 0xFFFF, (base & 0xFF) + index >> 8


@inline
def _compare(cpu: Cpu, register: int, value: int) -> None:
    cpu.carry = 1 if register >= value else 0
    _result(cpu, register - value)


@inline
def _add(cpu: Cpu, value: int) -> None:
    total = cpu.a + value + cpu.carry
    overflow = ((cpu.a ^ total) & (value ^ total)) >> 1 & OVERFLOW
    cpu.other_flags = cpu.other_flags & ~OVERFLOW | overflow
    cpu.carry = total >> 8
    cpu.a = _result(cpu, total)


@inline
def _use(op: int, cpu: Cpu, value: int) -> None:
    """Instructions that only read their operand."""
    if op == Op.LDA:
        cpu.a = _result(cpu, value)
    elif op == Op.LDX:
        cpu.x = _result(cpu, value)
    elif op == Op.LDY:
        cpu.y = _result(cpu, value)
    elif op == Op.ORA:
        cpu.a = _result(cpu, cpu.a | value)
    elif op == Op.AND:
        cpu.a = _result(cpu, cpu.a & value)
    elif op == Op.EOR:
        cpu.a = _result(cpu, cpu.a ^ value)
    elif op in (Op.ADC, Op.SBC):
        _add(cpu, value if op == Op.ADC else value ^ 0xFF)
    elif op == Op.BIT:
        cpu.result = cpu.a & value | (value & NEGATIVE) << 1
        cpu.other_flags = cpu.other_flags & ~OVERFLOW | value & OVERFLOW
    else:
        _compare(cpu, cpu.a if op == Op.CMP else cpu.x if op == Op.CPX else cpu.y, value)


@inline
def _modify(op: int, cpu: Cpu, value: int) -> int:
    """Instructions that replace their operand."""
    if op in (Op.INC, Op.DEC):
        return _result(cpu, value + 1 if op == Op.INC else value - 1)
    shifted_in = cpu.carry if op in (Op.ROL, Op.ROR) else 0
    if op in (Op.ASL, Op.ROL):
        cpu.carry = value >> 7
        return _result(cpu, value << 1 | shifted_in)
    cpu.carry = value & 1
    return _result(cpu, value >> 1 | shifted_in << 7)


@inline
def _branch(op: int, cpu: Cpu, offset: int) -> None:
    """A taken branch costs a cycle, and in nes-py two more, not one, when it leaves the page."""
    if op in (Op.BPL, Op.BMI):
        flag = cpu.result & SIGN_BITS != 0
    elif op in (Op.BVC, Op.BVS):
        flag = cpu.other_flags & OVERFLOW != 0
    elif op in (Op.BCC, Op.BCS):
        flag = cpu.carry != 0
    else:
        flag = cpu.result & 0xFF == 0
    if flag == (op in (Op.BMI, Op.BVS, Op.BCS, Op.BEQ)):
        target: int = cpu.pc + np.int8(offset)  # type: ignore[assignment]
        cpu.cycle += 3 if (target ^ cpu.pc) & 0xFF00 else 1
        cpu.pc = target


@inline
def _use_stack(op: int, cpu: Cpu, machine: Machine, address: int) -> None:
    console, cartridge, _ = machine
    if op == Op.JSR:
        _push(cpu, console, cpu.pc - 1 >> 8)
        _push(cpu, console, cpu.pc - 1)
        cpu.pc = address
    elif op == Op.BRK:
        cpu.pc += 1
        _enter(cpu, console, rom_word(cartridge, BREAK_VECTOR), _status(cpu) | BREAK)
    elif op in (Op.PHA, Op.PHP):
        _push(cpu, console, cpu.a if op == Op.PHA else _status(cpu) | BREAK)
    elif op == Op.PLA:
        cpu.a = _result(cpu, _pull(cpu, console))
    if op in (Op.PLP, Op.RTI):
        _set_status(cpu, _pull(cpu, console))
    if op in (Op.RTS, Op.RTI):
        low = _pull(cpu, console)
        cpu.pc = (low | _pull(cpu, console) << 8) + (1 if op == Op.RTS else 0)


@inline
def _use_registers(op: int, cpu: Cpu) -> None:
    if op in (Op.TAX, Op.TSX):
        cpu.x = _result(cpu, cpu.a if op == Op.TAX else cpu.stack)
    elif op in (Op.TXA, Op.TYA):
        cpu.a = _result(cpu, cpu.x if op == Op.TXA else cpu.y)
    elif op == Op.TAY:
        cpu.y = _result(cpu, cpu.a)
    elif op == Op.TXS:
        cpu.stack = cpu.x
    elif op in (Op.INX, Op.DEX):
        cpu.x = _result(cpu, cpu.x + 1 if op == Op.INX else cpu.x - 1)
    elif op in (Op.INY, Op.DEY):
        cpu.y = _result(cpu, cpu.y + 1 if op == Op.INY else cpu.y - 1)
    elif op in (Op.CLC, Op.SEC):
        cpu.carry = 1 if op == Op.SEC else 0
    elif op in (Op.SEI, Op.SED):
        cpu.other_flags |= NO_INTERRUPTS if op == Op.SEI else DECIMAL
    elif op != Op.NOP:
        cpu.other_flags &= ~(
            NO_INTERRUPTS if op == Op.CLI else DECIMAL if op == Op.CLD else OVERFLOW
        )


@subroutine
def _cycles_of_polling(machine: Machine, after: int, status: int, cycle: int, limit: int) -> int:
    """How long a loop that has just read `status` would go round before anything can change."""
    console, cartridge, _ = machine
    branch = BNE if status & _rom(cartridge, after + 1) else BEQ
    if (
        _rom(cartridge, after) != AND_IMMEDIATE
        or rom_word(cartridge, after + 2) != branch | BACK_TO_THE_LOAD << 8
        or (after - 3 ^ after + 4) & 0xFF00
        or status != console.ppu.status
    ):
        return 0
    quiet = min(limit, next_status_change(console.ppu, cartridge)) - 1 - cycle
    return max(quiet, 0) // POLL_CYCLES * POLL_CYCLES


@inline
def _execute(op: int, mode: int, cycles: int, cpu: Cpu, machine: Machine, limit: int) -> None:
    """Run one instruction. The two ways of waiting jump ahead, to just short of `limit` at most."""
    address, crossed = _locate(mode, cpu, machine)
    if op < Op.STA:
        value = _rom(machine[1], address) if mode == Mode.IMM else _read(cpu, machine, address)
        _use(op, cpu, value)
        cpu.cycle += crossed
        if op == Op.LDA and mode == Mode.ABS and address == bus.STATUS:
            cpu.cycle += _cycles_of_polling(machine, cpu.pc, value, cpu.cycle, limit)
    elif op < Op.ASL:
        _write(cpu, machine, address, cpu.a if op == Op.STA else cpu.x if op == Op.STX else cpu.y)
    elif op < Op.BPL and mode == Mode.NONE:
        cpu.a = _modify(op, cpu, cpu.a)
    elif op < Op.BPL:
        _write(cpu, machine, address, _modify(op, cpu, _read(cpu, machine, address)))
        cpu.cycle += crossed  # nes-py charges this, though the hardware does not
    elif op < Op.JMP:
        _branch(op, cpu, _rom(machine[1], address))
    elif op == Op.JMP:
        if mode == Mode.ABS and address == cpu.pc - 3:
            cpu.cycle += (limit - 1 - cpu.cycle) // cycles * cycles
        cpu.pc = address
    elif op < Op.TAX:
        _use_stack(op, cpu, machine, address)
    else:
        _use_registers(op, cpu)
    cpu.cycle += cycles


_dispatch = switch(_execute, INSTRUCTIONS, otherwise=(Op.NOP, Mode.NONE, 2))


@linked
def run(console: Console, cartridge: Cartridge, canvas: Canvas, limit: int) -> None:
    """Run the instructions that start before cycle `limit`."""
    cpu = local_like(console.cpu)
    copy(cpu, console.cpu)
    while cpu.cycle < limit:
        _dispatch(_rom(cartridge, cpu.pc), (cpu, (console, cartridge, canvas), limit))
    copy(console.cpu, cpu)
