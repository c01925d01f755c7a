"""The bundled agent that has trained on generated levels alone."""

import json

import pytest

import mariorl
from mariorl.campaign import campaigns
from mariorl.evaluation import bundle
from mariorl.levels import selection
from mariorl.runs import checkpoints
from tests.support import ROOT, level_file, results, stored


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_it_plays_about_as_well_as_its_result_and_the_manual_say(obs):
    promised = bundle.generalist(obs).result()["clear_rate"]
    found = mariorl.evaluate(generalist=True, obs=obs, stage="G0..G79", episodes=1, seed=99)
    assert (found["clear_rate"], found["unseen"]) == (pytest.approx(promised, abs=0.17), True)
    assert f"| {promised:.0%} |" in (ROOT / "docs" / "generalist.md").read_text()


def test_their_lineage_holds_only_generated_levels():
    tiles, pixels = (mariorl.load(generalist=True, obs=obs).lineage for obs in ("tiles", "pixels"))
    assert (tiles.is_known, tiles.ancestors, pixels.is_known) == (True, (), True)
    runs = tiles, pixels, *pixels.ancestors
    assert {(each.stage, each.levels) for each in runs} == {("generated", ())}


def test_it_is_the_pretrained_agent_of_a_level_and_of_no_stage_that_has_its_own(cli):
    said = cli("eval", "--pretrained", "--stage", level_file(), "--episodes", 1, "--json")
    assert json.loads(said.out)["agent"] == "bundled generated_tiles"
    assert bundle.best(selection.one("1-1"), "tiles").name == "1-1_tiles"
    assert bundle.best(selection.one("G0"), "pixels").name == "generated_pixels"


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_a_run_can_start_from_it_and_from_pixels_so_does_its_teacher(obs):
    quick = {"preset": "smoke", "obs": obs, "learning_rate": 1e-9, "teacher": obs == "pixels"}
    run = mariorl.train(**quick, stage="1-3", init="generalist", steps=128).run
    names = {each.name for each in run.lineage().ancestors}
    earlier = {each.name for each in bundle.generalist(obs).lineage().ancestors}
    assert names == {f"generated_{obs}", "generated_tiles", *earlier}
    ours = stored(run.path).parts()["teacher" if obs == "pixels" else "policy"]
    theirs = stored(bundle.generalist().path).parts()["policy"]
    assert ours["value_net.weight"].allclose(theirs["value_net.weight"].float(), atol=1e-4)
    assert (run.settings().sample_share, run.settings().ent_coef) == (0.375, 0.006)


def test_it_teaches_on_the_supply_and_the_run_keeps_one_copy_of_it():
    quick = {"preset": "smoke", "stage": "generated", "num_levels": 2, "steps": 128}
    run = mariorl.train(**quick, teachers="generalist").run
    assert list(checkpoints.load(run, run.file("teachers.safetensors")).parts()) == ["all"]
    assert mariorl.train(run=run.path, resume=True, steps=256).step == 256


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_it_plays_the_whole_game(obs):
    assert (
        max(game.stages for game in results(None, generalist=True, obs=obs, game=True, episodes=4))
        >= 1
    )


@pytest.mark.parametrize("more", [["a"], ["--checkpoint", "latest"]])
def test_what_it_cannot_be_is_refused(more, cli):
    said = cli("eval", "--generalist", *more)
    assert (said.status, said.err.count("\n"), "generalist" in said.err) == (2, 1, True)


def test_a_campaign_starts_from_it_and_is_not_then_continued_without(tmp_path):
    values = {"stage": "1-1,1-2", "steps": 128, "route": False, "n_envs": 4, "eval_episodes": 1}
    first, second = campaigns.plan(values, None, tmp_path, "generalist")
    assert (second.run.name, second.values["network"]) == ("1-2_tiles_seed0", "conv")
    with campaigns.opened(tmp_path, [first]):
        mariorl.train(run=first.run.path, init=first.init, **first.values)
    assert len(campaigns.plan(values, None, tmp_path, "generalist")) == 2
    with pytest.raises(mariorl.InputError, match="was trained with"):
        campaigns.plan(values | {"obs": "tiles"}, None, tmp_path)


@pytest.mark.parametrize(("more", "times"), [([], 1), (["--init", "generalist"], 0)])
def test_a_slow_run_from_nothing_is_told_of_it_once(more, times, cli, monkeypatch):
    monkeypatch.setattr("mariorl.cli.progress._SLOW_SECONDS", 0)
    quick = "--preset smoke --obs tiles --steps 256 --target 0.99 --set route=true"
    said = cli("train", *quick.split(), "--set", "eval_every=128", *more)
    assert said.out.count("--init generalist") == times
