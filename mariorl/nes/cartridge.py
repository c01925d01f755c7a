"""Reading an iNES image."""

from typing import Any

import numpy as np

from mariorl.nes import cpu
from mariorl.nes.jit import records
from mariorl.nes.state import Cartridge

HEADER_BYTES = 16
PROGRAM_START = 0x8000
PROGRAM_BYTES = 0x8000
TILE_BYTES = 16


def load(image: bytes, translate: bool = True) -> Any:
    """A one-element array of `Cartridge`, from 32 KB of program and 8 KB of patterns.

    Without `translate`, the whole program is interpreted, with the same results.
    """
    data = np.frombuffer(image, np.uint8, offset=HEADER_BYTES)
    patterns = data[PROGRAM_BYTES:]
    planes = np.unpackbits(patterns.reshape(-1, 2, 8, 1), axis=-1)
    cartridge = records(Cartridge)
    cartridge["program"][0, PROGRAM_START : PROGRAM_START + PROGRAM_BYTES] = data[:PROGRAM_BYTES]
    cartridge["patterns"] = patterns
    cartridge["tile_rows"] = (planes[:, 0] | planes[:, 1] << 1).view("<i8").ravel()
    cartridge["is_blank"] = ~patterns.reshape(-1, TILE_BYTES).any(axis=1)
    cpu.link(cartridge[0], translate)
    return cartridge
