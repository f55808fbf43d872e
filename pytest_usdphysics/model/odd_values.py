"""Physics values that an engine may ignore or reject."""

from __future__ import annotations

from typing import NamedTuple


class OddValues(NamedTuple):
    pass
