"""The rule `snapshot`: an asset against a committed description of it."""
