"""Moved to `rules/rule.py`."""

from ..rule import Context

__all__ = ["Context"]
