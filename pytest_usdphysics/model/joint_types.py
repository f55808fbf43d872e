"""The names of joint types, and which joints a selection of them counts."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, NamedTuple

from ..text import as_list, closest

if TYPE_CHECKING:  # every pytest run imports this module, also where there is no USD file
    from .parts import Joint

# In order of preference for a suggested joint.
BUILT_IN = {
    "fixed": "PhysicsFixedJoint",
    "revolute": "PhysicsRevoluteJoint",
    "prismatic": "PhysicsPrismaticJoint",
    "spherical": "PhysicsSphericalJoint",
    "distance": "PhysicsDistanceJoint",
    "generic": "PhysicsJoint",
}
_ALIASES = {"": "generic", "d6": "generic", **{name: name for name in BUILT_IN}}
_NEAR_MISS = 0.8
_URDF_AND_MJCF_NAMES = {
    "hinge": "revolute",
    "continuous": "revolute",
    "slide": "prismatic",
    "slider": "prismatic",
    "ball": "spherical",
    "weld": "fixed",
}


class JointTypes(NamedTuple):
    names: tuple[str, ...] = ("any",)  # "any", keys of BUILT_IN, and vendors' type names
    origin: str = "the default"

    def __str__(self) -> str:
        return f"{', '.join(self.names)} (from {self.origin})"

    def counts(self, joint: Joint) -> bool:
        if "any" in self.names and joint.is_mechanical:
            return True
        return _names_type(self.names, joint.type_name)


def parse(value: object, origin: str) -> JointTypes:
    """Read a string, a schema class or a collection of them. A ValueError names the fault."""
    words = []
    for entry in as_list(value):
        if not isinstance(entry, str | type):
            raise ValueError(f"{origin}: expected names of joint types, got {entry!r}")
        words += (entry if isinstance(entry, str) else entry.__name__).replace(",", " ").split()
    if not words:
        raise ValueError(f"{origin}: the list of joint types is empty; 'any' selects them all")
    return JointTypes(tuple(dict.fromkeys(_name(word, origin) for word in words)), origin)


def misspelt(type_name: str) -> str:
    """Return the built-in type that an unknown type's name was most likely meant to be, or ""."""
    core = _plain(type_name).replace("physics", "").replace("joint", "")
    says_physics = "physics" in type_name.lower()  # without that, a HingeJoint may be a vendor's
    if (says_physics or "joint" in type_name.lower()) and core in _ALIASES:
        return BUILT_IN[_ALIASES[core]]  # the right words, in the wrong order or not all of them
    if says_physics and core in _URDF_AND_MJCF_NAMES:
        return BUILT_IN[_URDF_AND_MJCF_NAMES[core]]
    return closest(type_name, BUILT_IN.values(), 0.9) if type_name.startswith("Physic") else ""


def _name(word: str, origin: str) -> str:
    plain = _plain(word)
    core = plain.removeprefix("physics")
    says_joint = word.lower().endswith("joint")
    if core == "any":
        return core
    if core in _ALIASES and (core or says_joint):
        return _ALIASES[core]
    if says_joint and not _is_near_miss(core):
        return word
    likely = _URDF_AND_MJCF_NAMES.get(core) or closest(core, ["any", "d6", *BUILT_IN])
    raise ValueError(
        f"{origin}: unknown joint type {word!r}. Did you mean {likely!r}? "
        f"Choose from any, {', '.join(BUILT_IN)}, or a vendor's type that ends in 'Joint'."
    )


def _is_near_miss(core: str) -> bool:
    for name in BUILT_IN:
        prefix = core.removesuffix(name)
        if prefix != core and len(prefix) > 1:  # AcmeFixedJoint is fine; PhysicFixedJoint isn't
            return bool(closest(prefix, ["physics"], _NEAR_MISS))
    return bool(closest(core, [*BUILT_IN, "physics"], _NEAR_MISS))


def _plain(word: str) -> str:
    return re.sub(r"^(pxr)?(usd)?|joint$", "", re.sub(r"[._]", "", word.lower()))


@functools.cache
def _names_type(names: tuple[str, ...], type_name: str) -> bool:
    """Built-in names match USD's exact spelling: a misspelt type is no joint to an engine."""
    return any(
        BUILT_IN[name] == type_name if name in BUILT_IN else _plain(name) == _plain(type_name)
        for name in names
        if name != "any"
    )
