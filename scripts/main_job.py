"""Run the documented commands on this Python's installed mariorl, and check what they leave.

`make oldest` and `make windows` run it. Every command's output is redirected, and the runs have a
name that no Western code page holds.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from importlib.metadata import requires, version
from pathlib import Path
from typing import Any

import imageio_ffmpeg
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

NAME = "李四"
SMOKE_STEPS = 1024


def mariorl(line: str) -> str:
    """Run a command that must succeed; returns what it printed."""
    started, command = time.monotonic(), [sys.executable, "-I", "-m", "mariorl", *line.split()]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(f"{time.monotonic() - started:4.0f} s  {line!a}", flush=True)
    assert done.returncode == 0, f"exit {done.returncode} after {done.stdout!a}"
    return done.stdout


def measured(agent: str) -> dict[str, Any]:
    """What `eval` finds. It fails if nes-py plays the episodes otherwise."""
    summary: dict[str, Any] = json.loads(mariorl(f"eval {agent} --episodes 20 --json"))
    assert summary["episodes"] == sum(summary["outcomes"].values()) == 20, summary
    return summary


def check_lower_bounds() -> None:
    """A bound that is not the installed version has not been tried."""
    for needed in map(Requirement, requires("mariorl") or ()):
        if needed.marker is None or needed.marker.evaluate({"extra": "tune"}):
            for bound in (each.version for each in needed.specifier if each.operator == ">="):
                found = version(needed.name)
                assert found in SpecifierSet(f"=={bound}.*"), f"{needed} gave {found}"


def check_main_job() -> None:
    """Train, measure, film and export."""
    mariorl(f"train --stage 1-1 --preset smoke --run runs/{NAME}")
    last_row = Path("runs", NAME, "metrics.csv").read_text("utf-8").splitlines()[-1]
    assert last_row.startswith(f"{SMOKE_STEPS},"), last_row
    trained = measured("")

    mariorl("record --out video/")
    (video,) = Path("video").glob("*.mp4")
    frames, _ = imageio_ffmpeg.count_frames_and_secs(str(video))
    assert frames > 50 and video.with_suffix(".json").exists(), frames

    mariorl(f"export --out {NAME}.safetensors")
    assert measured(f"{NAME}.safetensors")["step"] == trained["step"]
    # A trained agent shows that the game and the network compute what they do elsewhere.
    assert measured("--pretrained --stage 1-1")["clears"] >= 15


def check_campaign() -> None:
    """Two jobs on Dask with their report, and a search of one trial."""
    mariorl(f"campaign --stage 1-1,1-2 --obs tiles --preset smoke --run {NAME}")
    results = [json.loads(file.read_bytes()) for file in Path(NAME).glob("*/result.json")]
    sizes = [(each["trained_steps"], each["episodes"]) for each in results]
    assert sizes == [(SMOKE_STEPS, 100)] * 2, sizes
    mariorl(f"report {NAME}")
    assert "1-2" in Path("report.html").read_text("utf-8")
    assert "1 trials finished" in mariorl("tune --obs tiles --preset smoke --trials 1")


if __name__ == "__main__":
    if "--oldest" in sys.argv:
        check_lower_bounds()
    with tempfile.TemporaryDirectory(suffix=NAME) as folder, chdir(folder):
        check_main_job()
        check_campaign()
    print("All passed.")
