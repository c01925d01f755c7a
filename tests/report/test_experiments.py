"""Named arms, and the interval of their difference."""

import json
import runpy
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest

import mariorl
from mariorl import InputError
from mariorl.evaluation import differences, scores
from mariorl.report import experiments
from tests.support import QUICK, ROOT, contents

SEEDS = {
    "alike": lambda random, shape: np.full(shape, 0.9),
    "spread": lambda random, shape: random.beta(4, 2, shape),
    "skewed": lambda random, shape: random.beta(5, 0.5, shape),
    "some never learn": lambda random, shape: random.choice([0.0, 0.95], shape, p=[0.2, 0.8]),
    "half never learn": lambda random, shape: random.choice([0.0, 0.95], shape),
}


def claims(kind, seeds, levels, gain=0.0, count=1000):
    random = np.random.default_rng(0)
    chances = SEEDS[kind](random, (count, 2, seeds, 1)) * random.uniform(
        0.7, 1, (count, 1, 1, levels)
    )
    chances[:, 1] *= 1 - gain
    ends = np.array(
        [differences.interval(*rates, 100) for rates in random.binomial(100, chances) / 100]
    )
    return ((ends[:, 1] > 0) | (ends[:, 2] < 0)).mean()


@pytest.mark.parametrize("kind", SEEDS)
@pytest.mark.parametrize(("seeds", "levels"), [(3, 1), (3, 4), (5, 1)])
def test_equal_arms_are_called_different_at_most_one_time_in_twenty(kind, seeds, levels):
    assert claims(kind, seeds, levels) <= 0.05


def test_a_large_difference_is_found():
    assert claims("alike", 3, 1, gain=0.4) > 0.9


def test_student_s_t_has_its_tabled_values():
    found = [scores.student_t(*each) for each in ((0.95, 1), (0.95, 2), (0.99, 4), (0.95, 60))]
    assert found == pytest.approx([12.706, 4.303, 4.604, 2.000], abs=2e-3)


def test_the_words_never_call_two_arms_the_same():
    assert "cannot tell" in experiments.conclusion("ours", 0.1, -0.02, 0.22)
    assert "worse than ours, by about 20 points" in experiments.conclusion("ours", -0.2, -0.3, -0.1)


def test_a_reward_function_can_ask_for_observations_and_ends():
    heard = []

    def reward(before, after, built_in, *, dones, observations):
        heard.append((observations.shape, (built_in < -4).tolist() == dones.tolist(), dones.any()))
        return built_in

    mariorl.train(**QUICK, reward=reward, patience=60, steps=512)
    assert set(heard) == {((4, 1216), True, False), ((4, 1216), True, True)}


def train_here(jobs, count, scheduler, on_change, folder, on_gpu):
    """In place of Dask, which takes far longer to start than these jobs do."""
    with folder:
        for job in jobs:
            reward = {"reward": deepcopy(job.custom.reward)}
            job.progress = {
                "trained_steps": mariorl.train(run=job.run.path, **job.values, **reward).step
            }
            job.run.file("result.json").write_text(json.dumps(job.progress))


@pytest.mark.parametrize("on_dask", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_example_trains_its_arms_once_and_refuses_changed_code(on_dask, monkeypatch):
    if not on_dask:
        monkeypatch.setattr("mariorl.campaign.dispatch.run_jobs", train_here)
    source = ROOT / "examples" / "curiosity.py"
    main, quick = (
        runpy.run_path(str(source))["main"],
        {"preset": "smoke", "steps": 128, "episodes": 2, "unseen": "2-1"},
    )
    found = main(seeds=3, **quick)
    assert [(row["arm"], row["levels"], row["difference"] is None) for row in found.rows] == [
        ("baseline", "seen", True), ("curiosity", "seen", False),
        ("baseline", "unseen", True), ("curiosity", "unseen", False),
    ]  # fmt: skip
    assert ("cannot tell" in str(found), len(source.read_text().splitlines()) <= 30) == (True, True)
    assert {"table.csv", "figure.pdf"} <= {file.name for file in found.folder.iterdir()}
    before = contents(trained := Path("runs/experiment/curiosity_1-1_seed1"))
    assert (main(seeds=3, **quick).rows, contents(trained)) == (found.rows, before)
    with pytest.raises(InputError, match="other code"):
        arms = {"baseline": {}, "curiosity": {"reward": lambda *given: given[2]}}
        mariorl.experiment(arms, seeds=3, obs="tiles", **quick)


@pytest.mark.parametrize(
    "arms",
    [{"a": {}}, {"a": {}, "b": {"seed": 1}}, {"a b": {}, "a/b": {}}, {"a": {}, "b": {"lr": 1}}],
)
def test_arms_that_cannot_be_compared_are_refused_before_any_work(arms):
    with pytest.raises(InputError):
        mariorl.experiment(arms)
    assert not Path("runs").exists()
