"""Reading each dialect, files as people save them, and what is refused."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mariorl.errors import InputError
from mariorl.levels.design import ROWS, SYMBOLS
from mariorl.levels.text import read, write

ROOT = Path(__file__).parents[2]
OURS = (ROOT / "examples" / "levels" / "meadow.txt").read_text()


def tall(height, *rows):
    return "\n".join(["-" * len(rows[0])] * (height - len(rows)) + list(rows)) + "\n"


VGLC = tall(14, "--SS?Q----", "----------", "--E---B---", "--<>--b-E-", "XX[]-XXXXX")
FRAMEWORK = tall(16, "-@!--G----", "----------", "-Tt-*-%%-F", "XXXXXX||XX", "XXXXXX||XX")


def bottom(design, count):
    return ["".join(row) for row in zip(*design.columns, strict=True)][-count:]


def test_vglc_gets_a_second_row_of_floor_and_plants_in_its_pipes():
    assert bottom(read(VGLC, "a"), 6) == [
        "--SS?Q----",
        "----------",
        "------B---",
        "--Tt--b-g-",
        "XXtt-XXXXX",
        "XXtt-XXXXX",
    ]


def test_the_framework_keeps_its_floor_and_says_what_the_game_lacks():
    design = read(FRAMEWORK, "a")
    assert bottom(design, 5) == ["-?Q--K----", "-" * 10, "-Tt-B-%%-F", "XXXXXX--XX", "XXXXXX--XX"]
    assert [re.search(r"\(at (.*)\)", change)[1] for change in design.changes] == [
        "line 12, column 6",
        "line 14, column 7",
    ]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (tall(14, "-F-Y", "XXXX"), "-K--"),
        (tall(5, "xF-Y", "XXXX"), "-K--"),
        ("dialect: mariogpt\n-F-Y\nXXXX", "-K--"),
        (tall(16, "-F-Y", "XXXX", "XXXX"), "-F-K"),
        ("theme: cave\n-F-Y\nXXXX\nXXXX", "-F-K"),
    ],
)
def test_f_and_y_follow_the_dialect(text, row):
    assert bottom(read(text, "a"), 3)[0] == row


def test_rows_above_the_screen_are_reported():
    design = read("--S-\n" + tall(15, "XXXX"), "a")
    assert "line 1, column 3" in design.changes[0]


@pytest.mark.parametrize("text", [OURS, VGLC, FRAMEWORK], ids=["ours", "vglc", "framework"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n\n" + text + "\n \n",
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: re.sub("-+$", "", text, flags=re.M),
        lambda text: re.sub("--$", "-", text, flags=re.M),
        lambda text: text.replace("-", " "),
        lambda text: re.sub("^", "    ", text, flags=re.M),
    ],
    ids="crlf bom blank spaced trailing trimmed ragged spaces indented".split(),  # noqa: SIM905
)
def test_a_file_as_people_save_it_is_the_same_level(text, save):
    assert read(save(text), "a") == read(text, "a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("theme: cave\n\n--\u00e9-\nXXXX", "my.txt, line 3, column 3: unknown symbol"),
        ("-x#-\nXXXX", "line 1, column 2: unknown symbol 'x'"),
        ("---F\nXXXX", "line 1, column 4: F and Y differ.*dialect: mariorl"),
        ("theme: moon\nXX", "line 1: unknown theme 'moon': write ground or"),
        ("colour: red\nXX", "line 1: unknown setting 'colour'"),
        ("theme: cave\ntheme: water\nXX", "line 2: theme is set twice"),
        ("format: 2\nXX", "upgrade mariorl"),
        ("theme: cave\n", "has no grid"),
        ("X" * 401, "401 columns, over the limit of 400"),
        ("X-\n" * 17, "17 rows, over the limit of 16"),
    ],
)
def test_what_is_refused_names_the_place_and_the_fix(text, message):
    with pytest.raises(InputError, match=message):
        read(text, "my.txt")


@given(
    st.lists(st.text(SYMBOLS + "*|EGy<>", min_size=1, max_size=30), min_size=1, max_size=ROWS),
    st.sampled_from(["format: 1", "dialect: vglc", "game: lost\nenemies: hard\ntheme: water"]),
)
def test_a_written_level_reads_back_the_same(rows, header):
    design = read("\n".join([header, *rows]), "a")
    assert read(write(design), "b") == design


def test_the_manual_explains_every_symbol():
    manual = (ROOT / "docs" / "levels.md").read_text()
    assert [symbol for symbol in SYMBOLS if f"`{symbol}`" not in manual] == []
