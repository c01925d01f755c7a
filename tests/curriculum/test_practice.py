import numpy as np
import pytest
import torch

from mariorl.curriculum.mistakes import Past
from mariorl.curriculum.practice import Practice
from mariorl.curriculum.segments import SEGMENT_PIXELS, Segments
from mariorl.curriculum.snapshots import SnapshotPools
from mariorl.envs import kernels
from mariorl.game import tiles
from mariorl.game.outcomes import DEATH
from mariorl.learn.imitation import Imitation
from mariorl.nes.jit import records
from tests.support import settings, tape


def curriculum_of(*stages, games=100):
    chosen = settings(obs="tiles", stage=stages, actions="complex", n_envs=games)
    return Practice(chosen, [tape(f"clear-{stage}") for stage in stages], seed=0)


def count(segments, start, end, failed, times=100):
    for _ in range(times):
        stages, weights = np.zeros(len(end), int), np.ones(len(end))
        segments.count(stages, np.array(start), np.array(end), np.array(failed), weights)


def test_a_failure_counts_against_the_segment_that_it_happened_in():
    segments = Segments([5 * SEGMENT_PIXELS - 1, 200])
    count(segments, [0, 0, 0, 0], [250, 479, 479, 479], [True, False, False, False])
    assert segments.failure == pytest.approx([0, 0, 0.25, 0, 0, 0.5, 0.5, 0.5], abs=1e-3)
    assert segments.clear_rates() == pytest.approx([0.75, 0.125], abs=1e-3)


def test_practice_that_begins_inside_a_segment_says_nothing_of_it():
    segments = Segments([500])
    count(segments, [200, 200], [210, 400], [True, False])
    assert segments.failure == pytest.approx([0.5, 0.5, 0.5, 0, 0.5, 0.5], abs=1e-3)


def test_a_full_pool_drops_its_oldest_snapshot():
    snapshots, games = records(kernels.Game, 7), records(kernels.Game, 5)
    games["episode"]["x"] = [1, 2, 3, 4, 5]
    pools = SnapshotPools(snapshots, first=1, pools=2, size=3)
    pools.add(np.array([1, 0, 1]), games[:3])
    pools.add(np.array([1, 1]), games[3:])
    assert snapshots["episode"]["x"].tolist() == [0, 2, 0, 0, 5, 3, 4]
    assert pools.draw(np.array([0, 1, 1]), np.array([0.99, 0, 0.99])).tolist() == [1, 4, 6]


def test_practice_gathers_before_failures_and_thins_out_with_success():
    curriculum = curriculum_of("1-1")

    def practice():
        table = curriculum.lay_out()
        games = table.snapshots[table.choices.ravel()]
        return games["episode"]["progress"][~games["at_boot"]]

    at_first = practice()
    count(curriculum.segments, [0, 0], [3121, 1400], [False, True])
    near = (practice() - 1400) / SEGMENT_PIXELS
    assert np.mean((near > -4) & (near < 1)) > 0.6
    assert len(near) < len(at_first) < 400


def test_the_stage_that_lags_gets_more_games():
    curriculum = curriculum_of("1-1", "1-2")
    count(curriculum.segments, [0], [3121], [False], times=200)
    table = curriculum.lay_out()
    games = table.snapshots[table.choices.ravel()]
    practised = games["episode"]["level"][~games["at_boot"]]
    assert np.mean(practised == 1) > 0.75


def test_imitation_pulls_only_where_the_agent_is_stuck():
    curriculum, random = curriculum_of("1-1"), np.random.default_rng(0)
    imitation = Imitation(settings(actions="complex"), curriculum, torch.device("cpu"))
    curriculum.segments.failure[:] = 0.3
    assert imitation.draw(random) is None
    curriculum.segments.failure[5] = 1
    there = {
        row.tobytes() for row in curriculum.path_tiles[curriculum.path_segments == 5, : tiles.SIZE]
    }
    shown = imitation.draw(random)
    assert {row.tobytes() for row in shown.observations.numpy()} <= there
    assert float(shown.weight) == pytest.approx(settings().imitation_weight)


@pytest.mark.parametrize(("stage", "x"), [("1-1", 1320), ("1-2", 1576), ("8-4", 40)])
def test_some_practice_starts_where_a_second_life_would(stage, x):
    starts = curriculum_of(stage, games=1024).lay_out()
    halfway = starts.snapshots["episode"][1]
    assert (halfway["x"], halfway["progress"]) == (x, pytest.approx(x - 40, abs=100))
    assert np.mean(starts.choices == 1) == pytest.approx(0.02 * 0.9, rel=0.3)


def test_a_death_is_retried_from_the_last_footing_six_to_twelve_steps_before_it():
    slots, past = records(kernels.Slot, 2), Past(lead=6, rollout_steps=32)
    for time in range(32):
        slots["totals"]["steps"] = slots["game"]["episode"]["x"] = time + 1
        slots["game"]["episode"]["footing"] = True, time < 10  # the second is in a long jump
        past.after_step(slots, time)
    failures = records(kernels.Step, 200)
    failures["outcome"], failures["totals"]["steps"] = DEATH, 32
    found = past.before(failures, np.arange(200) % 2, np.random.default_rng(0))
    assert set(np.concatenate(list(found))["episode"]["x"]) == {24, 20, 8}
