"""Turning a request to train into a run and its settings. Every refusal comes before any write."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.config import sources
from mariorl.config.fields import ADJUSTABLE, INHERITED
from mariorl.config.settings import Choices, Settings
from mariorl.errors import InputError
from mariorl.evaluation import bundle
from mariorl.game import actions, stages
from mariorl.game.level import Level
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.runs import folder
from mariorl.runs.folder import Run
from mariorl.runs.tables import EPISODES, EVALUATIONS, METRICS


@dataclass(frozen=True)
class Plan:
    """What to train, checked."""

    run: Run
    settings: Settings
    resume: bool = False
    extended: bool = False
    """Whether a resumed run was given more steps or minutes."""
    init: Run | None = None
    tutor: Run | None = None
    """The tile agent from which the teacher starts, where `init` has none of its own."""
    teachers: dict[Level, Run] = field(default_factory=dict)
    """For each stage of a new run, the finished agent to distil."""
    custom: Custom = BUILT_IN


def plan(
    values: sources.Values,
    run: Path | str | None = None,
    resume: bool = False,
    init: Path | str | None = None,
    here: bool = True,
    teachers: Path | str | None = None,
    custom: Custom = BUILT_IN,
) -> Plan:
    """Check the settings against each other, the folder and, to train `here`, the device."""
    if resume and init:
        raise InputError("--init starts a new run and --resume continues one: use one of them")
    values = {**values, "frozen_teachers": True} if teachers else values
    if resume:
        planned = _resumed(folder.find(run), values)  # it has its own copy of any teachers
    else:
        values, source, tutor = starting(init, values) if init else (values, None, None)
        taught = _teachers(teachers, sources.checked(Choices, values))
        settings = sources.resolve(_suiting(taught, values))
        _check_teachers(taught, settings)
        target = (
            Run(files.expand_home(run)) if run else folder.fresh(settings.stage.replace(".txt", ""))
        )
        target.check_unused()
        sources.to_toml(settings)  # which refuses more levels than a run can hold
        planned = Plan(target, settings, init=source, tutor=tutor, teachers=taught)
    custom.check_network(planned.settings.network)
    custom.check_reward(planned.settings.custom_reward)
    if here:
        _check_device(planned.settings)
    return replace(planned, custom=custom)


def starting(init: Path | str, values: sources.Values) -> tuple[sources.Values, Run, Run | None]:
    """The values of a run with `--init`, the run that it starts from, and any tutor."""
    if _is_word(init, "pretrained", "generalist"):
        values = {"stage": Choices().stage, **values}  # not all that a bundled agent plays
    source = _source(init, values)
    is_student = _is_word(init, "generalist") and source.settings().obs == "pixels"
    tutor = bundle.generalist("tiles") if is_student and not values.get("frozen_teachers") else None
    return _inherited(source, values, bool(tutor)), source, tutor


def _is_word(source: Path | str, *words: str) -> bool:
    return isinstance(source, str) and source.strip().lower() in words


def _source(init: Path | str, values: sources.Values) -> Run:
    """The run to start from. Several stages can start only from the agent that plays them all."""
    if not _is_word(init, "pretrained", "generalist"):
        return folder.find(init)
    asked = sources.checked(Choices, values)
    if _is_word(init, "generalist"):
        return bundle.generalist(asked.obs if "obs" in values or asked.frozen_teachers else None)
    needs_pixels = asked.frozen_teachers or len(asked.levels) > 1
    obs = asked.obs if "obs" in values or needs_pixels else None
    return bundle.best(asked.levels[0], obs)


def _teachers(source: Path | str | None, settings: Choices) -> dict[Level, Run]:
    if source is None:
        if settings.frozen_teachers:
            raise InputError("frozen_teachers needs some teachers: add --teachers pretrained")
        return {}
    if _is_word(source, "generalist"):
        return dict.fromkeys(settings.levels, bundle.generalist("tiles"))
    if _is_word(source, "pretrained"):
        return {stage: bundle.best(stage, "tiles") for stage in settings.levels}
    return folder.by_stage(Path(source), settings.levels, "tiles")


def _suiting(teachers: dict[Level, Run], values: sources.Values) -> sources.Values:
    """Teachers are shown the tiles that they know, and a student gets any actions that all have."""
    if not (own := [run.settings() for run in dict.fromkeys(teachers.values())]):
        return values
    shared = {"actions": own[0].actions} if len({each.actions for each in own}) == 1 else {}
    return {**shared, **values, "rich_tiles": own[0].rich_tiles}


def _check_teachers(teachers: dict[Level, Run], settings: Settings) -> None:
    for run in dict.fromkeys(teachers.values()):
        own = run.settings()
        is_usual = (own.network, own.rich_tiles) == (
            settings.as_tiles().network,
            settings.rich_tiles,
        )
        if not is_usual:
            raise InputError(
                f"{run.name} cannot teach with this network, or beside the other teachers: "
                "name runs from tiles that all have the default network, or all conv"
            )
        if own.frame_skip != settings.frame_skip or not set(own.buttons) <= set(settings.buttons):
            raise InputError(
                f"the teacher in {run.path} acts in another way: "
                f"use --actions {own.actions} and --set frame_skip={own.frame_skip}"
            )


def _check_device(settings: Settings) -> None:
    if settings.device not in ("auto", "cpu"):
        from mariorl.learn import hardware  # torch takes seconds to import, so mistakes come first

        hardware.device(settings.device)


def _resumed(run: Run, values: sources.Values) -> Plan:
    old = run.settings()
    if not run.checkpoint("latest").exists():
        if run.checkpoint("best").exists():
            raise InputError(
                f"{run.path} has no latest checkpoint: go on from its best with --init"
            )
        if any(table.read(run) for table in (METRICS, EVALUATIONS, EPISODES)):
            raise InputError(
                f"{run.path} has lost its checkpoints, and starting again would empty its logs: "
                "put them back, or use another --run"
            )
    asked = sources.checked(Choices, values).model_dump(include=set(values))
    for key, value in asked.items():
        if key not in (*Settings.marked(ADJUSTABLE), *old.unused) and value != getattr(old, key):
            if str(value) == str(getattr(old, key)):
                raise InputError(
                    f"a level's file has changed since {run.path} began: leave out --stage to go "
                    "on with the run's own copy, or start a new run with --init"
                )
            raise InputError(
                f"{key} is {getattr(old, key)} in {run.path} and cannot change to {value} when "
                "resuming: leave it out, or start a new run with --init"
            )
    # A new budget replaces the old one whole, so that the other limit cannot end the run at once.
    changed = any(asked.get(key, value) != value for key, value in _budget(old).items())
    new = sources.checked(
        Settings, old.model_dump() | dict.fromkeys(_budget(old) if changed else ()) | asked
    )
    sources.in_effect(new, asked)
    limits = zip(_budget(old).values(), _budget(new).values(), strict=True)
    extended = any(
        before is not None and (after is None or after > before) for before, after in limits
    )
    return Plan(run, new, resume=True, extended=extended)


def _budget(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include={"steps", "minutes"})


def _inherited(source: Run, values: sources.Values, has_tutor: bool) -> dict[str, Any]:
    """A run that starts from another's weights sees and acts as that one does, unless told."""
    from mariorl.runs import checkpoints

    old = source.settings()
    # A bundled agent was trained with a teacher, but comes without it.
    has_teacher = has_tutor or (old.teacher and "teacher" in checkpoints.load(source).parts())
    merged = old.model_dump(include=Settings.marked(INHERITED) - old.unused.keys()) | dict(values)
    asked = sources.checked(Choices, merged)
    needed = stages.smallest_actions(asked.levels)
    grows = old.actions in actions.SETS and len(actions.SETS[needed]) > len(old.buttons)
    merged = {"actions": needed if grows else old.actions} | merged
    if sources.checked(Choices, merged).buttons[: len(old.buttons)] != old.buttons:
        raise InputError(f"--init can only add actions to its run's: use --actions {old.actions}")
    if asked.teacher and "teacher" in values and not has_teacher:
        raise InputError("the run given to --init has no teacher to go on with: set teacher=false")
    return ({} if has_teacher else {"teacher": False}) | merged
