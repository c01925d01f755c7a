"""All that learns in one run, wired together, and its state as tensors."""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.fast import FastVecEnv
from mariorl.game.tapes import Tape
from mariorl.learn.average import SHARPNESS, WeightAverage
from mariorl.learn.curriculum import Curriculum
from mariorl.learn.distillation import Distiller
from mariorl.learn.imitation import Imitation
from mariorl.learn.policy import Policy
from mariorl.learn.ppo import FastPPO, share_left

RECENT_EPISODES = 60
_MASTERY_ANNEALS = 0.9  # an agent that always clears is this far along the schedules
_TRUSTED = 0.9 * _MASTERY_ANNEALS  # a teacher must first clear this often

type Tensors = dict[str, Tensor]


class AfterUpdate(BaseCallback):
    """Calls a function after each update; SB3 has no such event. `go_on` can end learning."""

    def __init__(self, then: Callable[[], None], go_on: Callable[[], bool] = lambda: True) -> None:
        super().__init__()
        self._then, self._go_on = then, go_on

    def _on_step(self) -> bool:
        return self._go_on()

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self._then()


class Learner(AfterUpdate):
    """PPO with its games, and the student and the curriculum if the run has them."""

    def __init__(self, settings: Settings, routes: list[Tape], seeds: tuple[int, int]) -> None:
        super().__init__(self._after_update)
        network_seed, episode_seed = seeds
        stages, games = settings.stages, settings.n_envs
        self.curriculum = Curriculum(stages, routes, games, episode_seed) if routes else None
        self.sampler = self.curriculum or EpisodeSampler(stages, episode_seed)
        self.env = make_vec_env(settings, games, self.sampler, both=settings.teacher)
        self.ppo = FastPPO(self.env, settings, network_seed % 2**32)
        self.ppo.set_logger(Logger(None, []))
        self.env._reset_seeds()  # SB3 has seeded the games with the network's seed
        if self.curriculum and (settings.teacher or settings.obs == "tiles"):
            self.ppo.extra_loss = Imitation(self.ppo, list(self.curriculum.courses.values()))
        sharpness = 1 if settings.teacher else SHARPNESS  # a teacher's doubts are worth passing on
        self._average = WeightAverage(self.ppo.policy, sharpness) if settings.average else None
        learned = self._average.policy if self._average else self.ppo.policy
        self.student = Distiller(self.ppo, learned) if settings.teacher else None
        self.recent: deque[dict[str, Any]] = deque(maxlen=RECENT_EPISODES)
        """The `info` of the last training episodes that began at a true start."""
        self.annealed = 0.0
        """Where the schedules stand, from 0 to 1."""
        self.policy: Policy = self.student.average.policy if self.student else learned
        """The agent: what is evaluated and saved."""
        self.networks = {"policy": self.policy, "ppo": self.ppo.policy}
        self._optimizers = {"ppo_optimizer": self.ppo.optimizer}
        if self.student:
            self.networks |= {"teacher": learned, "student": self.student.policy}
            self._optimizers["student_optimizer"] = self.student.optimizer

    @property
    def mastery(self) -> float:
        """The recent clear rate, with episodes not yet played counted as failures."""
        return float(sum(info["is_success"] for info in self.recent)) / RECENT_EPISODES

    def anneal(self, spent: float) -> None:
        """Move the schedules on, with the share of the budget that is spent or with success."""
        now = max(spent, _MASTERY_ANNEALS * self.mastery)
        self.annealed = max(self.annealed, now)
        self.ppo.anneal(self.annealed)
        if self.student:
            self.student.trusts = self.annealed >= _TRUSTED or spent >= 0.5
            self.student.optimizer.scale_rates(share_left(now))

    def learn(self, steps_so_far: int, callbacks: list[BaseCallback]) -> None:
        """Learn until one of the callbacks says to stop."""
        self.ppo.num_timesteps = steps_so_far
        self.ppo.learn(2**62, [self, *callbacks], log_interval=2**62, reset_num_timesteps=False)

    def _on_step(self) -> bool:
        for game in np.flatnonzero(self.locals["dones"]):
            if (info := self.locals["infos"][game])["true_start"]:
                self.recent.append(info)
        return True

    def _after_update(self) -> None:
        if self._average and self.ppo.is_playing:
            self._average.follow()
        if self.student:
            self.student.study()
        if self.curriculum and isinstance(self.env, FastVecEnv):
            self.ppo._last_obs = self.curriculum.between_rollouts(self.env, self.ppo.n_steps)

    def state(self) -> dict[str, Tensors]:
        """All but the weights. Episodes in play are not kept: a resumed run deals new ones."""
        generators = {"sampler": self.sampler.random, "shuffler": self.ppo.shuffler}
        random = {name: _words(generator) for name, generator in generators.items()}
        state = {name: optimizer.tensors() for name, optimizer in self._optimizers.items()}
        state["random"] = {"torch": torch.get_rng_state(), **random}
        courses = self.curriculum.courses if self.curriculum else {}
        state["failures"] = {stage: torch.from_numpy(c.record) for stage, c in courses.items()}
        return state

    def restore(self, state: Mapping[str, Tensors]) -> None:
        """Take back what `state` gave."""
        for name, optimizer in self._optimizers.items():
            for key, tensor in optimizer.tensors().items():
                tensor.copy_(state[name][key])
        torch.set_rng_state(state["random"]["torch"])
        _set_words(self.sampler.random, state["random"]["sampler"])
        _set_words(self.ppo.shuffler, state["random"]["shuffler"])
        for stage, course in (self.curriculum.courses if self.curriculum else {}).items():
            course.record[:] = state["failures"][stage].numpy()


def _words(generator: np.random.Generator) -> Tensor:
    """The two 128-bit numbers of a PCG64 generator, as bytes."""
    numbers = generator.bit_generator.state["state"]
    data = numbers["state"].to_bytes(16) + numbers["inc"].to_bytes(16)
    return torch.tensor(list(data), dtype=torch.uint8)


def _set_words(generator: np.random.Generator, words: Tensor) -> None:
    data = bytes(words.tolist())
    numbers = {"state": int.from_bytes(data[:16]), "inc": int.from_bytes(data[16:])}
    generator.bit_generator.state = {**generator.bit_generator.state, "state": numbers}
