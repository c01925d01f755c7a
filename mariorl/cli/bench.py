"""`mariorl bench`."""

import sys
from json import dumps
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal

_ENGINES = {"nespy": "nes-py, pixels", "fast": "fast, pixels", "fast_tiles": "fast, tiles"}
_LEARNERS = {"stock": "stock PPO, nes-py", "pixels": "mariorl, pixels", "tiles": "mariorl, tiles"}
_LEVELS = (
    "1,024 games on one core: {stages:,.0f} steps/s on the 32 stages, and {levels:,.0f} on a level "
    "each\nGenerating, building and booting a new level: {milliseconds_for_a_new_level:.1f} ms"
)


def bench(
    seconds: Annotated[
        float, typer.Option(min=0.01, max=600, metavar="S", help="Spent on each of six timings.")
    ] = 8,
    large: Annotated[
        bool, o.flag("--large", "Also time a rollout of 1,024 games on all 32 stages.")
    ] = False,
    levels: Annotated[
        bool, o.flag("--levels", "Instead, time 1,024 games on as many generated levels.")
    ] = False,
    json: o.Json = False,
) -> None:
    """Time the engines and training against nes-py and stock PPO."""
    from mariorl.training import benchmark

    if levels:
        timed = benchmark.levels(seconds)
        print(dumps(timed) if json else _LEVELS.format(**timed))
        return
    result = benchmark.run(seconds, lambda doing: print(f"{doing}...", file=sys.stderr), large)
    if json:
        terminal.print_json(result)
        return
    print("Random play on 1-1, one core each")
    engines, training = result["engine_steps_per_second"], result["training"]
    for key, name in _ENGINES.items():
        print(f"  {name:<18} {engines[key]:>8,.0f} steps/s {engines[key] / engines['nespy']:6.1f}x")
    print(f"Training on 1-1, {result['cores']} cores, network on {result['device']}")
    for key, name in _LEARNERS.items():
        speed, stock = (training[which]["steps_per_second"] for which in (key, "stock"))
        shares = ", ".join(
            f"{part} {share:.0%}" for part, share in training[key]["time_shares"].items()
        )
        print(f"  {name:<18} {speed:>8,.0f} steps/s {speed / stock:6.1f}x\n    {shares}")
    if large:
        share = result["share_outside_kernel"]
        print(f"1,024 games on 32 stages: {share:.1%} is outside the kernel, the network aside")
