import dataclasses
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import mariorl
from mariorl.envs.episodes import Result, Start
from mariorl.envs.replay import Replay
from mariorl.evaluation import scores
from mariorl.evaluation.scores import Score, wilson
from mariorl.film import panorama
from mariorl.report import curves, findings, history, methods, published
from mariorl.report.published import Published
from mariorl.runs import checkpoints, folder, tables
from mariorl.runs.lineage import Lineage
from tests.support import QUICK, bundled, copy, level, plain, results, settings, stored, tape


@pytest.fixture(autouse=True)
def _few_episodes(monkeypatch):
    monkeypatch.setattr(published, "EPISODES", 3)


def counts(clears, episodes=100):
    outcomes = {"clear": clears, "death": episodes - clears}
    return Score(episodes=episodes, clears=clears, outcomes=outcomes)


def read(path, **settings):
    (one,) = history.read([folder.find(path)])
    return dataclasses.replace(one, settings=one.settings.model_copy(update=settings))


def job(source, path, clears, **settings):
    """A copy of a run, as a campaign's finished job with other settings."""
    run = copy(source, path, **settings)
    result = counts(clears).model_dump() | {"step": mariorl.load(source).step}
    run.file("result.json").write_text(json.dumps(result))
    (run.path.parent / "campaign.json").write_text('{"format": 1}')


def test_a_report_works_offline_and_keeps_names_as_text(cli, run):
    other = shutil.copytree(run, run.with_name("<img src=x> 马里奥 $x^$"))
    config = other / "config.toml"
    config.write_text(re.sub("ent_coef = .*", "ent_coef = 0.125", config.read_text()))
    assert cli("report", run, other).status == 0
    page = Path("report.html").read_text()
    assert "&lt;img src=x&gt; 马里奥" in page
    assert "<img src=x>" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href|poster)="([^"]*)', page)} == {"data:"}
    assert re.search(r"What differs</th><th>ent_coef</th></tr>", page)
    assert (page.count("<video"), page.count('class="mark"')) == (2, 6)


def test_the_rate_and_the_marks_are_of_eval_s_episodes_and_not_of_the_logs(cli, run):
    for table, flattery in (
        (tables.EVALUATIONS, {"clears": 20, "episodes": 20, "clear_rate": 1.0}),
        (tables.EPISODES, {"outcome": "clear"}),
    ):
        table.replace(folder.find(run), [row | flattery for row in table.read(folder.find(run))])
    played = results(run, episodes=3)
    assert cli("report").status == 0
    page = Path("report.html").read_text()
    assert "cleared 0 of 3 episodes" in page
    marked = re.findall(r"<title>(\w+) at x=(\d+)", page)
    assert Counter(marked) == Counter((findings.ending(r), str(r.x)) for r in played)


def test_a_stored_result_is_the_rate_and_only_its_own_episodes_are_marked(cli, run):
    job(run, "c/a", clears=87, target=None)
    assert cli("report", "c").status == 0
    page = Path("report.html").read_text()
    assert "cleared 87 of 100 episodes" in page
    assert ("the target" in page, "<circle" in page) == (False, False)

    Path("c/a/result.json").write_text(json.dumps(mariorl.evaluate(run, engine="fast", episodes=3)))
    assert len(published.played(folder.find("c/a")).results) == 3


@pytest.mark.parametrize("other", [{"step": 7}, {"weights": "of another life of that step"}])
def test_a_result_of_other_weights_is_not_used(run, other):
    best = stored(run)
    result = counts(87).model_dump() | {"step": best.state.step, "weights": best.digest}
    (run / "result.json").write_text(json.dumps(result))
    assert published.stored(folder.find(run)).score.clears == 87
    (run / "result.json").write_text(json.dumps(result | other))
    assert published.stored(folder.find(run)) is None


@pytest.mark.parametrize(
    ("target", "stages", "met"),
    [(0.9, [90], True), (0.9, [89], False), (0.9, [100, 85], False), (None, [100], False)],
)
def test_a_target_is_met_only_if_there_is_one_and_every_stage_reaches_it(run, target, stages, met):
    total = counts(sum(stages), 100 * len(stages))
    total.stages = {f"1-{number}": counts(clears) for number, clears in enumerate(stages, 1)}
    tips = findings.advice(read(run, target=target), Published(1024, total, "1-1"))
    assert any("target" in tip for tip in tips) == met


