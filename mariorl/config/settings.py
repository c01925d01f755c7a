"""A run's settings: those of the game and of each part of the recipe, under one set of names."""

from typing import Self

from pydantic import model_validator

from mariorl.config import recipe
from mariorl.config.fields import Needs
from mariorl.config.game import GameSettings
from mariorl.errors import InputError
from mariorl.game import stages

MAX_ROLLOUT_STEPS = 131_072
_LONGEST_STEP = 16  # frames
_HASTE = "progress_reward", "clear_reward", "waiting_cost", "gamma"


class Choices(
    recipe.PpoSettings, recipe.UpdateSettings, recipe.AgentSettings, recipe.PracticeSettings,
    recipe.StallSettings, recipe.VariedStarts, recipe.RunSettings, GameSettings,
):  # fmt: skip
    """All that decides a run, each checked by itself."""


class Settings(Choices):
    """All that decides a run, checked as a whole."""

    @property
    def unused(self) -> dict[str, str]:
        """The settings that have no effect on this run, each with what it would need."""
        return {
            key: needs.text
            for key, field in Settings.model_fields.items()
            for needs in field.metadata
            if isinstance(needs, Needs) and not needs.is_met(self)
        }

    @property
    def ppo_game(self) -> "Settings":
        """The game as PPO sees it, which with a teacher is as tiles."""
        return self.as_tiles() if self.teacher else self

    def eased(self, step: int) -> "Settings":
        """These settings with the reward of a step.

        A beginner that is hardly paid for haste stands still, and a good player that is well paid
        for it will not wait for a lift.
        """
        haste, hasty = max(1 - step / (self.haste_steps or 1), 0), GameSettings()
        ends = {k: (getattr(hasty, k), getattr(self, k)) for k in _HASTE}
        return self.model_copy(update={k: b + (a - b) * haste for k, (a, b) in ends.items()})

    def as_tiles(self) -> "Settings":
        """These settings as they are for a teacher."""
        network = "conv" if self.rich_tiles else "default"
        return self.model_copy(update={"obs": "tiles", "network": network})

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        stages.check_actions(self.actions, self.levels)
        rollout = self.n_envs * self.n_steps
        mistakes = {
            "steps, minutes and target are all off, so the run would never end: set one": (
                self.steps is None and self.minutes is None and self.target is None
            ),
            f"n_envs x n_steps is {rollout:,}, above the limit, {MAX_ROLLOUT_STEPS:,}: lower one": (
                rollout > MAX_ROLLOUT_STEPS
            ),
            f"batch_size {self.batch_size} does not divide n_envs x n_steps ({rollout}): "
            "set one that does": rollout % self.batch_size != 0,
            "route and teacher need the fast engine: turn them off, or use --engine fast": (
                self.engine == "nespy" and (self.route or self.teacher)
            ),
            "an endless supply takes no route or --engine nespy: leave that out": (
                self.is_endless and (self.route or self.engine == "nespy")
            ),
            "--teachers and a reward function need the fast engine: use --engine fast": (
                self.engine == "nespy" and (self.frozen_teachers or self.custom_reward)
            ),
            "--teachers trains a pixel agent with no PPO: leave out obs, teacher and reward": (
                self.frozen_teachers and (self.obs == "tiles" or self.teacher or self.custom_reward)
            ),
            "the classic and textbook networks take an 84x84 picture: set screen=contrast": (
                self.follows_mario and self.network in ("classic", "textbook")
            ),
            "the conv network reads rich tiles: add --obs tiles, and leave rich_tiles unset": (
                self.network == "conv" and not (self.obs == "tiles" and self.rich_tiles)
            ),
            "the nespy engine runs a process for each game, 64 at most: lower n_envs": (
                self.engine == "nespy" and self.n_envs > 64
            ),
            "teacher, screen, max_pool and that network are for pixels: unset them for tiles": (
                self.obs == "tiles"
                and (
                    self.teacher
                    or self.max_pool
                    or self.network not in ("default", "conv", "custom")
                    or self.screen not in ("contrast", "cropped")
                )
            ),
            "train takes obs=pixels or tiles, and a frame_skip up to 16: change that": (
                self.obs == "rgb" or self.frame_skip > _LONGEST_STEP
            ),
            "max_pool needs two frames in a step: raise frame_skip": (
                self.max_pool and self.frame_skip < 2
            ),
        }
        for message, applies in mistakes.items():
            if applies:
                raise InputError(message)
        return self
