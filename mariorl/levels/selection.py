"""What `--stage` names: stages, generated levels, and the text levels in files and folders."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from mariorl import files
from mariorl.errors import InputError, quoted
from mariorl.game import stages
from mariorl.game.level import Level
from mariorl.levels import built
from mariorl.levels.generator import FIRST_SUPPLIED

MAX_LEVELS = 10_000
ENDLESS, HELD_OUT = "generated", range(200)
"""In training that name is an endless supply, and anywhere else these generated levels."""
_LISTED = 8
_NUMBERS = re.compile(r"g(\d{1,15})(?: *\.\. *g?(\d{1,15}))?", re.ASCII)

type Entry = Level | int | Path
"""A stage or a level, the number of a generated one, or a file that has not been read."""


class Selection(str):
    """Some levels as text, which carries them, so that it holds when their files have gone."""

    levels: tuple[Level, ...]

    def __new__(cls, levels: Iterable[Level], name: str | None = None) -> "Selection":
        own = tuple(dict.fromkeys(levels))
        stock = sorted((level for level in own if not level.data), key=lambda level: level.key)
        others = [level for level in own if level.data]
        parts = filter(None, (stages.describe(stock), *_spans(others)))
        self = super().__new__(cls, name or ",".join(parts))
        self.levels = (*stock, *others)
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.levels, str(self)

    def __eq__(self, other: object) -> bool:
        return (
            super().__eq__(other) is True and getattr(other, "levels", self.levels) == self.levels
        )

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    @property
    def texts(self) -> dict[str, str]:
        """The levels that their names alone would not bring back."""
        return {level.name: level.text for level in self.levels if level.name.endswith(".txt")}


def _spans(levels: list[Level]) -> Iterator[str]:
    def run_of(pair: tuple[int, Level]) -> object:
        index, name = pair[0], pair[1].name
        return name if name.endswith(".txt") else int(name[1:]) - index

    for _, pairs in groupby(enumerate(levels), run_of):
        names = [level.name for _, level in pairs]
        yield f"{names[0]}..{names[-1]}" if len(names) > 2 else ",".join(names)


def _in_order(path: Path) -> list[Any]:
    """`level-2` comes before `level-10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]


def _exists(path: str) -> bool:
    return bool(path) and os.path.lexists(files.expand_home(path))


def _entries(part: str, known: Mapping[str, Level] | None) -> Sequence[Entry]:
    plain, path = unicodedata.normalize("NFKC", part).lower(), files.expand_home(part)
    if known and part in known:
        return [known[part]]
    if plain == ENDLESS:
        return HELD_OUT
    if match := _NUMBERS.fullmatch(plain):
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise InputError(f"level range {quoted(part)} runs backwards: write G{last}..G{first}")
        return range(first, last + 1)
    try:
        return stages.parse(part)
    except InputError:
        if known is not None or not (plain.endswith(".txt") or _exists(part)):
            raise
    if not path.is_dir():
        return [path]
    inside = (file for file in path.iterdir() if file.suffix.lower() == ".txt")
    if found := sorted((file for file in inside if file.name[0] != "."), key=_in_order):
        return found
    raise InputError(f"the folder {path} holds no .txt file: name one that holds levels")


def entries(value: Any, known: Mapping[str, Level] | None = None) -> dict[str, Entry]:
    """All that a text or a list names, by name. With `known` levels, no file is looked for."""
    found: list[Entry] = []
    for each in map(str, value if isinstance(value, list | tuple) else [value]):
        is_one_path = known is None and "," in each and _exists(each)
        for part in [each] if is_one_path else re.split("[,\uff0c]", each.strip(", ")):
            if len(found) + len(more := _entries(part.strip(), known)) > MAX_LEVELS:
                raise InputError(f"that is over the limit of {MAX_LEVELS:,} levels: name fewer")
            found += more
    paths = {entry.resolve(): entry for entry in found if isinstance(entry, Path)}
    uses = Counter(built.safe_name(path.name) for path in paths.values())
    named: dict[str, Entry] = {}
    for entry in found:
        if isinstance(entry, Path):
            name, entry = built.safe_name(entry.name), paths[entry.resolve()]
            name = (
                built.safe_name(f"{entry.resolve().parent.name}_{name}") if uses[name] > 1 else name
            )
        else:
            name = f"G{entry}" if isinstance(entry, int) else entry.name
        if named.setdefault(name, entry) != entry:
            raise InputError(f"{named[name]} and {entry} would both be called {name}: rename one")
    return named


def level_of(name: str, entry: Entry) -> Level:
    """Read or generate one entry."""
    if isinstance(entry, Path):
        return built.from_file(entry, name)
    return built.generated(entry) if isinstance(entry, int) else entry


def select(value: Any, texts: Mapping[str, str] | None = None) -> Selection:
    """The levels that a user names, or that a run does, beside its stored `texts`."""
    if isinstance(value, Selection):
        return value
    known = {name: built.from_text(text, name) for name, text in (texts or {}).items()}
    levels = [level_of(*each) for each in entries(value, None if texts is None else known).items()]
    if not levels:
        raise InputError("no stage is named: write one, such as 1-1")
    return Selection(levels, ENDLESS if str(value).strip().lower() == ENDLESS else None)


def one(value: Any) -> Level:
    """A single stage or level."""
    if len(named := entries(value)) != 1:
        raise InputError(f"{quoted(value)} names {len(named)} levels: name one")
    return level_of(*named.popitem())


def brief(stage: str) -> str:
    """A selection's text, with a long list cut short."""
    parts = stage.split(",")
    return stage if len(parts) <= _LISTED else f"{','.join(parts[:2])} and {len(parts) - 2} more"


def may_be_supplied(level: Level) -> bool:
    """Whether the endless supply could have held a level."""
    match = _NUMBERS.fullmatch(level.name.lower())
    return match is not None and int(match[1]) >= FIRST_SUPPLIED
