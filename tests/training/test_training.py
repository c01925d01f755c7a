import json
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import CallbackList
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mariorl
from mariorl import tapes
from mariorl.config import seeds, sources
from mariorl.learn import recent
from mariorl.runs import checkpoints, folder, tables
from mariorl.runs.lineage import Lineage
from mariorl.training import loop, storage
from mariorl.training.parts import Parts
from tests.support import QUICK, bundled, contents, settings, stored, tape, weights


def steps_in(run, table=tables.METRICS):
    return [row["step"] for row in table.read(folder.find(run))]


def test_a_run_folder_holds_what_it_should(run):
    names = {"config.toml", "run.json", "metrics.csv", "evaluations.csv", "episodes.csv"}
    assert names | {"best.safetensors", "latest.safetensors"} <= {
        path.name for path in run.iterdir()
    }
    assert steps_in(run) == list(range(128, 1025, 128))
    assert steps_in(run, tables.EVALUATIONS) == [512, 1024]  # the final weights too
    assert len(json.loads((run / "run.json").read_text())["rom_sha256"]) == 64
    assert tapes.load(run / "tapes" / "1024_1-1.json").source == "policy"


def test_steps_round_up_to_a_whole_rollout_and_the_rate_stays_positive():
    assert mariorl.train(run="a", **QUICK, steps=130, keep_every=200).step == 256
    assert min(row["learning_rate"] for row in tables.METRICS.read(folder.find("a"))) > 0
    assert mariorl.load("a", checkpoint="256").step == 256


@pytest.mark.parametrize("extra", [{}, {"obs": "pixels", "route": True, "stage": "1-4"}], ids=str)
def test_the_same_seed_gives_the_same_weights_however_often_evaluation_runs(extra):
    for name, seed, every in (("a", 1, 256), ("b", 1, 10**6), ("c", 2, 10**6)):
        mariorl.train(
            run=name, **QUICK | extra, seed=seed, eval_every=every, steps=512, eval_episodes=1
        )
    assert torch.equal(weights("a"), weights("b"))
    assert not torch.equal(weights("a"), weights("c"))


def test_neighbouring_seeds_share_no_stream():
    derived = [
        seeds.derive(seed, stream, key)
        for seed in range(20)
        for stream in seeds.Stream
        for key in range(20)
    ]
    assert len(set(derived)) == len(derived)


def test_resuming_a_finished_run_changes_nothing_and_a_larger_budget_extends_it(run):
    before = contents(run)
    assert mariorl.train(run=run, resume=True).was_finished
    assert contents(run) == before
    assert mariorl.train(run=run, resume=True, steps=1536).step == 1536
    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("train/entropy")
    assert [event.step for event in events] == steps_in(run) == list(range(128, 1537, 128))
    # Two minibatches in each of 12 updates: the optimiser went on counting.
    tensors = stored(run, "latest").tensors
    assert {int(value) for key, value in tensors.items() if key.endswith(".step")} == {24}


@pytest.mark.parametrize("engine", ["fast", "nespy"])
def test_a_resumed_run_goes_on_from_the_clear_rate_that_it_had(engine):
    run = mariorl.train(run="a", **QUICK, engine=engine, n_envs=2, steps=512, patience=60).run
    latest = checkpoints.load(run, "latest")
    kept = recent.means(latest.state.recent_episodes)
    assert kept["mean_reward"] == pytest.approx(tables.METRICS.read(run)[-1]["mean_reward"])
    latest.state.recent_episodes = [recent.Ended("1-1", True, 3121, 300, 3.7)] * recent.EPISODES
    checkpoints.save(latest.path, latest.state, latest.parts())
    mariorl.train(run="a", resume=True, steps=576)
    # In 32 steps, each of the two games can run out of patience twice at most.
    assert tables.METRICS.read(run)[-1]["clear_rate"] >= 0.93
    assert checkpoints.load(run, "best").state.recent_episodes == []


def test_an_evaluation_that_was_logged_but_not_saved_is_not_logged_twice(run):
    latest = stored(run, "latest")
    latest.state.evaluated_step, latest.state.finished = 512, None
    checkpoints.save(latest.path, latest.state, latest.parts())
    mariorl.train(run=run, resume=True)
    assert steps_in(run, tables.EVALUATIONS) == [512, 1024]


