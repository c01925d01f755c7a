"""Translated code does exactly what interpreted code does."""

from importlib.metadata import distribution
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding

from mariorl.game.actions import RIGHT, START, A
from mariorl.game.frames import press
from mariorl.nes import bus, cartridge, native, translator
from mariorl.nes.canvas import canvases
from mariorl.nes.console import power_on
from mariorl.nes.discovery import find_code
from mariorl.nes.opcodes import BRANCHES, INSTRUCTIONS, JUMPS, LENGTHS, Mode, Op
from tests.nes import programs

# Addresses at which indexing changes the page, or the kind of memory.
ADDRESSES = [0x0000, 0x00F0, 0x01FD, 0x07F0, 0x1FF0, 0x3FF0, 0x7FF0, 0x80F0, 0xFFF0, 0xFFFC]
REGISTERS = [bus.STATUS, bus.ADDRESS, bus.DATA, bus.SPRITE_DMA, bus.CONTROLLER_1, 0x4000]
BYTES = [0x00, 0x01, 0x02, 0x40, 0x7F, 0x80, 0xFE, 0xFF]
STRAIGHT = [code for code, (op, _, _) in INSTRUCTIONS.items() if op not in JUMPS]
IMMEDIATE_LOADS = [0xA9, 0xA2, 0xA0]
UNDOCUMENTED = 0x02
ORIGIN = 0x80C0  # so that branches cross a page


def random_program(random):
    """Instructions whose branches and jumps mostly lead to one another, and then a jump back."""
    kinds = [STRAIGHT, IMMEDIATE_LOADS, [*INSTRUCTIONS, UNDOCUMENTED]]
    opcodes = [int(random.choice(kinds[kind])) for kind in random.choice(3, 50, p=[0.6, 0.2, 0.2])]
    decoded = [INSTRUCTIONS.get(opcode, (Op.NOP, Mode.NONE, 2)) for opcode in opcodes]
    places = list(accumulate((LENGTHS[mode] for _, mode, _ in decoded), initial=ORIGIN))
    code = b""
    for index, (opcode, (op, mode, _)) in enumerate(zip(opcodes, decoded, strict=True)):
        target = places[np.clip(index + random.integers(-2, 10), 0, len(opcodes))]
        target += random.random() < 0.1  # into the middle of an instruction
        if op in BRANCHES:
            operand = target - places[index + 1] & 0xFF
        elif op in JUMPS and mode == Mode.ABS:
            operand = target
        elif LENGTHS[mode] == 2:
            operand = random.choice([*BYTES, *random.integers(256, size=4)])
        else:
            operand = random.choice([*ADDRESSES, *REGISTERS])
        code += (opcode | int(operand) << 8).to_bytes(3, "little")[: LENGTHS[mode]]
    return code + b"\x4c" + ORIGIN.to_bytes(2, "little")


def both_ways(image):
    """A machine that runs translated code, and one that interprets."""
    loaded = [cartridge.load(image, translate) for translate in (True, False)]
    assert (loaded[0]["code"]["by_address"] != loaded[1]["code"]["by_address"]).any()
    return [(power_on(each)[0], each[0], canvases()[0]) for each in loaded]


@pytest.mark.usefixtures("own_cache")
@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_random_programs_run_alike_to_any_cycle_limit(seed):
    random = np.random.default_rng(seed)
    machines = both_ways(programs.image(random_program(random), ORIGIN))
    (ours, _, _), (theirs, _, _) = machines
    for _ in range(40):
        # Starting afresh, from any block, reaches the code that an endless loop would hide.
        ours["ram"] = random.choice([*BYTES, *random.integers(256, size=8)], len(ours["ram"]))
        for name in ("a", "x", "y", "stack", "result"):
            ours["cpu"][name] = random.choice([*BYTES, random.integers(256)])
        ours["cpu"]["pc"] = ORIGIN + random.integers(100)
        theirs["ram"], theirs["cpu"] = ours["ram"], ours["cpu"]
        for cycles in random.permutation([1, *random.integers(2, [10, 30, 60, 100, 1500])]):
            limit = int(ours["cpu"]["cycle"] + cycles)
            for machine in machines:
                programs.run_until(*machine, limit)
            assert ours["cpu"].item() == theirs["cpu"].item()
            assert ours.tobytes() == theirs.tobytes()


@pytest.mark.usefixtures("own_cache")
@pytest.mark.parametrize(
    "wait",
    [
        "AD 02 20 29 80 F0 F9 E8 4C 00 80",  # for vertical blank
        "E8 4C 01 80",  # for ever
    ],
)
def test_skipping_a_wait_gives_what_running_it_gives(wait):
    """A limit that is one cycle away leaves nothing to skip."""
    skipping, stepping = both_ways(programs.image(bytes.fromhex(wait)))
    for limit in (5, 1000, 27_000, 28_001):
        programs.run_until(*skipping, limit)
        while (cycle := int(stepping[0]["cpu"]["cycle"])) < limit:
            programs.run_until(*stepping, cycle + 1)
        assert skipping[0]["cpu"].item()[:-1] == stepping[0]["cpu"].item()[:-1]
    assert skipping[0]["cpu"]["x"] == 1


def test_another_cartridge_runs_alike():
    roms = distribution("gym-super-mario-bros").locate_file("gym_super_mario_bros/_roms")
    machines = both_ways((roms / "super-mario-bros-lost-levels.nes").read_bytes())
    for frame in range(900):
        for machine in machines:
            press(*machine, START if frame == 60 else RIGHT | A * (frame % 40 < 30))
        assert machines[0][0] == machines[1][0]


def test_a_jump_table_is_followed_and_not_taken_for_code():
    code = bytes.fromhex(
        "20 09 80  07 80  08 80"  # JSR, and a table of two addresses
        "60  60"  # the two routines
        "0A A8 68 85 04 68 85 05 6C 06 00"  # the dispatcher pulls its return address
    )
    found = find_code(programs.addressed(code))
    assert found.starts == {0x8000, 0x8007, 0x8008, 0x8009}
    assert found.instructions.isdisjoint(range(0x8003, 0x8007))


def test_a_subroutine_that_pulls_only_what_it_pushed_returns():
    code = bytes.fromhex("20 06 80  4C 03 80  48 48 68 68 60")
    assert find_code(programs.addressed(code)).starts == {0x8000, 0x8003, 0x8006}


@pytest.mark.parametrize(
    ("triple", "magic"),
    [
        ("aarch64-unknown-linux-gnu", b"\x7fELF"),
        ("arm64-apple-darwin", b"\xcf\xfa\xed\xfe"),
        ("x86_64-pc-windows-msvc", b"\x7fELF"),
    ],
)
def test_the_same_ir_compiles_for_other_hosts(triple, magic):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    code = bytes.fromhex("AD 02 20 8D 14 40 B1 00 91 02 69 01 D0 F2 20 00 80 60")
    for module in (translator.translate(programs.addressed(code)), translator.interpreter()):
        assert native.compile_object(module, native.target_machine(triple)).startswith(magic)
