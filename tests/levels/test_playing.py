"""Levels, wherever a stage goes."""

import csv
import json
import logging
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from distributed import LocalCluster
from PIL import Image
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList

import mariorl
from mariorl.envs import window
from mariorl.evaluation import finding, measuring, referee
from mariorl.levels import selection
from mariorl.runs import folder, tables
from mariorl.training import loop
from mariorl.training.parts import Parts
from tests.support import LEVEL, QUICK, QUICK_FLAGS, level_file, results, settings


def test_a_run_its_export_and_its_tapes_carry_their_level(cli):
    path = level_file()
    assert (
        cli("train", *QUICK_FLAGS, "--level", path, "--set", "route=true", "--run", "a").status == 0
    )
    assert cli("export", "a", "--out", "a.safetensors").status == 0
    before = results("a", episodes=2)
    level_file(text=LEVEL.replace("g", "k"))
    assert "has changed since" in cli("train", "--resume", "--run", "a", "--stage", path).err
    assert measuring.measure(*finding.team("a", {"stage": path}), check=False).summary()["unseen"]
    path.unlink()
    assert results("a.safetensors", episodes=2) == before
    assert mariorl.train(run="a", resume=True, steps=1152).step == 1152
    assert (cli("record", "a", "--scale", 1).status, cli("report", "a").status) == (0, 0)
    (filmed,) = Path("video").glob("my_*.json")
    assert cli("replay", filmed).out.startswith("my.txt: ")


@pytest.mark.refereed
def test_levels_of_both_roms_share_a_batch_with_stages_and_play_as_they_do_alone():
    chosen = selection.select("1-1,G0..G11").levels
    assert {each.rom for each in chosen if each.data} == {0, 1}
    agent = mariorl.load(pretrained=True, obs="tiles")
    together = results(agent, stage=selection.Selection(chosen), episodes=1)
    assert together == [results(agent, stage=each.name, episodes=1)[0] for each in chosen]
    assert referee.check(together[1:], "fast") == 2


def test_both_engines_and_gymnasium_play_a_file():
    ours = gymnasium.make("mariorl.gym:Mario-v0", stage=level_file(), sticky=0, idle_frames=0)
    theirs = mariorl.make_vec_env(1, stage="my.txt", engine="nespy", sticky=0, idle_frames=0)
    with closing(theirs):
        assert np.array_equal(ours.reset()[0], theirs.reset()[0])
        for _ in range(30):
            assert np.array_equal(ours.step(3)[0], theirs.step(np.array([3]))[0][0])


def test_check_proves_a_route_says_what_changed_and_calls_no_level_impossible(cli):
    level_file("set/=1+1.txt", LEVEL.replace("g", "G"))
    level_file(
        "set/wall.txt",
        ("-" * 21 + "#\n") * 9 + LEVEL.replace("tt-", "tt#").replace("-----o", "#----o"),
    )
    level_file("set/bad.txt", LEVEL.replace("g", "\u00e9"))
    said = cli(
        "level", "check", "set", "--steps", "40k", "--json", "--tapes", "t", "--out", "t.csv"
    )
    rows = json.loads(said.out)["levels"]
    good, wall, bad = (rows[f"{name}.txt"] for name in ("_1+1", "wall", "bad"))
    assert (said.status, good["beatable"], wall["beatable"], bad["beatable"]) == (
        0,
        True,
        None,
        None,
    )
    assert ("line 2, column 29" in good["changes"][0], "line 2, column 29" in bad["error"]) == (
        True,
        True,
    )
    assert 300 < wall["stuck_at_x"] < 340
    replayed = json.loads(cli("replay", good["tape"], "--json").out)
    assert (replayed["outcome"], replayed["frames"]) == ("clear", good["frames"])
    assert len(list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))) == 3
    alone = cli("level", "check", "set/bad.txt")
    assert (alone.status, alone.err.count("\n"), alone.out) == (2, 1, "")


def test_a_new_level_is_the_generated_one_and_can_be_drawn_and_exported(cli):
    assert cli("level", "new", "--seed", 17, "--out", "my.txt").status == 0
    made = selection.one("my.txt")
    assert made.key == selection.one("G17").key
    assert cli("level", "new", "--out", "my.txt").status == 2
    for out in ("a.nes", "a.ips"):
        assert cli("level", "export", "my.txt", "--out", out).status == 0
    assert (made.data in Path("a.nes").read_bytes(), Path("a.ips").read_bytes()[:5]) == (
        True,
        b"PATCH",
    )
    assert cli("level", "show", level_file("short.txt"), "--out", "a.png").status == 0
    picture = np.asarray(Image.open("a.png"))
    ground = picture[176:208, :, 2].mean(axis=0) < 200  # the sky is blue, and shows in the pit
    assert np.flatnonzero(~ground[: 37 * 16]).tolist() == list(range(23 * 16, 25 * 16))


