"""Where weights came from, and what is then said of them."""

import itertools
import json
from functools import partial

import pytest
from stable_baselines3.common.callbacks import BaseCallback

import mariorl
from mariorl.evaluation import finding, measuring
from mariorl.game import stages
from mariorl.networks.custom import Custom
from mariorl.report import methods
from mariorl.runs import fingerprints, folder
from tests.support import QUICK, bundled, level, stored

SHORT = QUICK | {"steps": 128, "eval_episodes": 1}
NUMBERS = itertools.count()


def summary(agent, **options):
    return measuring.measure(*finding.team(agent, {"episodes": 1} | options), check=False).summary()


def paragraph(path):
    run = folder.find(path)
    return methods.paragraph(run.settings(), run.lineage(), stored(path).state.step)


def test_a_run_from_bundled_weights_is_not_called_plain_ppo(cli):
    small = {"n_envs": 4, "steps": 128, "eval_episodes": 1, "target": "off"}
    mariorl.train(run="a", preset="plain", obs="tiles", stage="1-3", init="pretrained", **small)
    parent = mariorl.load(pretrained=True, stage="1-3", obs="tiles").step
    said, total = paragraph("a"), mariorl.load(generalist=True).step + parent + 128
    assert "This is not plain PPO" in said
    assert f"the bundled 1-3_tiles, trained for {parent:,} steps on 1-3, with a route" in said
    assert f"it had {total:,} steps in all" in said
    assert f"{total:,} steps in all" in cli("eval", "a", "--episodes", 1).out


def test_a_stage_is_unseen_only_if_no_generation_saw_it_even_through_an_export(cli, run):
    mariorl.train(run="child", init=run, stage="1-3", **SHORT)
    assert cli("export", "child", "--out", "child.safetensors").status == 0
    mariorl.train(run="grandchild", init="child.safetensors", stage="2-1", **SHORT)
    found = summary("grandchild", stage="1-1..2-1")
    unseen = [name for name, row in found["stages"].items() if row["unseen"]]
    assert (unseen, found["stage"], found["episodes"]) == (["1-2", "1-4"], "1-1,1-3,2-1", 3)
    assert [each["stage"] for each in found["lineage"]["ancestors"]] == ["1-3", "1-1"]
    assert found["lineage"]["total_steps"] == 128 + 128 + mariorl.load(run).step


def test_teachers_are_ancestors_and_each_counts_once():
    small = {"preset": "smoke", "steps": 128, "eval_episodes": 1, "teachers": "pretrained"}
    mariorl.train(run="a", stage="1-3,2-4", **small)
    mariorl.train(run="b", stage="1-3", init="a", **small)
    ancestors = folder.find("b").lineage().ancestors
    assert [(each.name, each.role) for each in ancestors] == [
        ("a", "init"), ("1-3_tiles", "teacher"), ("generated_tiles", "init"),
        ("2-4_tiles", "teacher"),
    ]  # fmt: skip
    assert summary("b", stage="2-4")["unseen"] is False


def test_the_bundled_pixel_agent_has_its_teachers_and_the_generalist_that_they_began_as():
    lineage = mariorl.load(pretrained=True, obs="pixels").lineage
    teachers = {each.weights for each in lineage.ancestors if each.role == "teacher"}
    assert teachers == {stored(bundled(stage.name, "tiles").path).digest for stage in stages.ALL}
    assert (len(lineage.ancestors), lineage.is_unseen(level("L1-1"))) == (33, True)


def test_an_unrecorded_lineage_is_said_to_be_unknown_in_every_generation(cli, run):
    (run / "run.json").write_text('{"format": 3}')
    mariorl.train(run="child", init=run, stage="1-3", **SHORT)
    found = summary("child", stage="1-1,1-2")
    assert [row["unseen"] for row in found["stages"].values()] == [False, None]
    assert "Part of its lineage was not recorded" in paragraph("child")
    assert "not all recorded" in cli("eval", "child", "--episodes", 1, "--stage", "1-3").out


def test_what_a_resume_turns_off_or_changes_is_still_on_record():
    mariorl.train(run="a", **SHORT, route=True, stage="1-4")
    mariorl.train(run="a", resume=True, steps=256, imitation_weight=0)
    said = paragraph("a")
    assert ("behaviour cloning" in said, "trained with imitation_weight=0.5" in said) == (
        True,
        True,
    )


def paying(bonus):
    def reward(before, after, built_in):
        return built_in + bonus

    return reward


def scaled(before, after, built_in, by):
    return built_in * by


class Setting(BaseCallback):
    def __init__(self, rate, path):
        super().__init__()
        self.rate, self.path = rate, path

    def _on_step(self):
        return True


@pytest.mark.parametrize(
    "custom",
    [
        lambda value: Custom(reward=paying(value)),
        lambda value: Custom(reward=partial(scaled, by=value)),
        lambda value: Custom(reward=eval(f"lambda before, after, paid: paid + {value}")),
        lambda value: Custom(reward=eval("lambda *_: BONUS", {"BONUS": value, "__name__": "my"})),
        lambda value: Custom(callbacks=(Setting(value, f"logs/{next(NUMBERS)}"),)),
    ],
    ids=["closure", "partial", "constant", "global", "callback"],
)
def test_code_of_one_name_has_one_fingerprint_only_if_it_does_the_same(custom):
    (first,), (again,), (other,) = (fingerprints.of_all(custom(value)) for value in (0.5, 0.5, 0.1))
    assert (first == again, first.name == other.name, first == other) == (True, True, False)


def test_a_reward_function_is_named_in_the_run_and_its_export(cli):
    mariorl.train(run="a", **SHORT, reward=paying(0.5))
    assert cli("export", "a", "--out", "a.safetensors").status == 0
    (code,) = folder.find("a.safetensors").lineage().code
    assert f"the reward function reward (fingerprint {code.fingerprint})" in paragraph("a")


def test_a_damaged_lineage_is_one_line(cli, run):
    facts = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(facts | {"lineage": {"ancestors": [{"steps": -1}]}}))
    said = cli("eval", run)
    assert (said.status, said.err.count("\n"), "lineage" in said.err) == (2, 1, True)
