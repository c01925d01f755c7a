"""The training loop, its budget, choosing the best weights, and when to stop."""
