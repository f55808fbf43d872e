"""Changing layers, for fixes."""
