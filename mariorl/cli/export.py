"""`mariorl export`."""

from pathlib import Path
from typing import Annotated

from mariorl.cli import options as o


def export(
    run: o.RunFolder = None,
    out: Annotated[Path, o.text("FILE", "Default: model.zip.")] = Path("model.zip"),
    checkpoint: o.Checkpoint = None,
    pretrained: o.Pretrained = False,
    obs: o.BundledObs = None,
    stage: Annotated[str | None, o.text("STAGE", "With --pretrained: whose agent.")] = None,
) -> None:
    """Write a zip that Stable-Baselines3's PPO.load opens."""
    from mariorl import api, files

    out = files.expand_home(out)
    files.check_output(out, ".zip")
    agent = api.load(run, checkpoint=checkpoint, pretrained=pretrained, stage=stage, obs=obs)
    from mariorl.evaluation import exporting

    exporting.export(agent, out)
    print(f"Wrote {out}: {agent.name}, step {agent.step:,}")
