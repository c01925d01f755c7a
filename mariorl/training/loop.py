"""The training loop. Its parts are set up in `trainer.py`, and what learns is in `learn/`."""

from collections.abc import Sequence

from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from mariorl.training.events import Trained, Watcher
from mariorl.training.planning import Plan
from mariorl.training.trainer import Trainer, open_run


def train(
    plan: Plan,
    watcher: Watcher,
    started: float,
    threads: int | None = None,
    callbacks: Sequence[BaseCallback] = (),
) -> Trained:
    """Carry out a plan. `started` is when the command began, by `time.monotonic`."""
    with open_run(plan, watcher, started, threads) as trainer:
        if not trainer.was_finished:
            with trainer.training():
                _learn(trainer, CallbackList([trainer.stop_callback, *callbacks]))
    return trainer.summary()


def _learn(trainer: Trainer, callback: BaseCallback) -> None:
    learner, budget, evaluator = trainer.learner, trainer.budget, trainer.evaluator
    learner.ppo.start_learning(trainer.state.step, callback)
    trainer.save()

    while not budget.ending() and learner.collect_rollout(callback):
        statistics = learner.update(budget.may_train)  # PPO
        statistics |= learner.distil(budget.may_train)  # from the tile teacher to the pixel policy
        learner.move_curriculum()
        trainer.advance(statistics)  # counts the steps, anneals the rates and logs a row
        if not budget.ending():
            evaluator.on_step()  # if one is due: evaluates, keeps the best and tests the target
        trainer.save_if_due()

    trainer.finish()  # the last weights get their turn against the best
    callback.on_training_end()
