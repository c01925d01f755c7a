"""Cartridges with programs of our own."""

from mariorl.nes import cartridge, cpu
from mariorl.nes.jit import kernel

START = 0x8000


def image(code, start=START, nmi=None, patterns=bytes(0x2000)):
    """An iNES file with the code at `start`, where all vectors lead unless `nmi` is given."""
    program = bytearray(0x8000)
    program[start - START : start - START + len(code)] = code
    program[-6:] = b"".join(vector.to_bytes(2, "little") for vector in (nmi or start, start, start))
    return bytes(cartridge.HEADER_BYTES) + program + patterns


def addressed(code):
    """The program as the CPU sees it, indexed by address."""
    return cartridge.load(image(code), translate=False)["program"][0].tobytes()


@kernel
def run_until(console, cartridge, canvas, limit):
    cpu.run(console, cartridge, canvas, limit)
