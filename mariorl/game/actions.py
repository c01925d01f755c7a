"""Controller buttons, and the sets of them that a policy chooses from."""

from collections.abc import Iterable

from mariorl.errors import InputError

A, B, SELECT, START, UP, DOWN, LEFT, RIGHT = (1 << bit for bit in range(8))
BUTTON_NAMES = {RIGHT: "right", LEFT: "left", DOWN: "down", UP: "up", A: "A", B: "B"}

_RIGHT = (0, RIGHT, RIGHT | A, RIGHT | B, RIGHT | A | B)
_SIMPLE = (*_RIGHT, A, LEFT)
_COMPLEX = (*_SIMPLE, LEFT | A, LEFT | B, LEFT | A | B, DOWN, UP)
SETS = {"right": _RIGHT, "simple": _SIMPLE, "complex": _COMPLEX}
"""gym-super-mario-bros's three sets, in its order. Each extends the one before."""

# Buttons without which a stage cannot be finished.
_NEEDED = {"4-4": LEFT, "8-4": DOWN}


def name(buttons: int) -> str:
    """Such as `right+A`."""
    return "+".join(text for bit, text in BUTTON_NAMES.items() if buttons & bit) or "none"


def smallest_set(stages: Iterable[str]) -> str:
    """The smallest action set that can finish every one of the stages."""
    needed = {_NEEDED.get(stage, RIGHT) for stage in stages}
    return next(key for key, actions in SETS.items() if needed <= set(actions))


def default_set(stages: Iterable[str]) -> str:
    """`simple`, whose left button lets an agent brake, unless a stage needs more."""
    return max(smallest_set(stages), "simple", key=list(SETS).index)


def check_set(actions: str, stages: tuple[str, ...]) -> None:
    """Refuse an action set that lacks a button that one of the stages needs."""
    for stage in stages:
        if _NEEDED.get(stage, RIGHT) not in SETS[actions]:
            raise InputError(
                f"stage {stage} needs the {name(_NEEDED[stage])} button, which the {actions!r} "
                f"actions lack: use --actions {smallest_set(stages)}"
            )
