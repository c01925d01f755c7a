"""Levels that are no stock stage: reading them, generating them, and making a ROM play them."""
