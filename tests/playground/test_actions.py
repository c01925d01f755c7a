"""What the page can ask for, with no browser."""

from pathlib import Path

import pytest

import mariorl
from mariorl import InputError
from mariorl.playground import drawing, graphics, places, runs
from mariorl.training.events import Watcher
from tests.support import LEVEL, QUICK, contents, level_file


def test_nothing_outside_the_folder_is_read_or_written(run, monkeypatch):
    outside, secret = Path.cwd(), level_file("secret.txt").resolve()
    Path("inside").mkdir()
    monkeypatch.chdir("inside")
    Path("link.txt").symlink_to(secret)
    Path("runs").symlink_to(run.parent)
    before, own = contents(outside), runs.Runs()
    attempts = [lambda: own.train("1-1", "tiles", False)]
    for name in ("../secret.txt", str(secret), "link.txt", "../new"):
        attempts += [
            lambda name=name: drawing.open_file(name), lambda name=name: places.stage(name),
            lambda name=name: drawing.save(name, LEVEL, replace=True),
        ]  # fmt: skip
    for name in ("../runs/run", str(run), "runs/run"):
        attempts += [
            lambda a=a, name=name: a(name) for a in (own.progress, own.stop, own.resume, runs.agent)
        ]
    for attempt in attempts:
        with pytest.raises(InputError):
            attempt()
    assert (places.level_files(), places.run_folders(), contents(outside)) == ([], [], before)


def test_marks_are_where_the_drawing_has_the_pit_though_the_game_adds_a_run_in():
    text = f"--M-g{'-' * 35}F\n" + f"{'X' * 20}{'-' * 14}{'X' * 7}\n" * 2
    falls = [
        each["x"] // 16 for each in drawing.try_generalist(text)["marks"] if each["ending"] == "pit"
    ]
    assert falls and all(19 <= column <= 34 for column in falls)


def test_a_run_whose_progress_is_asked_for_saves_often_and_stops_when_told(monkeypatch):
    monkeypatch.setattr("mariorl.training.trainer._WATCHED_SECONDS", 0)
    monkeypatch.setattr("mariorl.training.trainer._SAVING_SHARE", float("inf"))
    own, saved = runs.Runs(), []

    class Page(Watcher):
        def update(self, row, spent):
            saved.append(own.progress("a")["step"])
            if len(saved) == 3:
                own.stop("a")

    done = mariorl.train(run="a", **QUICK, watcher=Page())
    assert (saved, done.ending) == ([0, 128, 256, 384], "interrupted")
    assert mariorl.train(run="a", resume=True).ending == "steps"


def test_the_crowd_s_backdrop_has_no_enemy_of_its_own():
    scenes = [graphics.scene(drawing.level(text)) for text in (LEVEL, LEVEL.replace("g", "-"))]
    assert scenes[0] == scenes[1]
