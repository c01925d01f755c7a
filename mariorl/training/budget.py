"""How much of a run's budget is spent, and why it should stop."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mariorl import machine
from mariorl.config.settings import Settings
from mariorl.runs.checkpoints import Ending, TrainState

_RESERVE_SHARE = 0.05  # of `minutes`, unless one round of the final play-off needs more
_FIRST_RESERVE_SECONDS = 30  # at most, until an evaluation has been timed


class Budget:
    """Steps, wall time and the target, with resumes included."""

    def __init__(self, settings: Settings, state: TrainState, started: float) -> None:
        """`started` is when the command began, on the clock of `time.monotonic`."""
        self._state = state
        self._origin = started - state.seconds
        self._limit = 60 * settings.minutes if settings.minutes else float("inf")
        self.reserve = min(_RESERVE_SHARE * self._limit, _FIRST_RESERVE_SECONDS)
        """Seconds to leave for the last evaluation."""
        self.steps = settings.steps or float("inf")
        self.reached_target = False
        self.signalled = False

    @property
    def seconds(self) -> float:
        """Wall time so far. A laptop's sleep does not count."""
        return time.monotonic() - self._origin

    @property
    def spent(self) -> float:
        """The share that is used of whichever budget is nearer its end."""
        return min(max(self._state.step / self.steps, self.seconds / self._limit), 1.0)

    def reserve_for(self, round_seconds: float) -> None:
        """Set time aside for the final play-off, given how long one side takes for a round."""
        self.reserve = max(2 * round_seconds, min(8 * round_seconds, _RESERVE_SHARE * self._limit))

    def may_train(self) -> bool:
        """Whether no signal has come, and `minutes` allows more than the last evaluation."""
        return not self.signalled and self.seconds + self.reserve < self._limit

    def may_evaluate(self) -> bool:
        """Whether no signal has come, and `minutes` has not run out."""
        return not self.signalled and self.seconds < self._limit

    def ending(self) -> Ending | None:
        """`target`, `steps` or `minutes` once that ends the run."""
        if self.reached_target:
            return "target"
        if self._state.step >= self.steps:
            return "steps"
        return "minutes" if self.seconds + self.reserve >= self._limit else None

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Turn Ctrl-C, SIGTERM and a closed terminal into a stop at the next safe moment."""
        on_main = threading.current_thread() is threading.main_thread()
        numbers = machine.stop_signals() if on_main else []
        theirs = [signal.signal(number, self._on_signal) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, theirs, strict=True):
                signal.signal(number, handler)

    def _on_signal(self, *_: object) -> None:
        self.signalled = True
