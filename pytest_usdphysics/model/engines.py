"""The physics engines that a fault may harm. A new engine is one entry here."""

from typing import NamedTuple


class Engine(NamedTuple):
    name: str  # as settings and test ids spell it
    title: str  # as sentences spell it
    # In lower case, the best first: its variants in a set called Physics, and sets of its own.
    variants: tuple[str, ...] = ()
    variant_sets: tuple[str, ...] = ()
    has_explicit_drives: bool = False  # so a drive can be too stiff for the length of a step
    may_move_disabled_bodies: bool = False  # in some of its releases


PHYSX = Engine("physx", "PhysX", ("physx",), ("physx",))
NEWTON = Engine(
    "newton",
    "Newton",
    ("mujoco", "physics"),
    ("newton", "mujoco"),
    has_explicit_drives=True,
    may_move_disabled_bodies=True,
)

ENGINES = (PHYSX, NEWTON)
BOTH = (PHYSX, NEWTON)  # what `engine = both` means, whatever engines are added
