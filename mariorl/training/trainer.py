"""Setting a run up for the loop, and keeping its folder up to date while the loop runs."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from mariorl import machine
from mariorl.errors import RunError
from mariorl.game.level import Level
from mariorl.learn import hardware, recent
from mariorl.networks.policy import Policy
from mariorl.runs import checkpoints, fingerprints
from mariorl.runs.checkpoints import Checkpoint, Ending, Reached, TrainState
from mariorl.runs.folder import RESULT
from mariorl.tapes import Tape
from mariorl.training import storage, teachers
from mariorl.training.budget import Budget
from mariorl.training.evaluator import ClearRateCallback, Verdict
from mariorl.training.events import Trained, Watcher
from mariorl.training.logger import RunLogger
from mariorl.training.parts import Parts
from mariorl.training.planning import Plan

_WATCHED_SECONDS, _WATCHER_SECONDS = 1.0, 4.0  # between checkpoints, and until a watcher has gone
_SAVING_SHARE = 0.03  # of the time, at most, goes on checkpoints for a watcher


@contextmanager
def open_run(
    plan: Plan, watcher: Watcher, started: float, threads: int | None
) -> Iterator["Trainer"]:
    """Lock the run, creating it if it is new. A failure inside says how to go on."""
    run, settings = plan.run, plan.settings
    hardware.use_threads(threads or machine.cores())
    weights = plan.init and storage.initial_weights(plan.init, settings, plan.custom, plan.tutor)
    gathered = teachers.gather(plan.teachers, settings)
    lineage = storage.lineage(plan).trained(settings, fingerprints.of_all(plan.custom), None)
    with run.writing():
        try:
            if not plan.resume:
                run.check_unused()
                run.checkpoint("latest").unlink(missing_ok=True)  # of a start that was killed
                if weights:
                    checkpoints.save(run.checkpoint("latest"), TrainState(), weights)
                if gathered:
                    checkpoints.save(run.file(teachers.FILE), TrainState(), gathered)
                run.describe(settings, hardware.device(settings.device).type, lineage)
            trainer = Trainer(plan, watcher, started)
            # Ctrl-C raises this only before the first rollout, when there is nothing to lose.
            with suppress(KeyboardInterrupt):
                yield trainer
        except OSError as error:
            cause = f"cannot write to {error.filename or run.path}: {error.strerror}"
        except RunError as error:
            cause = str(error)
        else:
            return
    if not run.exists:
        raise RunError(f"{cause}. Nothing has been trained: mend that, and run this command again")
    kept = f"The last checkpoint in {run.path} is intact"
    kept = kept if run.checkpoint("latest").exists() else f"{run.path} has no checkpoint yet"
    raise RunError(f"{cause}. {kept}: go on with --resume")


class Trainer:
    """One call to train: a whole run, or the part from one resume to the next."""

    parts: Parts
    _saving_seconds = 0.0
    evaluator: ClearRateCallback

    def __init__(self, plan: Plan, watcher: Watcher, started: float) -> None:
        self._plan, self._run, self._settings = plan, plan.run, plan.settings
        self._watcher = watcher
        self._latest, self._best = self._load("latest"), self._load("best")
        self.state = self._latest.state if self._latest else TrainState()
        # A confirmed target belongs to the best weights, whose file may be newer, or gone.
        self.state.confirmed = self._best.state.confirmed if self._best else 0.0
        earlier = self._best.state.reached if self._best else []
        self.state.reached = list(dict.fromkeys([*earlier, *self.state.reached]))
        self.was_finished = self._is_finished()
        self.budget, self._started = Budget(self._settings, self.state, started), started
        self._saved_at, self._saved_step = time.monotonic(), self.state.step

    def _load(self, name: str) -> Checkpoint | None:
        return checkpoints.load(self._run, name) if self._run.checkpoint(name).exists() else None

    def _is_finished(self) -> bool:
        state, target = self.state, self._settings.target
        if self._plan.extended or not self._best or not state.finished:
            return False
        return state.finished != "target" or (target is not None and state.confirmed >= target)

    @contextmanager
    def training(self) -> Iterator[None]:
        """Find the routes, and build the parts, the logs and the evaluator from the folder."""
        run, settings, state = self._run, self._settings, self.state
        state.finished = None
        frozen = teachers.load(run, settings) if settings.frozen_teachers else {}
        routes = self._find_routes(frozen)
        self._watcher.phase("Starting the games")
        self.parts = parts = Parts(settings, routes, state.step, self._plan.custom, frozen)
        with closing(parts.env):
            if self._latest:
                storage.restore(self._latest, parts)
            state.recent_episodes = []  # the learner has them now
            parts.schedule.annealed = 0.0 if self._plan.extended else state.annealed
            self._move_schedule()
            self.evaluator = ClearRateCallback(
                parts.learner.agent, self._best, settings, self.budget
            )
            self._latest = self._best = None  # their tensors have been copied
            with closing(RunLogger(run, state)) as self._logger, self.budget.catching_signals():
                run.file(RESULT).unlink(missing_ok=True)  # it is of weights that may be replaced
                parts.learner.set_logger(self._logger.for_callbacks)
                code, before = fingerprints.of_all(self._plan.custom), run.settings()
                lineage = run.lineage().trained(settings, code, before if state.step else None)
                run.describe(settings, parts.learner.device.type, lineage)
                yield

    def _find_routes(self, frozen: dict[Level, Policy]) -> list[Tape]:
        settings = self._settings
        routes: list[Tape] = []
        stages = settings.levels if settings.route else ()
        try:
            for stage in stages:
                self._watcher.phase(f"Finding a route through {stage.name}")
                teacher, keep_going = frozen.get(stage), self._may_search
                if not (route := storage.route(self._run, settings, stage, keep_going, teacher)):
                    raise RunError(
                        f"the minutes ran out after finding {len(routes)} of {len(stages)} routes, "
                        "before any training, so it needs more --minutes"
                    )
                routes.append(route)
        except (KeyboardInterrupt, RunError):
            self.state.seconds = self.budget.seconds  # the search counts, though it was cut short
            parts = self._latest.parts() if self._latest else {}
            checkpoints.save(self._run.checkpoint("latest"), self.state, parts)
            raise
        return routes

    def _is_asked_to_stop(self) -> bool:
        if is_asked := self._run.was_asked(".stop", time.monotonic() - self._started):
            self._run.file(".stop").unlink(missing_ok=True)
        return is_asked

    def _may_search(self) -> bool:
        if self._is_asked_to_stop():
            raise KeyboardInterrupt
        return self.budget.may_train()

    def _move_schedule(self) -> None:
        clears = self.parts.learner.ep_success_buffer or ()
        self.parts.schedule.advance(self.state.step, self.budget.spent, clears)
        self.state.annealed = self.parts.schedule.annealed
        self.parts.learner._current_progress_remaining = 1 - self.parts.schedule.spent

    def advance(self, statistics: dict[str, float]) -> None:
        """Count an iteration: move the schedule on, log it, and keep its weights if asked to."""
        state, learner, every = self.state, self.parts.learner, self._settings.keep_every
        before, state.step = state.step, learner.num_timesteps
        state.seconds = self.budget.seconds
        self.budget.signalled |= self._is_asked_to_stop()
        self._move_schedule()
        means = recent.means(recent.of(learner))
        self._watcher.update(self._logger.update(state, statistics | means), self.budget.spent)
        learner.logger.dump(state.step)
        for name, value in statistics.items():  # as SB3 leaves them, for callbacks to read
            learner.logger.record(f"train/{name}", value, exclude="tensorboard")
        if state.step.bit_length() > before.bit_length():
            storage.save_milestone(self._run, state, learner.agent)
        if every and state.step // every > before // every:
            storage.save(self._run, str(state.step), state, self.parts)

    def apply(self, verdict: Verdict) -> None:
        """Count an evaluation and log it, keep the best weights, and end the run at its target."""
        state = self.state
        state.evaluating += verdict.steps
        state.target_tries += verdict.tried_target
        if verdict.episodes:
            state.last_evaluating = sum(result.steps for result in verdict.episodes)
            self.budget.reserve_for(verdict.round_seconds)
        if not verdict.is_whole:
            return
        state.evaluated_step, state.seconds = state.step, self.budget.seconds
        self.budget.reached_target = verdict.passed_target
        row = self._logger.evaluation(state, verdict)
        if verdict.passed_target:
            state.reached.append(Reached(self._settings.target or 0, state.step, state.seconds))
        if verdict.is_best:
            state.confirmed = (self._settings.target or 0) * verdict.passed_target
            storage.save(self._run, "best", state, self.parts)
        if row:
            self._watcher.evaluation(row)
        if verdict.confirming:
            self._watcher.target_tested(
                len(verdict.confirming), verdict.passed_target, verdict.stalls
            )

    def finish(self, ending: Ending | None) -> None:
        """Save, with what ended the run, unless the last evaluation then met the target."""
        if self.state.step and not self.budget.signalled:
            self.state.finished = "target" if self.budget.reached_target else ending
        self.parts.learner.logger.dump(self.state.step)
        self.save()
        if ending and not self.state.step:
            raise RunError("the minutes ran out before any training, so it needs more --minutes")

    def save_if_due(self) -> None:
        """Save if there is news, and the last checkpoint is old, as it soon is to a watcher."""
        age = time.monotonic() - self._saved_at
        is_old = age >= self._settings.checkpoint_seconds
        is_cheap = age >= max(_WATCHED_SECONDS, self._saving_seconds / _SAVING_SHARE)
        is_old |= is_cheap and self._run.was_asked(".watched", _WATCHER_SECONDS)
        if is_old and self.state.step != self._saved_step:
            self.save()

    def save(self) -> None:
        """Write the `latest` checkpoint, after all that is logged up to it."""
        self._logger.flush()
        self.state.seconds = self.budget.seconds
        storage.save(self._run, "latest", self.state, self.parts)
        self._saving_seconds = self.budget.seconds - self.state.seconds
        self._saved_at, self._saved_step = time.monotonic(), self.state.step

    def summary(self) -> Trained:
        """Where the run stands."""
        state = self.state
        ending = state.finished or "interrupted"
        return Trained(self._run, ending, state.step, state.seconds, self.was_finished)
