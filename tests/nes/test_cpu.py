"""Small programs with known answers. The game itself is checked against nes-py in tests/envs."""

import pytest

from mariorl.game.frames import press
from mariorl.nes import cartridge
from mariorl.nes.canvas import canvases
from mariorl.nes.console import power_on
from mariorl.nes.opcodes import INSTRUCTIONS

pytestmark = pytest.mark.usefixtures("own_cache")


def ram_after(code, buttons=0):
    program = bytearray.fromhex(code)
    program += bytes([0x4C, len(program), 0x80])  # jump to itself
    program = program.ljust(0x8000, b"\0")
    program[-4:-2] = 0x00, 0x80
    cartridges = cartridge.load(bytes(16) + program + bytes(0x2000))
    consoles = power_on(cartridges)
    press(consoles[0], cartridges[0], canvases()[0], buttons)
    return consoles["ram"][0]


def test_the_table_has_every_documented_opcode():
    assert len(INSTRUCTIONS) == 151


@pytest.mark.parametrize(
    ("code", "result", "flags"),
    [
        ("18 A9 50 69 50", 0xA0, "NV"),  # 80 + 80 overflows
        ("18 A9 FF 69 01", 0x00, "ZC"),
        ("38 A9 50 E9 F0", 0x60, ""),  # a borrow clears the carry
        ("38 A9 D0 E9 70", 0x60, "VC"),
        ("38 A9 01 6A", 0x80, "NC"),  # ROR
        ("A9 C0 85 10 A9 01 24 10", 0x01, "NVZ"),  # BIT
        ("A9 07 85 01 A2 FF B5 02", 0x07, ""),  # zero-page indexing wraps
        ("A9 09 8D 05 08 A5 05", 0x09, ""),  # RAM is mirrored
    ],
)
def test_results_and_flags(code, result, flags):
    ram = ram_after(f"{code} 08 85 00 68 85 01")
    found = {name for bit, name in ((7, "N"), (6, "V"), (1, "Z"), (0, "C")) if ram[1] >> bit & 1}
    assert (ram[0], found) == (result, set(flags))


def test_the_controller_gives_its_buttons_one_by_one():
    strobe, read_eight = "A9 01 8D 16 40 4A 8D 16 40", "A2 08 AD 16 40 4A 66 00 CA D0 F7"
    assert ram_after(f"{strobe} {read_eight}", buttons=0x83)[0] == 0x83
