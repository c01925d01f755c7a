"""Saying in plain words how a run's best weights play, and what to try."""

import math
from statistics import fmean

from mariorl.envs.episodes import Result
from mariorl.evaluation.scores import wilson
from mariorl.nes.state import SCREEN_HEIGHT
from mariorl.show.history import History
from mariorl.show.measurement import Measurement

_NEARBY = 48  # pixels either way that count as the same place
_RECENT_UPDATES = 20
_GOOD_RATE = 0.9  # what advice aims for in a run that has no target
_PHRASES = {
    "pit": "falls into the pit", "hit": "hits by an enemy or by fire", "stall": "standing stuck",
    "loop": "wrong turns in the maze", "timeout": "the clock running out", "warp": "warps",
}  # fmt: skip


def ending(result: Result) -> str:
    """The outcome, with a death told apart as `pit` or `hit`."""
    if result.outcome != "death":
        return result.outcome
    return "pit" if result.y >= SCREEN_HEIGHT else "hit"


def _largest_cluster(failures: list[Result]) -> list[Result]:
    """The most failures of one kind in one place."""

    def kind(result: Result) -> tuple[str, int, str]:
        return result.start.stage, result.area, ending(result)

    def near(centre: Result) -> list[Result]:
        return [r for r in failures if abs(r.x - centre.x) <= _NEARBY and kind(r) == kind(centre)]

    return max(map(near, failures), key=len)


def _recent(history: History, column: str) -> float:
    """The mean of a column over the last updates that have a value for it."""
    values = [row[column] for row in history.metrics if not math.isnan(row[column])]
    return fmean(values[-_RECENT_UPDATES:] or [math.nan])


def observations(history: History, measured: Measurement | None) -> list[str]:
    """What the published episodes show."""
    if not measured:
        return ["The run has no best weights yet."]
    counts = measured.counts
    low, high = wilson(counts.clears, counts.episodes)
    said = [
        f"The best weights, from step {measured.step:,}, cleared {counts.clears} of "
        f"{counts.episodes} episodes from {history.settings.obs}: {counts.rate:.0%} (95% interval "
        f"{low:.0%} to {high:.0%}). These are episodes of mariorl eval, which training never uses."
    ]
    if failures := [result for result in measured.results if not result.cleared]:
        cluster = _largest_cluster(failures)
        where = f"x={fmean(result.x for result in cluster):.0f} in {cluster[0].start.stage}"
        said.append(
            f"{len(cluster) / len(failures):.0%} of failures ({len(cluster)} of {len(failures)}) "
            f"are {_PHRASES.get(ending(cluster[0]), 'other endings')} at {where}."
        )
    return said


def advice(history: History, measured: Measurement | None) -> list[str]:
    """What to try, most useful first."""
    if not measured:
        return []
    settings, counts = history.settings, measured.counts
    poor = counts.lowest_rate < (settings.target or _GOOD_RATE)
    stuck = sum(counts.outcomes.get(name, 0) for name in ("stall", "loop")) > counts.episodes / 3
    late = measured.step >= 0.7 * max((row["step"] for row in history.metrics), default=0)
    praise = (
        f"These episodes meet the target of {settings.target:.0%}."
        if settings.target
        else "The agent seldom fails."
    )
    tips = {
        f"{praise} Film it with mariorl record.": not poor,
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
