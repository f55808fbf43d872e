"""All that an engine could notice in a stage."""

from __future__ import annotations

from typing import NamedTuple


class Description(NamedTuple):
    pass
