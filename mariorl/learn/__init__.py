"""Networks, PPO, the explorer and the curriculum. Nothing here touches a file."""
