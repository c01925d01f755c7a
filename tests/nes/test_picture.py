"""Drawing, on random video memory. The game's pictures are checked against nes-py in tests/envs."""

import numpy as np
import pytest

from mariorl.nes import cartridge, patterns, ppu, registers
from mariorl.nes.canvas import canvases
from mariorl.nes.console import CYCLES_PER_FRAME, power_on
from mariorl.nes.jit import kernel
from tests.nes import programs

SHOW_EVERYTHING = 0x1E


@kernel
def catch_up(console, cartridge, canvas, cycles):
    for cycle in cycles:
        ppu.catch_up(console.ppu, cartridge, canvas, cycle)


def machine(tiles):
    cartridges = cartridge.load(programs.image(b"", patterns=tiles), translate=False)
    return power_on(cartridges), cartridges[0]


def drawn(consoles, cartridge, cycles, **chosen):
    """The picture unit and the pixels after catching up with each of the cycles in turn."""
    consoles, canvas = consoles.copy(), canvases(**chosen)[0]
    canvas["drawing"] = True
    catch_up(consoles[0], cartridge, canvas, np.array(cycles))
    return consoles[0]["ppu"], canvas["pixels"]


@pytest.mark.parametrize("mask", [SHOW_EVERYTHING, 0x18, 0x1A, 0x1C, 0x0E, 0x16, 0x00])
def test_neither_the_steps_nor_the_chosen_pixels_change_the_picture(mask):
    random = np.random.default_rng(mask)
    consoles, cartridge = machine(random.bytes(0x2000))
    for _ in range(10):
        state = consoles[0]["ppu"]
        for name in ("palette", "sprites", "nametables"):
            state[name] = random.integers(256, size=len(state[name]))
        state["address"], state["next_address"] = random.integers(0x8000, size=2)
        state["mask"], state["control"], state["fine_x"] = mask, *random.integers([256, 8])
        end = int(random.integers(CYCLES_PER_FRAME, 2 * CYCLES_PER_FRAME))
        lines, columns = (np.flatnonzero(random.random(size) < 0.4) for size in (240, 256))

        expected, screen = drawn(consoles, cartridge, [*range(0, end, 37), end])
        for cycles in ([end], [*np.sort(random.integers(end, size=20)), end]):
            found, pixels = drawn(consoles, cartridge, cycles, lines=lines, columns=columns)
            assert found == expected
            assert np.array_equal(pixels[: len(lines), : len(columns)], screen[lines][:, columns])


def test_sprites_have_priority_in_order_and_only_eight_fit_on_a_line():
    consoles, cartridge = machine((bytes(16) + b"\xff" * 8).ljust(0x2000, b"\0"))  # tile 1 is solid
    state = consoles[0]["ppu"]
    state["palette"] = range(32)
    state["nametables"][0] = 1
    sprites = state["sprites"].reshape(64, 4)
    sprites[:, patterns.SPRITE_Y] = 0xFF
    sprites[:2] = (0, 1, patterns.BEHIND_BACKGROUND, 4), (0, 1, 1, 6)
    sprites[2:9] = [(0, 1, 2, 16 + 8 * place) for place in range(7)]
    found, screen = drawn(consoles, cartridge, [10_000])
    background, first, second, others = 0x01, 0x11, 0x15, 0x19
    line = [background] * 8 + [first] * 4 + [second] * 2 + [0] * 2 + [others] * 48 + [0] * 8
    assert screen[1, :72].tolist() == line
    assert found["status"] == registers.SPRITE_ZERO_HIT
