"""Grids of settings, their tables, and the search."""

import csv
import json
import logging
import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import mariorl
from mariorl.campaign import campaigns, tuning
from mariorl.config import grids, sources
from mariorl.runs import checkpoints, folder
from mariorl.runs.checkpoints import Reached
from mariorl.runs.lineage import Lineage
from tests.support import QUICK_FLAGS, spawn, wait_until


@pytest.mark.parametrize(
    ("key", "text", "values"),
    [
        ("learning_rate", "0.0005, 0.005", ["0.0005", "0.005"]),
        ("n_envs", "64,128", ["64", "128"]),
        ("n_envs", "[64, 128]", ["64", "128"]),
        ("n_envs", "64\uff0c128", ["64", "128"]),
        ("gamma", [0.9, 0.99], [0.9, 0.99]),
        ("actions", "right,simple", ["right", "simple"]),
        ("steps", "1,000,000", None),
        ("steps", "250,000", None),
        ("stage", "1-1,1-2", None),
        ("actions", "right,right+A", None),
    ],
)
def test_which_commas_make_a_grid(key, text, values):
    assert grids.axes({key: text}).get(key) == values


def test_a_grid_is_multiplied_by_stages_and_seeds():
    values = {
        "stage": "1-1,1-2",
        "obs": "tiles",
        "learning_rate": "1e-3,5e-3",
        "route": "true,false",
    }
    jobs = campaigns.plan(values, 3, Path("c"))
    assert len({sources.resolve(job.values) for job in jobs}) == len(jobs) == 24
    assert jobs[0].run.name == "1-1_tiles_learning_rate=0.001_route=true_seed0"
    with pytest.raises(mariorl.InputError, match="over 6,400 combinations"):
        campaigns.plan(dict.fromkeys(("gamma", "sticky"), [0.5] * 99), 1, Path("c"))


def test_eval_and_report_give_one_table_in_which_a_name_stays_text(cli, run):
    names = ["=1+1", "b0", "b1"]
    for name, rate, seed in zip(names, (0.001, 0.002, 0.002), (0, 0, 1), strict=True):
        copy = folder.Run(Path(shutil.copytree(run, name)))
        changes = {"learning_rate": rate, "seed": seed, "target": 0.5}
        copy.describe(copy.settings().model_copy(update=changes), "cpu", Lineage())
        step = 1000 + 500 * seed
        for kept in ("best", "latest"):
            each = checkpoints.load(copy, kept)
            each.state.step, each.state.reached = step, [Reached(0.5, step, 1)] * (name != "=1+1")
            checkpoints.save(each.path, each.state, each.parts())
        result = {"step": step, "episodes": 10, "clears": 2 + 6 * seed, "outcomes": {}}
        copy.file("result.json").write_text(json.dumps(result))
    rows = json.loads(cli("eval", *names, "--episodes", 1, "--json").out)["rows"]
    assert [(row["settings"], list(row["seed_rates"]), row["steps_to_target"]) for row in rows] == [
        ({"learning_rate": 0.001}, ["0"], None),
        ({"learning_rate": 0.002}, ["0", "1"], 1250),
    ]
    assert cli("report", *names, "--out", "t.csv").status == 0
    first, second = csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines())
    assert first["name"].startswith("'=1+1")
    assert (second["seed_0"], second["seed_1"], second["clear_rate"]) == ("0.2", "0.8", "0.5")
    for out in ("c.svg", "c.svg", "c.pdf", "c.pdf"):  # its own pictures are replaced
        assert cli("report", *names, "--out", out).status == 0
    assert (Path("c.pdf").read_bytes()[:4], "<svg" in Path("c.svg").read_text()) == (b"%PDF", True)


def test_a_trial_that_misses_its_target_costs_more_than_any_that_meets_it():
    missed = [tuning.cost({"ending": "steps", "clear_rate": rate}, 1000) for rate in (0.8, 0.2)]
    assert (tuning.cost({"ending": "target", "trained_steps": 900}, 1000), missed) == (
        900,
        [1200, 1800],
    )


def test_a_trial_that_lags_behind_the_finished_ones_is_pruned(monkeypatch):
    covered = [0.5, 0.6, 0.7, 0.8, 0.2, 0.9]

    def run_jobs(waiting, count, scheduler, follow, **limits):
        for share, job in zip(covered, waiting, strict=False):
            for spent in (0.1, 0.3):
                assert not job.is_pruned  # not before a fifth of the budget
                job.state = "training"
                job.progress = {"spent": spent, "clear_rate": 0.0, "mean_covered": share}
                follow()
            job.state = "pruned" if job.is_pruned else "done"
            job.progress = {"ending": "steps", "clear_rate": share}
            follow()

    monkeypatch.setattr(tuning.dispatch, "run_jobs", run_jobs)
    summary = tuning.Search({"obs": "tiles"}, len(covered), Path("t")).run(None, lambda: None)
    assert states() == [*["COMPLETE"] * 4, "PRUNED", "COMPLETE"]
    assert (summary["pruned"], summary["trial"]) == (1, 5)


def states():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:t/study.sqlite3?mode=ro", uri=True)) as study,
    ):
        return [state for (state,) in study.execute("select state from trials")]
    return []


@pytest.mark.long
@pytest.mark.parametrize("trials", [3, 12])
def test_a_search_survives_a_killed_worker_and_a_killed_client(cli, trials):
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL, memory_limit=0,
    )  # fmt: skip
    flags = [*QUICK_FLAGS, "--stage", "1-3", "--steps", 8192, "--set", "checkpoint_seconds=0.2"]
    with cluster, Client(cluster, set_as_default=False) as client:
        command = ["tune", *flags, "--trials", trials, "--run", "t"]
        command += ["--set", "gamma=0.9,0.99", "--scheduler", cluster.scheduler_address]
        (worker,) = client.run(os.getpid).values()
        with spawn(*command) as killed:
            try:
                wait_until(Path("t/trial0/latest.safetensors").exists)
                os.kill(worker, signal.SIGKILL)
                wait_until(Path("t/trial1/run.json").exists)
            finally:
                killed.kill()
        assert (states(), psutil.pid_exists(worker)) == (["COMPLETE", "RUNNING"], False)
        cut_short = folder.find("t/trial1").settings()
        assert cli(*command).status == 0
    assert len(states()) == trials == sum(state in ("COMPLETE", "PRUNED") for state in states())
    assert folder.find("t/trial1").settings() == cut_short
    assert not list(Path("t").glob("*/result.json"))  # nothing was played on the published seeds
    assert cli("train", "--config", "t/best.toml", "--steps", 128, "--run", "a").status == 0
    assert "other settings" in cli(*command, "--set", "ent_coef=0.1").err
