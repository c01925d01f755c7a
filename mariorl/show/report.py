"""The report: one HTML file that needs no network and runs no script."""

import base64
import tempfile
from pathlib import Path
from typing import Any

import jinja2

from mariorl import files
from mariorl.config.settings import Settings
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.envs.replay import Replay
from mariorl.evaluation.scores import wilson
from mariorl.game.tapes import Tape
from mariorl.runs.tables import Row
from mariorl.show import curves, findings, history, panorama, video
from mariorl.show.history import History

MOST_DETAILED = 4  # runs, or stages of one run, that get a map and a video
MARKS = {
    "clear": "#17c964", "pit": "#ff2d55", "hit": "#ff9f0a", "stall": "#ffe600", "loop": "#bf5af2",
    "timeout": "#64d2ff", "warp": "#ffffff",
}  # fmt: skip
_SLIVER = 64  # too few pixels for a row of their own, and beyond anywhere that Mario got to
_ROW_PIXELS = 1280  # of a stage, in one row of its map


def _embedded(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _chart(chart: curves.Chart, groups: curves.Groups) -> dict[str, str]:
    image = _embedded("image/svg+xml", curves.svg(chart, groups))
    return {"image": image, "text": f"{chart.title} against {chart.against}"}


def _film(tape: Tape) -> dict[str, Any]:
    replay = Replay(tape, "fast")
    with tempfile.TemporaryDirectory() as scratch:
        video.write(path := Path(scratch, "best.mp4"), (frame.screen for frame in replay.film()))
        poster = panorama.png(Replay(tape, "fast").emulator.screen())
        images = {"video": _embedded("video/mp4", path.read_bytes())}
        return images | {"poster": _embedded("image/png", poster)} | replay.summary()


def _mark(episode: Row, left: int) -> dict[str, Any]:
    """Mario's middle, in a row of the map. A fall is marked at the bottom edge."""
    x, y = episode["x"] + 8 - left, episode["y"] + 24 - STATUS_BAR_LINES
    y = min(max(y, 8), panorama.HEIGHT - 8)
    return {"x": x, "y": y, "ending": findings.ending(episode), "at": episode["x"]}


def _map(one: History, stage: str, tapes: list[Tape]) -> list[dict[str, Any]]:
    """The stage in rows, each with the episodes that ended in it."""
    rows = []
    for area, strip in panorama.stitch(tapes).items():
        ended = [row for row in one.episodes if (row["stage"], row["area"]) == (stage, area)]
        for left in range(panorama.first_seen(strip), strip.shape[1] - _SLIVER, _ROW_PIXELS):
            piece = strip[:, left : left + _ROW_PIXELS]
            marks = [mark for row in ended if 0 <= (mark := _mark(row, left))["x"] < _ROW_PIXELS]
            image = _embedded("image/png", panorama.png(piece))
            rows.append({"image": image, "left": left, "width": piece.shape[1], "marks": marks})
    return rows


def _details(one: History) -> dict[str, Any]:
    def rate(stage: str) -> int:
        return sum(row["stage"] == stage and row["outcome"] == "clear" for row in one.episodes)

    stages = []
    for stage in sorted(sorted(one.settings.stages, key=rate)[:MOST_DETAILED]):
        if best := one.best_tape(stage):
            tapes = [tape for tape in (best, one.route(stage)) if tape]
            stages.append({"name": stage, "map": _map(one, stage, tapes), "film": _film(best)})
    said = {"observations": findings.observations(one), "advice": findings.advice(one)}
    return {"name": one.run.name, "stages": stages, **said}


def _tile(stage: str, histories: list[History]) -> dict[str, Any]:
    """A stage in a campaign's grid: its published episodes, pooled over seeds."""
    results = [one.result for one in histories if one.result]
    clears, episodes = (sum(int(r.get(key, 0)) for r in results) for key in ("clears", "episodes"))
    tile = {"stage": stage, "runs": len(histories), "episodes": episodes}
    if 0 <= clears <= episodes > 0:
        tile |= {"rate": clears / episodes, "interval": wilson(clears, episodes)}
    chart = _chart(curves.Chart(stage, "evaluations", "clear_rate"), history.groups(histories))
    return tile | {"chart": chart, "worst": findings.observations(histories[0])[1:]}


def _settings(histories: list[History]) -> list[dict[str, Any]]:
    rows = []
    for key in Settings.model_fields:
        values = [getattr(one.settings, key) for one in histories]
        shown = ["off" if value is None else value for value in values]
        rows.append({"key": key, "shown": shown, "differs": len(set(values)) > 1})
    return rows


def write(path: Path, histories: list[History], as_grid: bool) -> None:
    """Report on some runs: side by side, or as a campaign's grid of stages."""
    page: dict[str, Any] = {"names": [one.run.name for one in histories]}
    page["settings"] = _settings(histories)
    if as_grid:
        stages = sorted({one.settings.stage for one in histories})
        page["grid"] = [
            _tile(s, [one for one in histories if one.settings.stage == s]) for s in stages
        ]
    else:
        groups = history.groups(histories)
        page["legend"] = [(label, curves.colour(index)) for index, label in enumerate(groups)]
        page["learning"] = [_chart(chart, groups) for chart in curves.LEARNING]
        page["health"] = [_chart(chart, groups) for chart in curves.HEALTH]
        page["runs"] = [_details(one) for one in histories[:MOST_DETAILED]]
    pages = jinja2.Environment(loader=jinja2.PackageLoader("mariorl", "show"), autoescape=True)
    sizes = {"row_pixels": _ROW_PIXELS, "row_height": panorama.HEIGHT, "most": MOST_DETAILED}
    files.write(path, pages.get_template("report.html").render(page, marks=MARKS, **sizes))
