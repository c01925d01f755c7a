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

        with closing(runner.Runner(settings, count, protocol.game)) as ring:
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
        used = self.protocol.model_dump(exclude={"stage", "episodes", "game"})
        used["obs"] = "+".join(sorted({agent.settings.obs for agent in players}))
        used["standard"] = not self.protocol.departures
        names, step = ", ".join(agent.name for agent in players), max(a.step for a in players)
        return scores.figures(results) | {"step": step, "agent": names, "protocol": used}

    def summary(self) -> dict[str, Any]:
        """What `eval --json` prints. Unseen levels stay out of the total, unless all are."""
        team = self.team
        if self.protocol.game:
            total = self._figures(self.results, team.values())
            return total | {"stage": stages.GAME.name, "frames_on_nespy": self.checked}
        rows = {
            level.name: self._figures(own, [team[level]])
            | {"unseen": not team[level].has_seen(level)}
            for level, own in scores.by_level(self.results).items()
        }
        seen = [result for result in self.results if not rows[result.start.level.name]["unseen"]]
        total = self._figures(seen or self.results, team.values())
        total |= {"unseen": not seen, "episodes_on_nespy": self.checked}
        return total | ({"stages": rows} if len(rows) > 1 else {"stage": next(iter(rows))})


def measure(
    team: Team, protocol: Protocol, progress: Progress = ignore, stream: Stream = Stream.PUBLISHED,
    check: bool = True,
) -> Measurement:  # fmt: skip
    """Play the protocol, and `check` a sample of the tapes on nes-py."""
    results = list(play(team, protocol, stream=stream, progress=progress))
    checked = referee.check(results, protocol.engine) if check else 0
    return Measurement(team, protocol, results, checked)


def result_of(
    run: Run, episodes: int = PUBLISHED_EPISODES, stream: Stream = Stream.PUBLISHED
) -> dict[str, Any]:
    """The figures of a run's best weights on its own levels, as `result.json` keeps them."""
    team = dict.fromkeys(run.settings().levels, agents.load(run, name=run.name))
    return measure(team, Protocol(episodes=episodes), stream=stream).summary()
