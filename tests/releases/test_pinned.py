"""The same seed gives the weights and episodes that the last release gives on this machine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

RELEASE = "b4726a2"


def played_by(source, folder):
    Path(folder).mkdir()
    command = [sys.executable, Path(__file__).with_name("pinned.py")]
    environment = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{ROOT / 'build' / 'opencv'}"}
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


@pytest.mark.long
def test_training_and_play_are_those_of_the_last_release(tmp_path):
    archive = subprocess.check_output(["git", "archive", RELEASE, "mariorl"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, check=True)
    # Both play that release's agents.
    shutil.copytree(ROOT / "mariorl", "new/mariorl", ignore=shutil.ignore_patterns("pretrained"))
    shutil.copytree("mariorl/pretrained", "new/mariorl/pretrained")
    assert played_by(tmp_path / "new", "now") == played_by(tmp_path, "then")
