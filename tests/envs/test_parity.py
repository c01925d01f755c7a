"""The two engines play the same game. `make parity` runs the long versions."""

from contextlib import closing

import numpy as np
import pytest

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.episodes import RandomStarts
from mariorl.envs.factory import make_vec_env
from mariorl.envs.replay import Replay
from mariorl.game import actions, stages
from mariorl.tapes import Tape
from tests.support import TAPES, tape

long = pytest.mark.long
SAMPLED = np.ix_(*observations.sampled(GameSettings()))


def compare(played):
    """Asserts equal RAM after every frame; returns whether each step's pixels were equal."""
    ours, theirs = Replay(played, "fast"), Replay(played, "nespy")
    same = []
    for frame, _ in enumerate(zip(ours.steps(), theirs.steps(), strict=True)):
        assert np.array_equal(ours.emulator.ram, theirs.emulator.ram), (played.level, frame)
        if frame % 4 == 3:
            same.append(
                np.array_equal(ours.emulator.screen()[SAMPLED], theirs.emulator.screen()[SAMPLED])
            )
    assert ours.summary() == theirs.summary()
    return same


def random_play(stage, frames):
    """Episodes of held random buttons, mostly to the right, until so many frames are played."""
    random, same = np.random.default_rng(stage.key), []
    choices = [*actions.SETS["complex"], *actions.SETS["right"][1:] * 4]
    while (left := frames - 4 * len(same)) >= 4:
        buttons = np.repeat(random.choice(choices, left), random.integers(1, 24, left))[:left]
        same += compare(Tape(stage, buttons.astype(np.uint8).tobytes()))
    return same


@pytest.mark.parametrize("name", TAPES)
def test_tapes(name):
    assert all(compare(tape(name)))


@pytest.mark.parametrize("frames", [100, pytest.param(3000, marks=long)])
@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.parametrize("game", ["all", "lost"])
def test_random_play_in_every_stage(game, half, frames):
    same = [step for stage in stages.parse(game)[half::2] for step in random_play(stage, frames)]
    print(f"RAM equal on all frames; pixels equal on {sum(same):,} of {len(same):,} steps")
    assert np.mean(same) >= 0.999


@pytest.mark.parametrize(
    "settings",
    [
        {"obs": "pixels"},
        {"screen": "foveated", "stage": "1-1,L1-2"},
        {"screen": "planes"},
        {"obs": "tiles", "actions": "complex", "patience": 60},
        {"screen": "whole", "max_pool": True, "reward": "textbook"},
    ],
    ids=str,
)
def test_both_vector_environments_give_the_same_steps(settings):
    games = [
        GameSettings(engine=engine, **{"stage": "1-1,3-4"} | settings)
        for engine in ("fast", "nespy")
    ]
    ours, theirs = (
        make_vec_env(game, 2, RandomStarts(game.levels, np.random.default_rng(5))) for game in games
    )
    random, endings = np.random.default_rng(0), 0
    # The screen's top line is the one place where the pictures may differ.
    rows = np.s_[..., 1:, :] if "max_pool" in settings else np.s_[...]
    with closing(theirs):
        assert (ours.observation_space, ours.action_space) == (
            theirs.observation_space,
            theirs.action_space,
        )
        assert np.array_equal(ours.reset()[rows], theirs.reset()[rows])
        for _ in range(120):
            chosen = random.choice([1, 3, 3, 3, 3, 4, 6], 2)
            a, b = ours.step(chosen), theirs.step(chosen)
            assert np.array_equal(a[0][rows], b[0][rows])
            assert np.array_equal(a[1:3], b[1:3])
            for game in np.flatnonzero(a[2]):
                ends = (info.pop("terminal_observation")[rows] for info in (a[3][game], b[3][game]))
                assert np.array_equal(*ends)
                assert a[3][game] == b[3][game]
                endings += 1
    assert endings > 0
