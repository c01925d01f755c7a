"""How far a run has come, as its learning rates and its student's turns need to know."""

from collections.abc import Iterable

from mariorl.config.settings import Settings

_MASTERY_ANNEALS = 0.9  # an agent that always clears is this far along the schedules
_MASTERY_EPISODES = 30
_SETTLING_STEPS = 10_000_000


class Schedule:
    """The loop moves it on between rollouts, and learners read it."""

    def __init__(self, settings: Settings, annealed: float = 0.0) -> None:
        self._settings = settings
        self.turn, self.spent, self.present = 0, 0.0, 0.0
        """Rollouts so far, the share of the budget that is spent, and that or present success."""
        self.annealed = annealed
        """The highest that `present` has been."""

    def advance(self, step: int, spent: float, clears: Iterable[bool]) -> None:
        """Move on, with the budget, or with PPO's success in the last training episodes."""
        settings, mastery = self._settings, sum(list(clears)[-_MASTERY_EPISODES:])
        can_master = not (settings.frozen_teachers or settings.is_endless)
        earned = _MASTERY_ANNEALS * (mastery / _MASTERY_EPISODES) if can_master else 0
        self.turn, self.spent = step // (settings.n_envs * settings.n_steps), spent
        self.present = max(spent, earned)
        self.annealed = max(self.annealed, self.present)

    @property
    def settling(self) -> float:
        """A further factor on an endless run's learning rate: the inverse root of its length.

        At its first rate, a long run's weights wander as fast as they improve.
        """
        settings = self._settings
        lengths = self.turn * settings.n_envs * settings.n_steps / _SETTLING_STEPS
        return float(max(lengths, 1) ** -0.5) if settings.is_endless and settings.anneal else 1.0

    def share_left(self, progress: float) -> float:
        """What is left of a rate so far along."""
        return 1 - (1 - self._settings.final_share) * progress * self._settings.anneal
