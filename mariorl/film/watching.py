"""Playing episode after episode in a window."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count

from mariorl.config.game import Protocol
from mariorl.envs.episodes import Result
from mariorl.envs.window import Window
from mariorl.evaluation import measuring
from mariorl.evaluation.agents import Team
from mariorl.film import recording
from mariorl.progress import log

_ZOOM = 3


def watch(
    find_team: Callable[[], tuple[Team, Protocol]], overlay: bool, episodes: int | None, mute: bool
) -> Iterator[tuple[str, Result]]:
    """Yield each episode with its title, once it is shown. The agents are loaded anew each time."""
    with closing(Window(mute)) as window:
        for number in range(episodes) if episodes else count():
            team, protocol = find_team()
            if protocol.game:
                log.info("Playing a whole game, to show it next")
            once = protocol.model_copy(update={"episodes": 1})
            for result in measuring.play(team, once, number, games=1, keep_decisions=overlay):
                level = result.start.level
                title = f"{level.name}, step {team[level].step:,}" if level in team else level.name
                for frame in recording.frames(team, result, protocol.engine, _ZOOM, overlay):
                    if not window.is_open:
                        return
                    window.show(frame, f"mariorl: {frame.chapter or title}, episode {number}")
                yield title, result
