"""The physics that is authored in a stage, and what differs between two such descriptions.

Snapshots store it, and `diff` and a fix's trial compare it. Values are text, as a snapshot shows
them. Neither rounding nor a default that is written out makes a difference.
"""

from __future__ import annotations

import functools
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..model import vendors
from ..model.geometry import normalised
from ..model.stage import Extra

STAGE = "/"  # the path under which the stage's own settings are described
APPLIED = "applied"  # the value of a key that names an API schema

# An authored value is described if its name starts with one of these and a colon.
NAMESPACES = ("physics", "drive", "limit", "state", "physx*", "omniphysics", "newton", "mjc")
# Every key belongs to one topic. A snapshot lists the topics that it covers and is compared on
# those alone, so a key that is new in a release must come with a new topic.
TOPICS = (
    *NAMESPACES,
    *("stage", "type", "pose", "xformOp", "shape", "mesh", "material", "groups", "points"),
    "ignored",  # parts of a shape that are written in a way that engines pass over
    "prototypes",  # no key: it stands for the prims that `without_prototypes` lacks
)
# Ends a value that reads like its default, but that an engine tells from an absent one.
EXPLICIT = " (explicit)"

_PATH = re.compile(r"<(/[^>.]*)")
_FAMILY = re.compile("[A-Z][a-z]+")
_FAMILIES_BY_FIRST_WORD = {"Physx": "physx*", "Omni": "omniphysics"}

# What a pose is when its key is left out.
NEUTRAL_POSE = {"pose:position": "0, 0, 0", "pose:rotation": "0 degrees", "pose:scale": "1, 1, 1"}

_SAME_DEGREES = 0.03

# Quoted text, paths and words come first, so that the digits in them are not taken for numbers.
_WORD_OR_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|<[^>]*>|[^\W\d]\w*|(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)')
_ROTATION = re.compile(r"[\d.]+ degrees( about [-\d.e]+, [-\d.e]+, [-\d.e]+)?( \(\w+\))?")
_WHOLE_NUMBERS = re.compile(r"\(u?(int|char)")

# Engines read these as they read UsdPhysics: an absent value is the schema's default. Most other
# values of a vendor's are not so. Written out, `newton:armature = 0` hides PhysX's and MuJoCo's
# armature and the one that the user's code sets, and PhysX scales some defaults by the units.
_READ_WITH_FALLBACK = re.compile(
    r"(physics|drive|limit|state):.*"
    r"|physx(RigidBody|Articulation):solver\w+Count"
    r"|physxRigidBody:(disableGravity|enable\w+|locked\w+|linearDamping|retain\w+|solveContact)"
    r"|physxArticulation:articulationEnabled"
    r"|physxMaterial:\w+CombineMode"
    r"|physxScene:(enable\w+|solverType|broadphaseType|collisionSystem)"
)


class DescribedPrim(NamedTuple):
    # What the prim mainly is, for a reader: "body", "joint", "collider", "material" and so on.
    role: str
    # By key: "type", each API schema, each authored property, and figures such as "pose:position".
    # A pose is seen from the body above the prim, or else from the world.
    values: Mapping[str, str]
    # For lengths: by how much their numbers may differ, and still be the same.
    tolerances: Mapping[str, float] = {}
    world_pose: Mapping[str, str] | None = None  # of a prim that has a pose
    same_share: float = 5e-5  # other numbers are the same if they differ by less than this share

    def with_targets(self, new_path: Callable[[str], str]) -> DescribedPrim:
        """Return the prim with another path for each prim that its values name."""
        values = {
            key: _PATH.sub(lambda match: f"<{new_path(match[1])}", text)
            for key, text in self.values.items()
        }
        return self._replace(values=values)

    def in_world(self) -> DescribedPrim:
        if self.world_pose is None:
            return self
        others = {key: text for key, text in self.values.items() if key not in NEUTRAL_POSE}
        values = {**others, **NEUTRAL_POSE, **self.world_pose}
        return self._replace(values=values, world_pose=None)


Prims = Mapping[str, DescribedPrim]  # by path


class Description(NamedTuple):
    prims: Mapping[str, DescribedPrim] = {}
    # Why nothing is described, if the stage is past a limit. It follows the name of the asset.
    too_large: str = ""
    # What a snapshot holds that doesn't cover `prototypes`, if that is less. It lacks those of a
    # PointInstancer's prototypes that lie below an `over`, and the instancers inside instances.
    without_prototypes: Prims | None = None

    def in_world(self) -> Description:
        """Give all poses in the world, so that none changes because a prim above became a body."""
        return self._replace(prims={path: prim.in_world() for path, prim in self.prims.items()})

    def covering(self, topics: Collection[str]) -> Prims:
        """Return what a snapshot holds that covers only these topics."""
        prims = self.prims if "prototypes" in topics else self.without_prototypes or self.prims
        keys = {key for prim in prims.values() for key in prim.values}
        if not (uncovered := {key for key in keys if topic_of(key) not in topics}):
            return prims
        kept = {}
        for path, prim in prims.items():
            values = {key: text for key, text in prim.values.items() if key not in uncovered}
            own = [key for key in prim.values if topic_of(key) in NAMESPACES]
            if not own or not uncovered.issuperset(own):
                kept[path] = prim._replace(values=values)
        return kept


