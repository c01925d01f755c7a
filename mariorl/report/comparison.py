"""One table for several runs: a row for each set of settings, with its seeds side by side."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from mariorl import files
from mariorl.config.game import Protocol
from mariorl.evaluation import agents, measuring, scores
from mariorl.game.level import Level
from mariorl.networks.custom import BUILT_IN
from mariorl.progress import Progress
from mariorl.report import history
from mariorl.report.history import History
from mariorl.report.published import Measurements, Published

_PLAIN_COLUMNS = ("episodes", "episodes_on_nespy", "stage", "unseen", "total_steps")

type Figures = Mapping[str, Sequence[Published]]
"""By the name of the run: one for each kind of stage that it played, seen or unseen."""


def _levels(
    one: History, asked: Protocol, campaigns: Collection[Path], all_runs: list[History]
) -> list[Level]:
    """A campaign's run leaves a stage to the campaign's other runs, if it is theirs alone."""
    own, home = one.settings.levels, one.run.path.parent
    others = (other for other in all_runs if home in campaigns and other.run.path.parent == home)
    theirs = {level for other in others for level in other.settings.levels}
    return [level for level in asked.levels(own) if level in own or level not in theirs]


def play(
    histories: list[History], protocol: Protocol, campaigns: Collection[Path], progress: Progress
) -> Figures:
    """Measure each run's best weights. One with nothing to play is left out."""
    for one in histories:
        BUILT_IN.check_network(one.settings.network)
    figures: dict[str, list[Published]] = {}
    for index, one in enumerate(histories):
        progress("Playing", index / len(histories))
        kinds: dict[bool | None, list[Level]] = {}
        for level in _levels(one, protocol, campaigns, histories):
            kinds.setdefault(one.lineage.is_unseen(level), []).append(level)
            figures[one.name] = []
        for levels in kinds.values() if one.run.checkpoint("best").exists() else ():
            measured = measuring.measure(dict.fromkeys(levels, agents.load(one.run)), protocol)
            figures[one.name].append(Published.of(measured.summary()))
    return figures


def of_results(found: Measurements) -> Figures:
    """The figures of runs on their own stages."""
    return {name: [each] if each else [] for name, each in found.items()}


def _row(label: str, seeds: list[History], played: Sequence[Published]) -> dict[str, Any]:
    """Steps and minutes are medians of the seeds that confirmed the target."""
    first, counted = seeds[0], [each.score for each in played]
    mean, *interval = scores.over_seeds(counted) if counted else [None]
    reached = [one.reached for one in seeds if one.reached]
    rates = sorted(
        (one.settings.seed, each.rate) for one, each in zip(seeds, counted, strict=False)
    )
    steps = [each.step + first.lineage.inherited_steps for each in played]
    return {
        "name": label if first.is_finished else f"{label} (unfinished)",
        "runs": [one.name for one in seeds], "obs": first.settings.obs,
        "stage": played[0].stage if played else first.settings.stage,
        "unseen": played[0].unseen if played else False,
        "seed_rates": {str(seed): rate for seed, rate in rates},
        "episodes": sum(score.episodes for score in counted),
        "episodes_on_nespy": sum(each.checked for each in played),
        "outcomes": dict(sum((Counter(s.outcomes) for s in counted), Counter[str]()).most_common()),
        "clear_rate": mean, "clear_rate_ci95": interval or None,
        "total_steps": median(steps) if steps and first.lineage.is_known else None,
        "inherited_steps": first.lineage.inherited_steps,
        "target": first.settings.target, "reached_target": len(reached),
        "steps_to_target": median(each.step for each in reached) if reached else None,
        "minutes_to_target": median(each.seconds / 60 for each in reached) if reached else None,
    }  # fmt: skip


def rows(histories: list[History], figures: Figures) -> list[dict[str, Any]]:
    """A row for each set of settings and each kind of stage. Only finished runs are pooled."""
    histories = [one for one in histories if one.name in figures]
    keys = [key for key in history.differing([one.facts for one in histories]) if key != "seed"]
    apart = {one.name for one in histories if not (one.is_finished and figures[one.name])}
    table = []
    for label, seeds in history.groups(histories, apart).items():
        by_stage: dict[str, dict[str, Published]] = {}
        for one in seeds:
            for each in figures[one.name]:
                by_stage.setdefault(each.stage, {})[one.name] = each
        for played in by_stage.values() or [{}]:
            own = [one for one in seeds if one.name in played] or seeds
            settings = {key: seeds[0].facts[key] for key in keys}
            table.append(_row(label, own, [*played.values()]) | {"settings": settings})
    rivals = Counter(row["stage"] for row in table if row["seed_rates"])
    for row in table:
        # One agent's interval leaves out the luck of training, which is often the larger.
        if len(row["seed_rates"]) == 1 and rivals[row["stage"]] > 1:
            row["clear_rate_ci95"] = None
    return table


def save_csv(path: Path, table: list[dict[str, Any]]) -> None:
    """Write the table with a column for each differing setting and for each seed."""
    seeds = sorted({seed for row in table for seed in row["seed_rates"]}, key=int)
    flat = []
    for row in table:
        low, high = row["clear_rate_ci95"] or (None, None)
        flat.append({
            "name": row["name"], "runs": len(row["runs"]), "clear_rate": row["clear_rate"],
            "ci95_low": low, "ci95_high": high,
            **{key: row[key] for key in _PLAIN_COLUMNS},
            **{key: value for key, value in row.items() if key.endswith("_target")},
            **row["settings"],
            **{f"seed_{seed}": row["seed_rates"].get(seed) for seed in seeds},
        })  # fmt: skip
    files.write_table(path, flat)
