"""Saying in plain words how a run's best weights play, and what to try."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from mariorl.config.game import Protocol
from mariorl.envs.episodes import Result
from mariorl.evaluation import agents, measuring
from mariorl.evaluation.scores import Score, wilson
from mariorl.game.level import Level
from mariorl.nes.state import SCREEN_HEIGHT
from mariorl.report import published
from mariorl.report.history import History
from mariorl.report.published import Published
from mariorl.runs.folder import Run
from mariorl.training import teachers

_NEARBY = 48  # pixels either way that count as the same place
_RECENT_UPDATES = 20
_GOOD_RATE = 0.9  # what advice aims for in a run that has no target
_GAP = 0.2  # by which training's clear rate is plainly above the agent's
_LOW_KL, _HIGH_KL, _LOW_ENTROPY, _NEARLY_RANDOM, _LOW_VARIANCE = 2e-5, 0.05, 0.1, 0.95, 0.2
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

    def kind(result: Result) -> tuple[Level, int, str]:
        return result.start.level, result.area, ending(result)

    def near(centre: Result) -> list[Result]:
        return [r for r in failures if abs(r.x - centre.x) <= _NEARBY and kind(r) == kind(centre)]

    return max(map(near, failures), key=len)


def _recent(history: History, column: str) -> float:
    """The mean of a column over the last updates that have a value for it."""
    values = [row[column] for row in history.metrics if not math.isnan(row[column])]
    return fmean(values[-_RECENT_UPDATES:] or [math.nan])


def _typical(history: History, column: str) -> float:
    """The median of a column over the whole run, since its end is annealed."""
    values = [row[column] for row in history.metrics if not math.isnan(row[column])]
    return float(median(values or [math.nan]))


def observations(history: History, measured: Published | None) -> list[str]:
    """What the published episodes show."""
    if not measured:
        if history.settings.network == "custom":
            return ["Its network is not in the run, so measure it with mariorl.evaluate in Python."]
        return ["The run has no best weights yet."]
    score = measured.score
    low, high = wilson(score.clears, score.episodes)
    return [
        f"The best weights, from step {measured.step:,}, cleared {score.clears} of "
        f"{score.episodes} episodes from {history.settings.obs}: {score.rate:.0%} (95% interval "
        f"{low:.0%} to {high:.0%}). These are episodes of mariorl eval, which training never uses.",
        *commonest_failure(measured.results),
    ]


def commonest_failure(results: Sequence[Result]) -> list[str]:
    """A sentence on where most failures are, if there are any."""
    if len(failures := [result for result in results if not result.cleared]) < 2:
        return []
    if len(cluster := _largest_cluster(failures)) == 1:
        return ["No two of its failures are of one kind and in one place."]
    where = f"x={fmean(result.x for result in cluster):.0f} in {cluster[0].start.level.name}"
    return [
        f"{len(cluster) / len(failures):.0%} of failures ({len(cluster)} of {len(failures)}) "
        f"are {_PHRASES.get(ending(cluster[0]), 'other endings')} at {where}."
    ]


def _is_poor(history: History, measured: Published) -> bool:
    return measured.score.lowest_rate < (history.settings.target or _GOOD_RATE)


def verdicts(history: History, measured: Published | None) -> dict[str, str]:
    """What each plot of PPO's health says, by its column. One with no values has no entry."""
    entropy, variance = _recent(history, "entropy"), _recent(history, "explained_variance")
    kl, random = _typical(history, "approx_kl"), math.log(len(history.settings.buttons))
    poor = measured is not None and _is_poor(history, measured)
    said = {
        "entropy": (
            f"Still near {random:.2f}, which is random play. The policy has hardly chosen anything."
            if entropy > _NEARLY_RANDOM * random
            else f"Low, at {entropy:.2f}. The policy tries little new, though it still fails."
            if entropy < _LOW_ENTROPY and poor
            else f"Healthy. It is {entropy:.2f}, and random play would have {random:.2f}."
        ),
        "approx_kl": (
            f"Too small, at about {kl:.1g}. An update hardly changes the policy."
            if kl < _LOW_KL
            else f"Too large, at about {kl:.1g}. An update can undo what was learned."
            if kl > _HIGH_KL
            else f"Healthy. At about {kl:.1g}, each update is a small but real change."
        ),
        "explained_variance": (
            f"Low, at {variance:.2f}. The critic cannot yet tell good situations from bad ones."
            if variance < _LOW_VARIANCE
            else f"Healthy. At {variance:.2f} of a possible 1, the critic foresees the reward."
        ),
        "student_kl": (
            f"At {_recent(history, 'student_kl'):.2f}. At 0, the student would act exactly as its "
            "teacher does. It rises when the student starts to play, or the teacher changes."
        ),
    }
    return {key: text for key, text in said.items() if not math.isnan(_recent(history, key))}


