"""`mariorl play`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError


def play(
    stage: Annotated[
        str, o.text("STAGE", "A stage or a level. Default: 1-1.", "--stage", "--level")
    ] = "1-1",
    race: Annotated[bool, o.flag("--race", "Race the ghost of the stage's bundled agent.")] = False,
    out: Annotated[Path, o.text("DIR", "Where the tape goes. Default: video/.")] = Path("video"),
    seed: o.Seed = None,
    mute: o.Mute = False,
) -> None:
    """Play a stage yourself: arrows move, X or space jumps, Z or shift runs."""
    from mariorl import files
    from mariorl.config import sources
    from mariorl.config.game import Protocol
    from mariorl.levels import selection

    level, out = selection.one(stage), files.expand_home(out)
    sources.checked(Protocol, sources.normalised({"seed": seed}))
    if seed and not race:
        raise InputError("--seed picks the episode of the agent that you race: add --race")
    files.check_folder_name(out)
    from mariorl.envs.window import Window
    from mariorl.film import keyboard

    with closing(Window(mute)) as window:
        files.make_folder(out)
        rivals = []
        if race:
            from mariorl.evaluation import finding, measuring

            options = {"pretrained": True, "stage": stage, "seed": seed, "episodes": 1}
            rivals = list(measuring.play(*finding.team(None, options)))
        tape, ending = keyboard.play(window, level, [rival.tape for rival in rivals])
    with files.unused(out, f"{level.stem}_human_{ending['outcome']}", ".json") as path:
        tape.save(path)
    rate = level.frames_per_second
    print(f"You: {ending['outcome']} after {len(tape.buttons) / rate:.1f} seconds")
    for rival in rivals:
        seconds = len(rival.tape.buttons) / rate
        print(f"The agent: {rival.outcome} after {seconds:.1f} seconds")
    print(f"To film it: {terminal.command('replay', path, '--out', path.with_suffix('.mp4'))}")
