import pytest
from hypothesis import given
from hypothesis import strategies as st

from mariorl.config.game import GameSettings
from mariorl.errors import InputError
from mariorl.game import actions, frames, stages
from tests.support import level

OBJECT_LIST = 0xE7  # where RAM has the address of the area's pipes, blocks and pits
FORMS = ["{}-{}", "{}_{}", "World {}-{}", "SuperMarioBros-{}-{}-v0", " {} - {} ", "{}\u2013{}"]


@given(
    st.sampled_from(stages.ALL),
    st.sampled_from(FORMS),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_every_way_of_writing_a_stage(stage, form, case):
    assert stages.parse(case(form.format(*stage.name.split("-")))) == (stage,)


@given(st.sets(st.sampled_from(stages.ALL + stages.LOST), min_size=1))
def test_a_description_parses_back(chosen):
    assert stages.parse(stages.describe(chosen)) == tuple(sorted(chosen, key=lambda s: s.name))


@given(st.text() | st.text("0123489-_., al"))
def test_any_text_is_stages_or_one_line(text):
    try:
        assert set(stages.parse(text)) <= set(stages.ALL + stages.LOST)
    except InputError as error:
        assert "\n" not in str(error)


def test_ranges_and_lists():
    assert stages.parse("1-3..2-1, 8-4") == tuple(map(level, ("1-3", "1-4", "2-1", "8-4")))
    assert len(stages.parse("ALL")) == 32
    assert stages.parse("lost") == stages.parse("l1-1..L4-4") == stages.LOST
    assert stages.parse("SuperMarioBros2-3-1-v0, Lost Levels 2-2, level 1-1") == tuple(
        map(level, ("1-1", "L2-2", "L3-1"))
    )


@pytest.mark.parametrize(
    "text",
    ["9-1", "1-5", "0-1", "11", "", "2-1..1-1", "1-1-1", "8-1..L1-2", "L9-1", "SuperMarioBros-v0"],
)
def test_what_is_no_stage(text):
    with pytest.raises(InputError):
        stages.parse(text)


def test_each_lost_level_is_a_stage_of_its_own_and_those_that_the_rom_lacks_are_refused():
    lists = {frames.boot(s)["ram"][OBJECT_LIST:][:2].tobytes() for s in stages.LOST}
    assert len(lists) == len(stages.LOST) == 16
    with pytest.raises(InputError, match=r"L5-1 is not in .* ROM .*: use L1-1 to L4-4"):
        stages.parse("L4-4..L5-1")


def test_the_action_sets_are_the_real_package_s():
    from gym_super_mario_bros.actions import COMPLEX_MOVEMENT, RIGHT_ONLY, SIMPLE_MOVEMENT

    for ours, theirs in zip(
        actions.SETS.values(), (RIGHT_ONLY, SIMPLE_MOVEMENT, COMPLEX_MOVEMENT), strict=True
    ):
        assert [actions.name(b).replace("none", "NOOP").split("+") for b in ours] == theirs


def test_actions_follow_the_stage():
    assert [stages.smallest_actions([level(s)]) for s in ("1-1", "4-4", "8-4")] == [
        "right",
        "simple",
        "complex",
    ]
    with pytest.raises(InputError, match=r"needs the down button.*--actions complex"):
        stages.check_actions("simple", stages.parse("1-1,8-4"))


def test_a_list_of_buttons_is_a_set_of_actions():
    from gym_super_mario_bros.actions import SIMPLE_MOVEMENT

    assert GameSettings(actions=SIMPLE_MOVEMENT).actions == "simple"
    own = GameSettings(actions=[["NOOP"], ["A", "Right"]])
    assert (own.actions, own.buttons) == ("none,right+A", (0, 129))
    with pytest.raises(InputError, match="unknown button 'start'"):
        actions.parse("right,start")


@pytest.mark.parametrize(("stage", "goal"), [("1-1", 3161), ("8-4", 4816)])
def test_a_stage_s_length_ends_where_a_clear_does(stage, goal):
    assert level(stage).length == pytest.approx(goal - 40, abs=16)
