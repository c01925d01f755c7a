"""The Python API. The command line is a thin layer over it, so both refuse the same mistakes.

Torch and the engines are imported on first use, after the arguments have been checked.
"""

import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mariorl import compiling, files
from mariorl.config import sources
from mariorl.config.game import Protocol
from mariorl.errors import InputError
from mariorl.evaluation import finding
from mariorl.evaluation.finding import Source
from mariorl.film.choices import RecordOptions
from mariorl.film.notebook import Videos
from mariorl.networks.custom import Custom
from mariorl.progress import Progress, ignore
from mariorl.report import signature
from mariorl.runs import folder, submissions
from mariorl.training import planning
from mariorl.training.events import Trained, Watcher

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import VecEnv

    from mariorl.evaluation.agents import Agent
    from mariorl.report.experiments import Findings

type Place = Path | str

_FILMED_OF_THE_SUPPLY = 3  # unless more levels are named


def train(
    *,
    run: Place | None = None,
    preset: str | None = None,
    config: Place | None = None,
    resume: bool = False,
    init: Place | None = None,
    teachers: Place | None = None,
    watcher: Watcher | None = None,
    callback: "BaseCallback | list[BaseCallback] | None" = None,
    started: float | None = None,
    **settings: Any,
) -> Trained:
    """Train an agent, as `mariorl train` does. Any setting may be given by name.

    `network` also takes an SB3 extractor class, `reward` a function, and `callback` SB3 callbacks.
    `started` is the moment, by `time.monotonic`, from which `minutes` counts; by default, now.
    """
    started = time.monotonic() if started is None else started
    custom = Custom.taken_from(settings, callback)
    values = sources.given(preset, config, settings)
    plan = planning.plan(values, run, resume, init, teachers=teachers, custom=custom)
    compiling.begin(plan.settings)
    from mariorl.training import loop

    return loop.train(plan, watcher or Watcher(), started)


def load(
    run: Source = None,
    *,
    checkpoint: str | None = None,
    pretrained: bool = False,
    generalist: bool = False,
    stage: str | None = None,
    obs: str | None = None,
    network: type | None = None,
) -> "Agent":
    """The agent in a run's checkpoint (`best` by default), or the best bundled one for a stage.

    A run that was trained with a `network` class needs that class again.
    """
    return finding.load(run, checkpoint, pretrained, stage, obs, network, generalist)


def evaluate(
    agent: Source = None, *, game: bool = False, progress: Progress = ignore, **options: Any
) -> dict[str, Any]:
    """Measure a clear rate; returns what `mariorl eval --json` prints.

    The options are those of `load`, and `stage`, `episodes`, `seed`, `engine`, `deterministic`,
    `sticky`, `idle_frames` and `max_calls`. With `game`, an episode is a playthrough of the whole
    game. `agent` may also be your own model, or a function of an observation and its `info`.
    """
    team, protocol = finding.team(agent, options | {"game": game})
    from mariorl.evaluation import measuring

    return measuring.measure(team, protocol, progress).summary()


def record(
    agent: Source = None,
    *,
    out: Place = "video",
    game: bool = False,
    episode: int | str | None = None,
    until_clear: bool = False,
    quickest: int | str | None = None,
    trim: bool = False,
    ghosts: int | str | None = None,
    gif: bool = False,
    mute: bool = False,
    overlay: bool = False,
    scale: int | str | None = None,
    progress: Progress = ignore,
    **options: Any,
) -> Videos:
    """Film episodes into a folder, each with its tape; returns the videos' paths.

    The options are those of `evaluate`. With the same ones, episode I here is episode I there.
    """
    asked = {"episode": episode, "until_clear": until_clear, "gif": gif, "overlay": overlay}
    asked |= {"scale": scale, "mute": mute, "ghosts": ghosts, "episodes": options.get("episodes")}
    asked |= {"game": game, "quickest": quickest, "trim": trim}
    filming = sources.checked(RecordOptions, sources.normalised(asked))
    files.check_folder_name(out := files.expand_home(out))
    team, protocol = finding.team(agent, options | {"game": game})
    if overlay and any(each.settings.obs == "rgb" for each in team.values()):
        raise InputError("with obs=rgb the agent sees the film itself: leave out overlay")
    if not (protocol.stage or game) and next(iter(team.values())).settings.is_endless:
        team = dict(islice(team.items(), _FILMED_OF_THE_SUPPLY))
    files.make_folder(out)
    from mariorl.film import recording

    return Videos(recording.record(team, protocol, filming, out, progress))


def reel(
    run: Source = None,
    *,
    out: Place = "video",
    ghosts: int | str | None = None,
    gif: bool = False,
    mute: bool = False,
    scale: int | str | None = None,
    stage: str | None = None,
    engine: str | None = None,
    network: type | None = None,
    progress: Progress = ignore,
) -> Videos:
    """Film how a run learned, from its first weights to its best; returns the video's path."""
    asked = {"ghosts": ghosts, "gif": gif, "scale": scale, "mute": mute}
    filming = sources.checked(RecordOptions, sources.normalised(asked))
    protocol = sources.checked(Protocol, sources.normalised({"stage": stage, "engine": engine}))
    files.check_folder_name(out := files.expand_home(out))
    found, custom = finding.run_of(run, stage=stage), Custom(network)
    custom.check_network(found.settings().network)
    from mariorl.film import reels

    return Videos([reels.record(found, protocol, filming, out, custom, progress)])


