"""The parts that the loop works with, built as the settings ask."""

from collections.abc import Mapping

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv

from mariorl.config import seeds
from mariorl.config.seeds import Stream
from mariorl.config.settings import Settings
from mariorl.curriculum.practice import Practice
from mariorl.curriculum.starts import Curriculum
from mariorl.curriculum.supply import Supply
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import RandomStarts
from mariorl.envs.factory import make_vec_env
from mariorl.envs.fast import FastVecEnv
from mariorl.game.level import Level
from mariorl.learn import hardware, recent
from mariorl.learn.collection import Collector, NesPyCollector
from mariorl.learn.distillation import Distiller
from mariorl.learn.imitation import Imitation
from mariorl.learn.labels import frozen_teachers
from mariorl.learn.learner import Learner
from mariorl.learn.ppo import FastPPO
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.schedule import Schedule
from mariorl.learn.tutoring import TeacherAndStudent
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.networks.policy import Policy, Tensors
from mariorl.tapes import Tape


class Parts:
    """The curriculum, the games, the rollouts and the learner. None of them calls another back."""

    def __init__(
        self, settings: Settings, routes: list[Tape], step: int = 0, custom: Custom = BUILT_IN,
        teachers: Mapping[Level, Policy] | None = None,
    ) -> None:  # fmt: skip
        """A run that resumes at `step` draws from random streams that are new to it."""
        network_seed = seeds.derive(settings.seed, Stream.NETWORK, step)
        episode_seed = seeds.derive(settings.seed, Stream.EPISODES, step)
        game, device = settings.ppo_game, hardware.device(settings.device)
        imitation = None
        if game.is_endless:
            self.curriculum: Curriculum = Supply(settings, episode_seed)
        elif not routes:
            self.curriculum = Curriculum(game.levels, game.n_envs, episode_seed)
        else:
            self.curriculum = practice = Practice(settings, routes, episode_seed)
            imitation = Imitation(settings, practice, device) if game.obs == "tiles" else None

        levels = self.curriculum.levels
        starts = RandomStarts(levels, self.curriculum.random)
        random = np.random.default_rng(network_seed)
        if settings.engine == "fast":
            engine = Engine(game, game.n_envs, self.curriculum.waypoints, settings, levels)
            self.env: VecEnv = FastVecEnv(engine, starts)
            self.collector = Collector(self.env, settings, random, custom.reward)
        else:
            self.env = make_vec_env(game, game.n_envs, starts)
            self.collector = NesPyCollector(self.env, settings, random, None)
        self.rollouts, self.schedule = Rollouts(settings, device), Schedule(settings)

        torch.manual_seed(network_seed)  # SB3's own `seed` would also replace that of the games
        shared = self.env, settings, self.schedule, random, custom
        if teachers:
            student = Distiller(frozen_teachers(teachers.values(), device), *shared)
            student.start_as(next(iter(teachers.values())))
            self.learner: Learner = student
        else:
            self.learner = ppo = (TeacherAndStudent if settings.teacher else FastPPO)(*shared)
            ppo.imitation = imitation
        vars(self.learner)["rollout_buffer"] = self.rollouts  # where callbacks look for them
        recent.restore(self.learner, [])
        self.learner.num_timesteps = step

    def state_dict(self) -> dict[str, Tensors]:
        """The live tensors that a resumed run goes on from."""
        failures = {
            key: torch.from_numpy(part) for key, part in self.curriculum.state_dict().items()
        }
        return self.learner.state_dict() | {"failures": failures}
