"""Built levels on the console and on nes-py, from power-on and with no write to start them."""

import hashlib
import random
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nes_py import NESEnv

from mariorl.errors import InputError
from mariorl.game import rom as stock
from mariorl.levels import rom, text
from mariorl.levels.design import FLOOR, GOALS, ROWS, SYMBOLS, THEMES, Design
from mariorl.levels.generator import generate
from mariorl.nes import cartridge, discovery
from mariorl.nes.canvas import canvases
from mariorl.nes.console import power_on, run_frame
from mariorl.nes.jit import kernel
from mariorl.nes.opcodes import INSTRUCTIONS, Mode

A, B, START, DOWN, LEFT, RIGHT = 0x01, 0x02, 0x08, 0x20, 0x40, 0x80
ROUTINE, STATE, KINDS, MODE, TASK, AREA, LIVES = 0x0E, 0x1D, 0x16, 0x770, 0x772, 0x74F, 0x75A
WINDOW = slice(rom.DATA_START, rom.DATA_START + rom.DATA_BYTES)
EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "levels").glob("*.txt"))
TITLE = [0] * 40 + [START]


@kernel
def press(console, cartridge, canvas, buttons):
    run_frame(console, cartridge, canvas, buttons)


@cache
def interpreted(game):
    return cartridge.load(rom.base_image(game), translate=False)


class Game:
    def __init__(self, built, starts=True):
        cartridges = interpreted(built.rom)
        cartridges["program"][0, WINDOW] = np.frombuffer(built.data, np.uint8)
        self.consoles = power_on(cartridges)
        self.parts = self.consoles[0], cartridges[0], canvases()[0]
        self.ram, self.pressed = self.consoles["ram"][0], []
        if starts:
            self.play(TITLE)
            assert self.play([0] * 400, self.has_control)

    def play(self, buttons, until=lambda: False):
        for each in buttons:
            press(*self.parts, each)
            self.pressed.append(each)
            if until():
                return True
        return False

    def has_control(self):
        return (self.ram[MODE], self.ram[TASK], self.ram[ROUTINE]) == (1, 3, 8)

    def is_at_goal(self):
        return self.ram[MODE] == 2 or (self.ram[STATE] == 3 and 0x31 in self.ram[KINDS : KINDS + 5])

    def x(self):
        return int(self.ram[0x6D]) * 256 + int(self.ram[0x86])

    def left(self):
        return int(self.ram[0x71A]) * 16 + int(self.ram[0x71C]) // 16

    def column(self, x):
        return self.ram[0x500 + (x >> 4 & 1) * 208 + x % 16 :: 16][:ROWS].tolist()


def level(*rows, header=""):
    return rom.build(text.read("\n".join(["format: 1", header, *rows]), "a"))


def flat(*rows, header=""):
    return level(*rows, *["X" * max(map(len, rows))] * 2, header=header)


HOPS = ([RIGHT | A] * 12 + [RIGHT] * 28) * 60
TILES = {"-": 0, "#": 0x61, "S": 0x51, "?": 0xC1, "Q": 0xC0, "o": 0xC2, "D": 0xC4, "2": 0x5F}


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(20, 210), st.sampled_from(["first", "lost"]))
def test_a_random_grid_reaches_the_game_tile_for_tile(seed, width, game):
    draw = random.Random(seed)
    rows = ["".join(draw.choices(list(TILES), k=width)) for _ in range(FLOOR - 2)]
    game = Game(flat(*rows, "-" * width, "--M", header=f"game: {game}"))
    for x in range(width):
        assert game.play([RIGHT | B] * 200, lambda x=x: game.left() + 16 > x)
        assert game.column(x) == [TILES[row[x]] for row in rows] + [0, 0, 0x54, 0x54]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(THEMES), st.sampled_from([0.02, 0.2, 1]))
def test_any_grid_of_symbols_starts_and_keeps_running(seed, theme, density):
    draw = random.Random(seed)
    symbols = [each for each in SYMBOLS if each not in GOALS or draw.random() < 0.1]
    cells = [draw.choice(symbols) if draw.random() < density else "-" for _ in range(ROWS * 60)]
    columns = tuple("".join(cells[x * ROWS : (x + 1) * ROWS]) for x in range(60))
    game = Game(rom.build(Design(columns, seed % 2, theme, is_hard=seed % 3 == 0)))
    game.play(HOPS[:500])
    frame = game.ram[0x09]
    assert game.play([0] * 10, lambda: game.ram[0x09] != frame)


@pytest.mark.parametrize("column", [2, 29, 30, 31, 32, 41, 42, 43, 45])
def test_a_flagpole_near_the_edge_of_a_page_is_a_goal(column):
    built = flat("-" * column + "F")
    game = Game(built)
    assert game.play(HOPS, game.is_at_goal)
    assert abs(game.x() - 40 - built.length) <= 16


@pytest.mark.parametrize(
    ("ending", "header", "buttons"),
    [
        ("F", "game: lost\nenemies: hard\npalette: night\nscenery: wall", HOPS),
        ("A", "theme: castle", HOPS),
        ("O", "theme: cave\ngame: lost", [RIGHT] * 250 + HOPS),
        ("O", "theme: water", [RIGHT] * 520 + HOPS),
        ("V", "theme: cave", HOPS[:280] + ([LEFT] * 3 + [DOWN] * 12) * 15 + HOPS),
    ],
    ids=["flagpole", "axe", "pipe", "water", "down"],
)
def test_each_ending_is_cleared_and_nes_py_agrees(ending, header, buttons):
    built = flat("-" * 20 + ending, header=header)
    game = Game(built)
    assert game.play(buttons, game.is_at_goal)
    assert (game.ram[AREA], built.needs) == (ending in "OV", DOWN * (ending == "V"))
    assert game.ram[0x75F] * 4 + game.ram[0x75C] == built.place
    Path("level.nes").write_bytes(rom.image(built.rom, built.data))
    referee = NESEnv("level.nes")
    referee.reset()
    for each in game.pressed:
        referee.step(each)
    assert np.array_equal(referee.ram, game.ram)
    referee.close()


