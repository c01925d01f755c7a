"""Compiled code on disk. The cache only saves time, so none of its failures is an error.

A file starts with a checksum of the rest. One that is missing, unreadable or damaged is compiled
again and replaced, and one that cannot be written is left out.
"""

import hashlib
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from mariorl.progress import log

FOLDER = user_cache_path("mariorl")
PACKAGE = Path(__file__).parent.parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NAME_DIGITS, _POLL_SECONDS = 24, 0.05
PROMISED: dict[str, Callable[[], bool]] = {}
"""The names that another process is to compile, each with whether that is still at work."""


@cache
def source_digest(*patterns: str) -> str:
    """A hash of the package's files that match the glob patterns."""
    files = sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def path_of(name: str, *key: object) -> Path:
    """The file for something compiled. The key holds all that its contents depend on."""
    return FOLDER / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:_NAME_DIGITS]}"


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this computer, which is done once and takes about half a minute")


def has(path: Path) -> bool:
    """Whether something has been written to the path."""
    with suppress(OSError):
        return path.exists()
    return False


def read(path: Path) -> bytes | None:
    """What was written to the path, or None unless all of it is there. The caller then compiles."""
    if not has(path):
        _announce_compiling()
    is_coming = PROMISED.get(path.name.rpartition("-")[0], bool)
    while is_coming() and not has(path):
        time.sleep(_POLL_SECONDS)
    with suppress(OSError):
        stored = path.read_bytes()
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(data).digest() == checksum:
            return data
    return None


def write(path: Path, data: bytes) -> None:
    """Replace a file atomically if that is possible. Several processes may do so at once."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    with suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(data).digest() + data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
