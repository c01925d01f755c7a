"""The training loop. `parts.py` builds what it works with, and `trainer.py` keeps the folder."""

import math

from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from mariorl.learn import recent
from mariorl.learn.collection import Infos, locals_at
from mariorl.learn.learner import KeepGoing
from mariorl.training.events import Trained, Watcher
from mariorl.training.parts import Parts
from mariorl.training.planning import Plan
from mariorl.training.trainer import Trainer, open_run


def train(plan: Plan, watcher: Watcher, started: float, threads: int | None = None) -> Trained:
    """Carry out a plan. `started` is when the command began, by `time.monotonic`."""
    with open_run(plan, watcher, started, threads) as trainer:
        if not trainer.was_finished:
            with trainer.training():
                _learn(trainer, CallbackList(list(plan.custom.callbacks)))
    return trainer.summary()


def _learn(trainer: Trainer, callback: BaseCallback) -> None:
    parts, budget, evaluator = trainer.parts, trainer.budget, trainer.evaluator
    begin(parts, callback, trainer.budget.steps)
    trainer.save()

    while not budget.ending() and collect(parts, callback, budget.may_train):
        statistics = parts.learner.update(parts.rollouts, budget.may_train)
        parts.curriculum.after_rollout(parts.collector.slots, parts.rollouts.steps)
        trainer.advance(statistics)  # counts the steps, moves the schedule on and logs a row
        if not budget.ending() and evaluator.is_due(trainer.state, parts.learner.is_idle):
            trainer.apply(evaluator.evaluate(trainer.state))  # keeps the best, or ends the run
        trainer.save_if_due()

    if (ending := budget.ending()) in ("steps", "minutes") and trainer.state.step:
        trainer.save_if_due()
        trainer.apply(evaluator.evaluate(trainer.state, final=True))
    trainer.finish(ending)
    callback.on_training_end()


def begin(parts: Parts, callback: BaseCallback, steps: float = math.inf) -> None:
    """Do what SB3's `learn` does before its loop. `steps` is the run's budget."""
    learner = parts.learner
    learner._setup_learn(0, callback, reset_num_timesteps=False)
    learner._total_timesteps = steps  # type: ignore[assignment]
    callback.on_training_start({"self": learner, "total_timesteps": steps}, {})


def collect(parts: Parts, callback: BaseCallback, keep_going: KeepGoing = lambda: True) -> bool:
    """Play a rollout; returns false if it was cut short."""
    curriculum, collector, rollouts = parts.curriculum, parts.collector, parts.rollouts
    learner, levels = parts.learner, curriculum.levels
    collector.shelve({index: levels[index] for index in curriculum.restocked})
    if learner.settings.haste_steps:
        collector.pay(eased := learner.settings.eased(learner.num_timesteps))
        vars(learner)["gamma"] = eased.gamma
    callback.on_rollout_start()
    for time in collector.play(learner, curriculum.lay_out(), curriculum.dropped, rollouts):
        curriculum.after_step(collector.slots, time)
        learner.num_timesteps += learner.n_envs
        callback.update_locals(locals_at(rollouts, time, levels))
        if not (keep_going() and callback.on_step()):
            return False
    recent.add(learner, Infos(rollouts.true_start_endings(), levels))
    callback.on_rollout_end()
    return True
