import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mariorl import tapes
from mariorl.errors import InputError
from mariorl.game import stages

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 300) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
)


@given(
    st.sampled_from(stages.ALL),
    st.binary(max_size=40),
    st.sampled_from(ENCODINGS),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_tape_reads_back_however_it_was_saved(tmp_path, stage, buttons, encoding, newline):
    path, tape = tmp_path / "马里奥 tape.json", tapes.Tape(stage, buttons, "policy")
    tape.save(path)
    data = json.loads(path.read_text()) | {"note": "héllo"}
    path.write_text(json.dumps(data, indent=2, ensure_ascii=False), encoding, newline=newline)
    assert tapes.load(path) == tape


def test_whole_numbers_may_have_a_point(tmp_path):
    (tmp_path / "t.json").write_text('{"format": 1.0, "stage": "1-1", "inputs": [[128.0, 2.0]]}')
    assert tapes.load(tmp_path / "t.json").buttons == bytes([128, 128])


@given(JSON | st.just(1), JSON | st.just("1-1"), JSON)
def test_any_json_is_a_tape_or_one_line(tmp_path, version, stage, inputs):
    path = tmp_path / "tape.json"
    path.write_text(json.dumps({"format": version, "stage": stage, "inputs": inputs}))
    try:
        assert len(tapes.load(path).buttons) == sum(frames for _, frames in inputs)
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 3, "stage": "1-1", "inputs": []}', "upgrade mariorl"),
        (
            '{"format": 1, "stage": "1-1", "inputs": [[0, 99999999999999]]}',
            "limit of 20,000 frames",
        ),
        ('{"format": 1, "stage": "1-1", "inputs": [[256, 1]]}', "0 to 255"),
        ('{"format": 1, "stage": "1-1", "inputs": [[1, ', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 9_000_000, "limit of 8,000,000 bytes"),
    ],
    ids=range(6),
)
def test_a_bad_tape_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "tape.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        tapes.load(tmp_path / "tape.json")
