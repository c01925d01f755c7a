"""A paragraph on how a run and its ancestors were trained, fit for a methods section."""

from collections.abc import Iterator

from mariorl.config.settings import Settings
from mariorl.envs.observations import STACK, space
from mariorl.levels import selection
from mariorl.levels.selection import ENDLESS
from mariorl.report import history
from mariorl.runs.lineage import Ancestor, Lineage, Training

_PICTURES = {
    "foveated": "centred on Mario, who is found by his colour, with its own held buttons and the "
    "motion between frames",
    "contrast": "with a black sky, no status bar, and its own held buttons",
    "cropped": "with no status bar, and with its own held buttons",
    "whole": "of the whole screen",
}
_AIDS = {
    "teacher": "a teacher that reads RAM",
    "frozen_teachers": "finished teachers that read RAM",
    "practice": "a start-state curriculum, which starts most episodes from saved states near its "
    "failures or along that route",
    "retries": "retries from saved states shortly before its failures",
    "imitation": "behaviour cloning of the route where it was stuck",
    "varied_starts": "starts whose hidden state was drawn at random by writing to RAM",
    "big_starts": "some starts with a big Mario",
    "stubbornness": "games that keep their sampling noise while stuck, and a penalty for pushing "
    "at a wall",
    "priority": "updates from a share of the steps, drawn by the size of their advantages",
    "muon": "the Muon optimiser (Jordan and others, 2024)",
    "average": "a moving average of the weights as the final agent, at a lower temperature",
}


def _sees(settings: Settings) -> str:
    if settings.obs == "tiles":
        return "a grid of the blocks and enemies around Mario, read from RAM, and not the screen"
    count, rows, size = space(settings).shape
    if settings.screen == "planes":
        return (
            f"{count} feature planes of {size}x{rows}, made from the last three screens, with "
            "its own held buttons and the motion of Mario, who is found by his colour"
        )
    return f"the last {STACK} frames as {size}x{size} grey pictures, {_PICTURES[settings.screen]}"


def _paid(settings: Settings) -> str:
    built_in = f"the reward of the {settings.reward} tutorial"
    if settings.reward == "progress":
        built_in = (
            f"{settings.progress_reward:g} for each 100 pixels of new ground and "
            f"{settings.clear_reward:g} for a clear, less {settings.failure_penalty:g} for a "
            f"failure and {settings.waiting_cost:g} or more for each step of waiting"
        )
    changed = (
        ", as changed by a reward function of its user's own" if settings.custom_reward else ""
    )
    return f"It was paid {built_in}{changed}, with a discount of {settings.gamma:g}."


def _aids(training: Training) -> str:
    route = "a route that Go-Explore (Ecoffet and others, 2021) found by search"
    if "frozen_teachers" in training.aids:
        route = "a route, which is a clear by the stage's teacher or else was found by search"
    return "; ".join((_AIDS | {"route": route}).get(aid, aid) for aid in training.aids)


def _code(training: Training) -> list[str]:
    return [
        f"the {each.kind} {each.name} (fingerprint {each.fingerprint})" for each in training.code
    ]


def _ancestry(lineage: Lineage, steps: int) -> Iterator[str]:
    """A sentence for each kind of ancestor. Those that differ only in their stages share one."""
    alike: dict[tuple[object, ...], list[Ancestor]] = {}
    for each in lineage.ancestors:
        own = each.name if each.role == "init" else None
        alike.setdefault((own, each.is_bundled, each.aids, each.code), []).append(each)
    for first, *others in alike.values():
        names = history.listed([each.name for each in (first, *others)])
        keys = {key for each in (first, *others) for key in each.levels}
        where = f"{len(keys)} stages" if others else _stages(first.stage)
        helps = "; ".join(filter(None, (_aids(first), *_code(first))))
        role = "the weights" if first.role == "init" else "the teaching"
        taken = sum(each.steps for each in (first, *others))
        yield (
            f"It descends from {role} of {'the bundled ' * first.is_bundled}{names}, trained for "
            f"{taken:,} steps on {where}, with {helps or 'no aid'}."
        )
    if lineage.ancestors:
        yield f"With its ancestors, it had {steps + lineage.inherited_steps:,} steps in all."
    if not lineage.is_known:
        yield (
            "Part of its lineage was not recorded, so it may have begun from other weights, and "
            "have had more steps, stages and aids than these."
        )


def _stages(stage: str) -> str:
    names = {"all": "all 32 stages", ENDLESS: "generated levels"}
    return names.get(stage, selection.brief(stage))


def paragraph(settings: Settings, lineage: Lineage, steps: int) -> str:
    """What the agent saw, what it was paid for, and which aids it had."""
    distilled = "by policy distillation and DAgger (Ross and others, 2011)"
    ppo = "PPO (Schulman and others, 2017)"
    how = f"It was trained with {ppo} for {steps:,} steps. {_paid(settings)}"
    if settings.frozen_teachers:
        how = (
            f"It had no reward. For {steps:,} steps it learned to copy finished teachers that read "
            f"RAM, {distilled}."
        )
    elif settings.teacher:
        how = (
            f"It learned to copy a teacher that reads RAM, {distilled}. That teacher was trained "
            f"beside it with {ppo}, for {steps:,} steps between them. "
            + _paid(settings).replace("It", "The teacher", 1)
        )
    own = [f"Training had these aids: {_aids(lineage)}."] if lineage.aids else []
    own += [f"It used {code}." for code in _code(lineage)]
    if lineage.earlier_settings:
        own.append(f"Part of it was trained with {', '.join(lineage.earlier_settings)}.")
    if lineage.aids or lineage.ancestors:
        own.insert(0, "This is not plain PPO.")
    elif lineage.is_known and not lineage.code:
        own.insert(0, "This is plain PPO, with no aid.")
    return " ".join((
        f"The agent plays {_stages(settings.stage)}. It sees {_sees(settings)}, and chooses one of "
        f"{len(settings.buttons)} actions every {settings.frame_skip} frames. {how}",
        *own, *_ancestry(lineage, steps),
        "Its clear rate is measured from the stage's true start, with sticky actions (Machado and "
        "others, 2018) and a sampled policy, and with no search, saved state or teacher.",
    ))  # fmt: skip
