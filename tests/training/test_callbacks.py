"""What callbacks are used to doing to a Stable-Baselines3 model."""

from pathlib import Path

import pytest
from stable_baselines3.common.callbacks import BaseCallback, ProgressBarCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mariorl
from mariorl.runs import tables
from tests.support import QUICK


class Doing(BaseCallback):
    def __init__(self, deed):
        super().__init__()
        self.deed = deed

    def _on_step(self):
        self.deed(self.model)
        return True


def metrics(name, **attributes):
    callback = Doing(lambda model: vars(model).update(attributes))
    run = mariorl.train(run=name, **QUICK, steps=256, eval_episodes=1, callback=callback).run
    return tables.METRICS.read(run)


@pytest.mark.filterwarnings("ignore:rich is experimental")
@pytest.mark.parametrize("kind", [QUICK, {"preset": "smoke", "teachers": "pretrained"}], ids=str)
def test_the_logger_the_progress_and_the_bar(kind):
    def record(model):
        model.logger.record("mine/left", model._current_progress_remaining)

    callbacks = [Doing(record), ProgressBarCallback()]
    mariorl.train(run="a", **kind, steps=512, eval_episodes=1, callback=callbacks)
    events = EventAccumulator("a/tensorboard").Reload().Scalars("mine/left")
    assert [(each.step, each.value) for each in events] == [
        (128, 1), (256, 0.75), (384, 0.5), (512, 0.25),
    ]  # fmt: skip
    assert (callbacks[1].pbar.n, callbacks[1].pbar.total) == (512, 512)


def test_schedules_and_coefficients_that_a_callback_sets_are_used():
    usual = metrics("a")
    scheduled = metrics("b", lr_schedule=lambda left: 0.001 * left)
    assert [row["learning_rate"] for row in scheduled] == pytest.approx([0.001, 0.0005])
    clipped = metrics("c", clip_range=lambda _: 1e-6)
    assert clipped[0]["clip_fraction"] > usual[0]["clip_fraction"]
    assert metrics("d", ent_coef=100.0)[-1]["entropy"] > usual[-1]["entropy"]


def test_what_cannot_work_is_refused():
    with pytest.raises(mariorl.InputError, match="cannot set n_steps or clip_range_vf"):
        metrics("a", clip_range_vf=lambda _: 0.2)
    for wrong in (print, Doing):
        with pytest.raises(mariorl.InputError, match="pass an instance of a subclass"):
            mariorl.train(run="b", callback=wrong)
    assert not Path("b").exists()
