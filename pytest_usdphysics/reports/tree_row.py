"""A tree of bodies and joints as plain data, which `tree` makes and draws."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class TreeRow(NamedTuple):
    """One body in a tree of bodies and joints."""

    above: int  # the index of the row that it hangs under, or -1
    name: str
    holder: str  # what holds it there
    loose: bool
    failing: Sequence[str] = ()  # the rules that fail on the body, or on a joint that it hangs on
