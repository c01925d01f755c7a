"""Storage: run folders, checkpoints and logs."""
