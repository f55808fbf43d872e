"""The physics engines that a fault may harm. A new engine is one entry here."""

from __future__ import annotations

from typing import NamedTuple


class Engine(NamedTuple):
    name: str  # as settings and test ids spell it
    title: str  # as sentences spell it


PHYSX = Engine("physx", "PhysX")
NEWTON = Engine("newton", "Newton")

ENGINES = (PHYSX, NEWTON)
BOTH = (PHYSX, NEWTON)  # what `engine = both` means, whatever engines are added
