"""A run's settings and logs, gathered for a report, and the grouping of runs by seed."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mariorl import tapes
from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.game.level import Level
from mariorl.runs import checkpoints, tables
from mariorl.runs.checkpoints import Reached, TrainState
from mariorl.runs.folder import AgentFile, Run
from mariorl.runs.lineage import Lineage
from mariorl.runs.tables import Row
from mariorl.tapes import Tape

_FACTS_IN_A_LABEL = 3


@dataclass(frozen=True)
class History:
    """One run, as it stood when it was read. It may still be training."""

    run: Run
    name: str
    """The folder's name, or its path where another run in the report has the same name."""
    settings: Settings
    metrics: list[Row]
    evaluations: list[Row]
    lineage: Lineage
    state: TrainState
    """Where it stands, by its newest checkpoint."""

    @property
    def is_finished(self) -> bool:
        """Whether training has come to its end. A bundled or exported agent has no more to come."""
        return bool(self.state.finished) or not self.run.checkpoint("latest").exists()

    @property
    def reached(self) -> Reached | None:
        """When its target was first confirmed, if it was."""
        target = self.settings.target
        return next((each for each in self.state.reached if target and each.target >= target), None)

    @property
    def facts(self) -> dict[str, Any]:
        """Its settings as the user would type them, and what its lineage adds to those."""
        words, lineage = {None: "off", True: "true", False: "false"}, self.lineage
        values = self.settings.model_dump().items()
        lists = {
            "ancestors": [ancestor.name for ancestor in lineage.ancestors],
            "code": [f"{code.name}#{code.fingerprint[:6]}" for code in lineage.code],
            "earlier_settings": lineage.earlier_settings,
        }
        shown = {key: words[v] if isinstance(v, bool | None) else v for key, v in values}
        return shown | {key: listed(names) or "none" for key, names in lists.items()}

    @property
    def experiment(self) -> Hashable:
        """What is equal for runs that are known to differ in their seed alone.

        An export does not say which moment of which run it is of, so it is like no other.
        """
        if not self.lineage.is_known or isinstance(self.run, AgentFile):
            return self.name
        release = str(self.run.facts().get("versions", {}).get("mariorl"))
        return self.settings.model_copy(update={"seed": 0}), self.lineage, release

    def has_values(self, column: str) -> bool:
        """Whether any update has logged a column of `metrics.csv`."""
        return not all(math.isnan(row[column]) for row in self.metrics)

    def route(self, level: Level) -> Tape | None:
        """The route that search found, if the run used one."""
        path = self.run.route(level)
        return tapes.load(path) if path.exists() else None


def _state(run: Run) -> TrainState:
    for name in ("latest", "best"):
        with suppress(InputError):
            return checkpoints.load(run, name).state
    return TrainState()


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
            run.lineage(),
            _state(run),
        )
        for run in runs
    ]


def listed(names: Sequence[str]) -> str:
    """Some names, or the first few of many."""
    more = len(names) - _FACTS_IN_A_LABEL
    return " + ".join(names if more < 2 else [*names[:_FACTS_IN_A_LABEL], f"{more} more"])


def differing(facts: list[dict[str, Any]]) -> list[str]:
    """The keys whose values are not all the same."""
    return [key for key in facts[0] if len({each[key] for each in facts}) > 1]


def groups(histories: list[History], apart: Collection[str] = ()) -> dict[str, list[History]]:
    """Runs that differ in their seed and in nothing else, each group under a label of its own.

    The runs whose names are in `apart` get a group each.
    """
    repeats: Counter[Hashable] = Counter()
    grouped: dict[Hashable, list[History]] = {}
    for history in histories:
        experiment = history.name if history.name in apart else history.experiment
        # A second run with the same seed is no independent sample, so it starts another group.
        repeats[seeded := (experiment, history.settings.seed)] += 1
        grouped.setdefault((experiment, repeats[seeded]), []).append(history)
    differences = _differences([first.facts | {"seed": 0} for first, *_ in grouped.values()])
    pooled = Counter(d for d, seeds in zip(differences, grouped.values(), strict=True) if seeds[1:])
    labelled = {}
    for (first, *others), difference in zip(grouped.values(), differences, strict=True):
        label = difference
        if not others or pooled[difference] > 1:
            label = f"{first.name}: {difference}" if difference else first.name
        if others:
            label = label or f"{first.settings.stage} from {first.settings.obs}"
            label += f" ({len(others) + 1} seeds)"
        labelled[label] = [first, *others]
    return labelled


def _differences(rows: list[dict[str, Any]]) -> list[str]:
    """For each of some runs' facts, those that tell it from the others, as `key=value` text."""

    def count_distinct(keys: list[str]) -> int:
        return len({tuple(row[key] for key in keys) for row in rows})

    keys = sorted(
        differing(rows), key=lambda key: not isinstance(rows[0][key], str)
    )  # numbers last
    named = keys[:_FACTS_IN_A_LABEL]
    for key in keys[_FACTS_IN_A_LABEL:]:
        if count_distinct([*named, key]) > count_distinct(named):
            named.append(key)
    more = [f"and {len(keys) - len(named)} more"] if named != keys else []
    return [", ".join([*(f"{key}={row[key]}" for key in named), *more]) for row in rows]
