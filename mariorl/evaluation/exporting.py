"""An agent as one file: our own, which has no pickle, an ONNX model, or a stock SB3 one."""

import io
from pathlib import Path

from mariorl import files
from mariorl.config import sources
from mariorl.errors import InputError
from mariorl.evaluation import agents, onnx_files
from mariorl.networks import stock
from mariorl.networks.custom import BUILT_IN
from mariorl.runs import checkpoints, folder
from mariorl.runs.folder import Run


def export(run: Run, checkpoint: str, path: Path) -> None:
    """Write the kind that the suffix asks for. Ours also has the settings and the lineage."""
    if path.suffix.lower() == onnx_files.SUFFIX:
        files.write(path, onnx_files.exported(agents.load(run, checkpoint)))
        return
    if path.suffix.lower() != folder.AGENT_SUFFIX:
        agent, archive = agents.load(run, checkpoint), io.BytesIO()
        stock.save(agent.policy, run.settings(), BUILT_IN, agent.step, archive)
        files.write(path, archive.getvalue())
        return
    stored = checkpoints.load(run, checkpoint)
    if not stored.tensors:
        raise InputError(f"checkpoint {stored.path} has no weights yet: resume the run first")
    texts = {"config": sources.to_toml(run.settings()), "run_format": str(folder.FORMAT)}
    texts["lineage"] = run.lineage().model_dump_json(exclude_defaults=True)
    checkpoints.save(path, stored.state, {"policy": stored.parts()["policy"]}, **texts)
