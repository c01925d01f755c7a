"""A teacher that learns from tiles by PPO, and a student that learns from it on the same games."""

from typing import Any

from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.settings import Settings
from mariorl.learn.distillation import Distiller
from mariorl.learn.labels import in_pieces
from mariorl.learn.learner import KeepGoing
from mariorl.learn.ppo import FastPPO
from mariorl.learn.rollouts import Rollouts
from mariorl.nes.state import Array
from mariorl.networks.policy import Tensors, twins

_STUDENT_RATE = 0.8  # beside PPO's
_STUDENT_BATCHES = 2  # for each of PPO's
# Until the schedules have come so far, the student gets one rollout in so many.
_ROUNDS = {0.55: 16, 0.75: 4, float("inf"): 2}
_TWIN_ROUNDS = 8  # at least, for a student that shares what its teacher learns without any turn
_CATCHING_UP = 0.75  # of the budget, after which the student learns from every rollout


class TeacherAndStudent(FastPPO):
    """PPO, which takes turns with a `Distiller`.

    A step costs the student several times what it costs the teacher, and a poor teacher is worth
    little of that. But a run that has spent most of its budget is waiting for its student.
    """

    def __init__(self, env: VecEnv, settings: Settings, *others: Any) -> None:
        super().__init__(env, settings.as_tiles(), *others)
        teacher = self.average.policy
        teacher.temperature = 1  # a student learns doubts too
        own = {
            "learning_rate": _STUDENT_RATE * settings.learning_rate, "n_epochs": 1,
            "batch_size": max(settings.batch_size // _STUDENT_BATCHES, 2),
        }  # fmt: skip
        self.student = Distiller(
            lambda seen, _: in_pieces(teacher, seen), env,
            settings.model_copy(update=own), *others,
        )  # fmt: skip
        self.agent = self.student.agent
        self.student.start_as(teacher)
        self._twins = (
            twins(self.student.policy, teacher) + twins(self.agent, teacher) * settings.average
        )

    @property
    def _is_student_s_turn(self) -> bool:
        rounds = next(n for limit, n in _ROUNDS.items() if self.schedule.annealed < limit)
        rounds = max(rounds, _TWIN_ROUNDS) if self._twins else rounds
        return self.schedule.turn % rounds == rounds - 1

    @property
    def is_idle(self) -> bool:
        return self.schedule.annealed < min(_ROUNDS)

    @property
    def _student_plays(self) -> bool:
        return self._is_student_s_turn and not self.is_idle

    @property
    def draws(self) -> bool:
        """Whether the student learns from the next rollout."""
        return self._is_student_s_turn or self.schedule.spent >= _CATCHING_UP

    def act(self, rollouts: Rollouts, rows: slice) -> tuple[Array, Array]:
        return (self.student.act if self._student_plays else super().act)(rollouts, rows)

    def update(self, rollouts: Rollouts, keep_going: KeepGoing) -> dict[str, float]:
        """PPO learns only from its own play. A student's copy of its layers changes as they do."""
        for own, taught in self._twins:
            own -= taught
        statistics = {} if self._student_plays else super().update(rollouts, keep_going)
        for own, taught in self._twins:
            own += taught
        return statistics | (self.student.update(rollouts, keep_going) if self.draws else {})

    def state_dict(self) -> dict[str, Tensors]:
        teacher = super().state_dict()
        return teacher | {"teacher": teacher["policy"]} | self.student.state_dict()
