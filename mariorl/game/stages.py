"""The 32 stages, and the ways in which people write them."""

import re
import unicodedata

from mariorl.errors import InputError, quoted

STAGES_PER_WORLD = 4
ALL = tuple(f"{world}-{stage}" for world in range(1, 9) for stage in range(1, 5))

_WORDS = re.compile(r"supermariobros-|-v0\b|world|stage|level|\bw(?=\d)")
_STAGE = re.compile(r"\s*([1-8])\s*[-_.\u2010-\u2015\u2212 ]\s*([1-4])\s*")
_OTHER_ENVIRONMENTS = {
    r"supermariobros-v\d": "it begins with 1-1, so write that, or all for every stage",
    r"supermariobrosrandomstages-v\d": "write all",
    r"supermariobros2(-.*)?": "The Lost Levels are not supported, so write a stage from 1-1 to 8-4",
}


def parse_one(text: str) -> str:
    """The usual name of one stage: `World 1-1`, `1_1` and `SuperMarioBros-1-1-v0` are `1-1`."""
    plain = unicodedata.normalize("NFKC", text).lower()
    for pattern, advice in _OTHER_ENVIRONMENTS.items():
        if re.fullmatch(pattern, plain.strip()):
            raise InputError(f"{quoted(text)} is not one stage of the first game: {advice}")
    match = _STAGE.fullmatch(_WORDS.sub("", plain))
    if not match:
        raise InputError(
            f"unknown stage {quoted(text)}: write WORLD-STAGE from 1-1 to 8-4, such as 1-1"
        )
    return f"{match[1]}-{match[2]}"


def parse(text: str) -> tuple[str, ...]:
    """The stages in `1-1`, `1-1,1-2`, `1-1..2-4` or `all`, once each and in the game's order."""
    chosen: set[str] = set()
    for part in unicodedata.normalize("NFKC", text).strip(", ").split(","):
        if part.strip().lower() == "all":
            chosen.update(ALL)
            continue
        start, dots, end = part.partition("..")
        first, last = parse_one(start), parse_one(end if dots else start)
        if first > last:
            raise InputError(f"stage range {quoted(part)} runs backwards: write {last}..{first}")
        chosen.update(ALL[ALL.index(first) : ALL.index(last) + 1])
    return tuple(sorted(chosen))


def describe(stages: tuple[str, ...]) -> str:
    """A short text that `parse` turns back into the stages."""
    if stages == ALL:
        return "all"
    span = f"{stages[0]}..{stages[-1]}"
    return span if len(stages) > 2 and parse(span) == stages else ",".join(stages)
