"""What the three learners share. To a callback, a learner is its `model`."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv

from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.learn import hardware, optimizer
from mariorl.learn.average import WeightAverage
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.schedule import Schedule
from mariorl.nes.state import Array
from mariorl.networks import policy, stock
from mariorl.networks.custom import Custom
from mariorl.networks.graphs import Graphs
from mariorl.networks.policy import Policy, Tensors
from mariorl.networks.sparse import SparseTileNet

type KeepGoing = Callable[[], bool]


class Learner(BaseAlgorithm):
    """A policy with its optimiser, and the agent that is made of it."""

    policy: Policy
    part: str
    """What checkpoints call `policy`. The agent has that name there."""

    def __init__(
        self, env: VecEnv, settings: Settings, schedule: Schedule, random: np.random.Generator,
        custom: Custom, **options: Any,
    ) -> None:  # fmt: skip
        """`settings` are those of the game as the policy sees it, and `options` are SB3's."""
        device = hardware.device(settings.device)
        rate = settings.learning_rate
        super().__init__(
            Policy, env, lambda _: rate * self._left * schedule.settling, device=device, **options
        )
        self.settings, self.schedule, self.random, self.custom = settings, schedule, random, custom
        self._setup_model()
        self.set_logger(Logger(None, []))
        # For the plain tile network on a CPU, our float32 kernels are the faster way.
        has_kernels = isinstance(self.policy.features_extractor, SparseTileNet)
        is_plain = has_kernels and (device.type, settings.precision) == ("cpu", "auto")
        precision = "float32" if is_plain else settings.precision
        self.policy.uses_bfloat16 = hardware.uses_bfloat16(precision, device)
        # A user's network or callback may need its Python to run at every step.
        has_graphs = device.type == "cuda" and not (custom.network or custom.callbacks)
        self.policy.graphs, self._graphs = Graphs(has_graphs), Graphs(has_graphs)
        self.optimizer = optimizer.build(self.policy, settings, settings.learning_rate)
        self.policy.optimizer = self.optimizer  # type: ignore[assignment]
        self.average = WeightAverage(self.policy, settings)
        self.agent = self.average.policy
        """What is evaluated and saved."""

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.policy = policy.build(self.settings, self.custom).to(self.device)

    @property
    def draws(self) -> bool:
        """Whether the next rollout needs frames."""
        return self.settings.obs == "pixels"

    @property
    def is_idle(self) -> bool:
        """Whether the agent is a student that still waits for its teacher."""
        return False

    @property
    @abstractmethod
    def _left(self) -> float:
        """The share of its first learning rate that the schedule leaves it."""

    def _set_rates(self) -> None:
        """A callback may have replaced `lr_schedule`."""
        rate = FloatSchedule(self.lr_schedule)(self._current_progress_remaining)
        self.optimizer.scale_rates(rate / self.settings.learning_rate)

    @abstractmethod
    def act(self, rollouts: Rollouts, rows: slice) -> tuple[Array, Array]:
        """The log-probability of each action, and the value."""

    @abstractmethod
    def update(self, rollouts: Rollouts, keep_going: KeepGoing) -> dict[str, float]:
        """Learn from a rollout, for one minibatch at least; returns the update's statistics."""

    def state_dict(self) -> dict[str, Tensors]:
        """The live tensors of its networks and optimisers."""
        return {
            "policy": policy.weights(self.average.policy), self.part: policy.weights(self.policy),
            f"{self.part}_optimizer": self.optimizer.tensors(),
        }  # fmt: skip

    def learn(self, *_: Any, **__: Any) -> Any:
        raise InputError("this model belongs to a run: train it with mariorl.train")

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """Write the learning weights as a stock model, as SB3's `CheckpointCallback` asks."""
        stock.save(
            self.policy, self.settings, self.custom, self.num_timesteps, path, exclude, include
        )
