"""The networks, and the policy around them. Nothing here learns."""
