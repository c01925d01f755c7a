"""A reward of your own, from the game's RAM: ours, plus a bonus for each coin."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import mariorl
from mariorl.game.ram import COINS


class CoinBonus(VecEnvWrapper):
    def coins(self) -> np.ndarray:
        return self.venv.ram()[:, COINS]

    def reset(self) -> np.ndarray:
        observations = self.venv.reset()
        self.before = self.coins()
        return observations

    def step_wait(self) -> tuple:
        observations, rewards, dones, infos = self.venv.step_wait()
        # A game that has just ended already shows its next episode's RAM.
        collected = (self.coins() > self.before) & ~dones
        self.before = self.coins()
        return observations, rewards + 0.5 * collected, dones, infos


def main(steps: int = 20_000) -> PPO:
    env = CoinBonus(mariorl.make_vec_env(16, seed=0))
    return PPO("CnnPolicy", env, n_steps=16, n_epochs=1, verbose=1).learn(steps)


if __name__ == "__main__":
    main()
