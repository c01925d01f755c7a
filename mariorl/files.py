"""Reading the small text files that people give us, and writing files whole or not at all."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mariorl.errors import InputError


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """The text of a UTF-8 file, with or without the mark that Windows puts first."""
    if not path.is_file():
        raise InputError(f"{what} {path} is not a file: check the path")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{what} {path} is over the limit of {max_bytes:,} bytes: check the path")
    try:
        data = path.read_bytes()
        # The JSON module knows UTF-16 too, which is what PowerShell's `>` and Notepad write.
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise InputError(f"{what} {path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}; check the file") from None


def _number(text: str) -> float:
    """Some programs write every number with a point, so 4.0 is taken as 4."""
    return int(number) if (number := float(text)).is_integer() else number


def read_json(path: Path, what: str, max_bytes: int) -> dict[str, Any]:
    """The object in a JSON file."""
    text = read_text(path, what, max_bytes)
    try:
        data = json.loads(text, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} {path} is not valid JSON ({error}): use an intact copy") from None
    if not isinstance(data, dict):
        raise InputError(f"{what} {path} does not hold a JSON object: check the path")
    return data


def make_folder(path: Path) -> None:
    """Make sure of a folder to write in, before the work that would fill it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(
            f"cannot write in {path} ({error.strerror}): name another folder"
        ) from None


def check_output(path: Path, *suffixes: str) -> None:
    """Refuse a file name of the wrong kind, or in a place that cannot be written."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"cannot write {path}: name a file that ends in {' or '.join(suffixes)}")
    make_folder(path.parent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A sibling to write, which takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    partial.unlink(missing_ok=True)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, data: bytes | str) -> None:
    """Replace a file whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(data.encode() if isinstance(data, str) else data)


def check_version(found: object, known: int, what: str, path: Path) -> None:
    """Refuse a file in a format that this release does not know."""
    if type(found) is not int or found < 1:
        raise InputError(f'{what} {path} has no whole number as its "format": write {known}')
    if found > known:
        raise InputError(
            f"{what} {path} has format {found}, newer than this mariorl's {known}: upgrade mariorl"
        )
