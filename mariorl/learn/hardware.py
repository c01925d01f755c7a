"""Choosing the device, the precision and the number of threads."""

import warnings
from functools import cache

import numba
import torch

from mariorl import machine
from mariorl.errors import InputError
from mariorl.progress import log

_ROOM_BYTES = 256 * 2**20  # a GPU with less free memory than this is taken to be full


def device(name: str) -> torch.device:
    """The named device, or for `auto` a CUDA GPU if one works. SB3 does not support MPS."""
    if name == "cpu":
        return torch.device("cpu")
    gpu = torch.device("cuda" if name == "auto" else name)
    works, fault = _try_out(gpu)
    if works:
        return gpu
    if name == "auto":
        if fault:
            _warn_once(f"Training on the CPU, since the GPU does not work ({fault})")
        return torch.device("cpu")
    if not fault:
        raise InputError(f"torch finds no {name.upper()} device here: use --device cpu")
    fix = "free its memory" if "out of memory" in fault else "install a torch and driver for it"
    raise InputError(f"the GPU does not work ({fault}): use --device cpu, or {fix}")


def _try_out(gpu: torch.device) -> tuple[bool, str]:
    """Whether a GPU does some real work, and if there is one that fails, torch's reason.

    Torch also calls a GPU available that it has no kernels for, or whose memory is full.
    """
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        if not torch.get_device_module(gpu).is_available():  # a broken driver gives only a warning
            return False, _first_sentence(warned[0].message) if warned else ""
        try:
            torch.empty(_ROOM_BYTES, dtype=torch.uint8, device=gpu)
            ones = torch.ones(8, 8, 8, 8, device=gpu)
            maps = torch.conv2d(ones, ones).flatten(1)  # cuDNN and cuBLAS each load on first use
            (maps @ maps).sum().item()
        except Exception as error:  # torch's errors of starting a GPU have no other common base
            return False, _first_sentence(error)
    return True, ""


def _first_sentence(trouble: Exception | str) -> str:
    return str(trouble).strip().split("\n")[0].split(". ")[0] or type(trouble).__name__


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def uses_bfloat16(precision: str, where: torch.device) -> bool:
    """Only hardware with instructions for bfloat16 is faster with it; the rest is far slower."""
    if precision != "auto":
        return precision == "bfloat16"
    if where.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return where.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def use_threads(count: int) -> None:
    """Give torch and the engine the same threads. They take turns, so neither waits for a core."""
    machine.limit_threads(count)
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(count)  # last, since starting Numba's threads resets torch's
