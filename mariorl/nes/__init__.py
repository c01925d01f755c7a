"""The console: CPU, picture unit and timing, equal to nes-py frame by frame."""
