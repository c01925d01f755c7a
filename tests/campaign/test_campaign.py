import json
import logging
import os
import shutil
import signal
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import mariorl
from mariorl.campaign import campaigns, dispatch, jobs
from mariorl.config import sources
from mariorl.evaluation import bundle
from mariorl.runs import checkpoints, folder, tables
from mariorl.runs.lineage import Lineage
from tests.support import QUICK_FLAGS, contents, spawn, wait_until


def saved_step(run):
    latest = run.checkpoint("latest")
    return checkpoints.load(run, "latest").state.step if latest.exists() else 0


def test_a_campaign_outlives_a_killed_worker_and_failed_jobs_then_skips_what_is_done(cli):
    flags = {"obs": "tiles", "device": "cpu", "stage": "1-3..1-4", "steps": 8192}
    values, path = sources.given("smoke", None, flags | {"checkpoint_seconds": 0.2}), Path("c")
    planned = campaigns.plan(values, 2, path)
    first, _, diverging, busy = planned
    diverging.values = diverging.values | {"learning_rate": 1e6, "max_grad_norm": "off"}
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL, memory_limit=0,
    )  # fmt: skip
    saved_rows = []
    with cluster, Client(cluster, set_as_default=False) as client:
        (pid,) = client.run(os.getpid).values()

        def kill_the_worker_after_a_checkpoint():
            if not saved_rows and first.state == "training" and (step := saved_step(first.run)):
                os.kill(pid, signal.SIGKILL)
                saved_rows.extend(r for r in tables.METRICS.read(first.run) if r["step"] <= step)
                with pytest.raises(mariorl.InputError, match="another process"):
                    mariorl.train(run=planned[1].run.path, **planned[1].values)

        with busy.run.writing(), campaigns.opened(path, planned):
            address = cluster.scheduler_address
            dispatch.run_jobs(iter(planned), 4, address, kill_the_worker_after_a_checkpoint)
        assert pid not in client.run(os.getpid).values()
        assert [job.state for job in planned] == ["done", "done", "failed", "failed"]
        assert "another process" in busy.progress["error"]
        assert "NaN" in diverging.progress["error"]
        assert f" {diverging.run.path} " in diverging.progress["error"]
        # A job that began again would log the same steps at other times.
        resumed_rows = tables.METRICS.read(first.run)[: len(saved_rows)]
        assert [r["seconds"] for r in resumed_rows] == [r["seconds"] for r in saved_rows] != []

        done = contents(first.run.path)
        shutil.rmtree(diverging.run.path)
        again = [*QUICK_FLAGS, "--stage", "1-3..1-4", "--steps", 8192, "--run", path]
        assert cli("campaign", *again, "--scheduler", address).status == 0
        assert contents(first.run.path) == done

        # An extension that cannot start keeps the finished job's result.
        first.run.file("episodes.csv").write_text("step,damaged\n1,2\n")
        longer = [*QUICK_FLAGS, "--stage", "1-3", "--steps", 9999, "--run", path]
        assert cli("campaign", *longer, "--scheduler", address).status == 1
        assert first.run.result()

    runs = folder.expand([path])
    assert [run.result()["episodes"] for run in runs] == [100] * 3
    for run in runs:
        assert [row["step"] for row in tables.METRICS.read(run)] == list(range(128, 8193, 128))
    assert cli("report", path).status == 0
    assert Path("report.html").read_text().count('class="tile"') == 2
    assert bundle.add(runs[0], Path("bundle")).result()["agent"] == "1-3_tiles"


def test_ctrl_c_stops_a_campaign_quietly(tmp_path):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    options = {"start_new_session": True, "env": os.environ | {"TMPDIR": str(scratch)}}
    with spawn("campaign", *QUICK_FLAGS, "--steps", "1e9", "--run", "c", **options) as campaign:
        try:
            wait_until(Path("c/1-1_tiles_seed0/latest.safetensors").exists)
            os.killpg(campaign.pid, signal.SIGINT)  # as a terminal does
            out, err = campaign.communicate(timeout=60)
        finally:
            campaign.kill()
    assert (campaign.returncode, err, "Run the same command" in out) == (130, "", True)
    assert list(scratch.rglob("*.safetensors")) == []


@pytest.fixture
def finished(run):
    """The settings of a finished campaign in `c`, which gave `ent_coef`."""
    job = folder.Run(Path(shutil.copytree(run, "c/1-1_tiles_seed0")))
    job.describe(job.settings().model_copy(update={"ent_coef": 0.125}), "cpu", Lineage())
    job.file("result.json").write_text('{"clears": 1}')
    manifest = {"format": 1, "settings_given": {job.name: ["ent_coef"]}}
    Path("c/campaign.json").write_text(json.dumps(manifest))
    return sources.given("smoke", None, {"obs": "tiles", "ent_coef": 0.125})


@pytest.mark.parametrize(
    "change", [{"learning_rate": 0.0001}, {"gamma": 0.5}, {"target": 0.5}, {"steps": 512}]
)
def test_a_changed_setting_is_refused_by_name(finished, change):
    ((key, value),) = change.items()
    with pytest.raises(mariorl.InputError, match=f"this campaign has {key}={value}:"):
        campaigns.plan(finished | change, 1, Path("c"))


def test_a_setting_that_is_now_left_out_is_a_change(finished):
    del finished["ent_coef"]
    with pytest.raises(mariorl.InputError, match=r"trained with ent_coef=0\.125"):
        campaigns.plan(finished, 1, Path("c"))


@pytest.mark.parametrize(
    ("change", "state"), [({}, "done"), ({"device": "cuda"}, "done"), ({"steps": 2048}, "waiting")]
)
def test_only_a_larger_budget_trains_a_finished_job_again(finished, change, state):
    Path("c/campaign.json").write_text('{"format": 1}')  # `settings_given` is optional
    assert [job.state for job in campaigns.plan(finished | change, 1, Path("c"))] == [state]


def test_an_event_file_grows_under_a_reader():
    run, name = folder.Run(Path("job")), "tensorboard/events.out.tfevents.1"
    jobs.write_files({name: b"first"}, run)
    with run.file(name).open("rb") as reader:
        assert reader.read() == b"first"
        jobs.write_files({name: b"first second"}, run)
        assert reader.read() == b" second"
