"""Trains one run while killing it again and again. Forking saves importing torch each time."""

import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import mariorl
from mariorl.training import loop  # noqa: F401
from mariorl.training.events import Watcher


class Starter(Watcher):
    def __init__(self, pipe):
        self.pipe = pipe

    def update(self, row, spent):
        os.write(self.pipe, b".")


def main(run, kills, steps):
    chance, in_a_save = random.Random(0), 0
    settings = {"preset": "smoke", "obs": "tiles", "device": "cpu", "steps": steps}
    settings |= {"checkpoint_seconds": 0, "eval_every": 512, "eval_episodes": 1}
    settings |= {"obs": "pixels", "route": True, "stage": "1-4"}  # the default recipe
    for kill in range(kills + 1):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            mariorl.train(
                run=run, resume=(run / "run.json").exists(), watcher=Starter(writer), **settings
            )
            os._exit(0)
        os.close(writer)
        if kill < kills:
            if kill % 4 != 2:  # the others die while they start
                assert os.read(reader, 1), "training ended by itself"
            time.sleep(chance.uniform(0, 0.6 if kill % 4 == 2 else 0.1))
            while kill % 2 and not (saving := any(run.glob(".partial-*.safetensors"))):
                assert os.waitpid(child, os.WNOHANG) == (0, 0), "training ended by itself"
            os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == (signal.SIGKILL if kill < kills else 0)
        in_a_save += (
            kill < kills and kill % 2 and saving and any(run.glob(".partial-*.safetensors"))
        )
        os.close(reader)
    print(json.dumps({"kills": kills, "in_a_save": in_a_save}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
