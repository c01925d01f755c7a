"""What `--stage` names."""

import pickle
import shutil
from pathlib import Path

import pytest

import mariorl
from mariorl.levels import selection
from tests.support import LEVEL, level, level_file


def test_stages_numbers_files_and_folders_mix_and_come_back_from_their_texts():
    for name in ("set/l10.txt", "set/l2.TXT", "other/l2.txt", "a, b.txt"):
        level_file(name)
    level_file("set/LICENSE", "no level")
    chosen = selection.select(["g3..5, G9,set,other/l2.txt,2-1", Path("a, b.txt"), "1-1"])
    assert chosen == "1-1,2-1,G3..G5,G9,set_l2.txt,l10.txt,other_l2.txt,a_b.txt"
    shutil.rmtree("set")
    assert (
        selection.select(str(chosen), chosen.texts) == chosen == pickle.loads(pickle.dumps(chosen))
    )


def test_a_level_is_known_by_its_bytes_and_not_by_its_name():
    first, same = selection.one(level_file()), selection.one(level_file("1-1.txt"))
    changed = selection.one(level_file(text=LEVEL.replace("g", "k")))
    assert (first.key == same.key, first.key == changed.key) == (True, False)
    assert same != level("1-1") == selection.one("1-1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("G5..G1", "runs backwards"),
        ("G0..G99999999999", "over the limit of 10,000 levels"),
        ("missing.txt", "missing.txt is not a file"),
        (".", "holds no .txt file"),
        ("mylevel", "unknown stage"),
    ],
)
def test_mistakes(text, cause):
    with pytest.raises(mariorl.InputError, match=cause):
        selection.select(text)


def test_a_stored_name_is_never_a_path():
    with pytest.raises(mariorl.InputError, match="unknown stage"):
        selection.select(str(level_file()), {})
    assert selection.select("../x.txt", {"../x.txt": LEVEL}) == "_x.txt"
