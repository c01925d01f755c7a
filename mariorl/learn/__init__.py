"""The learners, with their rollouts, losses and optimiser. Nothing here touches a file."""
