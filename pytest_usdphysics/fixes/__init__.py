"""Trying the fixes that failures offer, and writing those that do no harm."""
