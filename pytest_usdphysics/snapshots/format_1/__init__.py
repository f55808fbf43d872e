"""Snapshots of format 1. They are compared on what they hold, until an update replaces them."""
