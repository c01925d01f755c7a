"""One table for several runs: a row for each set of settings, with its seeds side by side."""

import csv
import io
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from mariorl import files
from mariorl.config.game import Protocol
from mariorl.evaluation import agents, measuring, scores
from mariorl.evaluation.scores import Score
from mariorl.networks.custom import BUILT_IN
from mariorl.progress import Progress
from mariorl.report import history
from mariorl.report.history import History
from mariorl.runs import checkpoints
from mariorl.runs.checkpoints import TrainState

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

type Rates = Mapping[str, Score | None]
"""By the name of the run."""


def play(histories: list[History], protocol: Protocol, progress: Progress) -> Rates:
    """Measure each run's best weights. One that has none yet gets None."""
    for one in histories:
        BUILT_IN.check_network(one.settings.network)
    rates: dict[str, Score | None] = dict.fromkeys(one.name for one in histories)
    for index, one in enumerate(histories):
        progress("Playing", index / len(histories))
        if one.run.checkpoint("best").exists():
            team = dict.fromkeys(protocol.levels(one.settings.levels), agents.load(one.run))
            rates[one.name] = Score.of(measuring.measure(team, protocol).results)
    return rates


def _at_target(one: History) -> TrainState | None:
    """Where the run stood when it confirmed its target, if it did."""
    best, target = one.run.checkpoint("best"), one.settings.target
    state = checkpoints.load(one.run).state if best.exists() else None
    return state if state and target and state.confirmed >= target else None


def row(label: str, seeds: list[History], rates: Rates) -> dict[str, Any]:
    """Runs that differ only in their seed. Steps and minutes are medians of those at the target."""
    measured = {one.settings.seed: score for one in seeds if (score := rates[one.name])}
    mean, *interval = scores.over_seeds(list(measured.values())) if measured else [None]
    reached = [state for one in seeds if (state := _at_target(one))]
    outcomes = sum((Counter(score.outcomes) for score in measured.values()), Counter[str]())
    return seeds[0].settings.model_dump(include={"stage", "obs", "target"}) | {
        "name": label, "runs": [one.name for one in seeds],
        "seed_rates": {str(seed): score.rate for seed, score in sorted(measured.items())},
        "episodes": sum(score.episodes for score in measured.values()),
        "outcomes": dict(outcomes.most_common()),
        "clear_rate": mean, "clear_rate_ci95": interval or None, "reached_target": len(reached),
        "steps_to_target": median(state.step for state in reached) if reached else None,
        "minutes_to_target": median(s.seconds / 60 for s in reached) if reached else None,
    }  # fmt: skip


def rows(histories: list[History], rates: Rates) -> list[dict[str, Any]]:
    """The table, in which each row has the settings that differ between rows."""
    keys = [key for key in history.differing([one.settings for one in histories]) if key != "seed"]
    return [
        row(label, seeds, rates) | {"settings": history.shown(seeds[0].settings, keys)}
        for label, seeds in history.groups(histories).items()
    ]


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula, unless a quote comes first."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return f"{value:.10g}" if isinstance(value, float) else value


def save_csv(path: Path, table: list[dict[str, Any]]) -> None:
    """Write the table with a column for each differing setting and for each seed."""
    seeds = sorted({seed for row in table for seed in row["seed_rates"]}, key=int)
    flat = []
    for row in table:
        low, high = row["clear_rate_ci95"] or (None, None)
        flat.append({
            "name": row["name"], "runs": len(row["runs"]), "clear_rate": row["clear_rate"],
            "ci95_low": low, "ci95_high": high, "episodes": row["episodes"],
            **{key: value for key, value in row.items() if key.endswith("_target")},
            **row["settings"], **{f"seed_{seed}": row["seed_rates"].get(seed) for seed in seeds},
        })  # fmt: skip
    writer = csv.writer(text := io.StringIO())
    writer.writerows([list(flat[0]), *([_cell(value) for value in row.values()] for row in flat)])
    files.write(path, text.getvalue().encode("utf-8-sig"))  # the mark tells Excel that it is UTF-8
