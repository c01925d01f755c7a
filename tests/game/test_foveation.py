import numpy as np
import pytest

import mariorl
from mariorl.game import foveation
from mariorl.game import ram as at
from mariorl.game.actions import RIGHT, A
from mariorl.nes.jit import records


def test_each_cell_is_the_mean_of_the_pixels_under_it():
    screen = np.random.default_rng(0).integers(
        250, size=(len(foveation.LINES), 256), dtype=np.uint8
    )
    screen[70:76, 30:42] = foveation.MARIO_SHADE
    gaze, out = records(foveation.Gaze)[0], np.zeros((48, 48), np.uint8)
    foveation.foveate(screen, RIGHT | A, gaze, out)
    assert (gaze["x"], gaze["y"]) == (36, 76)
    shown = np.pad(screen * (foveation.LINES >= 32)[:, None], 200)  # the status bar is left out
    rows, columns = 200 + 76 + foveation.ROW_EDGES, 200 + 36 + foveation.COLUMN_EDGES
    for row, column in np.ndindex(47, 48):
        cell = shown[rows[row] : rows[row + 1], columns[column] : columns[column + 1]]
        assert out[row, column] == int(cell.mean())
    assert out[-1, :24:4].tolist() == [255, 255, 0, 0, 255, 0]


@pytest.mark.parametrize("stage", ["1-1", "1-2", "2-2", "1-4", "6-3"])
def test_the_picture_alone_shows_where_mario_is_and_how_far_the_screen_scrolls(stage):
    agent = mariorl.load(pretrained=True, stage=stage, obs="tiles")
    common = {"stage": stage, "seed": 0, "actions": agent.settings.actions}
    tiles, pixels = (
        mariorl.make_vec_env(1, obs="tiles", rich_tiles=True, **common),
        mariorl.make_vec_env(1, screen="foveated", **common),
    )
    seen, _ = tiles.reset(), pixels.reset()
    misses, scrolls, lefts = [], [], []
    for _ in range(100):
        actions, _ = agent.predict(seen, deterministic=True)
        (seen, _, done, _), (frames, *_) = tiles.step(actions), pixels.step(actions)
        if done[0]:
            break
        ram = pixels.ram()[0].astype(int)
        lefts.append(ram[at.SCREEN_PAGE] * 256 + ram[at.SCREEN_LOW])
        x, _, scroll = frames[0, -1, -1, 24:36:4].astype(int)
        misses.append(abs(x - (ram[at.X_PAGE] * 256 + ram[at.X_LOW] + 8 - lefts[-1])))
        scrolls.append(scroll // 16)
    assert np.percentile(misses, 90) <= 4
    assert sum(scrolls) == pytest.approx(lefts[-1], rel=0.1, abs=8)
