"""What Windows does differently, as far as any machine can show it. `make windows` has the rest."""

import locale
import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mariorl import machine
from tests.support import spawn


def test_output_escapes_what_its_code_page_lacks():
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    with spawn("export", "--pretrained", "--out", "é张三.safetensors", **options) as command:
        out, err = command.communicate(timeout=240)
    assert (command.returncode, err) == (0, "")
    assert out.startswith(r"Wrote é\u5f20\u4e09.safetensors")


@pytest.mark.parametrize(("platform", "inside"), [("win32", ".UTF-8"), ("linux", "China.936")])
def test_threads_open_roms_under_utf8_and_leave_the_locale_as_it_was(monkeypatch, platform, inside):
    history = ["China.936"]

    def setlocale(category, name=None):
        history.extend([name] if name else [])
        return history[-1]

    def open_rom(_):
        with machine.utf8_paths():
            time.sleep(0.001)  # lets the other threads run
            return history[-1]

    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as threads:
        patch.setattr(locale, "setlocale", setlocale)
        patch.setattr(sys, "platform", platform)
        seen = set(threads.map(open_rom, range(20)))
    assert (seen, history[-1]) == ({inside}, "China.936")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told")
def test_freed_activations_are_used_again_without_page_faults():
    script = """
import resource
from mariorl import machine
machine.keep_freed_memory()
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    layers = [b"x" * 20_000_000 for _ in range(8)]
    del layers
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 50
