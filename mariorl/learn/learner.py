"""All that learns in one run, with a method for each phase of the training loop."""

from collections.abc import Callable, Mapping

import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from mariorl.config import seeds
from mariorl.config.seeds import Stream
from mariorl.config.settings import Settings
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.factory import make_vec_env
from mariorl.game.tapes import Tape
from mariorl.learn import distillation, hardware, optimizer, policy
from mariorl.learn.average import WeightAverage
from mariorl.learn.curriculum import Curriculum
from mariorl.learn.custom import BUILT_IN, Custom
from mariorl.learn.distillation import Distiller
from mariorl.learn.imitation import Imitation
from mariorl.learn.policy import Policy
from mariorl.learn.ppo import FastPPO

_MASTERY_ANNEALS = 0.9  # an agent that always clears is this far along the schedules
_MASTERY_EPISODES = 30

type Tensors = dict[str, Tensor]


class Learner:
    """PPO with its games, and the student and the curriculum if the run has them."""

    def __init__(
        self, settings: Settings, routes: list[Tape], step: int = 0, custom: Custom = BUILT_IN,
        teachers: Mapping[str, Policy] | None = None,
    ) -> None:  # fmt: skip
        """A run that resumes at `step` draws from random streams that are new to it.

        With finished `teachers`, PPO's policy is the student, and PPO only holds the rollouts.
        """
        self._settings = settings
        network_seed = seeds.derive(settings.seed, Stream.NETWORK, step)
        episode_seed = seeds.derive(settings.seed, Stream.EPISODES, step)
        self.curriculum = Curriculum(settings, routes, episode_seed) if routes else None
        sampler = self.curriculum or EpisodeSampler(settings.stages, episode_seed)
        self.env = make_vec_env(settings.ppo_game, settings.n_envs, sampler)
        self.ppo = ppo = FastPPO(self.env, settings, network_seed, custom)
        self._imitation = None
        if self.curriculum and settings.ppo_game.obs == "tiles":
            self._imitation = Imitation(settings, self.curriculum, ppo.device)
        sharpness = 1 if settings.teacher else settings.sharpness  # a student learns doubts too
        self._average = None
        if settings.average and not teachers:
            self._average = WeightAverage(ppo.policy, settings.average_rate, sharpness)
        learned = self._average.policy if self._average else ppo.policy
        self.networks = {"ppo": ppo.policy}
        self._optimizers = {"ppo_optimizer": ppo.optimizer}
        self.distiller = None
        if teachers:
            teacher = distillation.frozen_teachers(teachers)
            self.distiller = Distiller(
                settings, teacher, ppo.policy, ppo.optimizer, ppo.rollout_buffer
            )
        elif settings.teacher:
            self.distiller = self._student_of(learned, custom)
            self.networks |= {"teacher": learned, "student": self.distiller.student}
            self._optimizers["student_optimizer"] = self.distiller.optimizer
        self.policy: Policy = self.distiller.agent if self.distiller else learned
        """The agent: what is evaluated and saved."""
        self.networks["policy"] = self.policy
        self.annealed = 0.0
        """Where the schedules stand, from 0 to 1."""
        self._spent = 0.0
        self._student_plays = self._student_learns = bool(teachers)

    def _student_of(self, teacher: Policy, custom: Custom) -> Distiller:
        settings, device = self._settings, self.ppo.device
        student = policy.build(settings, custom).to(device)
        student.uses_bfloat16 = hardware.uses_bfloat16(settings.precision, device)
        rate = distillation.RATE_BESIDE_PPO_S * settings.learning_rate
        return Distiller(
            settings, lambda seen, _: teacher.infer(seen.to(device)), student,
            optimizer.build(student, settings, rate), self.ppo.rollout_buffer,
        )  # fmt: skip

    def collect_rollout(self, callback: BaseCallback) -> bool:
        """Play a rollout; returns false if the callback cut it short."""
        ppo = self.ppo
        if not self.distiller:
            return ppo.collect_rollouts(self.env, callback, ppo.rollout_buffer, ppo.n_steps)
        if self._settings.teacher:
            turn = ppo.num_timesteps // (ppo.n_envs * ppo.n_steps)
            self._student_learns, self._student_plays = distillation.schedule(
                turn, self.annealed, self._spent
            )
        student = self.distiller.act if self._student_plays else None
        return ppo.collect(callback, self._student_learns, student)

    def update(self, keep_going: Callable[[], bool]) -> dict[str, float]:
        """Run PPO's update, unless the rollout was the student's; returns its statistics."""
        if self._student_plays:
            return {}
        statistics = self.ppo.update(keep_going, self._imitation)
        if self._average:
            self._average.follow()
        return statistics

    def distil(self, keep_going: Callable[[], bool]) -> dict[str, float]:
        """Teach the student on the rollout, if there is one and it was drawn."""
        if not (self.distiller and self._student_learns):
            return {}
        return self.distiller.update(self.ppo.random, keep_going)

    def move_curriculum(self) -> None:
        """Take in where the rollout's episodes failed, which decides where the next ones start."""
        if self.ppo.collector:
            self.ppo.collector.move_curriculum()

    def anneal(self, spent: float) -> None:
        """Move the schedules on, with the share of the budget that is spent or with success."""
        clears = list(self.ppo.ep_success_buffer or ())[-_MASTERY_EPISODES:]
        mastery = sum(clears) / _MASTERY_EPISODES
        now = spent if self._settings.frozen_teachers else max(spent, _MASTERY_ANNEALS * mastery)
        self.annealed, self._spent = max(self.annealed, now), spent
        if self._settings.anneal:
            self.ppo.ent_coef = self._settings.ent_coef * self._share_left(self.annealed)
            self.ppo.optimizer.scale_rates(self._share_left(self.annealed))
            if self.distiller:
                self.distiller.optimizer.scale_rates(self._share_left(now))

    def _share_left(self, progress: float) -> float:
        return 1 - (1 - self._settings.final_share) * progress

    def state(self) -> dict[str, Tensors]:
        """The live tensors that a resumed run needs beside the weights."""
        state = {name: each.tensors() for name, each in self._optimizers.items()}
        records = self.curriculum.failure_records() if self.curriculum else {}
        return state | {"failures": {key: torch.from_numpy(part) for key, part in records.items()}}
