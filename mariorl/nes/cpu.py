"""The 6502 as the rest of the console sees it: machine code that is linked to a cartridge."""

from functools import cache
from typing import Any

from mariorl.nes import bus, translator
from mariorl.nes.addresses import ROM_START
from mariorl.nes.jit import address_of, call, inline
from mariorl.nes.native import Library
from mariorl.nes.state import ADDRESSES, Canvas, Cartridge, Console


# Cartridges hold bare addresses, so these two functions keep every library loaded for good.
@cache
def _interpreter() -> Library:
    return Library("interpreter", "", translator.interpreter)


_translation = cache(translator.library)


def link(cartridge: Any, translate: bool) -> None:
    """Fill in the `Code` of a cartridge that already holds its program."""
    code, program = cartridge["code"], cartridge["program"]
    for name in ("read", "write", "cycles_of_polling"):
        code[name] = address_of(getattr(bus, name))
    for name in ("run", "take_nmi"):
        code[name] = _interpreter().address(name)
    _interpreter().fill(code["by_opcode"])
    code["by_address"] = code["by_opcode"][program[:ADDRESSES]]
    if translate:
        _translation(program[ROM_START:ADDRESSES].tobytes()).fill(code["by_address"])


@inline
def run(console: Console, cartridge: Cartridge, canvas: Canvas, limit: int) -> None:
    """Run the instructions that start before cycle `limit`."""
    call(cartridge.code.run, (console, cartridge, limit, canvas))


@inline
def take_nmi(console: Console, cartridge: Cartridge, canvas: Canvas) -> None:
    """Enter the handler that runs at the start of each vertical blank."""
    call(cartridge.code.take_nmi, (console, cartridge, console.cpu.cycle, canvas))
