"""The clear rate that a report gives a run's best weights.

It always comes from the published seeds. The evaluations in a run's logs chose those weights, so
they overstate the rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from mariorl.config.game import Protocol
from mariorl.envs.episodes import Result
from mariorl.errors import InputError
from mariorl.evaluation import agents, measuring
from mariorl.evaluation.scores import Score
from mariorl.game.level import Level
from mariorl.report.history import History
from mariorl.runs import checkpoints
from mariorl.runs.folder import RESULT, Run

EPISODES = 100  # in all, shared between a run's stages
_MIN_EPISODES_PER_STAGE = 10
_MOST_PLAYED = 480
_MOST_REPLAYED = 1000  # episodes of a `result.json`; more would keep the reader waiting


@dataclass(frozen=True)
class Published:
    """Some published episodes of a run's best weights."""

    step: int
    score: Score
    stage: str
    unseen: bool | None = False
    checked: int = 0
    """How many of them nes-py has played or replayed."""
    results: Sequence[Result] = ()
    """The very episodes that were counted, or none if only their counts are known."""

    @classmethod
    def of(cls, summary: dict[str, Any], results: Sequence[Result] = ()) -> "Published":
        """Read what `eval --json` prints."""
        score, checked = Score.model_validate(summary), summary.get("episodes_on_nespy", 0)
        return cls(summary["step"], score, summary["stage"], summary["unseen"], checked, results)


type Measurements = dict[str, Published | None]
"""By the name of the run."""


def stored(run: Run) -> Published | None:
    """What `result.json` says, if the run has one that is of its present best weights."""
    if not (result := run.result()) or not run.checkpoint("best").exists():
        return None
    best = checkpoints.load(run)
    # An older result has only its step, but training has always begun by deleting it.
    if result.get("step") != best.state.step or result.get("weights", best.digest) != best.digest:
        return None
    try:
        return Published.of(result | {"stage": run.settings().stage, "unseen": False})
    except ValidationError:
        raise InputError(
            f"{run.file(RESULT)} is damaged: use an intact copy, or delete it"
        ) from None


def episodes_of_each(levels: Sequence[Level]) -> int:
    """Each level's share of a report's episodes."""
    return (
        EPISODES
        if len(levels) == 1
        else max(
            EPISODES // len(levels), min(_MIN_EPISODES_PER_STAGE, _MOST_PLAYED // len(levels)), 1
        )
    )


def played(run: Run) -> Published | None:
    """The run's published episodes, played on the fast engine, or None if it cannot be played.

    `result.json` has the last word on the counts. It holds no places, so its episodes are played
    again for those, and are kept only if they end as it says.
    """
    if not run.checkpoint("best").exists() or run.settings().network == "custom":
        return None
    recorded, agent = stored(run), agents.load(run)
    stages = agent.settings.levels
    each = episodes_of_each(stages)
    if recorded:
        if recorded.score.episodes > _MOST_REPLAYED:
            return recorded
        each = max(recorded.score.episodes // len(stages), 1)
    team, protocol = dict.fromkeys(stages, agent), Protocol(episodes=each)
    measured = measuring.measure(team, protocol, check=not recorded)
    fresh = Published.of(measured.summary(), measured.results)
    if recorded and recorded.score == fresh.score:
        return replace(recorded, results=fresh.results)
    return recorded or fresh


def of(histories: list[History], most_played: int, most_replayed: int = 0) -> Measurements:
    """Each run's episodes. Only the first few runs are played, to bound a report's time."""
    found = {one.name: stored(one.run) for one in histories}
    for index, one in enumerate(histories):
        if index < (most_replayed if found[one.name] else most_played):
            found[one.name] = played(one.run)
    return found
