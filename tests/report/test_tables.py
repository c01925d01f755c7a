"""Every row says what it is of, and only seeds are pooled."""

import json
import shutil
from pathlib import Path

import pytest

import mariorl
from mariorl.evaluation.scores import Score
from mariorl.runs import checkpoints
from mariorl.runs.lineage import Code, Lineage
from tests.support import QUICK, bundled, copy, results, stored


@pytest.fixture
def table():
    """`eval`'s rows."""
    return lambda *runs, **options: mariorl.compare(*runs, **{"episodes": 1} | options)


def seeds(run, *lineages):
    return [copy(run, f"s{n}", lineage, seed=n).path for n, lineage in enumerate(lineages)]


def test_each_of_a_campaign_s_agents_plays_its_own_stage_and_is_checked(cli):
    for stage in ("1-3", "1-4", "2-4"):
        shutil.copytree(bundled(stage, "tiles").path, f"c/{stage}")
    Path("c/campaign.json").write_text('{"format": 1}')
    rows = json.loads(cli("eval", "c", "--stage", "1-3..1-4", "--episodes", 1, "--json").out)[
        "rows"
    ]
    assert [(row["stage"], row["episodes"], row["episodes_on_nespy"]) for row in rows] == [
        ("1-3", 1, 1),
        ("1-4", 1, 1),
    ]
    alone = [Score.of(results("c", stage=row["stage"], episodes=1)).rate for row in rows]
    assert [row["clear_rate"] for row in rows] == alone


def test_seen_and_unseen_stages_have_rows_of_their_own(table, run):
    rows = table(*seeds(run, Lineage(), Lineage()), stage="1-1..1-3")
    assert [(row["stage"], row["unseen"], row["episodes"]) for row in rows] == [
        ("1-1", False, 2),
        ("1-2,1-3", True, 4),
    ]


def with_code(fingerprint):
    return Lineage(code=[Code(kind="reward function", name="mine", fingerprint=fingerprint)])


def from_parent(weights):
    return Lineage().adopting(Lineage(), name="parent", weights=weights, steps=1, role="init")


@pytest.mark.parametrize(
    ("lineages", "rows"),
    [
        ((with_code("a"), with_code("a")), 1),
        ((with_code("a"), with_code("b")), 2),
        ((from_parent("a"), from_parent("a")), 1),
        ((from_parent("a"), from_parent("b")), 2),
        ((from_parent("a"), Lineage()), 2),
        ((Lineage(earlier_settings=["ent_coef=1"]), Lineage()), 2),
        ((Lineage(is_known=False),) * 2, 2),
    ],
)
def test_only_what_is_known_to_differ_in_its_seed_alone_is_pooled(table, run, lineages, rows):
    assert len(table(*seeds(run, *lineages))) == rows


def test_exported_agents_are_never_pooled(cli, table, run):
    for path in seeds(run, Lineage(), Lineage()):
        assert cli("export", path, "--out", f"{path}.safetensors").status == 0
    assert [row["name"] for row in table("s0.safetensors", "s1.safetensors")] == [
        "s0.safetensors",
        "s1.safetensors",
    ]


def test_a_run_with_no_weights_or_with_more_to_train_is_named_and_not_counted(table, run):
    paths = seeds(run, *[Lineage()] * 4)
    Path("s2/best.safetensors").unlink()
    latest = stored("s3", "latest")
    checkpoints.save(
        latest.path, latest.state.model_copy(update={"finished": None}), latest.parts()
    )
    assert [(row["name"], len(row["seed_rates"])) for row in table(*paths)] == [
        ("1-1 from tiles (2 seeds)", 2),
        ("s2", 0),
        ("s3 (unfinished)", 1),
    ]


def test_one_seed_of_each_setting_gets_no_interval_and_no_empty_columns(cli, table, run):
    for name, rate in (("a", 0.001), ("b", 0.002)):
        copy(run, name, learning_rate=rate)
    copy(run, "c", stage="1-3")
    assert [row["clear_rate_ci95"] is None for row in table("a", "b", "c")] == [True, True, False]
    out = cli("eval", "a", "b", "--episodes", 1).out
    assert ("a: learning_rate=0.001" in out, "At target" in out, "% to " in out) == (
        True,
        False,
        False,
    )


def test_the_steps_to_a_target_are_those_of_its_first_confirmation(table):
    frozen = {"learning_rate": 1e-9, "eval_episodes": 4, "eval_every": 128, "target": 0.3}
    frozen["stubborn_games"] = 0
    mariorl.train(run="a", init=bundled("1-3").path, **QUICK, **frozen)
    assert mariorl.train(run="a", resume=True, steps=2048).step == mariorl.load("a").step == 256
    assert table("a")[0]["steps_to_target"] == 128


def test_a_model_in_memory_is_refused_with_what_to_do(run):
    with pytest.raises(mariorl.InputError, match=r"measure this one with mariorl\.evaluate"):
        mariorl.compare(mariorl.load(run), run)
