"""Moved to `rules/rule.py`."""

from ..rule import Asset, AssetRule, Run

__all__ = ["Asset", "AssetRule", "Run"]
