"""Agents, playing the protocol with them, their scores, the bundle and export."""
