"""Trains and plays through the API, and prints what came of it as JSON.

Any release can run this, so two of them can be compared on one machine.
"""

import hashlib
import json
from pathlib import Path

import mariorl
from mariorl.config.settings import Settings

SHARED = {"device": "cpu", "target": "off", "n_envs": 32, "batch_size": 256, "eval_episodes": 3}
SHARED |= {"steps": 16_384, "eval_every": 8192, "stage": "1-2,1-4"}
# That release's average took on its temperature over the first updates, and not at once.
SHARED |= {"sharpness": 1}
SHARED |= {"progress_reward": 0.1, "clear_reward": 0.6, "waiting_cost": 0.003, "gamma": 0.997}
# What only one of the two recipes has is turned off.
if "stubborn_games" in Settings.model_fields:
    SHARED |= {"stubborn_games": 0, "pushing_penalty": 0}
else:
    SHARED |= {"mistake_lead": 0}
RUNS = {
    "tiles": {"obs": "tiles", "stage": "1-2,L1-1"},
    "plain": {"obs": "tiles", "preset": "plain", "sharpness": None},
    "pixels": {},
    "teachers": {"teachers": "pretrained"},
}
FIGURES = ("episodes", "outcomes", "mean_progress", "mean_reward", "distinct_episodes")


def figures(**options):
    summary = mariorl.evaluate(**options)
    return {key: summary[key] for key in (*FIGURES, "deaths_by_stage") if key in summary}


def trained(name, settings):
    mariorl.train(run=name, **SHARED | settings)
    mariorl.train(run=name, resume=True, steps=20_480)
    body = mariorl.load(name, checkpoint="latest").policy.features_extractor.state_dict()
    weights = b"".join(tensor.contiguous().numpy().tobytes() for tensor in body.values())
    return {
        "weights": hashlib.sha256(weights).hexdigest(),
        "best": mariorl.load(name).step,
        "episodes": Path(name, "episodes.csv").read_text(),
    }


if __name__ == "__main__":
    found = {name: trained(name, settings) for name, settings in RUNS.items()}
    for obs in ("tiles", "pixels"):
        found[f"bundled {obs}"] = figures(pretrained=True, obs=obs, stage="1-1..2-2", episodes=5)
    found["playthroughs"] = figures(pretrained=True, obs="tiles", game=True, episodes=2)
    print(json.dumps(found))
