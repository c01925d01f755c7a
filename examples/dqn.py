"""Stable-Baselines3's own DQN on the fast engine."""

from stable_baselines3 import DQN

import mariorl


def main(steps: int = 20_000) -> DQN:
    env = mariorl.make_vec_env(16, stage="1-1", seed=0)
    model = DQN("CnnPolicy", env, buffer_size=10_000, learning_starts=128, verbose=1)
    return model.learn(steps, log_interval=50)


if __name__ == "__main__":
    main()
