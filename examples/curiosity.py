"""Does a curiosity bonus help? Two arms with three seeds each, in a few minutes."""

import numpy as np

import mariorl


class Curiosity:
    """Pays more for a view that is rare so far, as counted by SimHash (Tang and others, 2017)."""

    def __init__(self) -> None:
        self.counts, self.planes = np.zeros(2**16), None

    def __call__(self, before, after, built_in, observations, dones):
        if self.planes is None:
            self.planes = np.random.default_rng(0).normal(size=(observations.shape[1], 16))
        views = (observations @ self.planes > 0) @ 2 ** np.arange(16)
        np.add.at(self.counts, views, 1)
        return built_in + 0.02 * ~dones / np.sqrt(self.counts[views])


def main(**settings: object) -> object:
    arms = {"baseline": {}, "curiosity": {"reward": Curiosity()}}
    shared = {"stage": "1-1", "unseen": "2-1,3-2,4-1", "obs": "tiles", "steps": 200_000}
    return mariorl.experiment(arms, **shared | settings)


if __name__ == "__main__":
    print(main(seeds=3))
