"""Generated levels keep their meaning, and have everything in them."""

import hashlib

import pytest

from mariorl.errors import InputError
from mariorl.levels import rom, text
from mariorl.levels.design import ENEMIES, PALETTES, SCENERIES, SYMBOLS, THEMES
from mariorl.levels.generator import FIRST_SUPPLIED, generate


@pytest.fixture(scope="module")
def designs():
    return [generate(number) for number in range(400)]


def test_numbers_keep_their_levels(designs):
    texts = "".join(map(text.write, designs))
    assert hashlib.sha256(texts.encode()).hexdigest()[:16] == "a710b9f486699362"
    supplied = "".join(text.write(generate(FIRST_SUPPLIED + n)) for n in range(100))
    assert hashlib.sha256(supplied.encode()).hexdigest()[:16] == "3af34b42e97cab8b"


def test_a_generated_level_is_an_ordinary_text_level(designs):
    assert [text.read(text.write(design), "a") for design in designs[:50]] == designs[:50]


def test_they_use_all_that_a_level_can_have(designs):
    used = {symbol for design in designs for column in design.columns for symbol in column}
    assert set(SYMBOLS) - used == {"L", "1"}  # extra lives mean nothing in an episode
    assert len({(each.rom, each.theme, each.is_hard) for each in designs}) == 2 * len(THEMES) * 2
    assert {each.palette for each in designs} == set(PALETTES)
    assert {each.scenery for each in designs} == set(SCENERIES)


def test_building_never_moves_their_start_or_goal(designs):
    changes = [change for design in designs for change in rom.build(design).changes]
    assert [each for each in changes if any(w in each for w in ("start", "goal", "moved"))] == []


def test_the_theme_and_the_difficulty_can_be_chosen():
    def enemies(difficulty):
        symbols = "".join("".join(generate(n, "cave", difficulty).columns) for n in range(30))
        return sum(symbol in ENEMIES for symbol in symbols)

    assert [generate(7, theme).theme for theme in THEMES] == list(THEMES)
    assert enemies(1) > 2 * enemies(0)


@pytest.mark.parametrize("arguments", [(-1,), (1, "moon"), (1, None, 1.5), (1, None, float("nan"))])
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        generate(*arguments)
