"""Importing this registers `Mario-v0`, as `gymnasium.make("mariorl.gym:Mario-v0")` does."""

import gymnasium

gymnasium.register("Mario-v0", "mariorl.envs.single:MarioEnv")
