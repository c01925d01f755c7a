"""The parts of a run that its user supplies as Python objects. A run folder never holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mariorl.errors import InputError, quoted

type Reward = Callable[..., Any]
"""From the games' RAM before a step, their RAM after it, and the built-in rewards, to rewards.

It also gets `observations` and `dones`, if it has parameters of those names.
"""


@dataclass(frozen=True)
class Custom:
    """A subclass of SB3's `BaseFeaturesExtractor`, a reward function, and SB3 callbacks."""

    network: type | None = None
    reward: Reward | None = None
    callbacks: tuple[Any, ...] = ()

    @classmethod
    def taken_from(cls, settings: dict[str, Any], callback: Any) -> "Custom":
        """Replace the objects among some settings by the values that record them."""
        network, reward = settings.get("network"), settings.get("reward")
        if network is None or isinstance(network, str):
            network = None
        else:
            settings["network"] = "custom"
        if callable(reward):
            settings["reward"], settings["custom_reward"] = None, True
        callbacks = callback if isinstance(callback, list | tuple) else [callback] * bool(callback)
        return cls(network, reward if callable(reward) else None, tuple(callbacks))

    def __post_init__(self) -> None:
        for callback in self.callbacks:
            if isinstance(callback, type) or not hasattr(callback, "init_callback"):
                name = quoted(getattr(callback, "__name__", callback))
                raise InputError(
                    f"callback={name} is no SB3 callback: "
                    "pass an instance of a subclass of BaseCallback, whose _on_step returns True"
                )
        if self.network is None:
            return
        from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

        if not (isinstance(self.network, type) and issubclass(self.network, BaseFeaturesExtractor)):
            raise InputError(
                "network is neither a name nor a subclass of SB3's BaseFeaturesExtractor: "
                "pass the class itself, not an instance"
            )

    def check_network(self, setting: str) -> None:
        """Refuse a run that needs a class and has none, or the reverse."""
        if setting == "custom" and self.network is None:
            raise InputError(
                "this run has a network of its user's own, whose code a run never holds: "
                "from Python, pass that class as network= to mariorl.load or mariorl.train"
            )
        if setting != "custom" and self.network is not None:
            raise InputError(f"this run has the {setting} network: leave out network=")

    def check_reward(self, is_needed: bool) -> None:
        """Refuse a run that needs a function and has none."""
        if is_needed and self.reward is None:
            raise InputError(
                "this run has a reward function of its user's own, whose code a run never holds: "
                "from Python, pass that function as reward= to mariorl.train"
            )


BUILT_IN = Custom()
