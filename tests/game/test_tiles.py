import numpy as np
import pytest

import mariorl
from mariorl.envs.emulators import FastEmulator
from mariorl.envs.observations import channels
from mariorl.envs.replay import Replay
from mariorl.game import actions, tiles
from mariorl.game import ram as at
from mariorl.game.actions import RIGHT, A
from mariorl.nes.jit import records
from mariorl.routes import explorer
from mariorl.routes import route as routes
from mariorl.tapes import Tape
from tests.support import level, level_file, tape


def seen(played):
    """The observation after each fourth frame."""
    replay, tracks, found = Replay(played, "fast"), records(tiles.Tracks)[0], []
    for frame, buttons in enumerate(replay.steps()):
        if frame % 4 == 0:
            found.append(np.empty(tiles.SIZE, np.int16))
            tiles.observe(replay.emulator.ram, buttons, tracks, found[-1])
    return found


def test_the_start_of_1_1_is_flat_ground_under_mario():
    (observation,) = seen(Tape(level("1-1"), bytes([RIGHT | A])))
    grids = channels(observation)
    features = dict(
        zip(
            tiles.FEATURES,
            observation[tiles.GRID_SIZE : tiles.FOOTING_BELOW] / tiles.ONE,
            strict=True,
        )
    )
    assert (grids[tiles.SOLID, tiles.ROWS_ABOVE + 1 :] == 1).all()
    assert not grids[tiles.SOLID, : tiles.ROWS_ABOVE + 1].any()
    assert not grids[1:].any()
    assert [features[key] for key in ("A held", "B held", "right held", "big")] == [1, 0, 1, 0]


def test_a_goomba_is_one_cell_of_enemy_that_walks_left():
    grids = channels(seen(tape("goomba-1-1"))[-4])
    assert grids[tiles.ENEMY].sum() == pytest.approx(1)
    assert grids[tiles.MOTION_X].sum() < -0.4
    assert not grids[tiles.MOTION_Y].any()


def test_fire_bars_and_platforms_show_with_their_size():
    grids = np.array([channels(each) for each in seen(tape("clear-8-4"))])
    assert grids[:, tiles.PLATFORM].sum(axis=(1, 2)).max() == pytest.approx(2)  # 32 pixels wide
    assert grids[:, tiles.HAZARD].sum(axis=(1, 2)).max() > 2
    assert grids[:, tiles.SPECIAL].any()


def fire_on_screen(emulator):
    """The top left corners of the fire balls that the picture unit is drawing."""
    sprites = emulator.console["ppu"]["sprites"].reshape(-1, 4).astype(int)
    balls = sprites[np.isin(sprites[:, 1], [0x64, 0x65]) & (sprites[:, 0] < 240)]
    return balls[:, [3, 0]]


@pytest.mark.parametrize(("stage", "waited"), [("1-4", 0), ("5-4", 0), ("5-4", 4000)])
def test_fire_bars_are_where_the_screen_shows_them_however_long_the_console_has_run(stage, waited):
    # Mario runs until he sees a bar, stands until the frame's end has drifted, and then watches.
    route = explorer.explore(level(stage), actions.SETS["right"], seed=0)
    trail = routes.trail_of(route)
    counts = [
        len(fire_on_screen(FastEmulator(game["console"], route.level))) for game in trail[:150]
    ]
    emulator = FastEmulator(trail[int(np.argmax(counts))]["console"], route.level)
    ram, tracks, seen, compared = emulator.ram, records(tiles.Tracks)[0], tiles_of_zeros(), 0
    for frame in range(waited + 200):
        ram[at.STAR_TIMER] = 20
        ram[at.X_SPEED] = 0
        emulator.step(0)
        tiles.observe(ram, 0, tracks, seen)
        corner = np.array([int(ram[at.X_LOW]) - int(ram[at.SCREEN_LOW]) & 0xFF, ram[at.Y_LOW]])
        if frame < waited:
            continue
        hazard = channels(seen)[tiles.HAZARD]
        for x, y in (fire_on_screen(emulator) + 4 - corner + (32, 48)) // 16:
            if 0 <= x < tiles.COLUMNS and 0 <= y < tiles.ROWS:
                assert hazard[y, x] > 0, frame
                compared += 1
        balls = len(fire_on_screen(emulator))
        assert hazard.sum() <= (balls + 2) * 144 / 256 + 1, frame
        assert not channels(seen)[tiles.ENEMY].any()  # a long bar's second slot is no Koopa
    assert compared > 600


def tiles_of_zeros():
    return np.zeros(tiles.SIZE, np.int16)


def observed(change):
    """The start of 1-1, with something written into RAM."""
    ram, seen = Replay(Tape(level("1-1"), b""), "fast").emulator.ram, tiles_of_zeros()
    change(ram)
    tiles.observe(ram, 0, records(tiles.Tracks)[0], seen)
    return seen / tiles.ONE


def test_the_ground_shows_from_the_top_of_the_screen():
    def lift(ram):
        ram[at.Y_LOW] = 16

    seen = observed(lift)
    below = seen[tiles.FOOTING_BELOW : tiles.DANGER_BEHIND].reshape(tiles.FAR_ROWS, -1)
    assert not seen[: tiles.GRID_SIZE].any()
    assert below.mean(axis=1).tolist() == [0, 0, 0, 1, 1, 0]


def test_what_comes_from_behind_and_cannons_show():
    def ambush(ram):
        ram[at.X_LOW] = 112
        slot = at.FIRST_ENEMY
        ram[at.ACTIVE + slot], ram[at.KIND + slot] = 1, 0x33
        ram[at.X_PAGE + slot], ram[at.X_LOW + slot] = 0, 32
        ram[at.Y_PAGE + slot], ram[at.Y_LOW + slot] = 1, 184
        ram[at.BLOCKS + 9 * 16 + 10] = 0x64

    seen = observed(ambush)
    behind = seen[tiles.DANGER_BEHIND : tiles.MOTION_BEHIND].reshape(tiles.ROWS, -1)
    assert np.argwhere(behind).tolist() == [[tiles.ROWS_ABOVE, 1]]
    assert np.flatnonzero(seen[tiles.CANNONS : tiles.FIRST_DETAIL]).tolist() == [6 + 3]


def test_rich_tiles_begin_with_the_plain_ones_and_tell_kinds_games_and_waiting_apart():
    def last(stage, enemy, steps=40):
        text = f"game: {stage}\n--M{'-' * 14}{enemy}-----F\n{'X' * 24}\n{'X' * 24}\n"
        views = []
        for is_rich in (False, True):
            game = {"obs": "tiles", "rich_tiles": is_rich, "sticky": 0, "idle_frames": 0}
            env = mariorl.make_vec_env(1, stage=level_file(text=text), seed=0, **game)
            env.reset()
            views.append([env.step(np.array([int(i < 22)]))[0][0] for i in range(steps)])
        plain, rich = map(np.array, views)
        assert np.array_equal(plain, rich[:, : tiles.SIZE])
        kinds = rich[:, tiles.KINDS :].reshape(steps, 2, -1).sum(2).max(0) / tiles.ONE
        return kinds.round().tolist(), rich[-1, tiles.FIRST_SITUATION : tiles.KINDS].tolist()

    assert [last("first", enemy)[0] for enemy in "gkr"] == [[0, 0], [1, 0], [1, 1]]
    (is_lost, _, waited, _), moving = last("lost", "-")[1], last("first", "-", 10)[1]
    assert (is_lost, waited > 0, moving) == (tiles.ONE, True, [0, 0, 0, 0])
