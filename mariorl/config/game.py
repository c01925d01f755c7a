"""The settings of the game, and of the protocol under which an agent plays it."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mariorl.config.fields import (
    INHERITED,
    Actions,
    Count,
    Engine,
    Episodes,
    IdleFrames,
    Model,
    Name,
    Needs,
    Observation,
    Off,
    Rate,
    Seed,
    Stages,
    Sticky,
    Weight,
)
from mariorl.errors import InputError
from mariorl.game import actions as action_sets
from mariorl.game.level import Level
from mariorl.levels import selection
from mariorl.levels.selection import Selection

STANDARD_PATIENCE = 1800
PIXELS = Needs("obs=pixels", lambda run: run.obs == "pixels")
_TextbookWeight = Annotated[Weight, Needs("reward=textbook", lambda run: run.reward == "textbook")]
_Screen = Literal["foveated", "planes", "contrast", "cropped", "whole"]
ProgressWeight = Annotated[Weight, Needs("reward=progress", lambda run: run.reward == "progress")]


class GameSettings(Model):
    """What an engine needs to know."""

    stage: Annotated[Stages, INHERITED] = selection.select("1-1")
    """Stages or levels: `1-1`, `1-1,1-2`, `1-1..2-4`, `all`, `my.txt`, `G0..G9` or `generated`."""
    engine: Engine = "fast"
    """`fast` or `nespy`."""
    obs: Annotated[Observation, INHERITED] = "pixels"
    """What the policy sees: `pixels` or `tiles`, or for an agent of your own, `rgb`."""
    screen: Annotated[_Screen, Name, PIXELS, INHERITED] = "contrast"
    """`foveated`, `planes`, `contrast`, `cropped` or `whole`. Unset, a student gets its own."""
    max_pool: Annotated[bool, PIXELS, INHERITED] = False
    """Show the brighter of a step's last two frames, pixel by pixel."""
    rich_tiles: Annotated[bool, INHERITED] = False
    """Tiles also show kinds of enemy, danger above and being stuck. Unset, on for `conv`."""
    actions: Actions = "simple"
    """`right`, `simple`, `complex` or a list. Unset, `simple`, or `complex` if a stage needs it."""
    frame_skip: Annotated[Count, Field(ge=1, le=600), INHERITED] = 4
    """Frames in a step. In `train`, up to 16."""
    sticky: Sticky = 0.25
    """The chance, on each frame, that the last frame's buttons are held instead."""
    idle_frames: IdleFrames = 30
    """An episode first waits from 0 to this many frames."""
    patience: Annotated[Annotated[Count, Field(ge=60, le=10**6)] | None, Off] = 400
    """Frames without progress that end a training episode, or `off`."""
    reward: Annotated[Literal["progress", "classic", "textbook"], Name] = "progress"
    """`progress`, `classic` or `textbook`."""
    progress_reward: ProgressWeight = 0.3
    """`progress` reward: paid for each 100 pixels of new ground."""
    clear_reward: ProgressWeight = 2.0
    """`progress` reward: paid for a clear."""
    failure_penalty: ProgressWeight = 5.0
    """`progress` reward: charged for any other ending."""
    waiting_cost: ProgressWeight = 0.01
    """`progress` reward: charged for each step without progress."""
    jump_bonus: _TextbookWeight = 0.0
    """`textbook` reward: paid on each frame of right+A. The tutorial suggests 0.5."""
    still_penalty: _TextbookWeight = 0.0
    """`textbook` reward: charged on each frame with x unchanged. The tutorial suggests 0.3."""
    gamma: Rate = 0.99
    """The discount."""

    @property
    def levels(self) -> tuple[Level, ...]:
        """The stages and levels, one by one."""
        return selection.select(self.stage).levels

    @property
    def is_endless(self) -> bool:
        """Whether training draws on the supply of generated levels, and never on `levels`."""
        return self.stage == selection.ENDLESS

    @property
    def follows_mario(self) -> bool:
        """Whether the picture finds Mario on the screen, and moves with him."""
        return self.screen in ("foveated", "planes")

    @property
    def buttons(self) -> tuple[int, ...]:
        """The controller byte of each action."""
        return action_sets.parse(self.actions)

    @property
    def steps_per_second(self) -> float:
        """At the game's own speed."""
        return self.levels[0].frames_per_second / self.frame_skip

    @model_validator(mode="after")
    def _check_picture(self) -> Self:
        if self.follows_mario and self.max_pool:
            raise InputError(f"screen={self.screen} is of one frame: unset max_pool or screen")
        if self.obs == "rgb" and (self.max_pool or self.screen != "contrast"):
            raise InputError("obs=rgb is the screen as it is: unset max_pool and screen")
        return self


class Protocol(Model):
    """How episodes are played for a clear rate. The defaults are the standard protocol."""

    stage: Stages | None = None
    """Unset, the stages that the agent trained on."""
    episodes: Episodes = 20
    """Of each stage."""
    seed: Seed = 0
    engine: Engine = "fast"
    deterministic: bool = False
    """Take the likeliest action instead of sampling one."""
    sticky: Sticky = 0.25
    idle_frames: IdleFrames = 30

    max_calls: Annotated[Count, Field(ge=1)] | None = None
    """Of the agent, in an episode. One that needs more ends as `unfinished`, and is no clear."""

    game: bool = False
    """Whether an episode is a playthrough of the whole game."""

    @property
    def departures(self) -> list[str]:
        """How this differs from the standard protocol."""
        standard = Protocol()
        changes = {
            "the likeliest action, not a sampled one": self.deterministic,
            f"sticky actions at {self.sticky:g}": self.sticky != standard.sticky,
            f"up to {self.idle_frames} idle frames": self.idle_frames != standard.idle_frames,
            f"up to {self.max_calls} calls in an episode": self.max_calls is not None,
        }
        return [change for change, applies in changes.items() if applies]

    @model_validator(mode="after")
    def _check_calls(self) -> Self:
        if self.max_calls and (self.game or self.engine != "fast"):
            raise InputError(
                "max_calls is for stages on the fast engine: leave out game and engine"
            )
        return self

    def levels(self, usual: tuple[Level, ...]) -> tuple[Level, ...]:
        """The levels that are asked for, or else the usual ones."""
        return selection.select(self.stage).levels if self.stage else usual

    def settings(self, agent: GameSettings, levels: Sequence[Level] = ()) -> GameSettings:
        """The game in which to test an agent that trained in the given one."""
        values = agent.model_dump(include=set(GameSettings.model_fields))
        values |= self.model_dump(include=set(GameSettings.model_fields), exclude_none=True)
        values["stage"] = Selection(levels) if levels else agent.stage
        return GameSettings.model_validate(values | {"patience": STANDARD_PATIENCE})
