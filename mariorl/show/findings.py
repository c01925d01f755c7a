"""Saying in plain words what a run's logs show, and what to try."""

import math
from collections import Counter
from statistics import fmean

from mariorl.evaluation.scores import wilson
from mariorl.nes.state import SCREEN_HEIGHT
from mariorl.runs.tables import Row
from mariorl.show.history import History

_NEARBY = 48  # pixels either way that count as the same place
_RECENT_UPDATES = 20
_PHRASES = {
    "pit": "falls into the pit", "hit": "hits by an enemy or by fire", "stall": "standing stuck",
    "loop": "wrong turns in the maze", "timeout": "the clock running out", "warp": "warps",
}  # fmt: skip


def ending(episode: Row) -> str:
    """The outcome, with a death told apart as `pit` or `hit`."""
    if episode["outcome"] != "death":
        return str(episode["outcome"])
    return "pit" if episode["y"] >= SCREEN_HEIGHT else "hit"


def _worst_place(failures: list[Row]) -> list[Row]:
    def near(centre: Row) -> list[Row]:
        kind = (centre["stage"], centre["area"], ending(centre))
        alike = (row for row in failures if (row["stage"], row["area"], ending(row)) == kind)
        return [row for row in alike if abs(row["x"] - centre["x"]) <= _NEARBY]

    return max(map(near, failures[:500]), key=len)


def _recent(history: History, column: str) -> float:
    values = [row[column] for row in history.metrics[-_RECENT_UPDATES:]]
    return fmean([value for value in values if not math.isnan(value)] or [math.nan])


def observations(history: History) -> list[str]:
    """What the data shows."""
    if not (best := history.best):
        return ["The run has no evaluation yet."]
    clears, episodes = int(best["clears"]), int(best["episodes"])
    low, high = wilson(clears, episodes)
    said = [
        f"The best weights, from step {best['step']:,} after {best['seconds'] / 60:.1f} minutes, "
        f"cleared {clears} of {episodes} episodes from {history.settings.obs} (95% interval "
        f"{low:.0%} to {high:.0%}). These episodes chose those weights, so they flatter them: "
        "publish what mariorl eval gives."
    ]
    if failures := [row for row in history.episodes if row["outcome"] != "clear"]:
        place = _worst_place(failures)
        where = f"x={fmean(row['x'] for row in place):.0f} in {place[0]['stage']}"
        said.append(
            f"{len(place) / len(failures):.0%} of failures ({len(place)} of {len(failures)}) are "
            f"{_PHRASES.get(ending(place[0]), 'other endings')} at {where}."
        )
    return said


def advice(history: History) -> list[str]:
    """What to try, most telling first."""
    if not (best := history.best):
        return []
    settings, poor = history.settings, best["clear_rate"] < (history.settings.target or 0.9)
    endings = Counter(map(ending, history.episodes))
    stuck = endings["stall"] + endings["loop"] > len(history.episodes) / 3
    late = best["step"] >= 0.7 * history.evaluations[-1]["step"]
    tips = {
        "The agent has met its target. Measure it with mariorl eval, then film it with mariorl "
        "record.": not poor,
        "The best weights are among the last, so it was probably still improving. Go on with "
        "--resume and a larger --minutes or --steps.": poor and late,
        "The policy has stopped trying new things while it still fails. Raise ent_coef.": (
            poor and _recent(history, "entropy") < 0.1
        ),
        "Each update moves the policy a long way (KL above 0.05). Lower learning_rate.": (
            poor and _recent(history, "approx_kl") > 0.05
        ),
        "The critic explains little of the returns, so advantages are noisy. Raise n_envs.": (
            poor and _recent(history, "explained_variance") < 0.2
        ),
        "Episodes all start from the beginning, so hard places get little practice. Train on the "
        "fast engine with route=true.": poor and not settings.route,
        "The agent often gets stuck and has no left button with which to back off. Try --actions "
        "simple.": stuck and settings.actions == "right",
        "Pixels are the slower way to learn. If they are not the point, try --obs tiles.": (
            poor and settings.obs == "pixels"
        ),
    }
    return [tip for tip, applies in tips.items() if applies] or [
        "Training looks healthy but has levelled off. Try another --seed with a larger budget."
    ]