def failure_map(agent: Source = None, *, out: Place = "failures.html", **options: Any) -> Path:
    """Write a page that shows where an agent's episodes end. It takes `evaluate`'s options."""
    with files.output(out := files.expand_home(out), ".html", replace=signature.is_report(out)):
        team, protocol = finding.team(agent, {"episodes": 100} | options)
        from mariorl.evaluation import measuring
        from mariorl.report import page

        page.write_failures(out, measuring.measure(team, protocol))
    return out


def compare(*runs: Source, progress: Progress = ignore, **options: Any) -> list[dict[str, Any]]:
    """One table for some runs and campaigns, with a row for each set of settings.

    The options are those of the protocol, as in `evaluate`.
    """
    protocol = sources.checked(Protocol, sources.normalised(options))
    if protocol.game:
        raise InputError("a table is of stages: leave out game=, or call evaluate for each agent")
    paths = [finding.path_of(run) for run in runs]
    found, campaigns = folder.expand(paths), [path for path in paths if folder.is_campaign(path)]
    from mariorl.report import comparison, history

    histories = history.read(found)
    return comparison.rows(histories, comparison.play(histories, protocol, campaigns, progress))


def rank(
    agents: Place, *, stage: str, out: Place | None = None, progress: Progress = ignore,
    **options: Any,
) -> list[dict[str, Any]]:  # fmt: skip
    """Play a folder's agents on the same episodes; returns a row for each, the best first.

    The options are those of the protocol. `out` also gets the table, as a `.csv` or an `.html`.
    """
    asked = {"stage": stage, "episodes": 100} | sources.normalised(options)
    protocol, path = sources.checked(Protocol, asked), files.expand_home(out or "")
    if protocol.game:
        raise InputError("a ranking is on stages or levels: leave out game=")
    own = {path.resolve(), files.expand_home(stage).resolve()}
    found = submissions.listed(files.expand_home(agents), own)
    with files.output(path, ".csv", ".html") if out else nullcontext():
        from mariorl.report import ranking

        rows = ranking.rows(found, protocol, progress)
        if out:
            ranking.save(path, rows, protocol)
    return rows


def experiment(
    arms: dict[str, dict[str, Any]], *, seeds: int = 3, run: Place = "runs/experiment",
    unseen: str | None = None, episodes: int = 100, scheduler: str | None = None,
    progress: Progress = ignore, **settings: Any,
) -> "Findings":  # fmt: skip
    """Train a campaign of named arms, and compare each with the first, which is the baseline.

    An arm has its own settings, `reward`, `network` or `callback`, over the shared `settings`.
    Each agent plays `episodes` of its own level, and of each `unseen` one. The folder `run` gets
    the runs, `table.csv`, `figure.pdf` and `figure.png`. Calling this again goes on from there.
    """
    from mariorl.campaign import arms as planned

    protocol = sources.checked(Protocol, {"episodes": episodes, "stage": unseen})
    jobs = planned.train(arms, settings, seeds, path := files.expand_home(run), scheduler, progress)
    from mariorl.report import experiments

    return experiments.conclude(jobs, protocol, path)


def wrap(env: Any, agent: Source = None, **options: Any) -> Any:
    """A stock gym-super-mario-bros environment, with an agent's observations, actions and steps.

    `agent` is as in `evaluate`, or the path of an `.onnx` export. Buttons stick and episodes first
    wait, as they do for the published rates, unless `sticky=0` and `idle_frames=0`.
    """
    from mariorl.envs.wrapper import AgentWrapper
    from mariorl.evaluation import onnx_files

    if isinstance(agent, Path | str) and Path(agent).suffix.lower() == onnx_files.SUFFIX:
        game, protocol = (
            onnx_files.game_of(files.expand_home(agent)),
            sources.checked(Protocol, options),
        )
    else:
        team, protocol = finding.team(agent, options)
        game = next(iter(team.values())).settings
    return AgentWrapper(env, protocol.settings(game))


def make_vec_env(
    n_envs: int = 16, *, seed: int | None = None, render_mode: str | None = None, **settings: Any
) -> "VecEnv":
    """Games as one SB3 `VecEnv`, for your own algorithm. The settings are those of the game."""
    game = sources.game(settings)
    games = sources.resolve({"n_envs": n_envs, "engine": game.engine, "n_steps": 2}).n_envs
    from mariorl.envs import factory
    from mariorl.envs.episodes import RandomStarts

    starts = RandomStarts(game.levels, np.random.default_rng(seed))
    return factory.make_vec_env(game, games, starts, render_mode)
