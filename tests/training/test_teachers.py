"""Distilling finished agents."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import CallbackList

import mariorl
from mariorl import tapes
from mariorl.envs import observations
from mariorl.envs.engine import Buffers, Engine
from mariorl.envs.episodes import NO_STARTS, Start
from mariorl.learn import labels
from mariorl.networks import policy
from mariorl.runs import checkpoints, folder, tables
from mariorl.runs.lineage import Lineage
from mariorl.training import loop, teachers
from mariorl.training.parts import Parts
from tests.support import bundled, chances, plain, settings

SMALL = {"preset": "smoke", "device": "cpu", "eval_episodes": 1}


def test_each_row_gets_its_own_stage_s_teacher_at_a_temperature_of_1():
    chosen, run = (
        settings(stage="1-1,1-3", actions="complex", frozen_teachers=True),
        folder.Run(Path("a")),
    )
    run.describe(chosen, "cpu", Lineage())
    sources = {each: plain(each.name) for each in chosen.levels}
    gathered = teachers.gather(sources, chosen)
    checkpoints.save(run.file(teachers.FILE), checkpoints.TrainState(), gathered)
    teach = labels.frozen_teachers(teachers.load(run, chosen).values(), torch.device("cpu"))
    seen = mariorl.make_vec_env(4, obs="tiles", stage="1-3", seed=0).reset()
    numbers = np.array([0, 1] * 2)
    taught = np.exp(teach(torch.from_numpy(seen), numbers)[0])
    for row, stage in enumerate(chosen.levels * 2):
        agent = mariorl.load(sources[stage])
        soft = chances(agent.policy, seen[[row]])[0] ** (1 / agent.settings.sharpness)
        assert taught[row] == pytest.approx(
            np.pad(soft / soft.sum(), (0, 12 - len(soft))), abs=5e-3
        )


@pytest.mark.parametrize("ask", [labels.frozen_teachers, labels.AllAtOnce])
def test_so_it_does_among_teachers_with_convolutions(ask, monkeypatch):
    monkeypatch.setattr(labels, "_MOST_ROWS", 2)
    chosen = settings(obs="tiles", network="conv")
    each = [policy.build(chosen) for _ in range(3)]
    games = mariorl.make_vec_env(5, obs="tiles", stage="all", rich_tiles=True, seed=0)
    seen = torch.from_numpy(games.reset())
    numbers = np.array([2, 0, 2, 1, 2])
    for part, taught in enumerate(ask(each, torch.device("cpu"))(seen, numbers)):
        wanted = [each[number].infer(seen)[part][row] for row, number in enumerate(numbers)]
        assert taught == pytest.approx(np.array(wanted), abs=1e-5)


@pytest.mark.parametrize(("rich_tiles", "turns"), [(False, 8), (True, 2)])
def test_a_student_with_a_copy_of_its_teacher_leaves_it_more_turns(rich_tiles, turns):
    parts = Parts(settings(rich_tiles=rich_tiles, route=False, n_envs=2), [])
    parts.schedule.annealed, drawn = 0.9, 0
    for parts.schedule.turn in range(16):
        drawn += parts.learner.draws
    assert drawn == turns


@pytest.mark.parametrize("penalty", [0, 0.3])
def test_a_student_is_not_taught_to_go_on_pushing_at_a_wall(penalty, monkeypatch):
    chosen = settings(
        stage="2-1", route=False, n_steps=64, sticky=0, varied_starts=0, pushing_penalty=penalty
    )
    parts, callback, given = Parts(chosen, []), CallbackList([]), []
    learner, parts.schedule.spent = parts.learner, 0.8
    for teacher in (learner.policy, learner.average.policy):  # right, with or without B
        teacher.action_net.weight.data[:] = 0
        teacher.action_net.bias.data[:] = torch.tensor([-9.0, 6, 0, 6, -9, -9, -9])

    def descend(frames, log_probs, *others):
        given.append(log_probs.exp())
        return (torch.zeros(()),)

    monkeypatch.setattr(learner.student, "_descend", descend)
    loop.begin(parts, callback)
    loop.collect(parts, callback)
    learner.student.update(parts.rollouts, lambda: True)
    jumps = torch.cat(given)[:, 2]
    assert torch.cat(given).sum(1).tolist() == pytest.approx([1] * len(jumps))
    assert jumps.min() == pytest.approx(0.00124, abs=1e-5)
    assert jumps.max() == pytest.approx(0.0634 if penalty else 0.00124, rel=0.01)


def test_a_student_s_copy_of_its_teacher_s_layers_changes_as_they_do():
    parts = Parts(settings(rich_tiles=True, route=False, n_envs=2), [])
    learner, callback = parts.learner, CallbackList([])
    pairs = policy.twins(learner.student.policy, learner.average.policy)
    before = pairs[0][1].clone()
    loop.begin(parts, callback)
    loop.collect(parts, callback)
    learner.update(parts.rollouts, lambda: True)  # the student's own turn comes later
    assert not pairs[0][1].equal(before)
    assert all(own.allclose(taught, atol=1e-6) for own, taught in pairs)


@pytest.mark.parametrize("screen", ["planes", "contrast", "whole"])
def test_a_teacher_s_game_draws_the_frames_that_its_student_will_play_from(screen):
    chosen, drawn = settings(screen=screen, teacher=True), []
    for game in (chosen, chosen.ppo_game):
        engine, out = Engine(game, 1), Buffers.allocate(1, 0, observations.frame_shape(chosen))
        engine.restart(np.ones(1, bool), engine.table({0: Start(game.levels[0], 0, 0)}), out)
        engine.step(np.array([2]), NO_STARTS, out)
        drawn.append(out.frames)
    assert drawn[0].any()
    assert np.array_equal(*drawn)


def test_weights_in_8_bits_play_as_before(run):
    best, before = checkpoints.load(found := folder.find(run)), mariorl.load(run).policy
    size = best.path.stat().st_size
    checkpoints.save(
        best.path, best.state, {"policy": checkpoints.quantised(best.parts()["policy"])}
    )
    seen = mariorl.make_vec_env(2, obs="tiles", seed=0).reset()
    assert best.path.stat().st_size < 0.27 * size
    assert chances(mariorl.load(found).policy, seen) == pytest.approx(
        chances(before, seen), abs=0.01
    )


def test_a_student_learns_and_resumes_after_its_teachers_are_gone():
    Path("c").mkdir()
    Path("c/campaign.json").write_text('{"format": 1}')
    for stage in ("1-1", "1-3"):
        shutil.copytree(plain(stage).path, f"c/{stage}")
    mariorl.train(run="a", teachers="c", stage="1-1,1-3", steps=3072, route=True, **SMALL)
    shutil.rmtree("c")
    assert tapes.load(Path("a/routes/1-3.json")).source == "policy"
    assert mariorl.train(run="a", resume=True, steps=4096).step == 4096
    divergences = [row["student_kl"] for row in tables.METRICS.read(folder.find("a"))]
    assert np.mean(divergences[-8:]) < 0.6 * divergences[0]
    assert mariorl.load("a").policy.observation_space.shape == (4, 48, 48)


def test_teachers_that_see_different_tiles_are_refused():
    Path("c").mkdir()
    Path("c/campaign.json").write_text('{"format": 1}')
    for teacher in (plain("1-1"), bundled("1-3", "tiles")):
        shutil.copytree(teacher.path, f"c/{teacher.name}")
    with pytest.raises(mariorl.InputError, match="1-3_tiles cannot teach"):
        mariorl.train(run="a", teachers="c", stage="1-1,1-3", **SMALL)


def test_the_bundled_pixel_agent_can_go_on_with_the_bundled_teachers():
    options = {"teachers": "pretrained", "init": "pretrained", "steps": 128, "stage": "1-3,2-4"}
    assert mariorl.train(run="a", **options, **SMALL).step == 128


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"teachers": "pretrained", "obs": "tiles"}, "trains a pixel agent"),
        ({"teachers": "pretrained", "actions": "right"}, "use --actions complex"),
        ({"teachers": "nowhere"}, "not a run folder"),
        ({"frozen_teachers": True}, "add --teachers"),
    ],
)
def test_mistakes_leave_no_run(options, cause):
    with pytest.raises(mariorl.InputError, match=cause):
        mariorl.train(run="a", steps=1, **options)
    assert not Path("a").exists()
