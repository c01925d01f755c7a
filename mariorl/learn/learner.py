"""All that learns in one run, with a method for each phase of the training loop."""

from collections.abc import Callable
from itertools import islice
from statistics import fmean

import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from mariorl.config import seeds
from mariorl.config.seeds import Stream
from mariorl.config.settings import Settings
from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.fast import FastVecEnv
from mariorl.game.tapes import Tape
from mariorl.learn import rollouts
from mariorl.learn.average import SHARPNESS, WeightAverage
from mariorl.learn.curriculum import Curriculum
from mariorl.learn.distillation import Distiller
from mariorl.learn.imitation import Imitation
from mariorl.learn.policy import Policy
from mariorl.learn.ppo import RECENT_EPISODES, FastPPO

_FINAL_SHARE = 0.1  # of the learning rate and the entropy bonus, once fully annealed
_MASTERY_ANNEALS = 0.9  # an agent that always clears is this far along the schedules
_TRUSTED = 0.9 * _MASTERY_ANNEALS  # a teacher must first clear this often
_STUDENT_BATCHES, _EARLY_STUDENT_BATCHES = 8, 1  # in a rollout

type Tensors = dict[str, Tensor]


def _share_left(progress: float) -> float:
    return 1 - (1 - _FINAL_SHARE) * min(progress, 1)


class Learner:
    """PPO with its games, and the student and the curriculum if the run has them."""

    def __init__(self, settings: Settings, routes: list[Tape], step: int = 0) -> None:
        """A run that resumes at `step` draws from random streams that are new to it."""
        self._settings = settings
        network_seed, episode_seed = (
            seeds.derive(settings.seed, stream, *([step] if step else []))
            for stream in (Stream.NETWORK, Stream.EPISODES)
        )
        stages, games = settings.stages, settings.n_envs
        self.curriculum = Curriculum(stages, routes, games, episode_seed) if routes else None
        sampler = self.curriculum or EpisodeSampler(stages, episode_seed)
        self.env = make_vec_env(settings, games, sampler, both=settings.teacher)
        self.ppo = ppo = FastPPO(self.env, settings, network_seed % 2**32)
        self._imitation: Callable[[], Tensor | float] = lambda: 0.0
        if self.curriculum and (settings.teacher or settings.obs == "tiles"):
            self._imitation = Imitation(ppo, list(self.curriculum.courses.values()))
        sharpness = 1 if settings.teacher else SHARPNESS  # a teacher's doubts are worth passing on
        self._average = WeightAverage(ppo.policy, sharpness) if settings.average else None
        self.policy: Policy = self._average.policy if self._average else ppo.policy
        """The agent: what is evaluated and saved."""
        self.networks = {"ppo": ppo.policy}
        self._optimizers = {"ppo_optimizer": ppo.optimizer}
        self.distiller = None
        if settings.teacher:
            self.distiller = Distiller(settings, self.policy.heads, ppo.device)
            self._student_average = WeightAverage(self.distiller.policy)
            self.networks |= {"teacher": self.policy, "student": self.distiller.policy}
            self._optimizers["student_optimizer"] = self.distiller.optimizer
            self.policy = self._student_average.policy
            space = self.policy.observation_space
            self._pixels = rollouts.storage(games * ppo.n_steps, space, ppo.device)
        self.networks["policy"] = self.policy
        self.annealed = 0.0
        """Where the schedules stand, from 0 to 1."""
        self._trusts_teacher = self._student_plays = False

    def collect_rollout(self, callback: BaseCallback) -> bool:
        """Play a rollout; returns false if the callback cut it short."""
        return self.ppo.collect(callback, self._act if self.distiller else self.ppo.policy)

    def _act(self, tiles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        assert isinstance(self.env, FastVecEnv)
        pixels = torch.as_tensor(self.env.pixels).to(tiles.device)
        self._pixels[self.ppo.rollout_buffer.next_rows] = pixels
        return (
            self.policy.forward(pixels) if self._student_plays else self.ppo.policy.forward(tiles)
        )

    def update(self, keep_going: Callable[[], bool]) -> dict[str, float]:
        """Run PPO's update, unless the rollout was the student's; returns its statistics."""
        if self._student_plays:
            return {}
        statistics = self.ppo.update(keep_going, self._imitation)
        if self._average:
            self._average.follow()
        return statistics

    def distil(self, keep_going: Callable[[], bool]) -> dict[str, float]:
        """Teach the student on the rollout, and decide who plays the next."""
        if not self.distiller:
            return {}
        stored, count = self.ppo.rollout_buffer, len(self._pixels)
        batches = islice(
            stored.shuffled(self.ppo.random, -(-count // _STUDENT_BATCHES)),
            _STUDENT_BATCHES if self._trusts_teacher else _EARLY_STUDENT_BATCHES,
        )
        pairs = ((stored.observations[rows], self._pixels[rows]) for rows in batches)
        statistics = self.distiller.update(pairs, keep_going)
        self._student_average.follow()
        self._student_plays = self._trusts_teacher and self.ppo.num_timesteps // count % 2 == 1
        return statistics

    def move_curriculum(self) -> None:
        """Restart the games whose practice is over."""
        if self.curriculum and isinstance(self.env, FastVecEnv):
            self.ppo.go_on_from(self.curriculum.between_rollouts(self.env, self.ppo.n_steps))

    def anneal(self, spent: float) -> None:
        """Move the schedules on, with the share of the budget that is spent or with success."""
        mastery = sum(self.ppo.ep_success_buffer or ()) / RECENT_EPISODES
        now = max(spent, _MASTERY_ANNEALS * mastery)
        self.annealed = max(self.annealed, now)
        if self._settings.anneal:
            self.ppo.ent_coef = self._settings.ent_coef * _share_left(self.annealed)
            self.ppo.optimizer.scale_rates(_share_left(self.annealed))
        if self.distiller:
            self._trusts_teacher = self.annealed >= _TRUSTED or spent >= 0.5
            self.distiller.optimizer.scale_rates(_share_left(now))

    def recent_episodes(self) -> dict[str, float]:
        """The means of the last training episodes that began at a true start."""
        if not (episodes := self.ppo.ep_info_buffer):
            return {}
        return {
            "clear_rate": fmean(self.ppo.ep_success_buffer or ()),
            "mean_reward": fmean(episode["r"] for episode in episodes),
            "mean_progress": fmean(episode["progress"] for episode in episodes),
        }

    def state(self) -> dict[str, Tensors]:
        """The live tensors that a resumed run needs beside the weights."""
        state = {name: optimizer.tensors() for name, optimizer in self._optimizers.items()}
        courses = self.curriculum.courses if self.curriculum else {}
        state["failures"] = {stage: torch.from_numpy(c.record) for stage, c in courses.items()}
        return state
