"""Finding a program's code without running it, by recursive descent from the vectors.

Nothing here has to be right. Data that is taken for code is translated and never reached, and code
that is missed is interpreted.
"""

from dataclasses import dataclass, field

from mariorl.nes import addresses
from mariorl.nes.opcodes import (
    BRANCHES,
    BREAK_VECTOR,
    INSTRUCTIONS,
    JUMPS,
    LENGTHS,
    NMI_VECTOR,
    RESET_VECTOR,
    Mode,
    Op,
    branch_target,
)

_ROM = range(addresses.ROM_START, 0x10000)
_STACK_GROWTH = {Op.PHA: 1, Op.PHP: 1, Op.PLA: -1, Op.PLP: -1}
_RETURN_ADDRESS_BYTES = 2


@dataclass
class CodeMap:
    """The addresses of a program's instructions, and of those among them that start a block."""

    instructions: set[int] = field(default_factory=set)
    starts: set[int] = field(default_factory=set)


def _word(program: bytes, address: int) -> int:
    return program[address] | program[address + 1] << 8


def _is_instruction(program: bytes, address: int) -> bool:
    return address in _ROM and program[address] in INSTRUCTIONS


def _pulls_return_address(program: bytes, address: int) -> bool:
    """Whether a subroutine takes its return address off the stack before it jumps or branches."""
    depth = 0
    while _is_instruction(program, address) and depth > -_RETURN_ADDRESS_BYTES:
        op, mode, _ = INSTRUCTIONS[program[address]]
        if op in BRANCHES or op in JUMPS:
            break
        depth += _STACK_GROWTH.get(op, 0)
        address += LENGTHS[mode]
    return depth == -_RETURN_ADDRESS_BYTES


def _descend(program: bytes, roots: list[int], found: CodeMap) -> list[int]:
    """Add all code that the roots lead to; returns the addresses of the jump tables met."""
    tables: list[int] = []
    while roots:
        address = roots.pop()
        found.starts.add(address)
        while _is_instruction(program, address):
            if address in found.instructions:
                found.starts.add(address)
                break
            found.instructions.add(address)
            op, mode, _ = INSTRUCTIONS[program[address]]
            operand, after = _word(program, address + 1), address + LENGTHS[mode]
            if op in BRANCHES:
                roots.append(branch_target(after, operand & 0xFF))
            elif op in (Op.JMP, Op.JSR) and mode == Mode.ABS:
                roots.append(operand)
            elif op == Op.LDA and mode == Mode.ABS and operand == addresses.STATUS:
                found.starts.add(after)  # the wait may last until the cycle limit
            if op == Op.JSR:
                (tables if _pulls_return_address(program, operand) else roots).append(after)
            if op in JUMPS:
                break
            address = after
    return tables


def find_code(program: bytes) -> CodeMap:
    """The code of a program that is indexed by CPU address.

    A `JSR` to a subroutine that pulls its return address is taken to be followed by a jump table.
    Its length is unknown, so all tables grow by one entry at a time, until each runs into code or
    into a word that is not the address of an instruction.
    """
    found = CodeMap()
    roots = [_word(program, vector) for vector in (BREAK_VECTOR, NMI_VECTOR, RESET_VECTOR)]
    entries = _descend(program, roots, found)
    while entries:
        entry = entries.pop(0)
        target = _word(program, entry)
        if found.instructions.isdisjoint((entry, entry + 1)) and _is_instruction(program, target):
            entries += [*_descend(program, [target], found), entry + 2]
    found.starts &= found.instructions
    return found
