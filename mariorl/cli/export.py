"""`mariorl export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mariorl.cli import options as o


@o.taking(o.AGENT)
def export(
    context: typer.Context,
    run: o.RunFolder = None,
    out: Annotated[Path, o.text("FILE", ".safetensors, .onnx or .zip. Default: model.zip.")] = Path(
        "model.zip"
    ),
    **options: Any,
) -> None:
    """Write an agent as one file: .safetensors to share, .onnx, or .zip for SB3's PPO.load."""
    from mariorl import files
    from mariorl.evaluation import finding
    from mariorl.runs.folder import AGENT_SUFFIX

    out = files.expand_home(out)
    context.with_resource(files.output(out, AGENT_SUFFIX, ".onnx", ".zip"))
    found = finding.run_of(run, **options)
    from mariorl.evaluation import exporting

    exporting.export(found, options["checkpoint"] or "best", out)
    print(f"Wrote {out}, from {found.name}")
