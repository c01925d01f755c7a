"""Controller buttons, and the sets of them that a policy chooses from."""

from functools import lru_cache

from mariorl.errors import InputError, quoted

A, B, SELECT, START, UP, DOWN, LEFT, RIGHT = (1 << bit for bit in range(8))
BUTTON_NAMES = {RIGHT: "right", LEFT: "left", DOWN: "down", UP: "up", A: "A", B: "B"}

_RIGHT = (0, RIGHT, RIGHT | A, RIGHT | B, RIGHT | A | B)
_SIMPLE = (*_RIGHT, A, LEFT)
_COMPLEX = (*_SIMPLE, LEFT | A, LEFT | B, LEFT | A | B, DOWN, UP)
SETS = {"right": _RIGHT, "simple": _SIMPLE, "complex": _COMPLEX}
"""gym-super-mario-bros's three sets, in its order. Each extends the one before."""

MAX_ACTIONS = 32
_BUTTONS = {text.lower(): bit for bit, text in BUTTON_NAMES.items()} | {"none": 0, "noop": 0}


def name(buttons: int) -> str:
    """Such as `right+A`."""
    return "+".join(text for bit, text in BUTTON_NAMES.items() if buttons & bit) or "none"


@lru_cache(maxsize=64)
def parse(text: str) -> tuple[int, ...]:
    """The controller bytes of a named set, or of a list such as `none,right,right+A`."""
    if (short := text.removesuffix("_only").removesuffix("_movement")) in SETS:
        return SETS[short]  # the longer names are the package's, such as RIGHT_ONLY
    listed = [{word.strip() for word in part.split("+")} for part in text.lower().split(",")]
    if not 2 <= len(listed) <= MAX_ACTIONS:
        raise InputError(
            f"{quoted(text)} is not a set of actions: write right, simple or complex, or list from "
            f"2 to {MAX_ACTIONS} actions, such as none,right,right+A"
        )
    for word in sorted(set().union(*listed) - _BUTTONS.keys()):
        raise InputError(
            f"unknown button {quoted(word)}: use {', '.join(BUTTON_NAMES.values())} or none"
        )
    return tuple(sum(_BUTTONS[word] for word in words) for words in listed)


def describe(buttons: tuple[int, ...]) -> str:
    """The shortest text that `parse` turns back into the actions."""
    names = (key for key, actions in SETS.items() if actions == buttons)
    return next(names, ",".join(map(name, buttons)))
