"""What real runs claim about their target, their best weights and their time."""

import itertools
from pathlib import Path

import pytest
import torch

import mariorl
from mariorl.evaluation.scores import Score
from mariorl.runs import checkpoints, folder, tables
from mariorl.training import budget, selection
from mariorl.training.events import Watcher
from tests.support import QUICK, QUICK_FLAGS, plain, results, stored, weights

FROZEN = {"learning_rate": 1e-9, "eval_episodes": 4, "eval_every": 128, "stubborn_games": 0}


def good_agent():
    return plain("1-3").path


class Tests(Watcher):
    __test__ = False

    def __init__(self):
        self.results = []

    def target_tested(self, episodes, passed, stalls):
        self.results.append(passed)


def test_training_stops_at_a_target_that_fresh_seeds_confirm():
    done = mariorl.train(run="a", init=good_agent(), **QUICK, **FROZEN, target="50%")
    assert (done.ending, done.step, mariorl.load("a").step) == ("target", 128, 128)
    episodes = tables.EPISODES.read(done.run)
    assert len({row["episode"] for row in episodes}) == len(episodes) > 20
    (row,) = tables.EVALUATIONS.read(done.run)
    assert row["episodes"] == 4  # the episodes that passed the test are no estimate of the rate
    assert mariorl.train(run="a", resume=True).was_finished


def test_a_failed_test_of_the_target_goes_on_and_is_remembered_across_a_resume():
    # Never sharpened, it clears most episodes, and so is tested, but by no means all.
    options = FROZEN | {"eval_episodes": 1, "target": "100%", "steps": 512, "average": False}
    done = mariorl.train(run="a", init=good_agent(), **QUICK, **options, watcher=(tests := Tests()))
    assert (done.ending, set(tests.results)) == ("steps", {False})
    mariorl.train(run="a", resume=True, steps=768, watcher=tests)
    state = stored("a", "latest").state
    assert (state.target_tries, state.confirmed) == (len(tests.results), 0)


def test_in_a_young_run_weights_that_do_no_worse_need_no_duel_until_the_last(monkeypatch):
    duels = []
    monkeypatch.setattr(selection, "challenger_wins", lambda *call: duels.append(call[-1]))
    mariorl.train(run="a", **QUICK | {"steps": 512, "eval_every": 128, "eval_episodes": 1})
    assert (duels, mariorl.load("a").step) == ([True], 384)


def replace_agent(path, source):
    old = stored(path.parent, path.stem)
    checkpoints.save(path, old.state, old.parts() | stored(source).parts())


@pytest.mark.parametrize(("good", "best_step"), [("best", 128), ("latest", 256)])
def test_the_better_of_the_holder_and_the_last_weights_is_kept(good, best_step):
    options = {"stage": "1-3", "steps": 128, "eval_episodes": 6, "average_rate": 1e-6}
    mariorl.train(run="a", **QUICK, **options, actions=folder.find(good_agent()).settings().actions)
    replace_agent(Path(f"a/{good}.safetensors"), good_agent())
    mariorl.train(run="a", resume=True, steps=256)
    assert mariorl.load("a").step == best_step


def test_best_weights_that_were_deleted_come_back(run):
    (run / "best.safetensors").unlink()
    assert mariorl.train(run=run, resume=True).step == 1024
    assert torch.equal(weights(run, "best"), weights(run))
    assert [row["step"] for row in tables.EVALUATIONS.read(folder.find(run))] == [512, 1024]


@pytest.fixture
def clock(monkeypatch):
    """A clock for the budget that moves on by a tenth of a second whenever it is read."""
    ticks = itertools.count()
    monkeypatch.setattr(budget, "time", type("Clock", (), {"monotonic": lambda: next(ticks) / 10}))


def test_minutes_end_a_run_in_time_even_in_the_middle_of_its_last_evaluation(clock):
    done = mariorl.train(run="a", **QUICK, minutes=0.5, eval_every=10**6, started=0)
    assert (done.ending, mariorl.load("a").step) == ("minutes", done.step)
    assert done.step > 0
    assert 28 < done.seconds < 31


def test_minutes_that_run_out_in_the_search_are_a_failure_and_count(cli):
    said = cli("train", *QUICK_FLAGS, "--set", "route=true", "--minutes", 1e-4, "--run", "a")
    assert (said.status, "0 of 1 routes" in said.err) == (1, True)
    assert not Path("a/best.safetensors").exists()
    assert stored("a", "latest").state.seconds > 0.006


def test_a_search_that_is_interrupted_counts_and_resumes():
    class Impatient(Watcher):
        def phase(self, doing):
            raise KeyboardInterrupt

    options = QUICK | {"stage": "1-4", "route": True, "steps": 128}
    first = mariorl.train(run="a", **options, watcher=Impatient(), started=-1000.0)
    second = mariorl.train(run="a", resume=True)
    assert (first.ending, second.ending, second.seconds > 1000) == ("interrupted", "steps", True)


def test_the_last_weights_play_the_holder_even_when_the_minutes_have_run_out(clock):
    options = {"stage": "1-3", "eval_episodes": 6, "average_rate": 1e-6}
    mariorl.train(run="a", **QUICK, **options, steps=128, started=0)
    replace_agent(Path("a/latest.safetensors"), good_agent())
    last = stored("a", "latest")
    last.state.step, last.state.seconds = 256, 100.0
    checkpoints.save(last.path, last.state, last.parts())
    done = mariorl.train(run="a", resume=True, minutes=1, started=0)
    assert (done.ending, done.step, mariorl.load("a").step) == ("minutes", 256, 256)


def test_other_weights_of_the_holder_s_own_step_still_have_to_beat_it():
    """A kill can leave `best` ahead of `latest`, and the resumed run then reaches its step anew."""
    mariorl.train(run="a", **QUICK, stage="1-3", steps=128, eval_episodes=6)
    good = stored(good_agent()).parts()
    checkpoints.save(Path("a/best.safetensors"), checkpoints.TrainState(step=256), good)
    mariorl.train(run="a", resume=True, steps=256)
    assert stored("a").digest == stored(good_agent()).digest


def test_weights_that_clear_but_stall_when_played_greedily_do_not_end_the_run():
    parent = plain("1-1").path
    greedy = Score.of(results(parent, episodes=20, deterministic=True))
    assert greedy.outcomes["stall"] > 4
    options = QUICK | FROZEN | {"init": parent, "target": 0.6, "steps": 128}
    endings = [mariorl.train(**options | {"stubborn_games": share}).ending for share in (0, 0.5)]
    assert endings == ["target", "steps"]
