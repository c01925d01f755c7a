"""Compiling side by side. With an empty cache, a second process takes half of a command's share.

That process is this module, given the tile network that the command needs, if any.
"""

import atexit
import gc
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache as once
from pathlib import Path

import numpy as np

from mariorl import machine
from mariorl.config import sources
from mariorl.config.settings import Settings
from mariorl.game import rom
from mariorl.nes import cache

_PROGRAM = slice(16, 16 + 0x8000)  # of an iNES file
_NETWORK_KERNELS = {
    "default": ("kernels.tile_policies", "kernels.linear", "kernels.weight_gradient"),
    "conv": ("convolution.convolve", "convolution.gradients"),
}


def _receipt(network: str) -> Path:
    """The file that says that the second process has once done all of its work."""
    code = cache.source_digest("nes/*.py", "game/*.py", "networks/*.py")
    return cache.path_of("ahead", network, code, sys.version)


def begin(settings: Settings) -> None:
    """Start that process, if there is work and a core for it. Call this before importing torch."""
    has_tiles = settings.obs == "tiles" or settings.teacher or settings.frozen_teachers
    _begin(settings.as_tiles().network if has_tiles else "")


@once
def _begin(network: str) -> None:
    if cache.has(_receipt(network)) or machine.threads() < 2 or cache.PROMISED:
        return
    with suppress(OSError):
        cache.FOLDER.mkdir(parents=True, exist_ok=True)
    if not os.access(cache.FOLDER, os.W_OK):
        return
    quiet = subprocess.DEVNULL  # whatever it fails at, this process then does, and reports
    command = [sys.executable, "-m", __name__, network]
    helper = subprocess.Popen(command, cwd=cache.PACKAGE.parent, stdout=quiet, stderr=quiet)
    atexit.register(helper.terminate)
    from mariorl.nes import translator

    names = [translator.library_name(rom.image()[_PROGRAM]), "mariorl.game.foveation.foveate"]
    names += [f"mariorl.networks.{name}" for name in _NETWORK_KERNELS.get(network, ())]
    cache.PROMISED.update(dict.fromkeys(names, lambda: helper.poll() is None))


def _compile(network: str) -> None:
    """Use each thing once, in the order in which a command comes to need them."""
    from mariorl.game import foveation
    from mariorl.nes import translator
    from mariorl.nes.jit import records

    translator.library(rom.image()[_PROGRAM])
    screen, picture = np.zeros((2, 256, 256), np.uint8)
    foveation.foveate(screen, 0, records(foveation.Gaze)[0], picture)
    if network:
        import torch

        from mariorl.networks import policy

        built = policy.build(sources.resolve({"obs": "tiles", "network": network}))
        batch = torch.zeros(2, *built.observation_space.shape or (), dtype=torch.int16)
        built.infer(batch)
        built.heads(batch)[1].sum().backward()
    cache.write(_receipt(network), b"")


if __name__ == "__main__":
    gc.disable()
    _compile(sys.argv[1])