def test_the_goal_is_known_when_every_enemy_slot_is_taken():
    game = Game(flat("-" * 24 + "33333", *["-"] * 9, "-" * 30 + "F"))
    assert game.play(HOPS, game.is_at_goal)


def test_the_ending_plays_out_with_bowser_in_the_way():
    game = Game(flat("-" * 24 + "3737Z", *["-"] * 9, "-" * 40 + "F"))
    for _ in range(2500):
        game.ram[0x79E] = 8  # he cannot be hurt
        if game.play([HOPS[len(game.pressed) % 40]], lambda: game.ram[0x75C] == 1):
            break
    assert game.ram[0x75C] == 1


def test_a_lift_can_carry_mario_to_the_flagpole():
    game = Game(level("--M", "X" * 18 + "}" + "-" * 12 + "F", *["X" * 18] * 4))
    game.play([RIGHT] * 400, lambda: game.x() > 17 * 16)
    assert game.play([0] * 600, game.is_at_goal)
    assert game.play([0] * 2000, lambda: game.ram[0x75C] == 1)


def test_a_flagpole_that_mario_has_jumped_stays_in_view():
    game = Game(flat("-" * 30 + "F"))
    game.play([RIGHT] * 400, lambda: game.x() > 26 * 16)
    for _ in range(600):  # carry him above the screen
        game.ram[0xB5], game.ram[0xCE], game.ram[0x9F] = 0, 200, 0
        game.play([RIGHT])
    assert game.left() < 29 < 34 < game.x() // 16


def test_a_second_life_begins_at_the_start():
    game = Game(level("X" * 140 + "-" * 12 + "X", "X" * 140))
    assert game.play([RIGHT | B] * 3000, lambda: game.ram[LIVES] == 1)
    assert game.play([0] * 400, game.has_control)
    assert game.x() == 40


def test_an_enemy_on_the_first_screen_appears_after_a_run_in():
    built = flat("--M--h-----F")
    game = Game(built)
    assert game.play([RIGHT] * 100, lambda: 0x05 in game.ram[KINDS : KINDS + 5])
    assert "run-in of 13 columns" in built.changes[0]


@pytest.mark.parametrize(
    ("rows", "change"),
    [
        (["-" * 20 + "ttt-F"], "odd half became a block (at line 3, column 23)"),
        (["-" * 20 + "&-F"], "no partner became a falling one (at line 3, column 21)"),
        (["-" * 20 + "Z-F"], "Bowser moved to row 8"),
        (["-" * 20 + "JJJJJ-F"], "among too many, became a block (at line 3, column 25)"),
        (["-" * 20 + "B-F"] + ["-" * 20 + "B"] * 3, "among too many does nothing"),
        (["-" * 20 + "g" * 150 + "F"], "holds 104 enemies and lifts"),
        (["-" * 20 + "F-S"], "all after that is left out (at line 3, column 21)"),
    ],
)
def test_what_the_game_cannot_hold_is_reported(rows, change):
    assert change in " ".join(flat(*rows).changes)


def test_too_many_different_columns_are_refused():
    rows = ["".join("-S"[x >> bit & 1] for x in range(256)) for bit in range(8)]
    with pytest.raises(InputError, match="different columns, over the limit of 224"):
        flat(*rows, "-", "--M")


@pytest.mark.parametrize("game", [0, 1])
def test_one_translation_serves_all_levels(game):
    program = interpreted(game)["program"][0].tobytes()
    code, window = discovery.find_code(program).instructions, range(WINDOW.start, WINDOW.stop)
    direct = {at for at in code if INSTRUCTIONS[program[at]][1] in (Mode.ABS, Mode.IND)}
    assert code.isdisjoint(window)
    assert not [at for at in direct if program[at + 1] | program[at + 2] << 8 in window]


def test_the_patch_turns_the_stock_rom_into_the_image():
    built = rom.build(generate(3))
    patch, patched = rom.ips(built.rom, built.data), bytearray(stock.image(built.rom))
    assert patch.startswith(b"PATCH")
    patch = patch[5:]
    while patch != b"EOF":
        offset, size = int.from_bytes(patch[:3]), int.from_bytes(patch[3:5])
        patched[offset : offset + size], patch = patch[5 : 5 + size], patch[5 + size :]
    assert patched == rom.image(built.rom, built.data)


def test_a_stored_text_always_builds_the_same_bytes():
    texts = [path.read_text() for path in EXAMPLES] + [text.write(generate(n)) for n in range(100)]
    builds = [rom.build(text.read(each, "a")) for each in texts]
    patches = b"".join(rom.ips(built.rom, built.data) + bytes([built.place]) for built in builds)
    assert hashlib.sha256(patches).hexdigest()[:16] == "3a7fbdc125b5ba2d"
    assert [built.changes for built in builds[: len(EXAMPLES)]] == [()] * len(EXAMPLES)