def test_the_supply_is_restocked_and_holds_no_level_that_is_ever_tested():
    parts = Parts(settings(obs="tiles", stage="generated", n_envs=16, patience=60), [])
    first, retried = list(parts.curriculum.levels), 0
    loop.begin(parts, callback := CallbackList([]))
    for _ in range(20):
        loop.collect(parts, callback)
        assert parts.env.engine.levels == parts.curriculum.levels
        playing = [
            parts.curriculum.levels[i] for i in parts.collector.slots["game"]["episode"]["level"]
        ]
        parts.curriculum.after_rollout(slots := parts.collector.slots, parts.rollouts.steps)
        assert playing == [parts.curriculum.levels[i] for i in slots["game"]["episode"]["level"]]
        retried += (~slots["totals"]["true_start"]).sum()
    now = parts.curriculum.levels
    assert (len(set(now) - set(first)) > 5, retried > 0) == (True, True)
    assert min(int(each.name[1:]) for each in first + now) >= 1_000_000


def test_a_run_on_the_supply_resumes_and_every_published_level_is_unseen():
    mariorl.train(run="a", **QUICK, stage="generated", steps=128)
    assert mariorl.train(run="a", resume=True, steps=256).step == 256
    tested = {row["stage"] for row in tables.EPISODES.read(folder.find("a"))}
    assert all(200 <= int(name[1:]) < 1_000_000 for name in tested)
    lineage = folder.find("a").lineage()
    unseen = [lineage.is_unseen(selection.one(name)) for name in ("1-1", "G0", "G1000000")]
    assert unseen == [True, True, None]


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_a_stage_s_run_can_start_from_one_on_the_supply(obs, cli):
    quick = QUICK | {"obs": obs, "steps": 128}
    trained = mariorl.train(run="a", **quick, stage="generated")
    assert (trained.run.settings().network == "conv") == (obs == "tiles")
    assert mariorl.train(run="b", **quick, stage="1-1", init="a").step == 128
    assert cli("export", "b").status == 0
    agent, stock = mariorl.load("b"), PPO.load("model.zip")
    seen = torch.as_tensor(np.stack([stock.observation_space.sample()]))
    with torch.no_grad():
        theirs = stock.policy.get_distribution(seen).distribution.logits
    assert np.allclose(agent.policy.infer(seen, exact=True)[0], theirs, atol=1e-4)


def test_dask_workers_check_and_train_levels_whose_files_they_never_open(cli):
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL, memory_limit=0,
    )  # fmt: skip
    with cluster:
        there = "--scheduler", cluster.scheduler_address
        here, remote = (
            json.loads(cli("level", "check", level_file(), "--json", *flags).out)["levels"]
            for flags in ((), there)
        )
        assert here["my.txt"]["frames"] == remote["my.txt"]["frames"] > 0
        flags = *QUICK_FLAGS, "--steps", 128, "--stage", "my.txt", "--run", "c"
        assert cli("campaign", *flags, *there).status == 0
    Path("my.txt").unlink()
    (row,) = json.loads(cli("eval", "c", "--episodes", 1, "--json").out)["rows"]
    assert (row["stage"], row["unseen"]) == ("my.txt", False)


def test_a_level_can_be_explored_watched_and_played(cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(window.time, "sleep", lambda _: None)
    pit = level_file(text="--M--------\n" + "XXXXX---XXX\n" * 2)
    assert cli("explore", "--level", pit, "--out", "a.json").status == 0
    assert json.loads(cli("replay", "a.json", "--json").out)["outcome"] == "clear"
    watched = cli("watch", "--generalist", "--stage", "my.txt", "--episodes", 1, "--mute")
    assert (watched.status, "my.txt" in watched.out) == (0, True)
    held = dict.fromkeys(window._KEYS) | {window.pygame.K_RIGHT: True}
    monkeypatch.setattr(window.pygame.key, "get_pressed", lambda: held)
    assert cli("play", "--stage", "my.txt", "--race", "--mute").status == 0
    assert len(list(Path("video").glob("my_human_*.json"))) == 1
