"""The two engines, which play the same game behind the same `VecEnv`."""
