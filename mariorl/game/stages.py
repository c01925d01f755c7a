"""The stages of each game, and the ways in which people write them."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from mariorl.errors import InputError, quoted
from mariorl.game import actions
from mariorl.game.actions import DOWN, LEFT, RIGHT
from mariorl.game.areas import STAGES_PER_GAME, STAGES_PER_WORLD
from mariorl.game.level import Level
from mariorl.game.rom import FIRST_GAME, LOST_LEVELS

_NEEDED = {"4-4": LEFT, "8-4": DOWN}


def _stage(rom: int, place: int) -> Level:
    world, number = divmod(place, STAGES_PER_WORLD)
    name = f"{'L' * rom}{world + 1}-{number + 1}"
    return Level(name, rom * STAGES_PER_GAME + place, rom, place, _NEEDED.get(name, RIGHT))


ALL = tuple(_stage(FIRST_GAME, place) for place in range(STAGES_PER_GAME))
"""The first game's."""
LOST = tuple(_stage(LOST_LEVELS, place) for place in range(4 * STAGES_PER_WORLD))
"""The Lost Levels' worlds 1 to 4. Its ROM has no others: asked for one, it loads a wrong stage."""
GAME = Level("game", key=48, rom=FIRST_GAME, place=0)
"""What a playthrough of the whole first game has in place of a stage."""

_BY_NAME = {stage.name: stage for stage in ALL + LOST}
_GROUPS = {"all": ALL, "lost": LOST}
_LOST_PREFIX = re.compile(r"^\s*(supermariobros2-|lost levels|lost)")
_WORDS = re.compile(r"supermariobros-|-v0\b|world|stage|level|\bw(?=\d)")
_STAGE = re.compile(r"\s*(l?)\s*([1-8])\s*[-_.\u2010-\u2015\u2212 ]\s*([1-4])\s*")
_OTHER_ENVIRONMENTS = {
    r"supermariobros-v\d": "it begins with 1-1, so write that, or all for every stage",
    r"supermariobrosrandomstages-v\d": "write all",
    r"supermariobros2-v\d": "it begins with L1-1, so write that, or lost for every stage",
    r"supermariobros2?-\d-\d-v[1-3]": "only the graphics of -v0 are here, so end it in -v0",
    GAME.name: "write a stage such as 1-1, or give --game to eval, record or watch",
}


def parse_one(text: str) -> Level:
    """One stage. `World 1-1`, `1_1` and `SuperMarioBros-1-1-v0` are `1-1`."""
    plain = unicodedata.normalize("NFKC", text).lower()
    for pattern, advice in _OTHER_ENVIRONMENTS.items():
        if re.fullmatch(pattern, plain.strip()):
            raise InputError(f"{quoted(text)} is not one stage here: {advice}")
    match = _STAGE.fullmatch(_WORDS.sub("", _LOST_PREFIX.sub("l ", plain)))
    if not match:
        raise InputError(
            f"unknown stage {quoted(text)}: write WORLD-STAGE from 1-1 to 8-4, "
            "L1-1 to L4-4 for The Lost Levels, G0 for a generated level, or a level's file"
        )
    if (stage := f"{match[1].upper()}{match[2]}-{match[3]}") not in _BY_NAME:
        raise InputError(
            f"{stage} is not in gym-super-mario-bros's ROM of The Lost Levels: use L1-1 to L4-4"
        )
    return _BY_NAME[stage]


@lru_cache(maxsize=64)
def parse(text: str) -> tuple[Level, ...]:
    """The stages in `1-1`, `1-1,L1-2`, `1-1..2-4`, `all` or `lost`, once each and in order."""
    chosen: set[Level] = set()
    for part in unicodedata.normalize("NFKC", text).strip(", ").split(","):
        if group := _GROUPS.get(part.strip().lower()):
            chosen.update(group)
            continue
        start, dots, end = part.partition("..")
        first, last = parse_one(start), parse_one(end if dots else start)
        if first.rom != last.rom:
            raise InputError(f"stage range {quoted(part)} spans two games: give both ends an L")
        if first.key > last.key:
            raise InputError(
                f"stage range {quoted(part)} runs backwards: write {last.name}..{first.name}"
            )
        chosen.update((ALL + LOST)[first.key : last.key + 1])
    return tuple(sorted(chosen, key=lambda stage: stage.key))


def describe(stages: Collection[Level]) -> str:
    """A short text that `parse` turns back into the stages."""
    parts = []
    for name, group in _GROUPS.items():
        if own := [stage for stage in group if stage in stages]:
            is_span = len(own) > 2 and own[-1].key - own[0].key == len(own) - 1
            listed = f"{own[0].name}..{own[-1].name}" if is_span else ",".join(s.name for s in own)
            parts.append(name if len(own) == len(group) else listed)
    return ",".join(parts)


def smallest_actions(levels: Collection[Level]) -> str:
    """The smallest named set that has the buttons that the levels are known to need."""
    needed = {level.needs for level in levels}
    return next(key for key, listed in actions.SETS.items() if needed <= set(listed))


def default_actions(levels: Collection[Level]) -> str:
    """`simple`, whose left button lets an agent brake, unless a level needs more.

    The Lost Levels often need a pipe or a jump to the left, and all get `complex`.
    """
    least = "complex" if any(level in LOST for level in levels) else "simple"
    return max(smallest_actions(levels), least, key=list(actions.SETS).index)


def check_actions(chosen: str, levels: Collection[Level]) -> None:
    """Refuse an action set that lacks a button that one of the levels needs."""
    for level in levels:
        if not any(buttons & level.needs for buttons in actions.parse(chosen)):
            raise InputError(
                f"stage {level.name} needs the {actions.name(level.needs)} button, which the "
                f"{chosen!r} actions lack: use --actions {smallest_actions(levels)}"
            )
