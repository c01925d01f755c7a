"""Video, and the live window."""
