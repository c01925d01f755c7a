"""Plots of runs' logs. Runs that differ only in their seed share a colour and a band."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from mariorl import files
from mariorl.nes.state import Array
from mariorl.report import signature
from mariorl.report.history import History
from mariorl.runs.tables import Row

COLOURS = ("#1f6fd0", "#d9541e", "#17915c", "#9146c9", "#b8860b", "#d0327c", "#4b5563", "#0e9aa7")
_MAX_POINTS = 500
_LEGEND_CHARACTERS = 120  # about as many as fit across the PNG
_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC")

type Groups = Mapping[str, list[History]]


@dataclass(frozen=True)
class Chart:
    """One column of `metrics.csv` against another."""

    title: str
    column: str
    against: str = "step"
    marks_evaluations: bool = False
    """Whether the same column of `evaluations.csv` is drawn too, as dots."""


LEARNING = tuple(
    Chart(title, column, against, marks_evaluations=True)
    for title, column in (("Clear rate", "clear_rate"), ("Reward of an episode", "mean_reward"))
    for against in ("step", "seconds")
)
HEALTH = (
    Chart("Entropy", "entropy"),
    Chart("KL of an update", "approx_kl"),
    Chart("Explained variance", "explained_variance"),
    Chart("Student's KL from its teacher", "student_kl"),
)


def colour(index: int) -> str:
    """The colour of the group with that index."""
    return COLOURS[index % len(COLOURS)]


def line_label(histories: Iterable[History]) -> str:
    """Says whose episodes the learning curves are of."""
    has_teacher = any(history.settings.teacher for history in histories)
    return "recent training episodes" + (
        " (with a teacher, partly the teacher's)" if has_teacher else ""
    )


def _points(rows: list[Row], chart: Chart) -> Array:
    """The chart's (x, y) pairs, from the rows that have both."""
    points = np.array([(row[chart.against], row[chart.column]) for row in rows]).reshape(-1, 2)
    x_unit = 60 if chart.against == "seconds" else 1
    return np.asarray(points[np.isfinite(points).all(axis=1)] / (x_unit, 1))


def _curve(history: History, chart: Chart) -> Array:
    """A run's xs and ys. In a long run, neighbouring updates are averaged."""
    points = _points(history.metrics, chart)
    if len(points) > _MAX_POINTS:
        points = np.array([part.mean(axis=0) for part in np.array_split(points, _MAX_POINTS)])
    return points.T


def _band(curves: list[Array]) -> tuple[Array, Array, Array]:
    """The xs that all the curves reach, with the lowest and the highest y at each."""
    xs = np.unique(np.concatenate([x for x, _ in curves]))
    xs = xs[(xs >= max(x[0] for x, _ in curves)) & (xs <= min(x[-1] for x, _ in curves))]
    ys = np.array([y[x.searchsorted(xs, "right") - 1] for x, y in curves])
    return xs, ys.min(axis=0), ys.max(axis=0)


def draw(axes: Axes, chart: Chart, groups: Groups) -> None:
    """Draw a chart. A value holds until the next update, and nothing is interpolated."""
    for index, histories in enumerate(groups.values()):
        shade = colour(index)
        curves = [curve for history in histories if (curve := _curve(history, chart)).size]
        for curve in curves:
            width = 1.4 if len(curves) == 1 else 0.8
            axes.plot(*curve, color=shade, linewidth=width, drawstyle="steps-post")
        if len(curves) > 1:
            axes.fill_between(*_band(curves), step="post", color=shade, alpha=0.2, linewidth=0)
        for history in histories if chart.marks_evaluations else ():
            dots = _points(history.evaluations, chart).T
            axes.plot(*dots, "o", color=shade, markersize=5, markeredgecolor="white", zorder=3)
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


def plain_text() -> Any:
    """Matplotlib's settings under which a user's names show as they are."""
    fonts = [name for name in _FONTS if name in font_manager.get_font_names()]
    return {"text.parse_math": False, "font.family": fonts}


def save(path: Path, groups: Groups) -> None:
    """The learning curves in one picture: a PNG, an SVG or a PDF, as the suffix says."""
    with matplotlib.rc_context(plain_text()):
        figure = Figure((9, 6), layout="constrained")
        for axes, chart in zip(figure.subplots(2, 2).flat, LEARNING, strict=True):
            draw(axes, chart, groups)
        described = line_label(history for group in groups.values() for history in group)
        keys = [Line2D([], [], color=colour(index), linewidth=6) for index in range(len(groups))]
        keys += [Line2D([], [], color="grey"), Line2D([], [], color="grey", marker="o", ls="")]
        labels = [*groups, described, "evaluations during training"]
        columns = max(_LEGEND_CHARACTERS // (max(map(len, labels)) + 8), 1)
        figure.legend(keys, labels, loc="outside lower center", ncols=columns, frameon=False)
        image, kind = io.BytesIO(), path.suffix.lower()[1:]
        maker = {"Software" if kind == "png" else "Creator": signature.MAKER}
        figure.savefig(image, format=kind, dpi=100, metadata=maker)
    files.write(path, image.getvalue())
