"""The 6502's documented instruction set, as a table."""

from enum import IntEnum
from typing import Any

NMI_VECTOR, RESET_VECTOR, BREAK_VECTOR = 0xFFFA, 0xFFFC, 0xFFFE

Mode = IntEnum("Mode", "NONE IMM ZP ZPX ZPY ABS ABSX ABSY INDX INDY IND")
"""Where the operand is. NONE covers implied operands and the accumulator."""

# Ordered in groups, which are told apart by range.
Op = IntEnum(
    "Op",
    "LDA LDX LDY ORA AND EOR ADC SBC CMP CPX CPY BIT "
    "STA STX STY "
    "ASL LSR ROL ROR INC DEC "
    "BPL BMI BVC BVS BCC BCS BNE BEQ "
    "JMP JSR RTS RTI BRK PHA PLA PHP PLP "
    "TAX TAY TXA TYA TSX TXS INX INY DEX DEY CLC SEC CLI SEI CLV CLD SED NOP",
)
BRANCHES = frozenset(op for op in Op if Op.BPL <= op <= Op.BEQ)
JUMPS = frozenset(op for op in Op if Op.JMP <= op <= Op.BRK)

type Instruction = tuple[Op, Mode, int]  # with its cycles, before any penalty

# Related instructions share a base, to which each addressing mode adds a fixed offset.
# Each entry is mode: (offset, cycles).
_ARITHMETIC = {
    Mode.INDX: (0x01, 6), Mode.ZP: (0x05, 3), Mode.IMM: (0x09, 2), Mode.ABS: (0x0D, 4),
    Mode.INDY: (0x11, 5), Mode.ZPX: (0x15, 4), Mode.ABSY: (0x19, 4), Mode.ABSX: (0x1D, 4),
}  # fmt: skip
_STORE = {
    Mode.INDX: (0x01, 6), Mode.ZP: (0x05, 3), Mode.ABS: (0x0D, 4), Mode.INDY: (0x11, 6),
    Mode.ZPX: (0x15, 4), Mode.ABSY: (0x19, 5), Mode.ABSX: (0x1D, 5),
}  # fmt: skip
_MODIFY = {Mode.ZP: (0x06, 5), Mode.ABS: (0x0E, 6), Mode.ZPX: (0x16, 6), Mode.ABSX: (0x1E, 7)}
_SHIFT = {**_MODIFY, Mode.NONE: (0x0A, 2)}
_DIRECT = {Mode.ZP: (0x04, 3), Mode.ABS: (0x0C, 4)}
_COMPARE = {**_DIRECT, Mode.IMM: (0x00, 2)}

_FAMILIES = [
    (_ARITHMETIC, {Op.ORA: 0x00, Op.AND: 0x20, Op.EOR: 0x40, Op.ADC: 0x60}),
    (_ARITHMETIC, {Op.LDA: 0xA0, Op.CMP: 0xC0, Op.SBC: 0xE0}),
    (_STORE, {Op.STA: 0x80}),
    (_SHIFT, {Op.ASL: 0x00, Op.ROL: 0x20, Op.LSR: 0x40, Op.ROR: 0x60}),
    (_MODIFY, {Op.DEC: 0xC0, Op.INC: 0xE0}),
    (_DIRECT, {Op.BIT: 0x20}),
    (_COMPARE, {Op.CPY: 0xC0, Op.CPX: 0xE0}),
    ({**_DIRECT, Mode.ZPX: (0x14, 4)}, {Op.STY: 0x80}),
    ({**_DIRECT, Mode.ZPY: (0x14, 4)}, {Op.STX: 0x82}),
    ({**_COMPARE, Mode.ZPX: (0x14, 4), Mode.ABSX: (0x1C, 4)}, {Op.LDY: 0xA0}),
    ({**_COMPARE, Mode.ZPY: (0x14, 4), Mode.ABSY: (0x1C, 4)}, {Op.LDX: 0xA2}),
    ({Mode.IMM: (0, 2)}, {Op.BPL: 0x10, Op.BMI: 0x30, Op.BVC: 0x50, Op.BVS: 0x70}),
    ({Mode.IMM: (0, 2)}, {Op.BCC: 0x90, Op.BCS: 0xB0, Op.BNE: 0xD0, Op.BEQ: 0xF0}),
    ({Mode.ABS: (0x00, 3), Mode.IND: (0x20, 5)}, {Op.JMP: 0x4C}),
    ({Mode.ABS: (0, 6)}, {Op.JSR: 0x20}),
    ({Mode.NONE: (0, 7)}, {Op.BRK: 0x00}),
    ({Mode.NONE: (0, 6)}, {Op.RTI: 0x40, Op.RTS: 0x60}),
    ({Mode.NONE: (0, 4)}, {Op.PLP: 0x28, Op.PLA: 0x68}),
    ({Mode.NONE: (0, 3)}, {Op.PHP: 0x08, Op.PHA: 0x48}),
    ({Mode.NONE: (0, 2)}, {Op.TAX: 0xAA, Op.TAY: 0xA8, Op.TXA: 0x8A, Op.TYA: 0x98, Op.TSX: 0xBA}),
    ({Mode.NONE: (0, 2)}, {Op.TXS: 0x9A, Op.INX: 0xE8, Op.INY: 0xC8, Op.DEX: 0xCA, Op.DEY: 0x88}),
    ({Mode.NONE: (0, 2)}, {Op.CLC: 0x18, Op.SEC: 0x38, Op.CLI: 0x58, Op.SEI: 0x78, Op.CLV: 0xB8}),
    ({Mode.NONE: (0, 2)}, {Op.CLD: 0xD8, Op.SED: 0xF8, Op.NOP: 0xEA}),
]

INSTRUCTIONS: dict[int, Instruction] = {
    base + offset: (op, mode, cycles)
    for modes, bases in _FAMILIES
    for op, base in bases.items()
    for mode, (offset, cycles) in modes.items()
}
UNDOCUMENTED: Instruction = (Op.NOP, Mode.NONE, 2)

LENGTHS = {
    Mode.NONE: 1, Mode.IMM: 2, Mode.ZP: 2, Mode.ZPX: 2, Mode.ZPY: 2, Mode.INDX: 2, Mode.INDY: 2,
    Mode.ABS: 3, Mode.ABSX: 3, Mode.ABSY: 3, Mode.IND: 3,
}  # fmt: skip
"""The bytes of an instruction, with its opcode."""


def branch_target(after: Any, offset: Any) -> Any:
    """Where a branch leads, from the address after it and its operand, which is a signed byte."""
    return after + (offset ^ 0x80) - 0x80 & 0xFFFF
