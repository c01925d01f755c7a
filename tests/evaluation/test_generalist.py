"""The bundled agent that has trained on generated levels alone."""

import json

import pytest

import mariorl
from mariorl.evaluation import bundle
from mariorl.levels import selection
from tests.support import QUICK, ROOT, level_file


def test_it_plays_about_as_well_as_its_result_and_the_manual_say():
    promised = bundle.generalist().result()["clear_rate"]
    found = mariorl.evaluate(generalist=True, stage="generated", episodes=1, seed=99)
    assert (found["clear_rate"], found["unseen"]) == (pytest.approx(promised, abs=0.1), True)
    assert f"| {promised:.0%} |" in (ROOT / "docs" / "generalist.md").read_text()


def test_its_lineage_holds_no_stage_and_no_ancestor():
    lineage = mariorl.load(generalist=True).lineage
    assert (lineage.is_known, lineage.levels, lineage.ancestors) == (True, (), ())


def test_it_is_the_pretrained_agent_of_a_level_and_of_no_stage_that_has_its_own(cli):
    said = cli("eval", "--pretrained", "--stage", level_file(), "--episodes", 1, "--json")
    assert json.loads(said.out)["agent"] == "bundled generated_tiles"
    assert bundle.best(selection.one("1-1"), "tiles").name == "1-1_tiles"
    assert bundle.best(selection.one("G0"), "pixels").name == "all_pixels"


def test_a_run_can_start_from_it():
    run = mariorl.train(**QUICK, stage="1-3", init="generalist", steps=128).run
    assert [each.name for each in run.lineage().ancestors] == ["generated_tiles"]


@pytest.mark.parametrize("more", [["a"], ["--checkpoint", "latest"]])
def test_what_it_cannot_be_is_refused(more, cli):
    said = cli("eval", "--generalist", *more)
    assert (said.status, said.err.count("\n"), "generalist" in said.err) == (2, 1, True)
