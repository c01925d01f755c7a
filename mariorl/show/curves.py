"""Plots of runs' logs. Runs that differ only in their seed are one line, in a band."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from mariorl import files
from mariorl.nes.state import Array
from mariorl.show.history import History

COLOURS = ("#1f6fd0", "#d9541e", "#17915c", "#9146c9", "#b8860b", "#d0327c", "#4b5563", "#0e9aa7")
_POINTS = 300
_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC")

type Groups = Mapping[str, list[History]]


@dataclass(frozen=True)
class Chart:
    """One column of a log against another."""

    title: str
    log: str
    column: str
    against: str = "step"


LEARNING = tuple(
    Chart(title, "evaluations", column, against)
    for title, column in (("Clear rate", "clear_rate"), ("Return", "mean_reward"))
    for against in ("step", "seconds")
)
HEALTH = (
    Chart("Entropy", "metrics", "entropy"),
    Chart("KL of an update", "metrics", "approx_kl"),
    Chart("Explained variance", "metrics", "explained_variance"),
)


def colour(index: int) -> str:
    """Of a group's lines."""
    return COLOURS[index % len(COLOURS)]


def _series(history: History, chart: Chart) -> Array:
    rows = getattr(history, chart.log)
    points = np.array([(row[chart.against], row[chart.column]) for row in rows]).reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)] / (60 if chart.against == "seconds" else 1, 1)
    if len(points) > _POINTS:
        points = np.array([part.mean(axis=0) for part in np.array_split(points, _POINTS)])
    return points.T


def draw(axes: Axes, chart: Chart, groups: Groups) -> None:
    """Draw a chart. A seed that has stopped counts with its last value."""
    for index, (label, histories) in enumerate(groups.items()):
        if not (lines := [line for h in histories if (line := _series(h, chart)).size]):
            continue
        xs = np.unique(np.concatenate([line[0] for line in lines]))
        ys = np.array([np.interp(xs, *line) for line in lines])
        marker = "." if chart.log == "evaluations" and len(lines) == 1 else None
        axes.plot(xs, ys.mean(axis=0), color=colour(index), label=f" {label}", marker=marker)
        axes.fill_between(xs, ys.min(axis=0), ys.max(axis=0), color=colour(index), alpha=0.2, lw=0)
    axes.set_title(chart.title, loc="left", fontweight="bold", fontsize=11)
    axes.set_xlabel("steps" if chart.against == "step" else "minutes of wall time")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.against == "step":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if chart.column == "clear_rate":
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def svg(chart: Chart, groups: Groups) -> bytes:
    """One chart with no legend, for a page that has its own."""
    figure = Figure((4.6, 2.9), layout="constrained")
    draw(figure.add_subplot(), chart, groups)
    figure.savefig(image := io.BytesIO(), format="svg")
    return image.getvalue()


def save_png(path: Path, groups: Groups) -> None:
    """The learning curves in one picture."""
    fonts = [name for name in _FONTS if name in font_manager.get_font_names()]
    with matplotlib.rc_context({"text.parse_math": False, "font.family": fonts}):
        figure = Figure((9, 6), layout="constrained")
        for axes, chart in zip(figure.subplots(2, 2).flat, LEARNING, strict=True):
            draw(axes, chart, groups)
        handles, labels = axes.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
        with files.replacing(path) as partial:
            figure.savefig(partial, format="png", dpi=100)
