"""Nothing that goes wrong with the compile cache stops a command."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from mariorl.nes import cache, jit, native, translator
from tests.nes import programs


def double(number):
    return 2 * number


def compiles_kernel():
    """Uses a kernel as a new process would; returns whether it had to be compiled."""
    fresh = jit.kernel(double)
    assert fresh(21) == 42
    return not fresh.stats.cache_hits


def compiles_program(key="key"):
    """Loads a translated program as a new process would; returns whether it was translated."""
    built = []

    def build():
        built.append(translator.translate(bytes(0x8000) + programs.image(b"\x60")[16:]))
        return built[0]

    table = np.zeros(0x10000, np.int64)
    native.Library("program", key, build).fill(table)
    assert np.flatnonzero(table).tolist() == [programs.START]
    return bool(built)


both_kinds = pytest.mark.parametrize("compiles", [compiles_kernel, compiles_program])


@both_kinds
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:-99] + b"?" * 99],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_replaced(own_cache, compiles, damage):
    assert [compiles(), compiles()] == [True, False]
    (file,) = own_cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


@both_kinds
def test_a_folder_that_cannot_be_made_is_done_without(own_cache, compiles):
    own_cache.touch()
    assert [compiles(), compiles()] == [True, True]


@both_kinds
def test_a_read_only_cache_is_still_used(own_cache, compiles, monkeypatch):
    """Permissions would not bind root, so every way of writing is refused instead."""

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    assert compiles()
    for module, name in [(os, "mkdir"), (os, "open"), (os, "unlink"), (Path, "write_bytes")]:
        monkeypatch.setattr(module, name, refuse)
    assert not compiles()
    monkeypatch.setattr(cache, "FOLDER", own_cache / "empty")
    assert compiles()


@both_kinds
def test_a_full_disk_leaves_nothing_behind(own_cache, compiles, monkeypatch):
    def write_half(path, data):
        with path.open("wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert compiles()
    assert not list(own_cache.iterdir())


@pytest.mark.usefixtures("own_cache")
def test_an_edit_compiles_again_only_what_it_can_change(tmp_path, monkeypatch):
    package = shutil.copytree(cache.PACKAGE / "nes", tmp_path / "package" / "nes").parent
    monkeypatch.setattr(cache, "PACKAGE", package)
    monkeypatch.setattr(cache, "source_digest", cache.source_digest.__wrapped__)
    monkeypatch.setattr(jit, "_sources_digest", jit._sources_digest.__wrapped__)

    def after_editing(name):
        (package / name).parent.mkdir(exist_ok=True)
        with (package / name).open("a") as file:
            file.write("\n")
        return compiles_kernel(), compiles_program()

    assert after_editing("cli/main.py") == (True, True)
    assert after_editing("cli/main.py") == (False, False)
    for name in ("nes/picture.py", "game/rules.py", "envs/kernels.py", "networks/kernels.py"):
        assert after_editing(name) == (True, False)
    assert after_editing("nes/instructions.py") == (True, True)
    assert compiles_program("another ROM")
