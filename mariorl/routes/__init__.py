"""Routes: finding one by search, and what training takes from it."""