def test_a_run_with_no_logs_has_a_report(cli):
    assert cli("report", bundled("1-1", "tiles").path).status == 0
    assert "cleared {clears} of {episodes}".format(**bundled("1-1", "tiles").result()) in (
        Path("report.html").read_text()
    )


def test_only_report_s_own_output_is_replaced(cli, run):
    run = run.rename(run.with_name("$x^$"))
    (run / "best.safetensors").unlink()  # so that there is nothing to play
    for name, start in (("curves.png", b"\x89PNG"), ("page.html", b"<!doctype")):
        assert [cli("report", run, "--out", name).status for _ in range(2)] == [0, 0]
        assert Path(name).read_bytes().startswith(start)
    Figure().savefig("mine.png")
    assert "already exists" in cli("report", run, "--out", "mine.png").err


def test_campaigns_whose_runs_have_the_same_names_are_bands_named_by_their_setting(run):
    for campaign, rate in (("a", 0.005), ("b", 0.0005)):
        for seed in (0, 1):
            job(run, f"{campaign}/seed{seed}", 50, seed=seed, learning_rate=rate)
    groups = history.groups(history.read(folder.expand([Path("a"), Path("b")])))
    assert {label: [one.name for one in group] for label, group in groups.items()} == {
        "learning_rate=0.005 (2 seeds)": ["a/seed0", "a/seed1"],
        "learning_rate=0.0005 (2 seeds)": ["b/seed0", "b/seed1"],
    }


def test_a_copy_of_a_run_is_not_another_seed(run):
    runs = [folder.find(path) for path in (run, shutil.copytree(run, "copy"))]
    assert list(history.groups(history.read(runs))) == ["run", "copy"]


def test_a_campaign_s_grid_pools_only_seeds(cli, run):
    job(run, "c/tiles0", 90)
    job(run, "c/tiles1", 70, seed=1)
    job(run, "c/pixels", 10, obs="pixels")
    job(run, "c/castle", 40, stage="1-4")
    assert cli("report", "c").status == 0
    page = Path("report.html").read_text()
    tiles = re.findall(r"<b>(\S+): (\d+)%</b> from (\w+)</p>\s*<p[^>]*>(\d+)% to (\d+)%", page)
    assert tiles == [
        ("1-1", "80", "tiles", "0", "100"),
        ("1-4", "40", "tiles", "31", "50"),
    ]
    assert re.search(r"1-1: 10%</b> from pixels</p>\s*<p[^>]*>no interval", page)


def test_an_interval_over_seeds_is_student_s_and_never_narrower_than_wilson_s():
    spread = [counts(clears) for clears in (40, 50, 60)]
    assert scores.over_seeds(spread) == pytest.approx((0.5, 0.2516, 0.7484), abs=1e-4)
    assert scores.over_seeds([counts(90)] * 3) == pytest.approx((0.9, *wilson(270, 300)))


def test_curves_have_every_update_and_no_value_that_was_not_measured(run):
    def logged(seed, rates):
        metrics = [{"step": step, "clear_rate": rate} for step, rate in rates.items()]
        evaluations = [{"step": step, "clear_rate": step / 100} for step in (1, max(rates))]
        return dataclasses.replace(read(run, seed=seed), metrics=metrics, evaluations=evaluations)

    short, long = {10: np.nan, 20: 0.0, 40: 0.8}, {10: 0.1, 30: 0.3, 50: 0.5, 60: 0.6}
    axes = Figure().add_subplot()
    curves.draw(axes, curves.LEARNING[0], history.groups([logged(0, short), logged(1, long)]))
    drawn = [
        (line.get_drawstyle() if line.get_linestyle() == "-" else "dots", dict(line.get_xydata()))
        for line in axes.lines
    ]
    assert drawn == [
        ("steps-post", {20: 0.0, 40: 0.8}),
        ("steps-post", long),
        ("dots", {1: 0.01, 40: 0.4}),
        ("dots", {1: 0.01, 60: 0.6}),
    ]
    xs, ys = axes.collections[0].get_paths()[0].vertices.T
    assert (set(xs), set(ys)) == ({20, 30, 40}, {0.0, 0.1, 0.3, 0.8})


