import json
import shutil
import zipfile

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mariorl
from mariorl.config import seeds
from mariorl.envs.episodes import Result, Start
from mariorl.evaluation import bundle
from mariorl.evaluation.scores import Score
from mariorl.game import tapes
from mariorl.runs import checkpoints, folder, tables
from mariorl.training import evaluator
from mariorl.training.events import Watcher
from tests.support import DATA, QUICK, contents, weights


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
    # Two epochs of two minibatches in each of 12 updates: the optimiser went on counting.
    stored = checkpoints.load(run / "latest.safetensors").tensors
    assert {int(value) for key, value in stored.items() if key.endswith(".step")} == {48}


def test_an_evaluation_that_was_logged_but_not_saved_is_not_logged_twice(run):
    latest, parts = checkpoints.load(run / "latest.safetensors"), {}
    for key, tensor in latest.tensors.items():
        prefix, _, name = key.partition(".")
        parts.setdefault(prefix, {})[name] = tensor
    latest.state.evaluated_step, latest.state.finished = 512, None
    checkpoints.save(latest.path, latest.state, parts)
    mariorl.train(run=run, resume=True)
    assert steps_in(run, tables.EVALUATIONS) == [512, 1024]


def test_a_checkpoint_holds_all_that_a_learner_needs(run):
    from mariorl.learn.learner import Learner
    from mariorl.training import storage

    learner = Learner(folder.find(run).settings(), [], (7, 7))
    stored = checkpoints.load(run / "latest.safetensors")
    storage.restore(stored, learner)
    storage.save(folder.Run(run.with_name("copy")), "latest", stored.state, learner)
    again = checkpoints.load(run.with_name("copy") / "latest.safetensors").tensors
    assert again.keys() == stored.tensors.keys()
    assert all(torch.equal(again[key], stored.tensors[key]) for key in again)


def test_after_a_resume_best_is_replaced_only_by_something_better(run):
    best = checkpoints.load(run / "best.safetensors")
    best.state.best = (0.95, 2000)
    checkpoints.save(best.path, best.state, {"policy": {k[7:]: v for k, v in best.tensors.items()}})
    before = best.path.read_bytes()
    mariorl.train(run=run, resume=True, steps=1280)
    assert best.path.read_bytes() == before


def test_best_means_clear_rate_and_then_progress():
    def merit(*episodes):
        return evaluator.merit(
            Score([Result(Start("1-1", 0), o, 0, 0, p, 0, 0, 0, 0, None) for o, p in episodes])
        )

    assert merit(("clear", 3000), ("death", 9)) > merit(("death", 2900), ("death", 2900))
    assert merit(("clear", 3000), ("death", 90)) > merit(("clear", 3000), ("death", 9))


def test_training_stops_at_a_target_that_fresh_seeds_confirm():
    tiny = {"learning_rate": 1e-9, "target": "50%", "eval_episodes": 4, "eval_every": 128}
    done = mariorl.train(run="a", init=bundle.best("1-3").path, **QUICK, **tiny)
    (row,) = tables.EVALUATIONS.read(done.run)
    assert (done.ending, done.step, row["purpose"], row["episodes"]) == (
        "target",
        128,
        "confirm",
        100,
    )


def test_minutes_end_a_run():
    class Late(Watcher):
        def update(self, row, spent):
            assert spent < 1 or row["seconds"] >= 60

    done = mariorl.train(run="a", **QUICK, minutes=1, started=-1e9, watcher=Late())
    assert (done.ending, done.step) == ("minutes", 0)
    assert mariorl.load("a").step == 0


def test_init_carries_weights_over_to_a_stage_with_more_actions(run):
    mariorl.train(run="next", init=run, preset="smoke", stage="8-4", steps=128, learning_rate=1e-9)
    old, new = mariorl.load(run).policy, mariorl.load("next").policy
    assert new.action_net.out_features == 12
    assert torch.allclose(new.action_net.weight[:5], old.action_net.weight, atol=1e-6)
    assert torch.allclose(
        new.features_extractor.layers[0].weight, old.features_extractor.layers[0].weight, atol=1e-6
    )


def test_one_policy_trains_on_several_stages_and_is_scored_on_any():
    mariorl.train(run="a", **QUICK, stage="1-1..1-2")
    assert {row["stage"] for row in tables.EPISODES.read(folder.find("a"))} == {"1-1", "1-2"}
    summary = mariorl.evaluate("a", stage="2-1,8-4", episodes=2, engine="fast")
    assert (list(summary["stages"]), summary["episodes"]) == (["2-1", "8-4"], 4)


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


def test_a_stored_run_of_format_1_opens_resumes_and_moves(tmp_path):
    with zipfile.ZipFile(DATA / "run-format-1.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    moved = shutil.move(tmp_path / "unpacked", tmp_path / "马里奥 run")
    agent = mariorl.load(moved, checkpoint="latest")
    chances, value = agent.policy.action_probs(np.full((1, 1024), 64, np.int16))
    wanted = json.loads((DATA / "run-format-1.json").read_text())
    assert [*chances[0], *value] == pytest.approx(wanted["outputs"], abs=1e-4)
    assert mariorl.train(run=moved, resume=True, steps=agent.step + 128).step == agent.step + 128
    assert steps_in(moved) == list(range(128, agent.step + 129, 128))
