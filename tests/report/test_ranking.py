"""Ranking a class."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np

from mariorl.report import ranking
from tests.support import level_file


def test_each_submission_gets_a_row_and_its_name_stays_text(cli, run):
    assert (
        cli("export", "--pretrained", "--obs", "tiles", "--out", "class/=1+1.safetensors").status
        == 0
    )
    whole = Path("class/=1+1.safetensors").read_bytes()
    for name, data in {
        "<b>.safetensors": whole,
        "cut.safetensors": whole[:9000],
        "essay.pdf": b"",
        ".DS_Store": b"",
    }.items():
        Path("class", name).write_bytes(data)
    shutil.copytree(run, "class/Ana/runs/1")
    line = "rank", "class", "--stage", "1-1", "--episodes", 20
    rows = json.loads(cli(*line, "--json", "--out", "t.csv").out)["rows"]
    keys = "name", "rank", "best_rank", "worst_rank", "from_bundled", "trained_on_it"
    assert [tuple(row[key] for key in keys) for row in rows[:3]] == [
        ("<b>", 1, 1, 2, True, True), ("=1+1", 1, 1, 2, True, True), ("Ana", 3, 3, 3, False, True),
    ]  # fmt: skip
    assert (rows[0]["same_weights"], rows[2]["total_steps"] <= 1024) == (
        ["bundled 1-1_tiles", "=1+1"],
        True,
    )
    assert ["cut short" in rows[3]["error"], "is no agent" in rows[4]["error"], len(rows)] == [
        True,
        True,
        5,
    ]
    assert list(csv.reader(Path("t.csv").read_text().splitlines()))[2][1] == "'=1+1"

    secret = level_file("class/secret.txt")
    said = cli("rank", "class", "--stage", secret, "--episodes", 2, "--out", "p.html")
    page = Path("p.html").read_text()
    assert ("<b>" in said.out, "own word" in said.out, "secret" in said.out) == (True, True, False)
    assert ("&lt;b&gt;" in page, "<b>" in page, "XXXX" in page, "own word" in page) == (
        True,
        False,
        False,
        True,
    )


def test_equal_agents_are_told_apart_at_most_one_time_in_twenty():
    clears = np.random.default_rng(0).random((200, 100)) < 0.8
    assert 0.01 < 2 * ranking._beats(clears).mean() <= 0.05


def test_equal_rates_go_to_the_quicker_clear(monkeypatch):
    figures = {"slow": (9, 900), "quick": (9, 800), "sure": (10, 2000), "none": (0, None)}

    def played(name, *_, **__):
        return dict(zip(("clears", "median_frames"), figures[name], strict=True)), [True]

    monkeypatch.setattr(ranking, "_played", played)
    rows = ranking.rows({name: name for name in figures}, None, lambda *_: None)
    assert [row["name"] for row in rows] == ["sure", "quick", "slow", "none"]
