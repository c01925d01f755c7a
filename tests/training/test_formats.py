"""Runs that earlier releases stored. Their large matrices are rounded, so that they zip small."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

import mariorl
from mariorl.game import tiles
from mariorl.networks import extractors
from mariorl.runs import folder, tables
from tests.support import DATA, QUICK_FLAGS, chances, contents, results


def unpacked(name):
    with zipfile.ZipFile(DATA / f"{name}.zip") as archive:
        archive.extractall("unpacked")
    return Path(shutil.move("unpacked", "马里奥 run"))


@pytest.mark.parametrize(
    "name", ["run-format-1", "pixels-format-1", "run-format-2", "run-format-3", "student-format-3"]
)
def test_a_run_opens_evaluates_reports_and_resumes(cli, name):
    run = unpacked(name)
    agent = mariorl.load(run, checkpoint="latest")
    if name.startswith("run"):
        seen = np.full((1, tiles.SIZE), 64, np.int16)
    else:
        shape = 1, *agent.policy.observation_space.shape
        seen = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    outputs = [*chances(agent.policy, seen)[0], *agent.policy.infer(torch.from_numpy(seen))[1]]
    wanted = json.loads((DATA / f"{name}.json").read_text())
    assert outputs == pytest.approx(wanted["outputs"], abs=1e-4)
    assert [result.progress for result in results(run, episodes=3)] == wanted["progress"]
    assert not agent.lineage.is_known
    assert cli("eval", run, "--episodes", 1).status == cli("report", run).status == 0
    assert mariorl.train(run=run, resume=True, steps=agent.step + 128).step == agent.step + 128
    steps = [row["step"] for row in tables.METRICS.read(folder.find(run))]
    assert steps == list(range(128, agent.step + 129, 128))


def test_a_run_keeps_the_recipe_and_the_picture_that_it_began_with():
    mariorl.train(run=(run := unpacked("pixels-format-1")), resume=True, steps=1152)
    kept = folder.find(run).settings()
    assert (kept.screen, kept.gamma, kept.progress_reward) == ("cropped", 0.97, 1)
    assert (kept.waiting_cost, kept.weight_decay, kept.varied_starts) == (0.15, 0, 0)


def test_a_run_of_format_2_gets_none_of_the_later_kinds_of_practice():
    kept = folder.find(unpacked("run-format-2")).settings()
    assert (kept.route, kept.halfway_starts) == (True, 0)


def test_an_export_plays_as_its_run_did_and_can_be_trained_on():
    path = unpacked("export-format-3") / "agent.safetensors"
    wanted = json.loads((DATA / "run-format-3.json").read_text())["progress"]
    assert [result.progress for result in results(path, episodes=3)] == wanted
    assert mariorl.train(init=path, preset="smoke", steps=128).step == 128


def test_a_model_that_a_callback_saved_still_finds_its_network():
    assert pickle.loads(b"cmariorl.learn.networks\nTileNet\n.") is extractors.TileNet


@pytest.mark.parametrize("name", ["campaign-format-1", "campaign-format-3"])
def test_a_campaign_is_done_reports_and_can_be_extended(cli, name):
    path = unpacked(name)
    command = ["campaign", *QUICK_FLAGS, "--stage", "1-3", "--run", path]
    before = contents(path)
    assert (cli(*command).status, cli("report", path).status) == (0, 0)
    assert contents(path) == before
    assert cli(*command, "--steps", 1152).status == 0
    assert [run.result()["trained_steps"] for run in folder.expand([path])] == [1152]
    assert folder.expand([path])[0].lineage().is_known  # a job always began from scratch
