"""Each fault, caused for real."""

import contextlib
import gc
import multiprocessing
import os
import pickle
import re
import resource
import signal
from pathlib import Path

import psutil
import pytest
import torch

import mariorl
from mariorl.runs import folder, tables
from mariorl.training.events import Watcher
from tests.support import QUICK, QUICK_FLAGS, rows_in, spawn, stored, wait_until, weights


class At(Watcher):
    def __init__(self, step, act):
        self.step, self.act = step, act

    def update(self, row, spent):
        if row["step"] == self.step:
            self.act()


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("number", "engine"),
    [(signal.SIGINT, "nespy"), (signal.SIGTERM, "fast"), (signal.SIGHUP, "fast")],
)
def test_a_signal_saves_and_leaves_no_process_and_meanwhile_others_can_only_read(
    cli, number, engine
):
    flags = [
        *QUICK_FLAGS,
        "--engine",
        engine,
        "--set",
        "n_envs=2",
        "--set",
        "eval_every=256",
        "--steps",
        "1e9",
        "--run",
        "a b",
    ]
    with spawn("train", *flags, start_new_session=True) as trainer:
        try:
            wait_until(
                lambda: (
                    rows_in(Path("a b/evaluations.csv")) and rows_in(Path("a b/metrics.csv")) > 1
                )
            )
            second = cli("train", "--run", "a b", "--resume")
            assert (second.status, "another process" in second.err) == (2, True)
            assert cli("eval", "a b", "--engine", "fast", "--episodes", "1").status == 0
            children = psutil.Process(trainer.pid).children(recursive=True)
            os.killpg(trainer.pid, number)  # as a terminal or a job scheduler does
            out, err = trainer.communicate(timeout=60)
        finally:
            trainer.kill()
    assert (trainer.returncode, err) == (130, "")
    assert "train --run 'a b' --resume" in out
    assert mariorl.load("a b", checkpoint="latest").step == 64 * rows_in(Path("a b/metrics.csv"))
    wait_until(lambda: not any(map(is_running, children)), seconds=20)


def test_training_outlives_the_reader_of_its_output():
    with spawn("train", *QUICK_FLAGS, "--run", "a") as trainer:
        trainer.stdout.close()
        assert (trainer.wait(timeout=240), trainer.stderr.read()) == (0, "")
    assert mariorl.load("a", checkpoint="latest").step == 1024


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_dead_worker_ends_the_run_with_its_cause():
    killing = At(128, lambda: multiprocessing.active_children()[0].kill())
    with pytest.raises(mariorl.RunError, match=r"worker process died.*--resume"):
        mariorl.train(
            run="a", **QUICK, engine="nespy", n_envs=2, checkpoint_seconds=0, watcher=killing
        )
    gc.collect()  # which must find nothing to warn of
    assert multiprocessing.active_children() == []
    assert mariorl.load("a", checkpoint="latest").step == 128


def test_a_disk_that_takes_no_more_leaves_the_last_good_checkpoint():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    filling = At(384, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1])))
    try:
        with pytest.raises(
            mariorl.RunError, match=r"cannot write to a/latest\.safetensors: File too large"
        ):
            mariorl.train(run="a", **QUICK, checkpoint_seconds=0, watcher=filling)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert mariorl.load("a", checkpoint="latest").step == 256
    assert mariorl.train(run="a", resume=True).step == 1024


def test_a_nan_loss_leaves_the_last_good_checkpoint(run):
    before = weights(run)
    with pytest.raises(mariorl.RunError, match="NaN"):
        mariorl.train(run=run, resume=True, steps=9999, learning_rate=1e6, max_grad_norm="off")
    assert torch.equal(weights(run), before)
    assert mariorl.train(run=run, resume=True, steps=1280, learning_rate=1e-3).ending == "steps"


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


def test_a_pickle_in_place_of_a_checkpoint_is_not_executed(run):
    (run / "best.safetensors").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(mariorl.InputError, match="damaged"):
        mariorl.load(run)
    assert not Path("executed").exists()


@pytest.mark.parametrize("name", ["config.toml", "metrics.csv", "tensorboard", "tapes"])
def test_a_link_out_of_a_run_is_not_followed(run, tmp_path, name):
    (run / name).symlink_to((run / name).rename(tmp_path / "outside"))
    with pytest.raises(mariorl.InputError, match="leads out of the run"):
        mariorl.train(run=run, resume=True, steps=1152)


def test_a_header_that_claims_a_huge_tensor_is_refused(run):
    data = (run / "best.safetensors").read_bytes()
    (run / "best.safetensors").write_bytes(re.sub(rb"\[192,\d{4}\]", b"[99999999]", data, count=1))
    with pytest.raises(mariorl.InputError, match="damaged"):
        stored(run, "best")


def test_a_log_that_excel_holds_loses_no_row(monkeypatch):
    def refusing(method, target_of):
        def call(path, *arguments, **options):
            if held and Path(target_of(path, *arguments)).name == "metrics.csv":
                raise PermissionError(13, "Permission denied")
            return method(path, *arguments, **options)

        return call

    def steps():
        return [row["step"] for row in tables.METRICS.read(folder.find("a"))]

    held = []
    written = refusing(Path.open, lambda path, mode="r", *_: "" if "r" in mode else path)
    monkeypatch.setattr(Path, "open", written)
    monkeypatch.setattr(Path, "replace", refusing(Path.replace, lambda path, target: target))
    mariorl.train(run="a", **QUICK, steps=512, watcher=At(256, lambda: held.append(True)))
    assert (steps(), rows_in(Path("a/metrics.csv"))) == ([128, 256, 384, 512], 2)
    mariorl.train(run="a", resume=True, steps=896, watcher=At(768, held.clear))
    assert (steps(), rows_in(Path("a/metrics.csv"))) == (list(range(128, 897, 128)), 7)
    assert list(Path("a").glob("*-metrics.csv")) == []


@pytest.mark.parametrize("start", [{"teachers": "pretrained"}, {"init": "pretrained"}], ids=str)
def test_a_disk_that_is_full_at_the_start_does_not_send_anyone_to_resume(start):
    options = {"run": "a", "preset": "smoke", "stage": "1-3", "steps": 128, **start}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(mariorl.RunError, match=r"File too large.*run this command again"):
            mariorl.train(**options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert mariorl.train(**options).step == 128
