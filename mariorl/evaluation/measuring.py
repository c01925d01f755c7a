"""Playing the protocol and counting. Every figure that mariorl gives comes from `measure`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mariorl.config.game import Protocol
from mariorl.config.seeds import Stream
from mariorl.envs.episodes import Result
from mariorl.evaluation import agents, referee, relay, runner, scores
from mariorl.evaluation.agents import Agent, Team
from mariorl.evaluation.players import MOST_GAMES
from mariorl.game import stages
from mariorl.levels.selection import Selection
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.progress import Progress, ignore
from mariorl.runs.folder import Run

PUBLISHED_EPISODES = 100


def play(
    team: Team, protocol: Protocol, first: int = 0, *, stream: Stream = Stream.PUBLISHED,
    progress: Progress = ignore, games: int = MOST_GAMES, keep_decisions: bool = False,
) -> Iterator[Result]:  # fmt: skip
    """The protocol's episodes of each level in turn, from number `first` on."""
    team = {stages.GAME: relay.of(team)} if protocol.game else team
    numbers, done = range(first, first + protocol.episodes), 0
    for agent, own in groupby(team, team.__getitem__):
        levels = list(own)
        starts = runner.starts(levels, numbers, protocol.seed, stream)
        settings = protocol.settings(agent.settings, [] if protocol.game else levels)
        count = min(games, len(starts), agent.player.most_games)

        def report(ended: float, before: int = done) -> None:
            progress("Playing", (before + ended) / (len(team) * len(numbers)))

        with closing(runner.Runner(settings, count, protocol.game, protocol.max_calls)) as ring:
            yield from ring.play(
                agent.player, starts, protocol.deterministic, keep_decisions, report
            )
        done += len(starts)


@dataclass(frozen=True)
class Measurement:
    """Some results, with the agents, the levels and the protocol that they are of."""

    team: Team
    protocol: Protocol
    results: Sequence[Result]
    checked: int
    """How many of them were played or replayed on nes-py, or of playthroughs, how many frames."""

    def _figures(self, results: Sequence[Result], players: Iterable[Agent]) -> dict[str, Any]:
        players = list(dict.fromkeys(players))
        used = self.protocol.model_dump(exclude={"stage", "episodes", "game"}, exclude_none=True)
        used["obs"] = "+".join(sorted({agent.settings.obs for agent in players}))
        used["frame_skip"] = max(agent.settings.frame_skip for agent in players)
        used["standard"] = not self.protocol.departures
        names, step = ", ".join(agent.name for agent in players), max(a.step for a in players)
        return scores.figures(results) | {"step": step, "agent": names, "protocol": used}

    def _lineage(self) -> dict[str, Any]:
        """That of the one agent, or with several, each one's under its name."""
        each: dict[str, dict[str, Any]] = {
            agent.name: agent.lineage.model_dump(mode="json")
            | {"weights": agent.weights, "total_steps": agent.step + agent.lineage.inherited_steps}
            for agent in self.team.values()
        }
        if len(each) == 1:
            return next(iter(each.values()))
        total = sum(lineage["total_steps"] for lineage in each.values())
        is_known = all(lineage["is_known"] for lineage in each.values())
        return {"is_known": is_known, "total_steps": total, "agents": each}

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints. The total is of one kind of level: seen ones, if any."""
        team, lineage = self.team, {"lineage": self._lineage()}
        if self.protocol.game:
            total = self._figures(self.results, team.values()) | lineage
            return total | {"stage": stages.GAME.name, "frames_on_nespy": self.checked}
        unseen = {level: agent.lineage.is_unseen(level) for level, agent in team.items()}
        rows = {
            level.name: self._figures(own, [team[level]]) | {"unseen": unseen[level]}
            for level, own in scores.by_level(self.results).items()
        }
        kind = min(unseen.values(), key=[False, None, True].index)
        counted = [result for result in self.results if unseen[result.start.level] is kind]
        total = self._figures(counted, team.values()) | lineage
        total |= {"unseen": kind, "episodes_on_nespy": self.checked}
        total["stage"] = str(Selection(level for level in team if unseen[level] is kind))
        return total | ({"stages": rows} if len(rows) > 1 else {})


def measure(
    team: Team, protocol: Protocol, progress: Progress = ignore, stream: Stream = Stream.PUBLISHED,
    check: bool = True,
) -> Measurement:  # fmt: skip
    """Play the protocol, and `check` a sample of the tapes on nes-py."""
    results = list(play(team, protocol, stream=stream, progress=progress))
    checked = referee.check(results, protocol.engine) if check else 0
    return Measurement(team, protocol, results, checked)


def result_of(
    run: Run,
    episodes: int = PUBLISHED_EPISODES,
    stream: Stream = Stream.PUBLISHED,
    custom: Custom = BUILT_IN,
) -> dict[str, Any]:
    """The figures of a run's best weights on its own levels, as `result.json` keeps them."""
    agent, protocol = agents.load(run, name=run.name, custom=custom), Protocol(episodes=episodes)
    team, is_published = dict.fromkeys(agent.settings.levels, agent), stream == Stream.PUBLISHED
    summary = measure(team, protocol, stream=stream, check=is_published).summary()
    del summary["lineage"]  # the run has that
    return summary | {"weights": agent.weights}
