import json
import subprocess
import sys
from pathlib import Path

import pytest

import mariorl
from mariorl.runs import folder, tables


@pytest.mark.parametrize("kills", [3, pytest.param(100, marks=pytest.mark.long)])
def test_a_killed_run_always_resumes_and_ends_at_its_budget(kills):
    steps = 1536 * kills
    command = [sys.executable, Path(__file__).with_name("killer.py"), "run", str(kills), str(steps)]
    out = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(out)
    assert json.loads(out)["in_a_save"] > 0
    run = folder.find("run")
    assert mariorl.load(run, checkpoint="latest").step == steps
    assert [row["step"] for row in tables.METRICS.read(run)] == list(range(128, steps + 1, 128))
    for table in (tables.EVALUATIONS, tables.EPISODES):
        assert [row["step"] for row in table.read(run)] == list(range(512, steps + 1, 512))
