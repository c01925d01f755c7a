"""A run's settings and logs, gathered for a report, and the grouping of runs by seed."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mariorl.config.settings import Settings
from mariorl.game import tapes
from mariorl.game.level import Level
from mariorl.game.tapes import Tape
from mariorl.runs import tables
from mariorl.runs.folder import Run
from mariorl.runs.tables import Row

_SETTINGS_IN_A_LABEL = 3


@dataclass(frozen=True)
class History:
    """One run, as it stood when it was read. It may still be training."""

    run: Run
    name: str
    """The folder's name, or its path where another run in the report has the same name."""
    settings: Settings
    metrics: list[Row]
    evaluations: list[Row]

    def has_values(self, column: str) -> bool:
        """Whether any update has logged a column of `metrics.csv`."""
        return not all(math.isnan(row[column]) for row in self.metrics)

    def route(self, level: Level) -> Tape | None:
        """The route that search found, if the run used one."""
        path = self.run.route(level)
        return tapes.load(path) if path.exists() else None


def read(runs: list[Run]) -> list[History]:
    """Read the runs' files."""
    names = Counter(run.name for run in runs)
    return [
        History(
            run,
            run.name if names[run.name] == 1 else str(run.path),
            run.settings(),
            tables.METRICS.read(run),
            tables.EVALUATIONS.read(run),
        )
        for run in runs
    ]


def shown(settings: Settings, keys: Iterable[str]) -> dict[str, Any]:
    """Some settings' values, as the user would type them."""
    words = {None: "off", True: "true", False: "false"}
    values = {key: getattr(settings, key) for key in keys}
    return {k: words[v] if isinstance(v, bool | None) else v for k, v in values.items()}


def differing(settings: list[Settings]) -> list[str]:
    """The keys whose values are not all the same."""
    return [key for key in Settings.model_fields if len({getattr(s, key) for s in settings}) > 1]


def groups(histories: list[History]) -> dict[str, list[History]]:
    """Runs that differ in their seed and in nothing else, each group under a label of its own."""
    repeats: Counter[Settings] = Counter()
    grouped: dict[tuple[Settings, int], list[History]] = {}
    for history in histories:
        # A second run with the same seed is no independent sample, so it starts another group.
        repeats[history.settings] += 1
        unseeded = history.settings.model_copy(update={"seed": 0})
        grouped.setdefault((unseeded, repeats[history.settings]), []).append(history)
    differences = _differences([settings for settings, _ in grouped])
    labelled = {}
    for (first, *others), difference in zip(grouped.values(), differences, strict=True):
        label = difference
        if not others or differences.count(difference) > 1:
            label = f"{first.name}: {difference}" if difference else first.name
        if others:
            label = label or f"{first.settings.stage} from {first.settings.obs}"
            label += f" ({len(others) + 1} seeds)"
        labelled[label] = [first, *others]
    return labelled


def _differences(settings: list[Settings]) -> list[str]:
    """For each of the settings, the values that tell it from the others, as `key=value` text."""
    keys = differing(settings)
    rows = [shown(each, keys) for each in settings]

    def count_distinct(keys: list[str]) -> int:
        return len({tuple(row[key] for key in keys) for row in rows})

    keys.sort(key=lambda key: not isinstance(getattr(settings[0], key), bool | str))  # numbers last
    named = keys[:_SETTINGS_IN_A_LABEL]
    for key in keys[_SETTINGS_IN_A_LABEL:]:
        if count_distinct([*named, key]) > count_distinct(named):
            named.append(key)
    more = [f"and {len(keys) - len(named)} more"] if named != keys else []
    return [", ".join([*(f"{key}={row[key]}" for key in named), *more]) for row in rows]
