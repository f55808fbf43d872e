"""The shapes that the pictures draw."""

from __future__ import annotations

from typing import NamedTuple


class Outlines(NamedTuple):
    pass