DESCRIPTION = Extra("snapshots.describing:describe", Description)


@functools.lru_cache(maxsize=4096)
def topic_of(key: str) -> str:
    """A property belongs to its namespace, and a schema or prim type to that of its family."""
    if family := _FAMILY.match(key):
        return _FAMILIES_BY_FIRST_WORD.get(family[0], family[0].lower())
    namespace = key.partition(":")[0]
    return "physx*" if namespace.startswith("physx") else namespace


class Difference(NamedTuple):
    """One value that differs. None stands for a value that its side lacks."""

    path: str
    key: str
    before: str | None
    after: str | None


def prim_differences(path: str, old: DescribedPrim, new: DescribedPrim) -> Iterator[Difference]:
    if old.values == new.values:
        return
    for key in {**new.values, **old.values}:
        before, after = old.values.get(key), new.values.get(key)
        if before is not None and after is not None:
            one, other = before.removesuffix(EXPLICIT), after.removesuffix(EXPLICIT)
        else:
            default = idle_default(key, new.role)
            one, other = before or default, after or default
        tolerance = max(old.tolerances.get(key, 0), new.tolerances.get(key, 0))
        if not _is_same(one, other, tolerance, 0 if tolerance else new.same_share):
            yield Difference(path, key, before, after)


@functools.lru_cache(maxsize=4096)
def idle_default(key: str, role: str) -> str:
    """Return the value that no engine tells from an absent one, or "" if there is none."""
    if key == "physics:collisionEnabled":  # two schemas have it
        return "false" if role == "joint" else "true"
    rows = vendors.attributes_named(key) if _READ_WITH_FALLBACK.fullmatch(key) else ()
    if not rows or rows[0].default is None or rows[0].misread_by:
        return NEUTRAL_POSE.get(key, "")
    default, type_name = rows[0].default, rows[0].type_name
    if default == (1, 0, 0, 0):
        return NEUTRAL_POSE["pose:rotation"]
    if isinstance(default, bool | str):
        text = json.dumps(default)
    else:
        text = ", ".join(f"{n:g}" for n in (default if isinstance(default, tuple) else [default]))
    return f"{text} ({type_name})" if type_name in ("int", "string") else text


def _is_same(one: str, other: str, tolerance: float, share: float) -> bool:
    if one == other:
        return True
    if (first := _ROTATION.fullmatch(one)) and (second := _ROTATION.fullmatch(other)):
        return first[2] == second[2] and _is_same_rotation(numbers_in(one), numbers_in(other))
    if _without_numbers(one) != _without_numbers(other) or _WHOLE_NUMBERS.search(one):
        return False
    pairs = zip(numbers_in(one), numbers_in(other), strict=True)
    return all(math.isclose(a, b, rel_tol=share, abs_tol=tolerance) for a, b in pairs)


def numbers_in(value: str) -> list[float]:
    """Return the finite numbers of a value."""
    return [float(number) for number in _WORD_OR_NUMBER.findall(value) if number]


def scaled(value: str, factor: float) -> str:
    """Multiply the finite numbers of a value."""
    if factor == 1:
        return value
    return _WORD_OR_NUMBER.sub(lambda m: f"{float(m[1]) * factor:.6g}" if m[1] else m[0], value)


def _without_numbers(value: str) -> str:
    return _WORD_OR_NUMBER.sub(lambda match: "0" if match[1] else match[0], value)


def _is_same_rotation(one: list[float], other: list[float]) -> bool:
    """Each is an angle and, unless that is 0, an axis."""
    (angle, *axis), (other_angle, *other_axis) = one, other
    if not (axis and other_axis):
        return abs(angle - other_angle) <= _SAME_DEGREES
    # Turning by 179.99 degrees is turning by 180.01 about the opposite axis.
    return any(
        math.dist([angle * part for part in axis], [turn * part for part in other_axis])
        <= _SAME_DEGREES
        for turn in (other_angle, other_angle - 360)
    )


# Values as text


def numbers_text(numbers: Iterable[float]) -> str:
    """What is next to nothing, or tiny and a billionth of the largest, is rounding noise."""
    numbers = list(numbers)
    largest = max((abs(number) for number in numbers if math.isfinite(number)), default=0)
    noise = min(max(1e-12, largest * 1e-9), 1e-6)
    return ", ".join("0" if abs(number) < noise else f"{number:.6g}" for number in numbers)


def rounded_text(numbers: Iterable[float], decimals: int) -> str:
    return ", ".join(f"{round(number, decimals) + 0.0:.12g}" for number in numbers)


def rotation_text(quaternion: Sequence[float]) -> str:
    if not abs(math.hypot(*quaternion) - 1) < 1e-3:  # such as the zeros that mean "compute it"
        return numbers_text(quaternion)
    # A quaternion and its negative are one rotation. Take that whose first part is positive.
    sign = math.copysign(1, next(part for part in quaternion if abs(part) > 4e-5))
    real, *axis = (sign * part for part in quaternion)
    angle = rounded_text([math.degrees(2 * math.atan2(math.hypot(*axis), real))], 2)
    if angle == "0":
        return NEUTRAL_POSE["pose:rotation"]
    return f"{angle} degrees about {rounded_text(normalised(axis), 5)}"


def paths_text(paths: Iterable[object]) -> str:
    return ", ".join(f"<{path}>" for path in paths)