def test_the_commonest_failure_in_plain_words(run):
    ends = [("death", x, 256) for x in (1400, 1410, 1420)]
    ends += [("death", 1410, 176), ("clear", 3161, 99)]
    ended = tuple(
        Result(
            start=Start(level("1-1"), 0), outcome=outcome, reward=0, steps=0, progress=0, area=37,
            x=x, y=y, idle_frames=0, tape=None,
        )
        for outcome, x, y in ends
    )  # fmt: skip
    said = findings.observations(read(run), Published(1024, counts(1, 5), "1-1", results=ended))
    assert said[1] == "75% of failures (3 of 4) are falls into the pit at x=1410 in 1-1."


@pytest.mark.parametrize(("in_training", "is_blamed"), [(0.9, True), (0.5, False)])
def test_an_agent_that_sticks_where_training_does_not_is_told_why(run, in_training, is_blamed):
    logged = read(run)
    metrics = [row | {"clear_rate": in_training, "approx_kl": 0.003} for row in logged.metrics]
    stalls = Score(episodes=10, clears=5, outcomes={"clear": 5, "stall": 5})
    tips = findings.advice(
        dataclasses.replace(logged, metrics=metrics), Published(1024, stalls, "1-1")
    )
    assert ("being decisive" in tips[0]) == is_blamed


def test_a_panorama_lines_up_with_the_screen():
    (strip,) = panorama.stitch([tape("clear-1-1")]).values()
    ground = Replay(tape("clear-1-1"), "fast").emulator.screen()[-24:, :16]
    assert strip.shape[1] > 3161
    aligned = [np.array_equal(strip[-24:, x : x + 16], ground) for x in range(0, 1088, 16)]
    assert np.mean(aligned) > 0.95


@pytest.mark.long
def test_a_learning_rate_that_is_far_too_low_is_named_as_the_cause(cli):
    mariorl.train(run="a", **QUICK, learning_rate=1e-7)
    assert cli("report", "a").status == 0
    page = Path("report.html").read_text()
    assert ("Raise learning_rate, which is 1e-07" in page, "--resume" in page) == (True, False)
    assert (page.count('class="verdict"'), "Too small" in page) == (3, True)


@pytest.mark.parametrize(
    ("preset", "values", "said", "unsaid"),
    [
        (None, {}, ["teacher that reads RAM", "Go-Explore", "big", "Muon", "not plain PPO"], []),
        (None, {"obs": "tiles", "route": False}, ["read from RAM", "moving average"], ["route"]),
        ("plain", {}, ["This is plain PPO, with no aid"], ["Muon", "copy", "big"]),
        ("classic", {}, ["This is plain PPO, with no aid"], ["Muon", "copy", "average"]),
    ],
)
def test_the_methods_paragraph_names_each_aid_that_was_used(preset, values, said, unsaid):
    chosen = settings(preset, **values)
    paragraph = methods.paragraph(chosen, Lineage().trained(chosen, (), None), 1000)
    assert [words for words in said + unsaid if words in paragraph] == said


def test_a_student_that_lags_its_teacher_is_told_so_at_the_end_and_in_the_report(cli):
    flags = ["--preset", "smoke", "--stage", "1-3", "--steps", 128, "--set", "average_rate=1e-6"]
    assert "not caught up" not in cli("train", *flags, "--run", "a").out
    for name in ("best", "latest"):
        own, good = stored("a", name), stored(plain("1-3").path).parts()["policy"]
        checkpoints.save(own.path, own.state, own.parts() | {"teacher": good})
    said = r"The pixel agent clears 0%, and its teacher [1-9]\d+%: the student has not caught up"
    assert re.search(said, cli("train", "--run", "a", "--resume", "--steps", 256).out)
    assert cli("report", "a").status == 0
    assert re.search(said, Path("report.html").read_text())
