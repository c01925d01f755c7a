"""The Python API. The command line is a thin layer over it, so both refuse the same mistakes.

Torch and the engines are imported on first use, after the arguments have been checked.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mariorl import files
from mariorl.config import sources
from mariorl.config.settings import GameSettings, Protocol
from mariorl.errors import InputError
from mariorl.evaluation import bundle
from mariorl.runs import folder
from mariorl.runs.folder import Run
from mariorl.show.choices import RecordOptions
from mariorl.training import planning
from mariorl.training.events import Trained, Watcher

if TYPE_CHECKING:
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.vec_env import VecEnv

    from mariorl.evaluation.agents import Agent
    from mariorl.evaluation.playing import EvalEpisode

type Place = Path | str
type AgentSource = "Agent | Trained | Run | Place | None"
"""An agent, or a run to load one from. None is the run under ./runs that trained last."""


def train(
    *,
    run: Place | None = None,
    preset: str | None = None,
    config: Place | None = None,
    resume: bool = False,
    init: Place | None = None,
    watcher: Watcher | None = None,
    callback: "BaseCallback | list[BaseCallback] | None" = None,
    started: float | None = None,
    **settings: Any,
) -> Trained:
    """Train an agent, as `mariorl train` does. Any setting may be given by name.

    `callback` takes SB3 callbacks.
    `started` is the moment, by `time.monotonic`, from which `minutes` counts; by default, now.
    """
    started = time.monotonic() if started is None else started
    values = sources.given(preset, files.expand_home(config) if config else None, settings)
    plan = planning.plan(values, run, resume, init)
    from mariorl.training import loop

    callbacks = callback if isinstance(callback, list) else [callback] if callback else []
    return loop.train(plan, watcher or Watcher(), started, callbacks=callbacks)


def load(
    run: "AgentSource" = None,
    *,
    checkpoint: str | None = None,
    pretrained: bool = False,
    stage: str | None = None,
    obs: str | None = None,
) -> "Agent":
    """The agent in a run's checkpoint (`best` by default), or the best bundled one for a stage."""
    if pretrained and (run or checkpoint):
        raise InputError(
            "--pretrained takes no run and no --checkpoint: leave out one or the other"
        )
    if obs and not pretrained:
        raise InputError(
            "--obs picks among bundled agents, and a run has its own: add --pretrained"
        )
    name = None
    if pretrained:
        wanted = sources.checked(GameSettings, sources.normalised({"stage": stage, "obs": obs}))
        run = bundle.best(wanted.stages[0], obs and wanted.obs)
        name = f"bundled {run.name}"
    run = run.run if isinstance(run, Trained) else run
    if run is None or isinstance(run, Path | str):
        run = folder.find(run)
    if not isinstance(run, Run):
        return run
    run.settings(), run.checkpoint(checkpoint or "best")  # their mistakes need no torch
    from mariorl.evaluation import agents

    return agents.load(run, checkpoint or "best", name)


def resolve_agents(
    agent: "AgentSource", options: dict[str, Any]
) -> tuple[dict[str, "Agent"], Protocol]:
    """Each stage's agent and the protocol, from the options of `evaluate`."""
    given = sources.normalised(options)
    which = {key: given.pop(key) for key in ("checkpoint", "pretrained", "obs") if key in given}
    protocol = sources.checked(Protocol, given)
    if which.get("pretrained"):
        stages = protocol.game(GameSettings()).stages
        return {stage: load(agent, stage=stage, **which) for stage in stages}, protocol
    one = load(agent, **which)
    return dict.fromkeys(protocol.game(one.settings).stages, one), protocol


def evaluate(
    agent: "AgentSource" = None,
    *,
    on_episode: "Callable[[EvalEpisode, int], None]" = lambda played, total: None,
    **options: Any,
) -> dict[str, Any]:
    """Measure a clear rate; returns what `mariorl eval --json` prints.

    The options are those of `load`, and `stage`, `episodes`, `seed`, `engine`, `deterministic`,
    `sticky` and `idle_frames`.
    """
    players, protocol = resolve_agents(agent, options)
    from mariorl.evaluation import agents, playing, referee

    episodes = []
    for stage, player in players.items():
        for played in player.play(protocol.model_copy(update={"stage": stage})):
            episodes.append(played)
            on_episode(played, protocol.episodes * len(players))
    score = playing.score(playing.in_order(episodes))
    checked = referee.check(score.results) if protocol.engine == "fast" else len(episodes)
    return agents.summary(players, protocol, score) | {"episodes_on_nespy": checked}


def record(
    agent: "AgentSource" = None,
    *,
    out: Place = "video",
    episode: int | str | None = None,
    until_clear: bool = False,
    ghosts: int | str | None = None,
    gif: bool = False,
    mute: bool = False,
    overlay: bool = False,
    scale: int | str | None = None,
    **options: Any,
) -> list[Path]:
    """Film episodes into a folder, each with its tape; returns the videos.

    The options are those of `evaluate`. With the same ones, episode I here is episode I there.
    """
    asked = {"episode": episode, "until_clear": until_clear, "gif": gif, "overlay": overlay}
    asked |= {"scale": scale, "mute": mute, "ghosts": ghosts, "episodes": options.get("episodes")}
    filming = sources.checked(RecordOptions, sources.normalised(asked))
    players, protocol = resolve_agents(agent, options)
    from mariorl.evaluation import referee
    from mariorl.show import recording

    filmed = {
        video: result
        for stage, player in players.items()
        for video, result in recording.record(
            player, protocol.model_copy(update={"stage": stage}), filming, files.expand_home(out)
        )
    }
    if protocol.engine == "fast":
        referee.check(list(filmed.values()))
    return list(filmed)


def reel(
    run: Place | None = None,
    *,
    out: Place = "video",
    gif: bool = False,
    mute: bool = False,
    scale: int | str | None = None,
    stage: str | None = None,
    engine: str | None = None,
) -> Path:
    """Film how a run learned, from its first evaluation to its best; returns the video."""
    filming = sources.checked(
        RecordOptions, sources.normalised({"gif": gif, "scale": scale, "mute": mute})
    )
    protocol = sources.checked(Protocol, sources.normalised({"stage": stage, "engine": engine}))
    found = folder.find(run)
    from mariorl.show import recording

    return recording.reel(found, protocol.stage, protocol.engine, filming, files.expand_home(out))


def make_vec_env(n_envs: int = 16, *, seed: int | None = None, **settings: Any) -> "VecEnv":
    """Games as one SB3 `VecEnv`, for your own algorithm. The settings are those of the game."""
    game = sources.game(settings)
    games = sources.resolve({"n_envs": n_envs, "engine": game.engine, "n_steps": 2}).n_envs
    from mariorl.envs import factory
    from mariorl.envs.episodes import EpisodeSampler

    return factory.make_vec_env(game, games, EpisodeSampler(game.stages, seed))
