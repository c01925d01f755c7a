"""The options of `record`, checked."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mariorl.config.fields import MAX_EPISODES, Count, Episodes, Model
from mariorl.errors import InputError

MOST_TRIES, MOST_GHOSTS = 100, 100


class RecordOptions(Model):
    """Which episodes to record, and in what format."""

    episodes: Episodes | None = None
    episode: Annotated[Count, Field(lt=MAX_EPISODES)] | None = None
    until_clear: bool = False
    quickest: Annotated[Count, Field(ge=1, le=1000)] | None = None
    trim: bool = False
    game: bool = False
    ghosts: Annotated[Count, Field(ge=2, le=MOST_GHOSTS)] | None = None
    gif: bool = False
    mute: bool = False
    overlay: bool = False
    scale: Annotated[Count, Field(ge=1, le=8)] | None = None

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.episode is not None and (self.episodes or self.until_clear):
            raise InputError("--episode films one episode: leave out --episodes and --until-clear")
        if self.quickest and (self.episode is not None or self.ghosts):
            raise InputError("--quickest picks its own episode: leave out --episode and --ghosts")
        if self.game and (self.ghosts or self.gif or self.overlay):
            raise InputError("--game makes one long MP4: leave out --ghosts, --gif and --overlay")
        others = self.episodes or self.episode is not None or self.until_clear or self.overlay
        if self.ghosts and others:
            raise InputError(
                "--ghosts films its own episodes in one picture: "
                "leave out --episode, --episodes, --until-clear and --overlay"
            )
        return self

    @property
    def clears(self) -> int:
        """Of how many clears the quickest is filmed, or 0 to film every episode."""
        return self.quickest or int(self.until_clear)

    @property
    def tries(self) -> int:
        """How many episodes may be played."""
        return self.episodes or (max(MOST_TRIES, 10 * self.clears) if self.clears else 1)

    @property
    def suffix(self) -> str:
        """The suffix of the video's file."""
        return ".gif" if self.gif else ".mp4"

    @property
    def zoom(self) -> int:
        """How many times the picture is enlarged."""
        return self.scale or (1 if self.gif else 2 if self.game else 3)
