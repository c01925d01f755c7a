"""What each 6502 instruction means: find the operand by addressing mode, then operate on it.

These functions emit machine code, for the translator and the interpreter alike. The two differ
only in whether the program counter, and so each operand, is a constant.

An instruction takes effect whole on its first cycle, as in nes-py. Code runs from ROM only,
undocumented opcodes do nothing, and there is no decimal mode.
"""

from mariorl.nes import addresses
from mariorl.nes.opcodes import (
    BREAK_VECTOR,
    LENGTHS,
    NMI_VECTOR,
    Instruction,
    Mode,
    Op,
    branch_target,
)
from mariorl.nes.processor import Processor
from mariorl.nes.values import Number, below, choose, differ, equal

CARRY, ZERO, NO_INTERRUPTS, DECIMAL, BREAK, ALWAYS_SET, OVERFLOW, NEGATIVE = (
    1 << bit for bit in range(8)
)
SIGN_BITS = 0x180
NMI_CYCLES = 7


def _result(cpu: Processor, value: Number) -> Number:
    """Cut a result to a byte, and set the zero and negative flags from it."""
    cpu.result = value & 0xFF
    return cpu.result


def _set_flag(cpu: Processor, flag: int, value: Number) -> None:
    """Replace one of `other_flags` with the same bit of `value`."""
    cpu.set("other_flags", cpu.get("other_flags") & ~flag | value & flag)


def _status(cpu: Processor) -> Number:
    zero = equal(cpu.result & 0xFF, 0) * ZERO
    negative = differ(cpu.result & SIGN_BITS, 0) * NEGATIVE
    return cpu.carry | zero | negative | cpu.get("other_flags") | ALWAYS_SET


def _set_status(cpu: Processor, status: Number) -> None:
    cpu.carry, cpu.result = status & CARRY, (status & ZERO ^ ZERO) | (status & NEGATIVE) << 1
    cpu.set("other_flags", status & (NO_INTERRUPTS | DECIMAL | OVERFLOW))


def _push_word(cpu: Processor, word: Number) -> None:
    cpu.push(word >> 8)
    cpu.push(word)


def _interrupt(cpu: Processor, vector: int, status: Number) -> None:
    _push_word(cpu, cpu.pc)
    cpu.push(status)
    _set_flag(cpu, NO_INTERRUPTS, NO_INTERRUPTS)
    cpu.pc = cpu.rom_word(vector)


def take_nmi(cpu: Processor) -> None:
    """Enter the handler that runs at the start of each vertical blank."""
    _interrupt(cpu, NMI_VECTOR, _status(cpu))
    cpu.spend(NMI_CYCLES)


def _locate(cpu: Processor, mode: Mode, at: Number) -> tuple[Number, Number]:
    """The address that the operand at `at` gives, and 1 if indexing left a page."""
    index: Number = 0
    if mode in (Mode.ZPX, Mode.ABSX):
        index = cpu.x
    elif mode in (Mode.ZPY, Mode.ABSY, Mode.INDY):
        index = cpu.y
    if mode in (Mode.NONE, Mode.IMM):
        return at, 0
    if mode in (Mode.ZP, Mode.ZPX, Mode.ZPY):
        return cpu.rom(at) + index & 0xFF, 0
    if mode in (Mode.INDX, Mode.INDY):
        pointer = cpu.rom(at) + (cpu.x if mode == Mode.INDX else 0)
        base = cpu.read(pointer & 0xFF) | cpu.read(pointer + 1 & 0xFF) << 8
    else:
        base = cpu.rom_word(at)
    if mode == Mode.IND:  # the pointer's high byte comes from the same page
        high = cpu.read(base & 0xFF00 | base + 1 & 0xFF)
        base = cpu.read(base) | high << 8
    return base + index & 0xFFFF, (base & 0xFF) + index >> 8


def _add(cpu: Processor, value: Number) -> None:
    total = cpu.a + value + cpu.carry
    _set_flag(cpu, OVERFLOW, ((cpu.a ^ total) & (value ^ total)) >> 1)
    cpu.carry = total >> 8
    cpu.a = _result(cpu, total)


def _use(cpu: Processor, op: Op, value: Number) -> None:
    """Instructions that only read their operand."""
    match op:
        case Op.LDA:
            cpu.a = _result(cpu, value)
        case Op.LDX:
            cpu.x = _result(cpu, value)
        case Op.LDY:
            cpu.y = _result(cpu, value)
        case Op.ORA:
            cpu.a = _result(cpu, cpu.a | value)
        case Op.AND:
            cpu.a = _result(cpu, cpu.a & value)
        case Op.EOR:
            cpu.a = _result(cpu, cpu.a ^ value)
        case Op.ADC | Op.SBC:
            _add(cpu, value if op == Op.ADC else value ^ 0xFF)
        case Op.BIT:
            cpu.result = cpu.a & value | (value & NEGATIVE) << 1
            _set_flag(cpu, OVERFLOW, value)
        case Op.CMP | Op.CPX | Op.CPY:
            register = cpu.a if op == Op.CMP else cpu.x if op == Op.CPX else cpu.y
            cpu.carry = below(value - 1, register)
            _result(cpu, register - value)


