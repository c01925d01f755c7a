"""Bringing the settings of an older run up to date, so that it goes on as it began."""

from typing import Any

from mariorl.config import sources
from mariorl.config.settings import Choices

# The values that each format had as constants, before they became settings.
_FORMAT_1_CONSTANTS = {
    "progress_reward": 1.0, "clear_reward": 2.0, "failure_penalty": 5.0, "varied_starts": 0.0,
    "big_starts": 0.0, "practice": 0.8, "final_practice": 0.5, "practice_steps": 64,
    "from_mistakes": 0.5, "imitation_weight": 0.1, "final_share": 0.1, "average_rate": 0.12,
    "sharpness": 2.5, "weight_decay": 0.0,
}  # fmt: skip
_FORMAT_2_CONSTANTS = {"halfway_starts": 0.0}
_FORMAT_3_CONSTANTS = {"stubborn_games": 0.0, "pushing_penalty": 0.0}


def settings(values: dict[str, Any], written_in: int) -> dict[str, Any]:
    """The values of a `config.toml` that was written in some format, as today's would be."""
    if written_in <= 1:
        gamma = sources.checked(Choices, {"gamma": values.get("gamma", 0.97)}).gamma
        values = _FORMAT_1_CONSTANTS | {"waiting_cost": round(5 * (1 - gamma), 9)} | values
    if written_in <= 2:
        values = _FORMAT_2_CONSTANTS | values
    if written_in <= 3:
        values = _FORMAT_3_CONSTANTS | values
    return {"teacher": False} | values  # it is left out where it has no effect
