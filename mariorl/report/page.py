"""The report: one HTML file that needs no network and runs no script."""

import base64
import tempfile
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2

from mariorl import files
from mariorl.envs.episodes import Result
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.envs.replay import Replay
from mariorl.evaluation import scores
from mariorl.evaluation.measuring import Measurement
from mariorl.evaluation.scores import Score
from mariorl.film import panorama, video
from mariorl.game.level import Level
from mariorl.report import comparison, curves, findings, history, methods, published
from mariorl.report.history import History
from mariorl.report.published import Published
from mariorl.tapes import Tape

MOST_DETAILED = 4  # runs, or stages of one run, that get a map and a video
MOST_PLAYED = 8  # runs that are measured for the report if they have no result.json
MARKS = {
    "clear": "#17c964", "pit": "#ff2d55", "hit": "#ff4df0", "stall": "#ffe600", "loop": "#7a3cff",
    "timeout": "#00e5ff", "warp": "#ffffff",
}  # fmt: skip
"""They are drawn as crosses, in colours that no enemy has."""
_MIN_ROW_PIXELS = 64  # a narrower last row is left out; Mario is never that near the map's end
_ROW_PIXELS = 1280  # the width of one row of a stage's map


def _embedded(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _chart(chart: curves.Chart, groups: curves.Groups) -> dict[str, str]:
    image = _embedded("image/svg+xml", curves.svg(chart, groups))
    return {
        "image": image,
        "text": f"{chart.title} against {chart.against}",
        "column": chart.column,
    }


def _film(tape: Tape) -> dict[str, Any]:
    replay = Replay(tape, "fast")
    with tempfile.TemporaryDirectory() as scratch:
        video.write(path := Path(scratch, "best.mp4"), replay.film())
        poster = panorama.png(Replay(tape, "fast").emulator.screen())
        images = {"video": _embedded("video/mp4", path.read_bytes())}
        return images | {"poster": _embedded("image/png", poster)} | replay.summary()


def _mark(result: Result, left: int) -> dict[str, Any]:
    """Where Mario's centre is in a row of the map. A fall is marked at the bottom edge."""
    x, y = result.x + 8 - left, result.y + 24 - STATUS_BAR_LINES
    y = min(max(y, 8), panorama.HEIGHT - 8)
    return {"x": x, "y": y, "ending": findings.ending(result), "at": result.x}


def _map(results: list[Result], tapes: list[Tape]) -> list[dict[str, Any]]:
    """A stage in rows, each with the episodes that ended in it."""
    rows = []
    for area, strip in panorama.stitch(tapes).items():
        ended = [result for result in results if result.area == area]
        for left in range(
            panorama.first_seen(strip), strip.shape[1] - _MIN_ROW_PIXELS, _ROW_PIXELS
        ):
            piece = strip[:, left : left + _ROW_PIXELS]
            marks = [mark for r in ended if 0 <= (mark := _mark(r, left))["x"] < _ROW_PIXELS]
            image = _embedded("image/png", panorama.png(piece))
            rows.append({"image": image, "left": left, "width": piece.shape[1], "marks": marks})
    return rows


def _stage(route: Tape | None, level: Level, results: list[Result]) -> dict[str, Any]:
    """A stage's map, and the video of its quickest clear or furthest failure."""
    best = max(results, key=lambda result: result.merit)
    # The furthest episode in each area is stitched in too, so that every mark has a place.
    furthest = {result.area: result.tape for result in sorted(results, key=lambda r: r.x)}
    if best.cleared:
        del furthest[best.area]
    tapes = [tape for tape in (best.tape, route, *furthest.values()) if tape]
    stage_map = _map(results, list(dict.fromkeys(tapes)))
    film = _film(best.tape) | {"outcome": best.outcome}  # a replay knows no stall or loop
    return {"name": level.name, "map": stage_map, "film": film}


def _details(one: History, measured: Published | None) -> dict[str, Any]:
    """A run's findings, and its stages with the fewest clears."""
    by_level = scores.by_level(measured.results if measured else ())
    worst = sorted(by_level, key=lambda level: Score.of(by_level[level]).clears)[:MOST_DETAILED]
    return {
        "name": one.name,
        "observations": findings.observations(one, measured),
        "methods": methods.paragraph(
            one.settings,
            one.lineage,
            one.metrics[-1]["step"] if one.metrics else measured.step if measured else 0,
        ),
        "recipe": methods.paragraph(one.settings, one.lineage, 0),  # one paragraph for each
        "verdicts": findings.verdicts(one, measured),
        "advice": findings.advice(one, measured),
        "stages": [
            _stage(one.route(level), level, own)
            for level, own in by_level.items()
            if level in worst
        ],
        "has_only_counts": measured and not measured.results,
    }


def _grid(histories: list[History]) -> list[dict[str, Any]]:
    """A campaign's tiles: one for each stage and set of settings, with its stored results."""
    tiles, rates = [], comparison.of_results(published.of(histories, most_played=0))
    for stage in sorted({one.settings.stage for one in histories}):
        own = [one for one in histories if one.settings.stage == stage]
        for row in (rows := comparison.rows(own, rates)):
            seeds = {row["name"]: [one for one in own if one.name in row["runs"]]}
            chart = _chart(curves.Chart(stage, "clear_rate", marks_evaluations=True), seeds)
            tiles.append(row | {"name": row["name"] if len(rows) > 1 else "", "chart": chart})
    return tiles


def write(path: Path, histories: list[History], as_grid: bool) -> None:
    """Report on some runs: side by side, or as a campaign's grid of stages."""
    page: dict[str, Any] = {"names": [one.name for one in histories]}
    page["line_label"] = curves.line_label(histories)
    page["settings"] = [one.facts for one in histories]
    page["differing"] = history.differing(page["settings"])
    if as_grid:
        page["grid"] = _grid(histories)
    else:
        groups = history.groups(histories)
        # One seed of each group comes first, so that each setting gets its findings.
        ranked = [one for seeds in zip_longest(*groups.values()) for one in seeds if one]
        measurements = published.of(ranked, MOST_PLAYED, MOST_DETAILED)
        page["rates"] = comparison.rows(histories, comparison.of_results(measurements))
        page["legend"] = [(label, curves.colour(index)) for index, label in enumerate(groups)]
        page["learning"] = [_chart(chart, groups) for chart in curves.LEARNING]
        logged = (c for c in curves.HEALTH if any(one.has_values(c.column) for one in histories))
        page["health"] = [_chart(chart, groups) for chart in logged]
        page["runs"] = [_details(one, measurements[one.name]) for one in ranked[:MOST_DETAILED]]
    _render(path, page)


def write_failures(path: Path, measured: Measurement) -> None:
    """A page with only the maps, for agents that need have no run."""
    runs = []
    for level, results in scores.by_level(measured.results).items():
        clears = (
            f"It cleared {Score.of(results).clears} of {len(results)} episodes of {level.name}."
        )
        observations = [clears, *findings.commonest_failure(results)]
        runs.append({"observations": observations, "stages": [_stage(None, level, results)]})
    name = next(iter(measured.team.values())).name
    _render(path, {"names": [name], "runs": runs, "departures": measured.protocol.departures})


def _render(path: Path, page: dict[str, Any]) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("mariorl", "report"), autoescape=True)
    sizes = {"row_pixels": _ROW_PIXELS, "row_height": panorama.HEIGHT}
    sizes |= {"most_detailed": MOST_DETAILED, "most_played": MOST_PLAYED}
    files.write(path, pages.get_template("page.html").render(page, marks=MARKS, **sizes))
