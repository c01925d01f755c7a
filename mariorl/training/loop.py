"""Training a run to the end of its budget, with a checkpoint to come back to at all times."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mariorl import machine
from mariorl.config import seeds
from mariorl.config.seeds import Stream
from mariorl.errors import RunError
from mariorl.learn import hardware
from mariorl.learn.learner import AfterUpdate, Learner
from mariorl.runs import checkpoints
from mariorl.runs.checkpoints import Checkpoint, TrainState
from mariorl.runs.folder import RESULT
from mariorl.training import storage
from mariorl.training.budget import Budget
from mariorl.training.evaluator import BestKeeper, Verdict
from mariorl.training.events import Trained, Watcher
from mariorl.training.logger import RunLogger
from mariorl.training.planning import Plan


def train(plan: Plan, watcher: Watcher, started: float, threads: int | None = None) -> Trained:
    """Carry out a plan. `started` is when the command began, by `time.monotonic`."""
    run, settings = plan.run, plan.settings
    hardware.use_threads(threads or machine.cores())
    weights = storage.inheritance(plan.init, settings) if plan.init else None
    with run.writing():
        try:
            if not plan.resume:
                run.check_unused()
                if weights:
                    checkpoints.save(run.checkpoint("latest"), TrainState(), weights)
                run.describe(settings, hardware.device(settings.device).type)
            return _Training(plan, watcher, started).finish()
        except OSError as error:
            cause = f"cannot write to {run.path}: {error.strerror}"
        except RunError as error:
            cause = str(error)
    raise RunError(f"{cause}. The last checkpoint is intact: go on with --run {run.path} --resume")


class _Training:
    """One call to train: a whole run, or the part from one resume to the next."""

    def __init__(self, plan: Plan, watcher: Watcher, started: float) -> None:
        self.plan, self.run, self.settings, self.watcher = plan, plan.run, plan.settings, watcher
        found = {name: self._load(name) for name in ("latest", "best")}
        self.latest = found["latest"]
        self.state = self.latest.state if self.latest else TrainState()
        if best := found["best"]:  # it is written first, so it may be the newer
            self.state.best = best.state.best
        if plan.extended:
            self.state.confirmed = 0.0
        self.was_finished = (
            not plan.extended
            and self.state.finished
            and (
                self.state.finished != "target"
                or self.state.confirmed >= (self.settings.target or 2)
            )
        )
        self.budget = Budget(self.settings, self.state, started)
        self.signalled = False
        self.saved_at = time.monotonic()

    def _load(self, name: str) -> Checkpoint | None:
        path = self.run.checkpoint(name)
        return checkpoints.load(path) if path.exists() else None

    def finish(self) -> Trained:
        """Train until something ends the run."""
        state = self.state
        if not self.was_finished:
            state.finished = None
            # Until the signals are caught there is nothing new to save.
            with suppress(KeyboardInterrupt):
                self.learner = self._prepare()
                with closing(self.learner.env):
                    self._learn()
        rate = state.best[0] if state.best[0] >= 0 else None
        ending = state.finished or "interrupted"
        return Trained(self.run, ending, state.step, state.seconds, rate, bool(self.was_finished))

    def _prepare(self) -> Learner:
        settings, routes = self.settings, []
        for stage in settings.stages if settings.route else ():
            self.watcher.phase(f"Finding a route through {stage}")
            routes.append(storage.route(self.run, settings, stage, self.budget.has_time))
        self.watcher.phase("Starting the games")
        network, episodes = (
            seeds.derive(settings.seed, s) for s in (Stream.NETWORK, Stream.EPISODES)
        )
        return Learner(
            settings, [r for r in routes if r] if all(routes) else [], (network, episodes)
        )

    def _learn(self) -> None:
        learner, state = self.learner, self.state
        if self.latest:
            storage.restore(self.latest, learner)
        self.latest = None
        self.logbook = RunLogger(self.run, state)
        self.run.file(RESULT).unlink(missing_ok=True)  # it would be of weights that are gone
        self.run.describe(self.settings, learner.ppo.device.type)
        keeper = BestKeeper(learner, self.settings, state, self._on_verdict, self._may_evaluate)
        learner.annealed = 0.0 if self.plan.extended else state.annealed
        learner.anneal(self.budget.spent)
        learner.ppo.go_on = self._may_work  # type: ignore[method-assign]
        with self._catching_signals():
            self._save()
            learner.learn(state.step, [AfterUpdate(self._on_update, self._may_collect), keeper])
            ending = self.budget.ending()
            if state.evaluated_step != state.step or state.best[0] < 0:
                keeper.go_on = lambda: not self.signalled
                keeper.evaluate(confirm=False)
            state.finished = None if self.signalled else ending
            self._save()

    def _may_work(self) -> bool:
        return not self.signalled and self.budget.has_time()

    def _may_evaluate(self) -> bool:
        self._save_if_due()
        return self._may_work()

    def _may_collect(self) -> bool:
        return self._may_evaluate() and not self.budget.ending()

    def _on_update(self) -> None:
        state, every = self.state, self.settings.keep_every
        before, state.step = state.step, self.learner.ppo.num_timesteps
        state.seconds = self.budget.seconds
        self.learner.anneal(self.budget.spent)
        state.annealed = self.learner.annealed
        self.watcher.update(self.logbook.update(state, self.learner), self.budget.spent)
        if every and state.step // every > before // every:
            storage.save(self.run, str(state.step), state, self.learner)
        self._save_if_due()

    def _on_verdict(self, verdict: Verdict) -> None:
        state = self.state
        if list(verdict.rounds) == ["select"] and not self.budget.ending():
            self.budget.reserve = self.budget.seconds - state.seconds
        state.seconds = self.budget.seconds
        row = self.logbook.verdict(state, verdict)
        if verdict.is_best:
            storage.save(self.run, "best", state, self.learner)
        self._save()
        self.watcher.evaluation(row, verdict.is_best)

    def _save_if_due(self) -> None:
        is_news = self.state.step != self.saved_step
        if is_news and time.monotonic() - self.saved_at >= self.settings.checkpoint_seconds:
            self._save()

    def _save(self) -> None:
        self.state.seconds = self.budget.seconds
        storage.save(self.run, "latest", self.state, self.learner)
        self.saved_at, self.saved_step = time.monotonic(), self.state.step

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Turn Ctrl-C and SIGTERM into a stop at the next safe moment."""
        on_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
        theirs = [signal.signal(n, lambda *_: setattr(self, "signalled", True)) for n in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, theirs, strict=True):
                signal.signal(number, handler)
