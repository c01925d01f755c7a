"""What differs between machines: cores, memory, the signals that mean stop, and file names."""

import ctypes
import locale
import math
import platform
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_LOCALE_LOCK = threading.Lock()  # the locale belongs to the whole process
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_thread_limit: int | None = None


def cores(cgroups: Path = _CGROUPS) -> int:
    """The cores that affinity allows, or the container's quota if that is smaller."""
    process = psutil.Process()
    allowed = (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    )
    # Version 2 of cgroups keeps the quota and its period in one file, version 1 in two.
    files = (
        cgroups / name for name in ("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    )
    words = " ".join(file.read_text() for file in files if file.exists()).split()
    if words and words[0].isdigit():
        return min(allowed or 1, math.ceil(int(words[0]) / int(words[1])))
    return allowed or 1


def limit_threads(count: int | None) -> None:
    """Keep the kernels of this process to so many threads, as a campaign's workers need."""
    global _thread_limit
    _thread_limit = count


def threads() -> int:
    """How many threads a kernel may use."""
    return _thread_limit or cores()


def keep_freed_memory() -> None:
    """Have glibc keep up to 256 MB of freed memory, in blocks of up to 32 MB, for this process.

    It would hand a network's activations back to the system after each minibatch. The page faults
    of taking them again cost a student of feature planes a third of its time.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, SIGTERM and a closed terminal. Windows has no SIGHUP, and `nohup` turns it off."""
    hangs_up = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else [])]


@contextmanager
def utf8_paths() -> Iterator[None]:
    """Have the C library read paths as UTF-8, which nes-py assumes when it opens a ROM.

    Windows reads them in its code page, and so finds nothing under a name that is not ASCII.
    """
    if sys.platform != "win32":
        yield
        return
    with _LOCALE_LOCK:
        before = locale.setlocale(locale.LC_CTYPE)
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
        try:
            yield
        finally:
            locale.setlocale(locale.LC_CTYPE, before)
