"""Settings that are given several values, as in `--set learning_rate=0.001,0.005`."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from mariorl.errors import InputError
from mariorl.game import actions

_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})*,0\d\d(,\d{3})*")  # no list has a value such as 000


def _values(key: str, value: Any) -> list[Any]:
    if isinstance(value, list):
        parts = value
    else:
        text = unicodedata.normalize("NFKC", str(value)).strip().strip("[],")
        parts = [part.strip().strip("\"'") for part in text.split(",")]
        if _THOUSANDS.fullmatch(text):
            return []
    are_actions = (
        key == "actions"
        and not {str(part).lower().split("_")[0] for part in parts} <= actions.SETS.keys()
    )
    return [] if key == "stage" or are_actions else parts


def axes(values: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The settings that have more than one value, with those values."""
    return {key: parts for key, value in values.items() if len(parts := _values(key, value)) > 1}


def points(grid: Mapping[str, list[Any]], most: int) -> Iterator[dict[str, Any]]:
    """Every combination of the values."""
    if math.prod(map(len, grid.values())) > most:
        raise InputError(f"these settings have over {most:,} combinations: give fewer values")
    return (dict(zip(grid, chosen, strict=True)) for chosen in product(*grid.values()))
