"""Reading the small text files that people give us, and writing files whole or not at all."""

import csv
import io
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from mariorl.errors import InputError

_FILE_SUFFIXES = (".mp4", ".gif", ".avi", ".mkv", ".mov", ".webm", ".json")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_REPLACE_RETRIES, _RETRY_SECONDS = 200, 0.05


def expand_home(path: Path | str) -> Path:
    """The path with a leading `~` expanded, which shells do not do in `--out=~/a.mp4`."""
    # Path.expanduser raises on a name such as `~draft`, which a shell leaves as it is.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """The text of a UTF-8 file, with or without a byte order mark."""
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
    """Create a folder and check that it can be written in."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(
            f"cannot write in {path} ({error.strerror}): name another folder"
        ) from None


def check_folder_name(path: Path) -> None:
    """Refuse a file's name where `--out` takes a folder."""
    if path.suffix.lower() in _FILE_SUFFIXES and not path.is_dir():
        raise InputError(
            f"--out takes a folder here, and {path} is a file's name: "
            f"name a folder, such as {path.with_suffix('')}"
        )


@contextmanager
def _reserving(path: Path) -> Iterator[bool]:
    """Whether no other command is making that file. None can then, until this ends."""
    make_folder(path.parent)
    lock = filelock.FileLock(mark := path.with_name(f".reserved-{path.name}"), blocking=False)
    with suppress(filelock.Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked:
            lock.release()
            with suppress(OSError):
                mark.unlink()


@contextmanager
def output(path: Path, *suffixes: str, replace: bool = False) -> Iterator[None]:
    """Reserve a file's name. A wrong suffix, or a file that exists or is being made, is refused."""
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"cannot write {path}: name a file that ends in {' or '.join(suffixes)}")
    with _reserving(path) as is_free:
        if not is_free:
            raise InputError(f"another command is writing {path}: wait, or use another --out")
        if os.path.lexists(path) and not replace:
            raise InputError(f"{path} already exists: move or delete it, or use another --out")
        yield


@contextmanager
def unused(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """Reserve a name in the folder under which there is neither such a file nor a tape."""
    for attempt in count(1):
        path = folder / f"{stem if attempt == 1 else f'{stem}_{attempt}'}{suffix}"
        with ExitStack() as stack:
            both = dict.fromkeys((path, path.with_suffix(".json")))
            if all(stack.enter_context(_reserving(p)) and not os.path.lexists(p) for p in both):
                yield path
                return


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Put `path` in any OSError. That of a failed write, as on a full disk, names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file to write, which is renamed to `path` once it is whole and on disk."""
    partial = path.with_name(f".partial-{path.name}")
    with naming_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            _rename(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def _rename(source: Path, target: Path) -> None:
    """Windows refuses to replace a file that a reader has open, so wait for the reader."""
    for _ in range(_REPLACE_RETRIES):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(_RETRY_SECONDS)
    source.replace(target)


def write(path: Path, data: bytes | str) -> None:
    """Replace a file whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(data.encode() if isinstance(data, str) else data)


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula, unless a quote comes first."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return f"{value:.10g}" if isinstance(value, float) else value


def write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    """Write rows with the same keys as CSV, for a spreadsheet."""
    writer = csv.writer(text := io.StringIO())
    writer.writerows([list(rows[0]), *([_cell(value) for value in row.values()] for row in rows)])
    write(path, text.getvalue().encode("utf-8-sig"))  # the mark tells Excel that it is UTF-8


def check_version(found: object, known: int, what: str, path: Path) -> None:
    """Refuse a file in a format that this release does not know."""
    if type(found) is not int or found < 1:
        raise InputError(f'{what} {path} has no whole number as its "format": write {known}')
    if found > known:
        raise InputError(
            f"{what} {path} has format {found}, newer than this mariorl's {known}: upgrade mariorl"
        )
