import pytest
from hypothesis import given
from hypothesis import strategies as st

from mariorl.errors import InputError
from mariorl.game import actions, stages

FORMS = ["{}-{}", "{}_{}", "World {}-{}", "SuperMarioBros-{}-{}-v0", " {} - {} ", "{}\u2013{}"]


@given(
    st.sampled_from(stages.ALL),
    st.sampled_from(FORMS),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_every_way_of_writing_a_stage(stage, form, case):
    assert stages.parse(case(form.format(*stage.split("-")))) == (stage,)


@given(st.sets(st.sampled_from(stages.ALL), min_size=1))
def test_a_description_parses_back(chosen):
    assert stages.parse(stages.describe(tuple(sorted(chosen)))) == tuple(sorted(chosen))


@given(st.text() | st.text("0123489-_., al"))
def test_any_text_is_stages_or_one_line(text):
    try:
        assert set(stages.parse(text)) <= set(stages.ALL)
    except InputError as error:
        assert "\n" not in str(error)


def test_ranges_and_lists():
    assert stages.parse("1-3..2-1, 8-4") == ("1-3", "1-4", "2-1", "8-4")
    assert len(stages.parse("ALL")) == 32


@pytest.mark.parametrize(
    "text", ["9-1", "1-5", "0-1", "11", "", "2-1..1-1", "1-1-1", "SuperMarioBros-v0"]
)
def test_what_is_no_stage(text):
    with pytest.raises(InputError):
        stages.parse(text)


def test_the_action_sets_are_the_real_package_s():
    from gym_super_mario_bros.actions import COMPLEX_MOVEMENT, RIGHT_ONLY, SIMPLE_MOVEMENT

    for ours, theirs in zip(
        actions.SETS.values(), (RIGHT_ONLY, SIMPLE_MOVEMENT, COMPLEX_MOVEMENT), strict=True
    ):
        assert [actions.name(b).replace("none", "NOOP").split("+") for b in ours] == theirs


def test_actions_follow_the_stage():
    assert [actions.smallest_set([s]) for s in ("1-1", "4-4", "8-4")] == [
        "right",
        "simple",
        "complex",
    ]
    with pytest.raises(InputError, match=r"needs the down button.*--actions complex"):
        actions.check_set("simple", ("1-1", "8-4"))
