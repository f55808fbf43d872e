"""Moved to `rules/rule.py`."""

from ..rule import Rule, StageRule

__all__ = ["Rule", "StageRule"]
