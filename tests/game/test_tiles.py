import numpy as np
import pytest

from mariorl.envs.observations import channels
from mariorl.envs.replay import Replay
from mariorl.game import tiles
from mariorl.game.actions import RIGHT, A
from mariorl.game.tapes import Tape
from mariorl.nes.jit import records
from tests.support import tape


def seen(played):
    """The observation after each fourth frame."""
    replay, tracks, found = Replay(played, "fast"), records(tiles.Tracks)[0], []
    for frame, buttons in enumerate(replay.steps()):
        if frame % 4 == 0:
            found.append(np.empty(tiles.SIZE, np.int16))
            tiles.observe(replay.emulator.ram, buttons, tracks, found[-1])
    return found


def test_the_start_of_1_1_is_flat_ground_under_mario():
    (observation,) = seen(Tape("1-1", bytes([RIGHT | A])))
    grids = channels(observation)
    features = dict(zip(tiles.FEATURES, observation[tiles.GRID_SIZE :] / tiles.ONE, strict=True))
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
