"""Ranking submitted agents by the same episodes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from mariorl import files
from mariorl.config.game import GameSettings, Protocol
from mariorl.errors import InputError
from mariorl.evaluation import agents, bundle, measuring, scores
from mariorl.levels import selection
from mariorl.nes.state import Array
from mariorl.progress import Progress
from mariorl.report import history
from mariorl.runs import checkpoints, folder, submissions

NOTES = (
    "Equal rates are ranked by the median frames of their clears, the quickest first.",
    "Could rank: these episodes cannot tell an agent from the others in that range "
    "(McNemar's test of each pair, at 5%).",
    "Steps, Began from bundled and Trained on it come from each file's lineage, "
    "which is the submitter's own word.",
)
_EMPTY = dict.fromkeys((
    "rank", "name", "clear_rate", "clears", "episodes", "median_frames", "best_rank", "worst_rank",
    "obs", "total_steps", "from_bundled", "trained_on_it", "weights", "same_weights", "error",
))  # fmt: skip
_CHI_SQUARED = 3.841  # at 5%, with one degree of freedom

type Row = dict[str, Any]


def _played(path: Path, protocol: Protocol, is_first: bool) -> tuple[Row, list[bool]]:
    """An agent's figures, and which episodes it cleared. The first is checked on nes-py."""
    agent = agents.load(submissions.run_of(path))
    lineage, levels = agent.lineage, protocol.levels(GameSettings().levels)
    results = measuring.measure(dict.fromkeys(levels, agent), protocol, check=is_first).results
    seen = [lineage.is_unseen(level) for level in levels]
    from_bundled = any(each.is_bundled for each in (lineage, *lineage.ancestors))
    row = {key: value for key, value in scores.figures(results).items() if key in _EMPTY} | {
        "obs": agent.settings.obs, "weights": agent.weights,
        "total_steps": agent.step + lineage.inherited_steps if lineage.is_known else None,
        "from_bundled": from_bundled or (False if lineage.is_known else None),
        "trained_on_it": True if False in seen else None if None in seen else False,
    }  # fmt: skip
    return row, [result.cleared for result in results]


def _beats(clears: Array) -> Array:
    """For each pair of agents, whether the first clears more often than luck would explain."""
    only = clears.astype(float) @ ~clears.T
    lead = only - only.T
    beats: Array = (lead > 1) & ((lead - 1) ** 2 > _CHI_SQUARED * (only + only.T))
    return beats


def rows(found: Mapping[str, Path], protocol: Protocol, progress: Progress) -> list[Row]:
    """The best first, and those that cannot be played last."""
    played: list[Row] = []
    broken, clears = [], []
    for index, (name, path) in enumerate(found.items()):
        progress("Playing", index / len(found))
        try:
            row, cleared = _played(path, protocol, is_first=not played)
        except (InputError, OSError) as error:
            broken.append(_EMPTY | {"name": name, "error": str(error)})
        else:
            played.append(_EMPTY | row | {"name": name})
            clears.append(cleared)
    runs = map(folder.find, sorted(bundle.HOME.iterdir()))
    owners = [(f"bundled {run.name}", checkpoints.load(run).digest) for run in runs]
    owners += [(row["name"], row["weights"]) for row in played]
    keys = [(-row["clears"], row["median_frames"] or 0) for row in played]
    beats = _beats(np.array(clears, bool, ndmin=2))
    for index, row in enumerate(played):
        row["rank"] = 1 + sum(key < keys[index] for key in keys)
        row["best_rank"] = 1 + int(beats[:, index].sum())
        row["worst_rank"] = len(played) - int(beats[index].sum())
        row["same_weights"] = [n for n, own in owners if own == row["weights"] and n != row["name"]]
    return sorted(played, key=lambda row: row["rank"]) + broken


def cells(row: Row) -> dict[str, str]:
    """A row, as a person reads it."""
    if row["error"]:
        return {"Name": row["name"], "Notes": f"Not played: {row['error']}"}
    words, same = {True: "yes", False: "no", None: "unknown"}, row["same_weights"]
    is_sure = row["best_rank"] == row["worst_rank"]
    return {
        "Rank": str(row["rank"]), "Name": row["name"], "Clear rate": f"{row['clear_rate']:.1%}",
        "Could rank": "" if is_sure else f"{row['best_rank']} to {row['worst_rank']}",
        "Frames": f"{row['median_frames']:,.0f}" if row["clears"] else "", "Sees": row["obs"],
        "Steps": "unknown" if row["total_steps"] is None else f"{row['total_steps']:,}",
        "Began from bundled": words[row["from_bundled"]],
        "Trained on it": words[row["trained_on_it"]],
        "Notes": f"The same weights as {history.listed(same)}" if same else "",
    }  # fmt: skip


def title(protocol: Protocol) -> str:
    """What was played."""
    how = "; ".join(protocol.departures) or "the standard protocol"
    where = selection.brief(str(protocol.stage))
    return f"{protocol.episodes:,} episodes of {where} each, with {how} and seed {protocol.seed}"


def save(path: Path, table: list[Row], protocol: Protocol) -> None:
    """Write a `.csv` or a page. Neither holds the level itself, which may be a secret."""
    if path.suffix.lower() == ".csv":
        flat = [row | {"same_weights": "; ".join(row["same_weights"] or ())} for row in table]
        files.write_table(path, [row | {"note": NOTES[-1]} for row in flat])
        return
    pages = jinja2.Environment(loader=jinja2.PackageLoader("mariorl", "report"), autoescape=True)
    page = {"title": title(protocol), "rows": list(map(cells, table)), "notes": NOTES}
    files.write(path, pages.get_template("ranking.html").render(page))
