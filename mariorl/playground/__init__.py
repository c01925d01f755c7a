"""The playground: one page on this machine, on which to draw a level and watch an agent learn."""
