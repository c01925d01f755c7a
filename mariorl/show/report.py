"""The report: one HTML file that needs no network and runs no script."""

import base64
import tempfile
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jinja2

from mariorl import files
from mariorl.config.settings import Protocol, Settings
from mariorl.envs.episodes import Result
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.envs.replay import Replay
from mariorl.evaluation.agents import Agent
from mariorl.game.tapes import Tape
from mariorl.show import (
    comparison,
    curves,
    findings,
    history,
    measurement,
    methods,
    panorama,
    video,
)
from mariorl.show.history import History
from mariorl.show.measurement import Measurement

MOST_DETAILED = 4  # runs, or stages of one run, that get a map and a video
MOST_PLAYED = 8  # runs that are measured for the report if they have no result.json
MARKS = {
    "clear": "#17c964", "pit": "#ff2d55", "hit": "#ff4df0", "stall": "#ffe600", "loop": "#7a3cff",
    "timeout": "#00e5ff", "warp": "#ffffff",
}  # fmt: skip
"""They are drawn as crosses, in colours that no enemy has."""
_MIN_ROW_PIXELS = 64  # a narrower last row is left out; Mario is never that near the map's end
_ROW_PIXELS = 1280  # the width of one row of a stage's map

type Measurements = dict[str, Measurement | None]
"""By the name of the run."""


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


def _stage(route: Tape | None, stage: str, results: list[Result]) -> dict[str, Any]:
    """A stage's map, and the video of its quickest clear or furthest failure."""
    best = max(results, key=lambda r: (r.cleared, -r.steps if r.cleared else r.progress))
    # The furthest episode in each area is stitched in too, so that every mark has a place.
    furthest = {result.area: result.tape for result in sorted(results, key=lambda r: r.x)}
    if best.cleared:
        del furthest[best.area]
    tapes = [tape for tape in (best.tape, route, *furthest.values()) if tape]
    stage_map = _map(results, list(dict.fromkeys(tapes)))
    film = _film(best.tape) | {"outcome": best.outcome}  # a replay knows no stall or loop
    return {"name": stage, "map": stage_map, "film": film}


def _details(one: History, measured: Measurement | None) -> dict[str, Any]:
    """A run's findings, and its stages with the fewest clears."""
    by_stage: dict[str, list[Result]] = {}
    for result in measured.results if measured else ():
        by_stage.setdefault(result.start.stage, []).append(result)
    worst = sorted(by_stage, key=lambda s: (sum(result.cleared for result in by_stage[s]), s))
    return {
        "name": one.name,
        "observations": findings.observations(one, measured),
        "methods": methods.paragraph(
            one.settings,
            one.metrics[-1]["step"] if one.metrics else measured.step if measured else 0,
        ),
        "recipe": methods.paragraph(one.settings, 0),  # runs that share it need one paragraph
        "verdicts": findings.verdicts(one, measured),
        "advice": findings.advice(one, measured),
        "stages": [
            _stage(one.route(stage), stage, by_stage[stage])
            for stage in sorted(worst[:MOST_DETAILED])
        ],
        "has_only_counts": measured and not measured.results,
    }


def _rate(label: str, seeds: list[History], measurements: Measurements) -> dict[str, Any]:
    """The clear rate of runs that differ only in their seed."""
    counts = [measured.counts for one in seeds if (measured := measurements[one.name])]
    settings = seeds[0].settings
    row = {"label": label, "stage": settings.stage, "obs": settings.obs, "runs": len(seeds)}
    row["target"] = settings.target
    if not counts:
        return row
    rate, low, high = measurement.over_seeds(counts)
    outcomes = sum((Counter(each.outcomes) for each in counts), Counter[str]())
    return row | {
        "rate": rate, "low": low, "high": high, "seeds": len(counts),
        "episodes": sum(each.episodes for each in counts),
        "failures": [(name, count) for name, count in outcomes.most_common() if name != "clear"],
    }  # fmt: skip


def _grid(histories: list[History]) -> list[dict[str, Any]]:
    """A campaign's tiles: one for each stage and set of settings, with its stored results."""
    measurements = {one.name: measurement.stored(one.run) for one in histories}
    tiles = []
    for stage in sorted({one.settings.stage for one in histories}):
        groups = history.groups([one for one in histories if one.settings.stage == stage])
        for label, seeds in groups.items():
            chart = curves.Chart(stage, "clear_rate", marks_evaluations=True)
            tile = _rate(label if len(groups) > 1 else "", seeds, measurements)
            tiles.append(tile | {"chart": _chart(chart, {label: seeds})})
    return tiles


def _measure(histories: list[History]) -> Measurements:
    """Each run's measurement. Only the first few runs are played, to bound the report's time."""
    measurements = {}
    for index, one in enumerate(histories):
        measured = measurement.stored(one.run)
        if index < (MOST_DETAILED if measured else MOST_PLAYED):
            measured = measurement.measure(one.run)
        measurements[one.name] = measured
    return measurements


def _settings(histories: list[History]) -> list[dict[str, Any]]:
    rows = []
    for key in Settings.model_fields:
        values = [getattr(one.settings, key) for one in histories]
        shown = [history.shown(value) for value in values]
        rows.append({"key": key, "shown": shown, "differs": len(set(values)) > 1})
    return rows


def write(path: Path, histories: list[History], as_grid: bool) -> None:
    """Report on some runs: side by side, or as a campaign's grid of stages."""
    page: dict[str, Any] = {"names": [one.name for one in histories]}
    page["line_label"] = curves.line_label(histories)
    page["settings"] = _settings(histories)
    if as_grid:
        page["grid"] = _grid(histories)
    else:
        groups = history.groups(histories)
        # One seed of each group comes first, so that each setting gets its findings.
        ranked = [one for seeds in zip_longest(*groups.values()) for one in seeds if one]
        measurements = _measure(ranked)
        counts = {name: each.counts if each else None for name, each in measurements.items()}
        rates = (_rate(label, seeds, measurements) for label, seeds in groups.items())
        page["rates"] = [
            a | b for a, b in zip(comparison.rows(histories, counts), rates, strict=True)
        ]
        page["legend"] = [(label, curves.colour(index)) for index, label in enumerate(groups)]
        page["learning"] = [_chart(chart, groups) for chart in curves.LEARNING]
        logged = (c for c in curves.HEALTH if any(one.has_values(c.column) for one in histories))
        page["health"] = [_chart(chart, groups) for chart in logged]
        page["runs"] = [_details(one, measurements[one.name]) for one in ranked[:MOST_DETAILED]]
    _render(path, page)


def write_failures(path: Path, players: Mapping[str, Agent], protocol: Protocol) -> None:
    """A page with only the maps, for agents that need have no run."""
    runs = []
    for stage, agent in players.items():
        played = agent.play(protocol.model_copy(update={"stage": stage}))
        results = [episode.result for episode in played]
        clears = (
            f"It cleared {sum(r.cleared for r in results)} of {len(results)} episodes of {stage}."
        )
        observations = [clears, *findings.commonest_failure(results)]
        runs.append({"observations": observations, "stages": [_stage(None, stage, results)]})
    name = next(iter(players.values())).name
    _render(path, {"names": [name], "runs": runs, "departures": protocol.departures})


def _render(path: Path, page: dict[str, Any]) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("mariorl", "show"), autoescape=True)
    sizes = {"row_pixels": _ROW_PIXELS, "row_height": panorama.HEIGHT}
    sizes |= {"most_detailed": MOST_DETAILED, "most_played": MOST_PLAYED}
    files.write(path, pages.get_template("report.html").render(page, marks=MARKS, **sizes))
