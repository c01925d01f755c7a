"""The stages of each game, and the ways in which people write them."""

import re
import unicodedata

from mariorl.errors import InputError, quoted

STAGES_PER_WORLD, STAGES_PER_GAME = 4, 32
ALL = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))
"""The first game's."""
LOST = tuple(f"L{stage}" for stage in ALL[: 4 * STAGES_PER_WORLD])
"""The Lost Levels' worlds 1 to 4. Its ROM has no others: asked for one, it loads a wrong stage."""
KNOWN = ALL + LOST
"""A stage's number is its place here."""
GAME = "game"
"""What a playthrough of the whole first game has in place of a stage."""

_GROUPS = {"all": ALL, "lost": LOST}
_LOST_PREFIX = re.compile(r"^\s*(supermariobros2-|lost levels|lost)")
_WORDS = re.compile(r"supermariobros-|-v0\b|world|stage|level|\bw(?=\d)")
_STAGE = re.compile(r"\s*(l?)\s*([1-8])\s*[-_.\u2010-\u2015\u2212 ]\s*([1-4])\s*")
_OTHER_ENVIRONMENTS = {
    r"supermariobros-v\d": "it begins with 1-1, so write that, or all for every stage",
    r"supermariobrosrandomstages-v\d": "write all",
    r"supermariobros2-v\d": "it begins with L1-1, so write that, or lost for every stage",
    GAME: "write a stage such as 1-1, or give --game to eval, record or watch",
}


def rom_of(stage: str) -> int:
    """Which of the two games a stage belongs to."""
    return int(stage in LOST)


def parse_one(text: str) -> str:
    """The usual name of one stage: `World 1-1`, `1_1` and `SuperMarioBros-1-1-v0` are `1-1`."""
    plain = unicodedata.normalize("NFKC", text).lower()
    for pattern, advice in _OTHER_ENVIRONMENTS.items():
        if re.fullmatch(pattern, plain.strip()):
            raise InputError(f"{quoted(text)} is not one stage: {advice}")
    match = _STAGE.fullmatch(_WORDS.sub("", _LOST_PREFIX.sub("l ", plain)))
    if not match:
        raise InputError(
            f"unknown stage {quoted(text)}: write WORLD-STAGE from 1-1 to 8-4, "
            "or from L1-1 to L4-4 for The Lost Levels"
        )
    if (stage := f"{match[1].upper()}{match[2]}-{match[3]}") not in KNOWN:
        raise InputError(
            f"{stage} is not in gym-super-mario-bros's ROM of The Lost Levels: use L1-1 to L4-4"
        )
    return stage


def parse(text: str) -> tuple[str, ...]:
    """The stages in `1-1`, `1-1,L1-2`, `1-1..2-4`, `all` or `lost`, once each and in order."""
    chosen: set[str] = set()
    for part in unicodedata.normalize("NFKC", text).strip(", ").split(","):
        if group := _GROUPS.get(part.strip().lower()):
            chosen.update(group)
            continue
        start, dots, end = part.partition("..")
        first, last = parse_one(start), parse_one(end if dots else start)
        if rom_of(first) != rom_of(last):
            raise InputError(f"stage range {quoted(part)} spans two games: give both ends an L")
        if first > last:
            raise InputError(f"stage range {quoted(part)} runs backwards: write {last}..{first}")
        chosen.update(KNOWN[KNOWN.index(first) : KNOWN.index(last) + 1])
    return tuple(sorted(chosen))


def describe(stages: tuple[str, ...]) -> str:
    """A short text that `parse` turns back into the stages."""
    parts = []
    for name, group in _GROUPS.items():
        if own := tuple(stage for stage in stages if stage in group):
            span = f"{own[0]}..{own[-1]}"
            listed = span if len(own) > 2 and parse(span) == own else ",".join(own)
            parts.append(name if own == group else listed)
    return ",".join(parts)