def _modify(cpu: Processor, op: Op, value: Number) -> Number:
    """Instructions that replace their operand."""
    if op in (Op.INC, Op.DEC):
        return _result(cpu, value + 1 if op == Op.INC else value - 1)
    shifted_in = cpu.carry if op in (Op.ROL, Op.ROR) else 0
    if op in (Op.ASL, Op.ROL):
        cpu.carry = value >> 7
        return _result(cpu, value << 1 | shifted_in)
    cpu.carry = value & 1
    return _result(cpu, value >> 1 | shifted_in << 7)


def _branch(cpu: Processor, op: Op, offset: Number) -> None:
    """A taken branch costs a cycle, and in nes-py two more, not one, when it leaves the page."""
    if op in (Op.BPL, Op.BMI):
        bits = cpu.result & SIGN_BITS
    elif op in (Op.BVC, Op.BVS):
        bits = cpu.get("other_flags") & OVERFLOW
    elif op in (Op.BCC, Op.BCS):
        bits = cpu.carry
    else:
        bits = cpu.result & 0xFF
    is_taken = differ(bits, 0) if op in (Op.BMI, Op.BVS, Op.BCS, Op.BNE) else equal(bits, 0)
    target = branch_target(cpu.pc, offset)
    cpu.jump_if(is_taken, target, differ(target >> 8, cpu.pc >> 8) * 2 + 1)


def _use_stack(cpu: Processor, op: Op, address: Number) -> None:
    match op:
        case Op.JSR:
            _push_word(cpu, cpu.pc - 1)
            cpu.pc = address
        case Op.BRK:
            cpu.pc += 1
            _interrupt(cpu, BREAK_VECTOR, _status(cpu) | BREAK)
        case Op.PHA | Op.PHP:
            cpu.push(cpu.a if op == Op.PHA else _status(cpu) | BREAK)
        case Op.PLA:
            cpu.a = _result(cpu, cpu.pull())
        case Op.PLP:
            _set_status(cpu, cpu.pull())
        case Op.RTI:
            _set_status(cpu, cpu.pull())
            cpu.pc = cpu.pull() | cpu.pull() << 8
        case Op.RTS:
            cpu.pc = (cpu.pull() | cpu.pull() << 8) + 1 & 0xFFFF


def _use_registers(cpu: Processor, op: Op) -> None:
    match op:
        case Op.TAX | Op.TSX:
            cpu.x = _result(cpu, cpu.a if op == Op.TAX else cpu.stack)
        case Op.TXA | Op.TYA:
            cpu.a = _result(cpu, cpu.x if op == Op.TXA else cpu.y)
        case Op.TAY:
            cpu.y = _result(cpu, cpu.a)
        case Op.TXS:
            cpu.stack = cpu.x
        case Op.INX | Op.DEX:
            cpu.x = _result(cpu, cpu.x + 1 if op == Op.INX else cpu.x - 1)
        case Op.INY | Op.DEY:
            cpu.y = _result(cpu, cpu.y + 1 if op == Op.INY else cpu.y - 1)
        case Op.CLC | Op.SEC:
            cpu.carry = 1 if op == Op.SEC else 0
        case Op.CLI | Op.SEI:
            _set_flag(cpu, NO_INTERRUPTS, NO_INTERRUPTS if op == Op.SEI else 0)
        case Op.CLD | Op.SED:
            _set_flag(cpu, DECIMAL, DECIMAL if op == Op.SED else 0)
        case Op.CLV:
            _set_flag(cpu, OVERFLOW, 0)


def _skip_polling(cpu: Processor, address: Number) -> None:
    """If A was just loaded by a loop that waits on the status register, pass its idle rounds."""

    def rounds() -> Number:
        return cpu.call_bus("cycles_of_polling", cpu.pc, cpu.a, cpu.cycle())

    cpu.spend(choose(equal(address, addresses.STATUS), rounds, lambda: 0))


def _skip_idling(cpu: Processor, start: Number, target: Number, cycles: int) -> None:
    """If a jump leads to itself, pass all of its rounds before the limit but the last."""

    def rounds() -> Number:
        return (cpu.cycles_left() - 1) // cycles * cycles

    cpu.spend(choose(equal(target, start), rounds, lambda: 0))


def execute(cpu: Processor, instruction: Instruction) -> None:
    """Run the instruction at `cpu.pc`, and move that on to the next one."""
    op, mode, cycles = instruction
    start = cpu.pc
    address, crossed = _locate(cpu, mode, start + 1)
    cpu.pc = start + LENGTHS[mode] & 0xFFFF
    if op < Op.STA:
        _use(cpu, op, cpu.rom(address) if mode == Mode.IMM else cpu.read(address))
        cpu.spend(crossed)
        if op == Op.LDA and mode == Mode.ABS:
            _skip_polling(cpu, address)
    elif op < Op.ASL:
        cpu.write(address, cpu.a if op == Op.STA else cpu.x if op == Op.STX else cpu.y)
    elif op < Op.BPL and mode == Mode.NONE:
        cpu.a = _modify(cpu, op, cpu.a)
    elif op < Op.BPL:
        cpu.write(address, _modify(cpu, op, cpu.read(address)))
        cpu.spend(crossed)  # nes-py charges this, though the hardware does not
    elif op < Op.JMP:
        cpu.spend(cycles)  # first, because a taken branch leaves the function
        _branch(cpu, op, cpu.rom(address))
        return
    elif op == Op.JMP:
        if mode == Mode.ABS:
            _skip_idling(cpu, start, address, cycles)
        cpu.pc = address
    elif op < Op.TAX:
        _use_stack(cpu, op, address)
    else:
        _use_registers(cpu, op)
    cpu.spend(cycles)
