"""Choosing the device, the precision and the number of threads."""

import numba
import torch

from mariorl import machine
from mariorl.errors import InputError


def device(name: str) -> torch.device:
    """The named device, or for `auto` a CUDA GPU if there is one. SB3 does not support MPS."""
    present = {"cuda": torch.cuda.is_available, "mps": torch.mps.is_available, "cpu": lambda: True}
    if name == "auto":
        name = "cuda" if present["cuda"]() else "cpu"
    if not present[name]():
        raise InputError(f"torch finds no {name.upper()} device here: use --device cpu")
    return torch.device(name)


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
