"""Where settings come from: defaults, then a preset, then a file, then flags."""

import difflib
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from mariorl import files, machine
from mariorl.config.fields import Model
from mariorl.config.game import GameSettings
from mariorl.config.settings import Choices, Settings
from mariorl.errors import InputError, quoted
from mariorl.game import stages
from mariorl.levels import selection

MAX_BYTES = 10_000_000
PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}

type Values = Mapping[str, Any]

# The names that SB3's `learn`, RL Zoo, CleanRL and the tutorials have for our settings.
_OTHER_NAMES = {
    "lr": "learning_rate", "n_timesteps": "steps", "total_timesteps": "steps", "timesteps": "steps",
    "num_envs": "n_envs", "num_steps": "n_steps", "epochs": "n_epochs", "update_epochs": "n_epochs",
    "clip_coef": "clip_range", "eval_freq": "eval_every", "n_eval_episodes": "eval_episodes",
    "skip": "frame_skip", "discount": "gamma", "norm_adv": "normalize_advantage",
    "action_repeat": "frame_skip", "frameskip": "frame_skip", "noop_max": "idle_frames",
    "repeat_action_probability": "sticky", "sticky_actions": "sticky", "env_id": "stage",
}  # fmt: skip
_GAMES_PER_THREAD, _MOST_SCALE = 32, 2
# PPO straight from pixels learns best with smaller steps than from tiles.
_FROM_PIXELS = {"learning_rate": 1e-3, "batch_size": 256, "n_epochs": 2}
# A student of finished teachers plays every step, and many games keep its minibatches varied.
_FROM_TEACHERS = {"n_envs": 512, "learning_rate": 3e-3}
# Planes take more memory and time. Their student is less sure than its teacher, and hedges more.
_FROM_PLANES = {
    "n_envs": 128, "batch_size": 512, "learning_rate": 2e-3, "weight_decay": 0.01, "sharpness": 5,
}  # fmt: skip
_TEACHERS_STEPS = 2_000_000  # for each stage
_FEW_STAGES, _EPISODES_OF_MANY_STAGES, _WIDTH_FOR_MANY_STAGES = 4, 5, 384
# With the game's own pay for haste, a hard stage levels off a few points lower.
_PATIENT = {"progress_reward": 0.1, "clear_reward": 0.6, "waiting_cost": 0.003, "gamma": 0.997}
# The generalist's pay, which a head start keeps, so that the values that it has learned still hold.
_GENERAL = {"progress_reward": 0.12, "clear_reward": 0.8, "waiting_cost": 0.004, "gamma": 0.995}
# On new levels, an agent has more to remember and more reason to doubt.
_ENDLESS = _GENERAL | {
    "practice": 0.6, "practice_steps": 16, "weight_decay": 0.03,
    "sharpness": 1.5, "eval_episodes": 100, "patience": 480, "learning_rate": 3e-3,
}  # fmt: skip
_ENDLESS_PPO = {"sample_share": 0.375, "average_rate": 0.02, "haste_steps": 40_000_000}
# The conv network's update is dear, and it mostly starts as a generalist, which need explore less.
_HEAD_START = {"learning_rate": 3e-3, "ent_coef": 0.006, "sample_share": 0.375}
# On nes-py, steps are few and dear, so each is used more.
_ON_NESPY = {"learning_rate": 1e-3, "batch_size": 128, "n_epochs": 4}


def normalised(values: Values) -> dict[str, Any]:
    """The values that were given, under keys in their usual spelling."""
    return {
        key.strip().lower().replace("-", "_"): value
        for key, value in values.items()
        if value is not None
    }


def plain(values: Values) -> dict[str, Any]:
    """Settings as plain values, among which are the texts of their levels."""
    words = {key: "off" if value is None else value for key, value in values.items()}
    if "stage" not in values:
        return words
    texts = selection.select(values["stage"]).texts
    return words | {"stage": str(values["stage"])} | ({"levels": texts} if texts else {})


def with_levels(values: Values, may_read: bool = True) -> dict[str, Any]:
    """The reverse of `plain`. A stage that the values name but do not hold `may_read` a file."""
    rest = dict(values)
    texts = rest.pop("levels", None if may_read else {})
    if texts is None:
        return rest
    if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
        raise InputError("levels is not a table of texts: to name levels, write stage instead")
    return rest | {"stage": selection.select(rest.get("stage", "1-1"), texts)}


def read(path: Path, may_read: bool = True) -> dict[str, Any]:
    """The values in a TOML file."""
    text = files.read_text(path, "settings file", MAX_BYTES)
    try:
        values = normalised(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"settings file {path} is not valid TOML ({error}): "
            'write lines such as stage = "1-1", with text in straight quotes'
        ) from None
    return with_levels(values, may_read)


def assignments(pairs: Iterable[str]) -> dict[str, Any]:
    """The values in `KEY=VALUE` texts."""
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set {quoted(pair)} has no value: write --set KEY=VALUE")
        values[key] = value.strip().strip("\"'")
    return normalised(values)


def given(preset: str | None, file: Path | str | None, flags: Values) -> dict[str, Any]:
    """All that the user asked for, with later sources winning."""
    name = (preset or "").strip().lower()
    if preset is not None and name not in PRESETS:
        raise InputError(f"unknown preset {quoted(preset)}: use one of {', '.join(PRESETS)}")
    values: dict[str, Any] = {}
    for layer in (
        read(PRESETS[name]) if name else {},
        read(files.expand_home(file)) if file else {},
        normalised(flags),
    ):
        if (
            "steps" not in layer
            and "minutes" in layer
            and checked(Choices, {"minutes": layer["minutes"]}).minutes
        ):
            values.pop("steps", None)  # minutes alone lift the step limit, wherever that came from
        values |= layer
    return values


