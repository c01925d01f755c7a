import logging
import os
import signal
from pathlib import Path

from distributed import Client, LocalCluster

from mariorl.campaign import campaigns
from mariorl.config import sources
from mariorl.evaluation import bundle
from mariorl.runs import folder, tables
from tests.support import QUICK_FLAGS, contents


def test_a_campaign_outlives_a_killed_worker_and_a_failed_job_then_skips_what_is_done(cli):
    flags = {
        "obs": "tiles",
        "device": "cpu",
        "stage": "1-3..1-4",
        "steps": 8192,
        "checkpoint_seconds": 0.5,
    }
    values, path, killed = sources.given("smoke", None, flags), Path("c"), []
    jobs = campaigns.plan(values, 2, path)
    jobs[2].values = jobs[2].values | {"learning_rate": 1e6, "max_grad_norm": "off"}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL, memory_limit=0,
    )  # fmt: skip
    with cluster, Client(cluster, set_as_default=False) as client:
        pids = client.run(os.getpid)

        def kill_a_busy_worker():
            if not killed and any(job.state == "training" for job in jobs):
                busy = next(worker for worker, tasks in client.processing().items() if tasks)
                killed.append(pids[busy])
                os.kill(killed[0], signal.SIGKILL)

        campaigns.carry_out(jobs, path, cluster.scheduler_address, kill_a_busy_worker)
        assert killed[0] not in client.run(os.getpid).values()
        assert [job.state for job in jobs] == ["done", "done", "failed", "done"]
        assert "NaN" in jobs[2].news["error"]

        done = contents(jobs[0].run.path)
        again = [*QUICK_FLAGS, "--stage", "1-3..1-4", "--seeds", 2, "--steps", 8192, "--run", path]
        again += ["--set", "checkpoint_seconds=0.5", "--scheduler", cluster.scheduler_address]
        again += [
            "--set",
            f"learning_rate={jobs[0].run.settings().learning_rate}",
            "--set",
            "max_grad_norm=0.5",
        ]
        assert cli("campaign", *again).status == 0
        assert contents(jobs[0].run.path) == done

    runs = folder.expand([path])
    assert [run.result()["episodes"] for run in runs] == [100] * 4
    for run in runs:
        assert [row["step"] for row in tables.METRICS.read(run)] == list(range(128, 8193, 128))
    assert cli("report", path).status == 0
    assert Path("report.html").read_text().count('class="tile"') == 2
    assert bundle.add(runs[0], Path("bundle")).result()["agent"] == "1-3_tiles"