def lag(run: Run, student: Score | None = None) -> list[str]:
    """What to do, if a run's best weights clear far less often than their teacher."""
    if not (team := teachers.team(run)):
        return []
    protocol = Protocol(episodes=published.episodes_of_each(list(team)))
    taught = Score.of(measuring.measure(team, protocol, check=False).results).rate
    if not student and taught > _GAP:
        own = dict.fromkeys(team, agents.load(run))
        student = Score.of(measuring.measure(own, protocol, check=False).results)
    if not student or taught - student.rate <= _GAP:
        return []
    return [
        f"The pixel agent clears {student.rate:.0%}, and its teacher {taught:.0%}: the student has "
        "not caught up. Go on with --resume and a larger --minutes or --steps."
    ]


def advice(history: History, measured: Published | None) -> list[str]:
    """What to try, most useful first. Training longer is advised only if nothing is wrong."""
    if not measured:
        return []
    settings, score, kl = history.settings, measured.score, _typical(history, "approx_kl")
    if not _is_poor(history, measured):
        target = settings.target
        praise = (
            f"These episodes meet the target of {target:.0%}."
            if target
            else "The agent seldom fails."
        )
        return [f"{praise} Film it with mariorl record."]
    if behind := lag(history.run, score):
        return behind
    stuck = sum(score.outcomes.get(name, 0) for name in ("stall", "loop")) > score.episodes / 3
    rate = f"learning_rate, which is {settings.learning_rate:g} in this run"
    if kl < _LOW_KL or kl > _HIGH_KL:  # the other signs follow from this one
        if kl < _LOW_KL:
            return [
                f"The updates are too small to learn from, however long it trains. Raise {rate}."
            ]
        return [f"Each update moves the policy a long way (KL above {_HIGH_KL}). Lower {rate}."]
    late = measured.step >= 0.7 * max((row["step"] for row in history.metrics), default=0)
    lags = _recent(history, "clear_rate") > score.rate + _GAP
    too_sure = stuck and lags and settings.average and not settings.teacher
    tips = {
        "The saved agent often stands stuck where training, which tries more random moves, gets "
        "past. It needs a move that it thinks unlikely, and being decisive makes that rarer still. "
        "More training teaches it the move: go on with --resume and a larger --steps.": too_sure,
        "Episodes all start from the beginning, so hard places get little practice. Train on the "
        "fast engine with route=true.": not settings.route,
        "The agent often gets stuck and has no left button with which to back off. Try --actions "
        "simple.": stuck and settings.actions == "right",
        "The policy has stopped trying new things while it still fails. Raise ent_coef.": (
            _recent(history, "entropy") < _LOW_ENTROPY
        ),
        "The best weights are among the last, so it was probably still improving. Go on with "
        "--resume and a larger --minutes or --steps.": late and not too_sure,
        "The critic explains little of the reward, so advantages are noisy. Raise n_envs.": (
            _recent(history, "explained_variance") < _LOW_VARIANCE
        ),
        "Pixels are the slower way to learn. If they are not the point, try --obs tiles.": (
            settings.obs == "pixels"
        ),
    }
    return [tip for tip, applies in tips.items() if applies] or [
        "Training looks healthy but has levelled off. Try another --seed with a larger budget."
    ]