def _advice(key: str, known: Collection[str]) -> str:
    """What another tool's name is called here, or a near spelling, but never a wild guess."""
    if _OTHER_NAMES.get(key) in known:
        return f"here it is called {_OTHER_NAMES[key]}"
    if near := difflib.get_close_matches(key, known, 1, cutoff=0.82):
        return f"did you mean {near[0]}?"
    return "there is no such setting, and docs/settings.md lists those that there are"


def checked[M: Model](model: type[M], values: Values) -> M:
    """The model, or the first mistake in the values as one line."""
    for key in values.keys() - model.model_fields.keys():
        if key in Choices.model_fields:
            raise InputError(f"{key} is a setting of train, and has no effect here: leave it out")
        raise InputError(f"unknown setting {quoted(key)}: {_advice(key, model.model_fields)}")
    try:
        return model(**values)
    except ValidationError as failure:
        error = failure.errors()[0]
        cause = error.get("ctx", {}).get("error")
        if not error["loc"]:
            raise InputError(str(cause)) from None
        advice = error["msg"].replace("Input", "it", 1)
        if str(error["input"]).strip().lower().startswith("lin_"):  # RL Zoo's linear schedule
            advice = "write the number alone, since anneal=true lowers the learning rate linearly"
        problem = cause or f"{quoted(error['input'])} is not allowed: {advice}"
        raise InputError(f"{error['loc'][0]}: {problem}") from None


def game(values: Values) -> GameSettings:
    """A game's settings, with actions that can finish its stages."""
    values = normalised(values)
    usual = stages.default_actions(checked(GameSettings, values).levels)
    settings = checked(GameSettings, {"actions": usual} | values)
    stages.check_actions(settings.actions, settings.levels)
    return settings


def resolve(values: Values) -> Settings:
    """Settings from the given values, with defaults that suit them and the hardware."""
    asked, usual = checked(Choices, values), Choices()
    is_fast, is_frozen, threads = asked.engine == "fast", asked.frozen_teachers, machine.threads()
    # Many threads need more games to share. Past that, or with larger minibatches, a run needs
    # more steps than it gains.
    scale = min(max(threads * _GAMES_PER_THREAD // usual.n_envs, 1), _MOST_SCALE) if is_fast else 1
    defaults: dict[str, Any] = {
        "actions": stages.default_actions(asked.levels),
        "route": is_fast and not asked.is_endless,
        "teacher": is_fast and asked.obs == "pixels" and asked.teacher and not is_frozen,
        "n_envs": scale * usual.n_envs if is_fast else min(max(2 * threads, 8), 64),
        "steps": None if asked.minutes else asked.steps,
    }
    is_rich = asked.rich_tiles if "rich_tiles" in values else asked.is_endless
    if defaults["teacher"] or is_frozen:
        if asked.network == "default" and not asked.max_pool and asked.obs == "pixels":
            defaults["screen"] = "planes" if is_rich else "foveated"
    elif asked.obs == "pixels":
        defaults |= _FROM_PIXELS
    screen = asked.screen if "screen" in values else defaults.get("screen")
    if len(asked.levels) > _FEW_STAGES:
        defaults["eval_episodes"] = _EPISODES_OF_MANY_STAGES
        if screen == "foveated" and asked.network == "default":
            defaults["width"] = _WIDTH_FOR_MANY_STAGES
    if is_frozen:
        defaults |= _FROM_TEACHERS | {
            "steps": None if asked.minutes else _TEACHERS_STEPS * min(len(asked.levels), 32)
        }
        scale = 1
    if asked.is_endless:
        defaults |= _ENDLESS
        defaults |= {} if is_frozen else _ENDLESS_PPO | {"n_envs": 2 * defaults["n_envs"]}
        defaults |= {"network": "conv"} if asked.obs == "tiles" else {}
    if is_frozen and screen == "planes":
        defaults |= _FROM_PLANES
    has_conv = (asked.network if "network" in values else defaults.get("network")) == "conv"
    defaults["rich_tiles"] = has_conv or (asked.is_endless and defaults["teacher"])
    is_general = has_conv or (is_rich and defaults["teacher"])
    if is_general and not asked.is_endless:
        defaults |= _HEAD_START
    if defaults["route"] and asked.route and not is_frozen and asked.reward == "progress":
        defaults |= _GENERAL if is_general else _PATIENT
    if not is_fast:
        defaults |= _ON_NESPY
    rollout = asked.n_steps * (asked.n_envs if "n_envs" in values else defaults["n_envs"])
    largest = min(rollout, defaults.get("batch_size", usual.batch_size))
    defaults["batch_size"] = next(n for n in range(largest, 0, -1) if rollout % n == 0)
    return in_effect(checked(Settings, defaults | dict(values) | {"stage": asked.stage}), values)


def in_effect(settings: Settings, values: Values) -> Settings:
    """The settings, unless one of the given values asks for something that would not happen."""
    for key, need in settings.unused.items():
        if key in values and getattr(settings, key) not in (0, Settings.model_fields[key].default):
            raise InputError(f"{key} has no effect without {need}: set that, or leave {key} out")
    return settings


def to_toml(settings: Settings) -> str:
    """Every setting that has an effect, in a form that `read` takes back."""
    values = settings.model_dump(exclude=set(settings.unused))
    if len((text := tomli_w.dumps(plain(values), multiline_strings=True)).encode()) > MAX_BYTES:
        raise InputError(f"a run holds up to {MAX_BYTES:,} bytes of text levels: name fewer")
    return text
