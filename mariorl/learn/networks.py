"""Where the SB3 models that callbacks saved with release 0.3 look for their network's class."""

from mariorl.networks.extractors import *  # noqa: F403
