"""Bad input exits 2 with one line that names the cause, and changes no file."""

import shlex
from pathlib import Path

import pytest
import torch

from tests.support import ROOT, contents

MISTAKES = {
    "train --stage 9-1": "unknown stage '9-1'",
    "train --stage 2-1..1-1": "runs backwards",
    "train --stage 8-4 --actions simple": "needs the down button",
    "train --steps lots": "is not a count",
    "train --steps 0": "greater than or equal to 1",
    "train --target 90": "is not a rate",
    "train --minutes nan": "minutes:",
    "train --obs ram": "'pixels', 'tiles' or",
    "train --preset fast": "unknown preset",
    "train --set gama=0.9": "did you mean gamma",
    "train --set lr=0.001": "here it is called learning_rate",
    "train --set n_timesteps=1e7": "here it is called steps",
    "train --set target_kl=0.05": "there is no such setting",
    "train --set action_repeat=4": "here it is called frame_skip",
    "train --set noop_max=30": "here it is called idle_frames",
    "train --set learning_rate=lin_2.5e-4": "write the number alone",
    "train --stage SuperMarioBros-1-1-v3": "end it in -v0",
    "train --set jump_bonus=0.5": "no effect without reward=textbook",
    "train --stage SuperMarioBros-v0": "it begins with 1-1",
    "train --stage SuperMarioBrosRandomStages-v0": "write all",
    "train --stage SuperMarioBros2-v0": "begins with L1-1",
    "eval model.zip": "If it is an SB3 model",
    "replay movie.fm2": "another emulator's movie",
    "train --set run=x": "unknown setting",
    "train --set gamma": "has no value",
    "train --set n_envs=1e6": "less than or equal to 1024",
    "train --set batch_size=1000": "does not divide",
    "train --engine nespy --set route=true": "need the fast engine",
    "train --set route=false --set practice=0.5": "no effect without route=true",
    "train --engine nespy --set big_starts=1": "no effect without engine=fast",
    "train --resume --set from_mistakes=1": "no effect without route=true",
    "train --steps off --target off": "would never end",
    "train --config missing.toml": "is not a file",
    "train --config notes.txt": "is not valid TOML",
    "train --run runs/run": "already holds a run",
    "train --run runs": "is not an empty folder",
    "train --run notes.txt": "is not an empty folder",
    "train --run notes.txt/run": "cannot write",
    "train --run missing --resume": "is not a run folder",
    "train --resume --stage 1-2": "cannot change",
    "train --resume --init runs/run": "use one of them",
    "train --init runs/run --obs pixels": "does not fit these settings",
    "train --stagee 1-1": "No such option",
    "trian": "No such command",
    "eval missing": "is not a run folder",
    "eval --episodes 0": "episodes:",
    "eval --episodes 1e9": "less than or equal to 100000",
    "eval --checkpoint ../../x": "unknown checkpoint",
    "eval --checkpoint 77": "there is no checkpoint",
    "eval --sticky 1": "less than 1",
    "eval --obs tiles": "add --pretrained",
    "eval runs/run --pretrained": "takes no run",
    "record --out notes.txt": "cannot write in",
    "record --episode 1 --until-clear": "films one episode",
    "record --ghosts 1000": "less than or equal to 100",
    "record --ghosts 5 --until-clear": "in one picture",
    "play --stage 9-9": "unknown stage",
    "record --reel --overlay": "leave out --overlay",
    "replay notes.txt": "is not valid JSON",
    "replay runs/run/tapes/1024_1-1.json --out a.avi": "ends in .mp4 or .gif",
    "explore --stage 1-1": "Missing option",
    "campaign --stage 1-1 --seeds 0": "seeds:",
    "campaign --run runs/run": "is not a campaign's folder",
    "campaign --scheduler nonsense://x": "no Dask scheduler answers",
    "report --out notes.txt": "ends in .html or .csv",
    "export --out notes.txt": "ends in .safetensors or .onnx or .zip",
}
if not torch.cuda.is_available():
    MISTAKES["train --device cuda"] = "no CUDA device"


def refused(cli, command, cause):
    before = contents(".")
    said = cli(*shlex.split(command))
    assert (said.status, said.err.count("\n")) == (2, 1), said
    assert cause in said.err
    assert contents(".") == before


@pytest.mark.parametrize(("command", "cause"), MISTAKES.items())
def test_a_mistake(cli, run, command, cause):
    for name in ("notes.txt", "model.zip", "movie.fm2"):
        Path(name).write_text("my notes")
    refused(cli, command, cause)


@pytest.mark.parametrize(
    "command", ["eval", "record", "watch", "report", "export", "train --resume"]
)
def test_no_run_yet(cli, command):
    refused(cli, command, "make one with `mariorl train`")


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("latest.safetensors", lambda data: data[: len(data) // 2], "damaged or cut short"),
        ("latest.safetensors", lambda data: b"", "damaged or cut short"),
        (
            "latest.safetensors",
            lambda data: data.replace(b'format\\": 3', b'format\\": 4'),
            "upgrade mariorl",
        ),
        ("run.json", lambda data: data.replace(b'"format": 4', b'"format": 5'), "upgrade mariorl"),
        ("config.toml", lambda data: data.replace(b'"tiles"', b'"os.system"'), "obs:"),
        (
            "config.toml",
            lambda data: data.replace(b"n_envs = 4", b"n_envs = 4000000000"),
            "n_envs:",
        ),
        ("config.toml", lambda data: data.replace(b'"simple"', b'"complex"'), "does not fit"),
    ],
)
@pytest.mark.parametrize("command", ["eval --checkpoint latest", "train --resume --steps 2048"])
def test_a_damaged_run(cli, run, command, name, damage, cause):
    (run / name).write_bytes(damage((run / name).read_bytes()))
    refused(cli, command, cause)


def test_a_run_that_has_lost_its_latest_checkpoint_is_not_started_again(cli, run):
    (run / "latest.safetensors").unlink()
    refused(cli, "train --resume", "with --init")


def test_a_run_that_has_lost_both_checkpoints_keeps_its_logs(cli, run):
    for checkpoint in run.glob("*.safetensors"):
        checkpoint.unlink()
    refused(cli, "train --resume", "has lost its checkpoints")


def test_a_damaged_log(cli, run):
    (run / "episodes.csv").write_text("step,nothing\n1,2\n")
    refused(cli, "train --resume --steps 2048", "is damaged")


def test_the_troubleshooting_table_quotes_real_messages():
    source = "".join(path.read_text() for path in (ROOT / "mariorl").rglob("*.py"))
    rows = (ROOT / "docs" / "troubleshooting.md").read_text().splitlines()
    quoted = [row.split("`")[1] for row in rows if row.startswith("| `")]
    assert len(quoted) > 10
    assert [text for text in quoted if text not in source] == []
