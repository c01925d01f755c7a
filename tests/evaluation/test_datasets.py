"""Datasets, as Minari itself loads them."""

import runpy
from dataclasses import replace
from pathlib import Path

import minari
import numpy as np
import pytest

from mariorl import files
from tests.support import ROOT, level_file, results, tape

AGENT = "dataset", "--pretrained", "--obs", "tiles"


def loaded(folder="dataset"):
    dataset = minari.MinariDataset(f"{folder}/data")
    return dataset, list(dataset.storage.get_episode_metadata(range(len(dataset))))


def test_it_holds_the_episodes_of_eval_and_its_game_can_be_made_again(cli, monkeypatch):
    assert cli(*AGENT, "--stage", level_file(), "--episodes", 3, "--out", "mine-v2").status == 0
    played, (dataset, marks) = (
        results(None, pretrained=True, stage="my.txt", episodes=3),
        loaded("mine-v2"),
    )
    Path("my.txt").unlink()
    for episode, mark, result in zip(dataset, marks, played, strict=True):
        assert (len(episode.observations), mark["outcome"]) == (result.steps + 1, result.outcome)
        assert episode.rewards.sum() == pytest.approx(result.reward, abs=1e-3)
        assert episode.terminations.tolist() == [False] * (result.steps - 1) + [True]
    assert dataset.recover_environment().reset()[0] in dataset.observation_space
    monkeypatch.setenv("MINARI_DATASETS_PATH", ".")
    assert minari.load_dataset("mine-v2").total_steps == sum(each.steps for each in played)
    assert cli(*AGENT, "--out", "mine-v2").status == 2


def test_tapes_keep_their_source_and_can_be_cut_down_to_the_clears(cli):
    replace(tape("goomba-1-1"), source="human").save(Path("tapes/a.json"))
    replace(tape("clear-1-1"), source="search").save(Path("tapes/b.json"))
    assert cli("dataset", "--tapes", "tapes", "--obs", "tiles", "--only-clears").status == 0
    assert [(each["outcome"], each["source"]) for each in loaded()[1]] == [("clear", "search")]
    assert cli("dataset", "--tapes", "tapes/a.json", "--out", "b").status == 0
    (episode,), (mark,) = loaded("b")
    assert (episode.observations.shape, mark["source"]) == ((43, 4, 84, 84), "human")
    assert (episode.rewards[-1] < -4, episode.infos["is_clear"].any()) == (True, False)
    assert np.bincount(episode.actions).argmax() in (1, 3)  # it goes right


@pytest.mark.parametrize("writes", [1, 3])
def test_an_end_between_any_two_writes_leaves_whole_episodes(writes, cli, monkeypatch):
    left, write = iter(range(writes)), files.write

    def failing(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write(*arguments)

    monkeypatch.setattr(files, "write", failing)
    assert cli(*AGENT, "--episodes", 5).status == 130
    dataset, _ = loaded()
    assert (len(dataset), sum(map(len, dataset))) == (writes - 1, dataset.total_steps)


def test_the_example_clones_an_agent(cli):
    assert cli(*AGENT, "--episodes", 30, "--only-clears").status == 0
    example = runpy.run_path(str(ROOT / "examples" / "behaviour_cloning.py"))
    assert example["main"](updates=500, episodes=10)["clears"] >= 1
