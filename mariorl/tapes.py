"""Tapes: the buttons of one episode, or of a whole playthrough, frame by frame."""

import json
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from mariorl import files
from mariorl.errors import InputError, quoted
from mariorl.game import stages
from mariorl.game.level import Level
from mariorl.game.outcomes import MAX_FRAMES, MAX_GAME_FRAMES
from mariorl.levels import built

FORMAT = 2
"""That of a tape that carries its level. A stock stage's is as it was in format 1, and says so."""
MAX_BYTES = 8_000_000


@dataclass(frozen=True)
class Tape:
    """One controller byte for each `step` of a freshly reset game."""

    level: Level
    buttons: bytes
    source: str = ""
    """`policy`, `search` or `human`, where known. Only the first is an agent's play."""

    def save(self, path: Path) -> None:
        """Write the tape as JSON."""
        inputs = [[byte, len(list(run))] for byte, run in groupby(self.buttons)]
        source = {"source": self.source} if self.source else {}
        data = {"format": 1, "stage": self.level.name, **source, "inputs": inputs}
        data |= {"format": FORMAT, "level": self.level.text} if self.level.text else {}
        files.write(path, json.dumps(data, separators=(",", ":")) + "\n")


def load(path: Path) -> Tape:
    """Read a tape, refusing one that is malformed or too long."""
    if path.suffix.lower() in (".fm2", ".bk2"):
        raise InputError(
            f"{path} is another emulator's movie, whose frames are timed unlike nes-py's: "
            "name a .json tape from record, play or explore"
        )
    data = files.read_json(path, "tape", MAX_BYTES)
    files.check_version(data.get("format"), FORMAT, "tape", path)
    stage, inputs = data.get("stage"), data.get("inputs")
    if not isinstance(stage, str) or not isinstance(inputs, list):
        raise InputError(f'tape {path} lacks a "stage" text or an "inputs" list: add both')
    for pair in inputs:
        is_pair = isinstance(pair, list) and [type(number) for number in pair] == [int, int]
        if not is_pair or not 0 <= pair[0] <= 255 or pair[1] < 0:
            raise InputError(
                f"tape {path} has the input {quoted(pair)}: write [buttons from 0 to 255, frames]"
            )
    is_game = stage.strip().lower() == stages.GAME.name
    limit = MAX_GAME_FRAMES if is_game else MAX_FRAMES
    if sum(frames for _, frames in inputs) > limit:
        raise InputError(f"tape {path} is over the limit of {limit:,} frames: shorten it")
    buttons = b"".join(bytes([byte]) * frames for byte, frames in inputs)
    source = data["source"] if data.get("source") in ("policy", "search", "human") else ""
    if data["format"] > 1 and isinstance(text := data.get("level"), str):
        return Tape(built.from_text(text, stage, f"the level in {path}"), buttons, source)
    return Tape(stages.GAME if is_game else stages.parse_one(stage), buttons, source)
