"""How much of a run's budget is spent, and why it should stop."""

import time
from typing import Literal

from mariorl.config.settings import Settings
from mariorl.runs.checkpoints import TrainState


class Budget:
    """Steps, wall time and the target, with resumes included."""

    def __init__(self, settings: Settings, state: TrainState, started: float) -> None:
        """`started` is when the command began, on the clock of `time.monotonic`."""
        self._settings, self._standing = settings, state
        self._origin = started - state.seconds
        self.reserve = 0.0
        """Seconds to leave for the last evaluation."""

    @property
    def seconds(self) -> float:
        """Wall time so far. A laptop's sleep does not count."""
        return time.monotonic() - self._origin

    @property
    def spent(self) -> float:
        """The share that is used of whichever budget is nearer its end."""
        steps, minutes = self._settings.steps, self._settings.minutes
        shares = (
            self._standing.step / steps if steps else 0,
            self.seconds / 60 / minutes if minutes else 0,
        )
        return min(max(shares), 1.0)

    def has_time(self) -> bool:
        """Whether `minutes` allows more work."""
        minutes = self._settings.minutes
        return minutes is None or self.seconds + self.reserve < 60 * minutes

    def ending(self) -> Literal["target", "steps", "minutes"] | None:
        """`target`, `steps` or `minutes` once that ends the run."""
        settings, state = self._settings, self._standing
        if settings.target is not None and state.confirmed >= settings.target:
            return "target"
        if settings.steps is not None and state.step >= settings.steps:
            return "steps"
        return None if self.has_time() else "minutes"
