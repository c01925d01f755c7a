"""What an experiment of named arms found: a table, a sentence for each arm, and a figure."""

import io
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from mariorl import files
from mariorl.campaign.arms import Arms
from mariorl.campaign.campaigns import Job
from mariorl.config.game import Protocol
from mariorl.evaluation import agents, differences, measuring, scores
from mariorl.game.level import Level
from mariorl.levels import selection
from mariorl.report import curves, history

_RISK = 0.05  # that any arm is called different, on one kind of level, when none is
_MARKERS = "os^Dv<>p"  # so that arms differ in grey too
_KINDS = {False: "seen", True: "unseen", None: "perhaps unseen"}

type Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    """Printing it gives the table, and says what follows from it."""

    rows: list[Row]
    """One for each arm and kind of level."""
    folder: Path

    def __str__(self) -> str:
        lines, width = [], max(len(row["arm"]) for row in self.rows)
        for row in self.rows:
            if row["difference"] is None:
                lines.append(f"\nOn {row['levels']} levels ({row['stage']}), the clear rate of")
            seeds = ", ".join(f"{rate:.0%}" for rate in row["seed_rates"])
            rate = f"{row['clear_rate']:4.0%} after {row['steps']:,} steps (by seed: {seeds})"
            lines.append(f"  {row['arm']:{width}}  is {rate}")
            lines += [f"  {'':{width}}  {row['conclusion']}"] * bool(row["conclusion"])
        return "\n".join([*lines, f"\nThe table and the figure are in {self.folder}"]).lstrip()

    __repr__ = __str__


def _rates(jobs: list[Job], protocol: Protocol) -> dict[str, dict[Level, float]]:
    """One seed's clear rate on each level, by kind. Of several agents, it is their mean."""
    found: dict[str, dict[Level, list[float]]] = {}
    trained = [agents.load(job.run, custom=job.custom) for job in jobs]
    theirs = {level for agent in trained for level in agent.settings.levels}
    for agent in trained:
        others = (level for level in protocol.levels(()) if level not in theirs)
        team = dict.fromkeys((*agent.settings.levels, *others), agent)
        # Each job's worker has checked its agent's play on nes-py.
        results = measuring.measure(team, protocol, check=False).results
        for level, own in scores.by_level(results).items():
            kind = found.setdefault(_KINDS[agent.lineage.is_unseen(level)], {})
            kind.setdefault(level, []).append(scores.Score.of(own).rate)
    return {k: {level: fmean(each) for level, each in own.items()} for k, own in found.items()}


def conclusion(baseline: str, mean: float, low: float, high: float) -> str:
    """An interval in words. One that holds zero never says that two arms are the same."""
    if low <= 0 <= high:
        return (
            f"These runs cannot tell whether it is better or worse than {baseline}. It could be "
            f"from {-100 * low:.0f} points worse to {100 * high:.0f} better: train more seeds."
        )
    least, most = sorted(100 * abs(end) for end in (low, high))
    return (
        f"It is {'better' if mean > 0 else 'worse'} than {baseline}, by about "
        f"{100 * abs(mean):.0f} points of clear rate, and probably by {least:.0f} to {most:.0f}."
    )


def _rows(arms: Arms, protocol: Protocol) -> list[Row]:
    """With more arms each interval is wider, by Bonferroni's correction."""
    measured = {name: [_rates(jobs, protocol) for jobs in seeds] for name, seeds in arms.items()}
    rows, baseline, level = [], next(iter(arms)), 1 - _RISK / (len(arms) - 1)
    for kind, levels in measured[baseline][0].items():
        tables = {
            n: np.array([[*seed[kind].values()] for seed in own]) for n, own in measured.items()
        }
        for name, rates in tables.items():
            ends = differences.interval(rates, tables[baseline], protocol.episodes, level)
            compared: Row = dict(zip(("difference", "low", "high"), ends, strict=True))
            compared |= {"confidence": level, "conclusion": conclusion(baseline, *ends)}
            steps = [job.progress["trained_steps"] for jobs in arms[name] for job in jobs]
            rows.append({
                "arm": name, "levels": kind, "stage": selection.brief(selection.Selection(levels)),
                "steps": round(fmean(steps)), "clear_rate": float(rates.mean()),
                "seed_rates": rates.mean(1).tolist(),
                **(dict.fromkeys(compared) if name == baseline else compared),
            })  # fmt: skip
    return rows


def _figure(arms: Arms, rows: list[Row]) -> Figure:
    """As wide as a paper's page: learning, each seed's final rate, and the differences."""
    figure, names = Figure((7, 2.7), layout="constrained"), list(arms)
    learning, final, apart = figure.subplots(1, 3, width_ratios=(3, 2, 2))
    runs = {name: history.read([job.run for jobs in arms[name] for job in jobs]) for name in arms}
    curves.draw(learning, curves.Chart("", "clear_rate"), runs)
    kinds = list(dict.fromkeys(row["levels"] for row in rows))
    for row in rows:
        index, seeds = names.index(row["arm"]), row["seed_rates"]
        x = kinds.index(row["levels"]) + 0.7 * ((index + 0.5) / len(names) - 0.5)
        style: Any = {
            "color": curves.colour(index),
            "marker": _MARKERS[index % len(_MARKERS)],
            "ms": 4,
        }
        final.plot(
            x + np.linspace(-0.04, 0.04, len(seeds)), seeds, ls="", fillstyle="none", **style
        )
        final.plot(x, row["clear_rate"], "_", color=style["color"], ms=14, mew=2)
        if (mean := row["difference"]) is not None:
            errors = [[100 * (mean - row["low"])], [100 * (row["high"] - mean)]]
            apart.errorbar(x, 100 * mean, errors, capsize=3, **style)
    final.set(ylim=(-0.03, 1.03), ylabel="clear rate, by seed")
    final.yaxis.set_major_formatter(PercentFormatter(1))
    learning.set_ylabel("clear rate in training")
    apart.set_ylabel(f"points, with a {100 * rows[-1]['confidence']:.3g}% interval")
    apart.axhline(0, color="black", linewidth=0.8)
    titles = "(a) Learning", "(b) After training", "(c) Less the baseline"
    for axes, title in zip(figure.axes, titles, strict=True):
        axes.set_title(title, loc="left", fontsize=9, fontweight="normal")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in (final, apart):
        axes.set_xticks(range(len(kinds)), kinds)
        axes.set(xlim=(-0.5, len(kinds) - 0.5), xlabel="levels")
    keys = [
        Line2D([], [], color=curves.colour(i), marker=_MARKERS[i % len(_MARKERS)])
        for i in range(len(names))
    ]
    figure.legend(keys, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return figure


def conclude(arms: Arms, protocol: Protocol, folder: Path) -> Findings:
    """Measure the trained arms, and write the table and the figure."""
    rows = _rows(arms, protocol)
    seeds = ({"seed_rates": " ".join(f"{rate:g}" for rate in row["seed_rates"])} for row in rows)
    files.write_table(
        folder / "table.csv", [row | own for row, own in zip(rows, seeds, strict=True)]
    )
    with matplotlib.rc_context(curves.plain_text() | {"font.size": 8, "pdf.fonttype": 42}):
        figure = _figure(arms, rows)
        for kind in ("pdf", "png"):
            figure.savefig(image := io.BytesIO(), format=kind, dpi=200)
            files.write(folder / f"figure.{kind}", image.getvalue())
    return Findings(rows, folder)
