"""Where a run's weights came from: its own training, and that of every run that fed into it."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field

from mariorl.config.fields import ADJUSTABLE, INCIDENTAL
from mariorl.config.settings import Settings
from mariorl.game.level import Level
from mariorl.levels import selection

_BUDGET = {"steps", "minutes", "target"}  # a run that is extended is still the same experiment


class Code(BaseModel, frozen=True):
    """A function or a class of the user's. It is only named, and never stored or run."""

    kind: Literal["reward function", "network", "callback"]
    name: str
    fingerprint: str


class Training(BaseModel, frozen=True):
    """What one run trained on, and with what, at any time since it began."""

    stage: str = ""
    levels: tuple[int, ...] = ()
    """Their keys. That of a text level is a hash of its bytes, whatever it is called."""
    aids: tuple[str, ...] = ()
    code: tuple[Code, ...] = ()
    earlier_settings: tuple[str, ...] = ()
    """Those that a resume changed, as `key=value`."""
    is_bundled: bool = False


class Ancestor(Training, frozen=True):
    """Weights that a run or one of its ancestors started from, or was taught by."""

    name: str
    weights: str
    """Their digest."""
    steps: Annotated[int, Field(ge=0, le=10**15)]
    role: Literal["init", "teacher"]


def aids_of(settings: Settings) -> tuple[str, ...]:
    """What a run has that plain PPO lacks."""

    def is_on(*keys: str) -> bool:
        return any(key not in settings.unused and getattr(settings, key) for key in keys)

    own = "teacher", "frozen_teachers", "route", "varied_starts", "big_starts", "average"
    used = {key: is_on(key) for key in own} | {
        "practice" if settings.route else "retries": is_on("practice", "final_practice"),
        "imitation": is_on("imitation_weight"),
        "stubbornness": is_on("stubborn_games", "pushing_penalty"),
        "priority": "sample_share" not in settings.unused and settings.sample_share < 1,
        "muon": settings.optimizer == "muon",
    }
    return tuple(aid for aid, is_used in used.items() if is_used)


class Lineage(Training, frozen=True):
    """A run's own training, and its ancestors, each once and the nearest first."""

    ancestors: tuple[Ancestor, ...] = ()
    is_known: bool = True
    """False if it or an ancestor kept no such record, so that some may be missing."""

    def trained(self, settings: Settings, code: Iterable[Code], before: Settings | None) -> Self:
        """With a stretch of training added, which follows one with the settings `before`."""
        keys = Settings.marked(ADJUSTABLE) - Settings.marked(INCIDENTAL) - _BUDGET
        old = (before or settings).model_dump(include=keys)
        changed = (
            f"{key}={value}" for key, value in old.items() if value != getattr(settings, key)
        )
        added = {"aids": aids_of(settings), "code": code, "earlier_settings": changed}
        merged = {k: tuple(dict.fromkeys((*getattr(self, k), *new))) for k, new in added.items()}
        return self.model_copy(update=merged).on(settings.stage)

    def on(self, stage: str) -> Self:
        """With the stages that it trains on. The endless supply holds none that can be named."""
        levels = () if stage == selection.ENDLESS else selection.select(stage).levels
        keys = tuple(level.key for level in levels)
        return self.model_copy(update={"stage": selection.brief(str(stage)), "levels": keys})

    def adopting(self, parent: "Lineage", **facts: Any) -> Self:
        """With a parent and all of its ancestors. The `facts` are the rest of an `Ancestor`."""
        first = Ancestor(**parent.model_dump(include=set(Training.model_fields)), **facts)
        ancestors: dict[str, Ancestor] = {}
        for each in (*self.ancestors, first, *parent.ancestors):
            ancestors.setdefault(each.weights, each)
        is_known = self.is_known and parent.is_known
        return self.model_copy(update={"ancestors": (*ancestors.values(),), "is_known": is_known})

    def is_unseen(self, level: Level) -> bool | None:
        """Whether neither the run nor any ancestor trained on a level, or None if unknown."""
        runs = self, *self.ancestors
        if any(level.key in each.levels for each in runs):
            return False
        if selection.may_be_supplied(level) and any(
            each.stage == selection.ENDLESS for each in runs
        ):
            return None
        return True if self.is_known else None

    @property
    def inherited_steps(self) -> int:
        """The steps of all ancestors."""
        return sum(ancestor.steps for ancestor in self.ancestors)


UNKNOWN = Lineage(is_known=False)
