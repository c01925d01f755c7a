"""The types of settings' values, each of which reads what people type and checks its range."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from mariorl.config import parse
from mariorl.game import actions as action_sets
from mariorl.levels import selection

MAX_EPISODES = 100_000


def _name(value: Any) -> Any:
    return unicodedata.normalize("NFKC", value).strip().lower() if isinstance(value, str) else value


def _off(value: Any) -> Any:
    return None if value is False or _name(value) in ("off", "none") else value


def _actions(value: Any) -> str:
    """Also from gym-super-mario-bros's form, a list such as [["NOOP"], ["right", "A"]]."""
    if isinstance(value, list | tuple):
        parts = (
            "+".join(map(str, part)) if isinstance(part, list | tuple) else part for part in value
        )
        value = ",".join(str(part) or "none" for part in parts)
    return action_sets.describe(action_sets.parse(_name(str(value))))


Name = BeforeValidator(_name)
Off = BeforeValidator(_off)  # "off" is None, for which TOML has no word
Count = Annotated[int, BeforeValidator(parse.count)]
Rate = Annotated[float, BeforeValidator(parse.rate)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e3)]
Steps = Annotated[Count, Field(ge=1, le=10**12)]
Seed = Annotated[Count, Field(lt=2**32)]
Episodes = Annotated[Count, Field(ge=1, le=MAX_EPISODES)]
IdleFrames = Annotated[Count, Field(le=600)]
Sticky = Annotated[Rate, Field(lt=1)]
Stages = Annotated[str, PlainValidator(lambda value: selection.select(value))]
Actions = Annotated[str, BeforeValidator(_actions)]
Engine = Annotated[Literal["fast", "nespy"], Name]
Observation = Annotated[Literal["pixels", "tiles", "rgb"], Name]


class Mark(Enum):
    """What may be done with a setting."""

    ADJUSTABLE = "It may change when a run resumes."
    INHERITED = "A run that starts from another's weights takes it from that run, unless told."
    INCIDENTAL = "It defines no experiment."


ADJUSTABLE, INHERITED, INCIDENTAL = Mark


@dataclass(frozen=True)
class Needs:
    """A condition on a run's settings, without which one of them has no effect."""

    text: str
    is_met: Callable[[Any], bool]


class Model(BaseModel):
    """Settings cannot change once checked, and an unknown key is a mistake."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def marked(cls, mark: "Mark") -> set[str]:
        """The settings that carry a mark."""
        return {key for key, field in cls.model_fields.items() if mark in field.metadata}
