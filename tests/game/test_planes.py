import numpy as np
import pytest
import torch

import mariorl
from mariorl.config import sources
from mariorl.envs.observations import Finisher
from mariorl.game import foveation, planes, tiles
from mariorl.game.actions import RIGHT, A


def planes_of(*screens):
    finisher = Finisher(sources.game({"screen": "planes"}), 1)
    out = np.zeros((1, *planes.SHAPE), np.uint8)
    for age, screen in enumerate(screens):
        finisher.screens[0] = screen
        finisher.finish(np.array([0]), np.array([RIGHT | A]), np.array([age]), out)
    return dict(zip(planes.NAMES, out[0], strict=True))


def screen_with(scroll, enemy):
    screen = np.full((len(foveation.LINES), 256), 27, np.uint8)
    screen[96:] = np.random.default_rng(0).integers(27, size=(16, 300))[:, scroll : scroll + 256]
    screen[88:96, 74:86] = foveation.MARIO_SHADE
    screen[88:96, enemy - scroll : enemy - scroll + 16] = 48
    return screen


def test_each_value_is_of_the_pixels_under_it():
    found = planes_of(screen := screen_with(0, 160))
    shown = screen[8:, :240].astype(int)
    filled = shown != 27
    wanted = {"red": (shown >> 4 & 3) * filled * 10, "blue": (shown & 3) * filled * 10}
    wanted |= {"no backdrop": filled * 30, "Mario": (shown == 255) * 30, "moved": filled * 0}
    for name, pixels in wanted.items():
        assert np.array_equal(found[name][:-1], pixels.reshape(52, 2, 60, 4).sum((1, 3))), name


def test_only_what_moves_against_the_scenery_shows_as_motion():
    found = planes_of(screen_with(0, 178), screen_with(8, 174), screen_with(16, 170))
    for name, column in (("moved", 38), ("moved before", 39)):
        rows, columns = np.nonzero(found[name][:-1, 24:])  # right of Mario
        assert (set(rows), set(columns + 24)) == ({40, 41, 42, 43}, {column})
    assert found["red"][-1, :6].tolist() == [255, 0, 255, 16 * 8, 128, 128 + 9 * 8]


def test_the_numbers_show_mario_s_pose_now_and_a_step_ago():
    striding = screen_with(0, 160)
    striding[93:96, 80:86] = 27
    numbers = (planes_of(screen_with(0, 160), striding)["red"][-1] - 96) // 5
    assert numbers[6:12].tolist() == [18, 0, 18, 18, 12, 12]
    assert numbers[18:24].tolist() == [18, 18, 18, 18, 12, 12]


@pytest.mark.parametrize("stage", ["2-1", "3-3"])
def test_the_pixel_generalist_reads_the_tiles_from_the_screen(stage):
    teacher, student = (mariorl.load(generalist=True, obs=obs) for obs in ("tiles", "pixels"))
    common = {"stage": stage, "seed": 0, "actions": "complex"}
    truth = mariorl.make_vec_env(4, obs="tiles", rich_tiles=True, **common)
    screens = mariorl.make_vec_env(4, screen="planes", **common)
    steps = [(truth.reset(), screens.reset())]
    for _ in range(100):
        actions, _ = teacher.predict(steps[-1][0], deterministic=True)
        steps.append((truth.step(actions)[0], screens.step(actions)[0]))
    real, seen = map(np.concatenate, zip(*steps, strict=True))
    with torch.no_grad():
        read = student.policy.features_extractor.reader(torch.as_tensor(seen)).numpy()
    for part in (np.s_[:144], np.s_[288:432], np.s_[tiles.GRID_SIZE : tiles.GRID_SIZE + 3]):
        assert np.corrcoef(read[:, part].ravel(), real[:, part].ravel())[0, 1] > 0.6


def test_threads_make_the_planes_that_one_does():
    made, games = np.zeros((2, 7, *planes.SHAPE), np.uint8), np.array([0, 1, 3, 4, 6])
    for threads, out in zip((1, 3), made, strict=True):
        finisher = Finisher(sources.game({"screen": "planes"}), 7, threads)
        finisher.screens[:] = [screen_with(game, 120 + 9 * game) for game in range(7)]
        finisher.finish(games, np.zeros(7, int), np.zeros(7, int), out)
    assert np.array_equal(*made)
    assert np.array_equal(np.flatnonzero(made[1].any(axis=(1, 2, 3))), games)
