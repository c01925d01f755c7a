"""Episodes as a dataset in Minari's format, with a Parquet file for each."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any

import gymnasium
import numpy as np

from mariorl import files
from mariorl.config import sources
from mariorl.config.game import GameSettings, Protocol
from mariorl.envs import observations
from mariorl.envs.choices import OF_A_MODEL, action_space
from mariorl.envs.observer import Observer
from mariorl.envs.replay import Replay
from mariorl.envs.single import MarioEnv
from mariorl.errors import InputError
from mariorl.evaluation import measuring, referee
from mariorl.evaluation.agents import Team
from mariorl.nes.state import Array
from mariorl.progress import Progress
from mariorl.tapes import Tape

_GAMES = 16  # at once, each with its whole episode in memory
_CUT_OFFS = ("unfinished", "stall", "loop")
_OF_THE_GAME = {
    "stage", "sticky", "idle_frames", "patience", "reward", "progress_reward", "clear_reward",
    "failure_penalty", "waiting_cost", "jump_bonus", "still_penalty", "gamma", *OF_A_MODEL,
}  # fmt: skip


@dataclass(frozen=True)
class Episode:
    """What was seen before each step, what was done, and what that earned."""

    tape: Tape
    outcome: str
    observations: Sequence[Array]
    actions: Sequence[int]
    rewards: Sequence[float]


def game_of(team: Team, protocol: Protocol) -> GameSettings:
    """The one game that all of a team plays."""
    first, *others = (protocol.settings(agent.settings, list(team)) for agent in set(team.values()))
    for key in (
        key for key in OF_A_MODEL for other in others if getattr(other, key) != getattr(first, key)
    ):
        raise InputError(f"these stages' agents differ in {key}: make a dataset for each kind")
    return first


def played(team: Team, protocol: Protocol, progress: Progress) -> Iterator[Episode]:
    """The episodes of `eval`, of which the first is checked on nes-py."""
    results = measuring.play(team, protocol, progress=progress, games=_GAMES, keep_decisions=True)
    for index, result in enumerate(results):
        if not index:
            referee.check([result], protocol.engine)
        seen, _, actions, _, rewards = zip(*result.decisions, strict=True)
        yield Episode(result.tape, result.outcome, seen, actions, rewards)


def replayed(tape: Tape, settings: GameSettings) -> Episode:
    """A tape's own frames. A step's action is the nearest to the buttons that it held longest."""
    replay, size = Replay(tape, "fast"), settings.frame_skip
    observer, pressed = Observer(settings, replay.emulator.ram, replay.emulator.screen), bytearray()
    seen, totals = [observer.whole(0)], [0.0]
    for buttons in replay.steps():
        pressed.append(buttons)
        if len(pressed) % size == 0:
            seen.append(observer.whole(buttons))
            totals.append(replay.reward)
    held = [mode(pressed[start : start + size]) for start in range(0, len(pressed), size)]
    distances = np.bitwise_count(np.bitwise_xor.outer(held, settings.buttons))
    rewards = np.diff([*totals[: len(held)], replay.reward]).tolist()
    outcome = str(replay.summary()["outcome"])
    return Episode(tape, outcome, seen[: len(held)], distances.argmin(1).tolist(), rewards)


def _buffer(episode: Episode, number: int) -> Any:
    """The last step draws nothing, so the observation before it stands in."""
    from minari.data_collector import EpisodeBuffer

    seen, steps = np.array([*episode.observations, episode.observations[-1]]), len(episode.actions)
    is_last, is_cut = np.arange(steps) == steps - 1, episode.outcome in _CUT_OFFS
    return EpisodeBuffer(
        id=number, observations=seen, actions=np.array(episode.actions),
        rewards=list(episode.rewards), terminations=list(is_last & (not is_cut)),
        truncations=list(is_last & is_cut),
        infos={"is_clear": np.full((steps + 1, 1), episode.outcome == "clear")},
    )  # fmt: skip


def write(folder: Path, episodes: Iterable[Episode], settings: GameSettings, maker: str) -> int:
    """Write episodes as they come; returns how many there were.

    Minari rewrites its files in place, so it writes each episode to one side. That then moves into
    the dataset whole, and only then is it counted. So a kill at any moment leaves a sound dataset.
    """
    import minari
    from minari.dataset.minari_storage import MinariStorage

    game = sources.plain(settings.model_dump(include=_OF_THE_GAME))
    spec = gymnasium.envs.registration.EnvSpec(
        "Mario-v0", f"{MarioEnv.__module__}:MarioEnv", kwargs=game
    )
    (data := folder / "data").mkdir()
    storage = MinariStorage.new(
        side := folder.resolve() / ".partial", observations.space(settings), action_space(settings),
        spec, "parquet", jpeg_encoding=False,
    )  # fmt: skip
    stem = re.sub(r"-v\d+$", "", re.sub(r"[^\w-]", "_", folder.resolve().name))
    facts = MinariStorage.read_raw_metadata(side) | {
        "dataset_id": folder.name if re.fullmatch(r"[\w-]+-v\d+", folder.name) else f"{stem}-v0",
        "minari_version": minari.__version__, "algorithm_name": maker,
    }  # fmt: skip
    try:
        files.write(data / "metadata.json", json.dumps(facts))
        for number, episode in enumerate(episodes):
            storage.update_episodes([_buffer(episode, number)])
            marks = {"outcome": episode.outcome, "stage": episode.tape.level.name}
            marks |= {"source": episode.tape.source or "unknown"}
            storage.update_episode_metadata([marks], [number])
            (side / str(number)).rename(data / str(number))
            facts["total_episodes"] += 1
            facts["total_steps"] += len(episode.actions)
            files.write(data / "metadata.json", json.dumps(facts))
    finally:
        shutil.rmtree(side)
    return int(facts["total_episodes"])
