import pytest
from hypothesis import given
from hypothesis import strategies as st

from mariorl import machine
from mariorl.config import parse, sources
from mariorl.config.fields import ADJUSTABLE
from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.game import actions
from tests.support import ROOT


@given(st.integers(0, 10**12))
def test_counts_as_people_type_them(number):
    for text in (number, f"{number}", f"{number:_}", f"{number:,}", f" {number} ", float(number)):
        assert parse.count(text) == number
    assert parse.count(f"{number}M") == parse.count(f"{number}e6") == number * 10**6
    assert parse.count(f"{number}.5k") == number * 1000 + 500


@given(st.integers(0, 100))
def test_rates_as_people_type_them(percent):
    assert parse.rate(f"{percent}%") == parse.rate(str(percent / 100)) == percent / 100


@pytest.mark.parametrize("text", ["", "-1", "1.5", "1,5", "nan", "inf", "1e999", "ten", True])
def test_what_is_no_count(text):
    with pytest.raises(InputError, match="not a count"):
        parse.count(text)


@given(
    st.dictionaries(
        st.sampled_from(list(Settings.model_fields)) | st.text(max_size=8),
        st.integers()
        | st.floats()
        | st.booleans()
        | st.text(max_size=8)
        | st.just("off")
        | st.lists(st.integers()),
        max_size=2,
    )
)
def test_any_values_are_one_line_or_settings_that_read_back(tmp_path, values):
    try:
        settings = sources.resolve(values)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        (tmp_path / "c.toml").write_text(sources.to_toml(settings))
        assert sources.resolve(sources.read(tmp_path / "c.toml")) == settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = (
        '# 马里奥\nStage = "World 2-1"\nobs = "Tiles"\nsteps = 1e6\ntarget = "80%"\nn-envs = 16\n'
    )
    (tmp_path / "my file.toml").write_text(text, encoding, newline=newline)
    got = sources.resolve(sources.given(None, tmp_path / "my file.toml", {}))
    assert (got.stage, got.obs, got.steps, got.target, got.n_envs) == (
        "2-1",
        "tiles",
        10**6,
        0.8,
        16,
    )


def test_flags_beat_the_file_which_beats_the_preset(tmp_path):
    (tmp_path / "c.toml").write_text("steps = 7\nn_envs = 8\n")
    got = sources.resolve(sources.given("SMOKE", tmp_path / "c.toml", {"steps": "9"}))
    assert (got.steps, got.n_envs, got.eval_episodes, got.sticky) == (9, 8, 2, Settings().sticky)


def test_minutes_alone_lift_the_step_limit_of_the_defaults_and_of_a_preset():
    assert sources.resolve({}).steps == 12_000_000
    assert sources.resolve(sources.given(None, None, {"minutes": 3})).steps is None
    assert sources.resolve(sources.given("classic", None, {"minutes": 3})).steps is None
    assert sources.resolve(sources.given(None, None, {"minutes": 3, "steps": 9})).steps == 9


def test_names_typed_with_a_chinese_keyboard():
    got = sources.resolve({"obs": "\uff54iles", "stage": "\uff11\uff0d\uff12"})
    assert (got.obs, got.stage) == ("tiles", "1-2")


def test_an_unknown_key_names_the_nearest():
    with pytest.raises(InputError, match="did you mean learning_rate"):
        sources.resolve({"learnin_rate": 1})


def test_defaults_follow_the_engine_and_the_hardware(monkeypatch):
    monkeypatch.setattr(machine, "threads", lambda: 2)
    plain, reference = sources.resolve({}), sources.resolve({"engine": "nespy"})
    assert [each.route and each.teacher for each in (plain, reference)] == [True, False]
    assert sources.resolve({"n_envs": 7, "n_steps": 200}).batch_size == 700
    monkeypatch.setattr(machine, "threads", lambda: 16)
    large = sources.resolve({})
    assert (large.n_envs, large.batch_size) == (2 * plain.n_envs, plain.batch_size)
    assert sources.resolve({"n_envs": 1024}).batch_size == large.batch_size


@pytest.mark.parametrize(
    ("values", "paid"),
    [
        ({}, (0.1, 0.997)),
        ({"gamma": 0.9}, (0.1, 0.9)),
        ({"route": False}, (0.3, 0.99)),
        ({"engine": "nespy"}, (0.3, 0.99)),
        ({"obs": "tiles", "network": "conv"}, (0.12, 0.995)),
        ({"obs": "pixels", "rich_tiles": True}, (0.12, 0.995)),
        ({"obs": "tiles", "network": "conv", "route": False}, (0.3, 0.99)),
    ],
)
def test_a_run_with_a_route_is_paid_little_for_haste(values, paid):
    chosen = sources.resolve(values)
    assert (chosen.progress_reward, chosen.gamma) == paid


def test_a_container_s_quota_limits_the_cores(tmp_path):
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert machine.cores(tmp_path) == machine.cores(tmp_path / "none")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert machine.cores(tmp_path) == 1


def row_in_the_manual(key):
    field = Settings.model_fields[key]
    default = "off" if field.default is None else field.default
    if isinstance(default, bool | str):
        default = str(default).lower()
    else:
        default = f"{default:,}".removesuffix(".0")
    on_resume = "may change" if key in Settings.marked(ADJUSTABLE) else "fixed"
    return f"| `{key}` | {default} | {on_resume} | {field.description} |"


def test_the_manual_s_table_has_every_setting_as_the_code_has_it():
    lines = (ROOT / "docs" / "settings.md").read_text().splitlines()
    rows = [line for line in lines if line.count(" | ") == 3 and line.startswith("| `")]
    assert sorted(rows) == sorted(map(row_in_the_manual, Settings.model_fields))


def test_the_package_s_names_for_the_action_sets():
    names = "RIGHT_ONLY", "SIMPLE_MOVEMENT", "complex_movement"
    assert [sources.game({"actions": name}).actions for name in names] == list(actions.SETS)


def test_a_setting_of_training_is_not_said_to_be_unknown_to_a_game():
    with pytest.raises(InputError, match="route is a setting of train"):
        sources.game({"route": True})