def test_a_learner_that_is_restored_makes_the_same_update_as_the_one_that_was_saved():
    chosen, run = settings(actions="complex"), folder.Run(Path("a"))
    run.describe(chosen, "cpu", Lineage())
    saved, restored = (Parts(chosen, [tape("clear-1-1")], step) for step in (0, 1))

    def update(parts):
        parts.learner.random = parts.learner.student.random = np.random.default_rng(0)
        parts.learner.update(saved.rollouts, lambda: True)

    saved.schedule.spent = restored.schedule.spent = 0.9  # so that the student learns too
    loop.begin(saved, callback := CallbackList([]))
    for _ in range(3):
        loop.collect(saved, callback)
        update(saved)
        saved.curriculum.after_rollout(saved.collector.slots, saved.rollouts.steps)
    storage.save(run, "latest", checkpoints.TrainState(step=384), saved)
    storage.restore(checkpoints.load(run, "latest"), restored)
    for parts in (saved, restored):
        update(parts)
    torch.testing.assert_close(saved.state_dict(), restored.state_dict())


def test_init_carries_weights_over_to_a_stage_with_more_actions(run):
    mariorl.train(run="next", init=run, preset="smoke", stage="8-4", steps=128, learning_rate=1e-9)
    old, new = mariorl.load(run).policy, mariorl.load("next").policy
    assert new.action_net.out_features == 12
    assert torch.allclose(new.action_net.weight[:7], old.action_net.weight, atol=1e-6)
    assert torch.allclose(
        new.features_extractor.layers[0].weight, old.features_extractor.layers[0].weight, atol=1e-6
    )


def test_one_policy_trains_on_several_stages_and_is_scored_on_any():
    mariorl.train(run="a", **QUICK, stage="1-1..1-2")
    assert {row["stage"] for row in tables.EPISODES.read(folder.find("a"))} == {"1-1", "1-2"}
    summary = mariorl.evaluate("a", stage="2-1,8-4", episodes=2, engine="fast")
    assert (list(summary["stages"]), summary["episodes"], summary["unseen"]) == (
        ["2-1", "8-4"],
        4,
        True,
    )
    mixed = mariorl.evaluate("a", stage="1-2,L1-1", episodes=2)
    seen, unseen = mixed["stages"].values()
    assert (mixed["episodes"], mixed["mean_covered"]) == (2, seen["mean_covered"])
    assert (seen["unseen"], unseen["unseen"], 0 < unseen["mean_covered"] < 0.5) == (
        False,
        True,
        True,
    )


@pytest.mark.parametrize("engine", ["fast", "nespy"])
@pytest.mark.parametrize("preset", ["classic", "textbook"])
def test_the_tutorial_presets_train_on_both_engines(preset, engine):
    small = {
        "n_envs": 1,
        "n_steps": 8,
        "batch_size": 8,
        "n_epochs": 1,
        "steps": 8,
        "eval_episodes": 1,
    }
    done = mariorl.train(run="a", preset=preset, engine=engine, device="cpu", stage="1-3", **small)
    assert steps_in(done.run.path, tables.EVALUATIONS) == [8]


@pytest.mark.parametrize(("stage", "obs"), [("1-3", "tiles"), ("L1-1", "pixels")])
def test_a_bundled_agent_can_be_trained_on(stage, obs):
    unmoved = {"preset": "smoke", "steps": 128, "learning_rate": 1e-9}
    mariorl.train(run="a", init="pretrained", stage=stage, obs=obs, **unmoved)
    torch.testing.assert_close(weights("a"), weights(bundled(stage, obs).path, "best"))


def test_learning_goes_on_at_a_temperature_of_1_with_or_without_an_average():
    unmoved = {"preset": "smoke", "steps": 128, "learning_rate": 1e-9, "stage": "1-3"}
    entropies = []
    for average in (True, False):
        run = mariorl.train(init="pretrained", obs="tiles", average=average, **unmoved).run
        entropies.append(tables.METRICS.read(run)[0]["entropy"])
        assert mariorl.load(run).policy.temperature == (0.4 if average else 1)
        torch.testing.assert_close(weights(run.path), weights(bundled("1-3").path, "best"))
    assert entropies[0] == pytest.approx(entropies[1])


@pytest.mark.parametrize(
    ("values", "absent"),
    [
        ({"obs": "tiles"}, {"screen", "max_pool", "teacher", "width", "jump_bonus"}),
        (
            {"reward": "classic", "from_mistakes": 0},
            {"clear_reward", "still_penalty", "mistake_lead"},
        ),
    ],
)
def test_a_run_s_settings_file_leaves_out_what_has_no_effect(values, absent):
    chosen, run = settings(None, **values), folder.Run(Path("a"))
    run.describe(chosen, "cpu", Lineage())
    assert (absent & sources.read(run.file("config.toml")).keys(), run.settings()) == (
        set(),
        chosen,
    )
