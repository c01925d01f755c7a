"""One agent for the whole game, made of an agent for each stage."""

import numpy as np

from mariorl.envs.observations import tile_count
from mariorl.errors import InputError
from mariorl.evaluation.agents import Agent, Team
from mariorl.game import actions
from mariorl.game.stages import ALL
from mariorl.nes.state import Array


class _Relay:
    """A `Player` that hands each game to the agent of the stage that it has reached."""

    def __init__(self, team: Team, buttons: tuple[int, ...]) -> None:
        self._agents, self._buttons = list(dict.fromkeys(team.values())), np.array(buttons)
        self._owners = np.array([self._agents.index(team[stage]) for stage in ALL])
        self.most_games = min(agent.player.most_games for agent in self._agents)

    def act(self, observations: Array, state: Array, is_first: Array) -> tuple[Array, Array]:
        owners = self._owners[observations["stage"]]
        chances, values = np.zeros((len(owners), len(self._buttons))), np.zeros(len(owners))
        for owner in np.unique(owners):
            agent, rows = self._agents[owner], owners == owner
            seen, kept = observations[agent.settings.obs][rows], state[rows]
            seen = seen[:, : tile_count(agent.settings)] if agent.settings.obs == "tiles" else seen
            own, values[rows] = agent.player.act(seen, kept, is_first[rows])
            chances[rows] = own @ np.equal.outer(agent.settings.buttons, self._buttons)
            state[rows] = kept
        return chances, values


def of(team: Team) -> Agent:
    """One console serves all of them, so they must agree on the step and on the picture."""
    each = [agent.settings for agent in team.values()]
    seeing = [settings for settings in each if settings.obs == "pixels"]
    if len({s.frame_skip for s in each}) > 1 or len({(s.screen, s.max_pool) for s in seeing}) > 1:
        raise InputError("these agents differ in frame_skip or screen: use one campaign's agents")
    buttons = tuple(dict.fromkeys(pressed for settings in each for pressed in settings.buttons))
    shared = (seeing or each)[0].model_copy(update={"actions": actions.describe(buttons)})
    return Agent("a relay", shared, None, _Relay(team, buttons), 0)
