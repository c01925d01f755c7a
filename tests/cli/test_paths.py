"""The files that commands read and write: finding them, naming them, and never losing one."""

import os
import resource
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mariorl import files
from mariorl.cli import terminal
from mariorl.runs import folder
from tests.support import DATA, contents

TAPE = DATA / "tapes" / "goomba-1-1.json"


@pytest.mark.parametrize(
    ("command", "mine"),
    [
        ("export --pretrained", "model.zip"),
        ("replay tape.json --out a.mp4", "a.mp4"),
        ("explore --stage 1-1 --out route.json", "route.json"),
        ("explore --stage 1-1,1-2 --out .", "1-2.json"),
        ("report", "report.html"),
    ],
)
def test_a_file_of_the_user_s_is_not_replaced(cli, run, command, mine):
    shutil.copy(TAPE, "tape.json")
    Path(mine).write_text("mine")
    before = contents(".")
    said = cli(*shlex.split(command))
    assert (said.status, said.err.count("\n"), f"{mine} already exists" in said.err) == (2, 1, True)
    assert contents(".") == before


@pytest.mark.parametrize(
    "command",
    ["record --out my.mp4", "record --reel --out my.GIF", "explore --stage 1-1,1-2 --out my.json"],
)
def test_a_file_s_name_does_not_become_a_folder(cli, run, command):
    said = cli(*shlex.split(command))
    assert (said.status, "takes a folder" in said.err, list(Path().glob("my*"))) == (2, True, [])


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("replay ~/tape.json --out=~/taken.mp4", "taken.mp4 already exists"),
        ("report ~/campaign --out=~/taken.html", "taken.html already exists"),
        ("export --out=~/taken.zip", "taken.zip already exists"),
        ("explore --stage 1-1 --out=~/tape.json", "tape.json already exists"),
        ("record ~/campaign/run --out=~/taken.zip", "taken.zip (File exists)"),
        ("campaign --run=~/campaign/run", "campaign/run is not a campaign's folder"),
        ("watch ~/campaign --stage 2-1", "campaign has no agent for 2-1"),
    ],
)
def test_a_tilde_is_the_home_folder(cli, run, tmp_path, monkeypatch, command, refusal):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    shutil.copytree(run, home / "campaign" / "run")
    shutil.copy(TAPE, home / "tape.json")
    for name in ("taken.mp4", "taken.html", "taken.zip", "campaign/campaign.json"):
        (home / name).touch()
    assert f"{home}/{refusal}" in cli(*shlex.split(command)).err
    assert not Path("~").exists()


@pytest.mark.parametrize("command", ["export --out a.zip", "report --out a.png"])
def test_a_disk_that_takes_no_more_is_reported_with_the_path(cli, run, command):

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        said = cli(*command.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (said.status, said.err.count("\n")) == (1, 1)
    assert f"{command.split()[-1]}: File too large" in said.err
    assert list(Path().iterdir()) == [Path("runs")]


def test_replacing_waits_for_a_reader_as_windows_requires(monkeypatch):
    def replace(source, target):
        if refusals:
            raise refusals.pop()
        os.rename(source, target)  # noqa: PTH104

    refusals = [PermissionError(13, "Access is denied")] * 3
    Path("latest").write_text("old")
    monkeypatch.setattr(Path, "replace", replace)
    files.write(Path("latest"), "new")
    assert (refusals, Path("latest").read_text()) == ([], "new")


def test_the_default_run_is_the_one_that_trained_last_even_in_a_campaign(run):
    job = Path(shutil.copytree(run, "runs/campaign/job"))
    later = (run / "latest.safetensors").stat().st_mtime + 10
    os.utime(job / "latest.safetensors", (later, later))
    os.utime(run, (later + 10, later + 10))  # as when a report is written into it
    assert folder.find(None).path == job


@pytest.mark.parametrize(
    ("platform", "quoted"),
    [
        ("linux", r"mariorl eval 'my runs\a' 'runs\b'"),
        ("win32", r'mariorl eval "my runs\a" runs\b'),
    ],
)
def test_a_suggested_command_is_quoted_for_the_platform(monkeypatch, platform, quoted):
    monkeypatch.setattr(sys, "argv", ["script.py"])
    monkeypatch.setattr(sys, "platform", platform)
    assert terminal.command("eval", r"my runs\a", r"runs\b") == quoted


def test_a_name_is_reserved_from_the_moment_that_a_command_chooses_it(cli):
    with files.unused(Path("video"), "a", ".mp4") as first:
        with files.unused(Path("video"), "a", ".gif") as second:
            assert (first.name, second.name) == ("a.mp4", "a_2.gif")  # or they would share a tape
        said = cli("replay", TAPE, "--out", first)
        assert (said.status, "another command is writing" in said.err) == (2, True)
    assert list(Path("video").iterdir()) == []
