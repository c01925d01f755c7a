import dataclasses
import re
import shutil
from pathlib import Path

import numpy as np

from mariorl.envs.replay import Replay
from mariorl.runs import folder
from mariorl.show import findings, history, panorama
from tests.support import tape


def test_a_report_works_offline_and_keeps_names_as_text(cli, run):
    other = shutil.copytree(run, run.with_name("<img src=x> 马里奥 $x^$"))
    config = other / "config.toml"
    config.write_text(re.sub("ent_coef = .*", "ent_coef = 0.125", config.read_text()))
    assert cli("report", run, other).status == 0
    page = Path("report.html").read_text()
    assert "&lt;img src=x&gt; 马里奥" in page
    assert "<img src=x>" not in page
    assert {link[:5] for link in re.findall(r'(?:src|href|poster)="([^"]*)', page)} == {"data:"}
    assert re.search(r"What differs</th><th>ent_coef</th></tr>", page)
    assert (page.count("<video"), page.count("<circle")) == (2, 4)


def test_curves_as_a_picture(cli, run):
    assert cli("report", run.rename(run.with_name("$x^$")), "--out", "curves.png").status == 0
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


def test_seeds_are_one_group(run):
    one = history.read(folder.find(run))
    seeded, tuned = (
        dataclasses.replace(one, settings=one.settings.model_copy(update=u))
        for u in ({"seed": 1}, {"gamma": 0.5})
    )
    assert [len(group) for group in history.groups([one, seeded, tuned]).values()] == [2, 1]


def test_the_commonest_failure_in_plain_words(run):
    ends = [
        ("death", 1400, 256),
        ("death", 1410, 256),
        ("death", 1420, 256),
        ("death", 1410, 176),
        ("clear", 3161, 99),
    ]
    rows = [
        {"stage": "1-1", "area": 37, "outcome": outcome, "x": x, "y": y} for outcome, x, y in ends
    ]
    said = findings.observations(dataclasses.replace(history.read(folder.find(run)), episodes=rows))
    assert said[1] == "75% of failures (3 of 4) are falls into the pit at x=1410 in 1-1."


def test_a_panorama_lines_up_with_the_screen():
    (strip,) = panorama.stitch([tape("clear-1-1")]).values()
    ground = Replay(tape("clear-1-1"), "fast").emulator.screen()[-24:, :16]
    assert strip.shape[1] > 3161
    aligned = [np.array_equal(strip[-24:, x : x + 16], ground) for x in range(0, 1088, 16)]
    assert np.mean(aligned) > 0.95
