"""What differs between two USD files beyond links and joints: materials, colliders, settings."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..model import vendors
from ..model.description import APPLIED, NAMESPACES, STAGE, Description, topic_of
from ..model.differences import Difference, is_same, prim_differences
from .joint_differences import VALUES
from .pairing import Pairing

# What the comparison of two robots has covered, in whichever frames the files give it.
_COVERED = re.compile(
    r"physics:(body[01]|local(Pos|Rot)[01]|axis|(lower|upper)Limit|mass|density|centerOfMass"
    r"|diagonalInertia|principalAxes)|newton:(inertia|mimic.*)|physxMimicJoint:\w+:"
    r"(gearing|offset|referenceJoint)"
)


def has_the_same_layout(old: Description, new: Description) -> bool:
    """Only then do the colliders' poses and sizes mean the same in both."""
    paths = {path for each in (old, new) for path, p in each.prims.items() if p.role == "body"}
    return has_the_same_units(old, new) and all(
        path in old.prims
        and path in new.prims
        and not any(
            topic_of(difference.key) == "pose"
            for difference in prim_differences(path, old.prims[path], new.prims[path])
        )
        for path in paths
    )


def has_the_same_units(old: Description, new: Description) -> bool:
    one, other = (each.prims[STAGE].values for each in (old, new))
    units = [key for key in (*one, *other) if key.endswith("PerUnit")]
    return all(is_same(one.get(key, ""), other.get(key, "")) for key in units)


def other_differences(old: Description, new: Description, pairing: Pairing) -> Iterator[Difference]:
    """Each is given at its path in the new file, if that has the prim."""
    if not has_the_same_units(old, new):
        return
    is_alike = has_the_same_layout(old, new)
    partners = {**{path: path for path in old.prims}, **pairing.bodies, **pairing.joints}
    one_axis = {j.path for j in pairing.new.blueprint.joints if j.type in ("revolute", "prismatic")}
    for path, before in old.prims.items():
        if (after := new.prims.get(partners[path])) and path != STAGE:
            is_part = before.role in ("body", "joint")
            for difference in prim_differences(partners[path], before, after):
                if is_part and _is_covered(difference, has_one_axis=partners[path] in one_axis):
                    continue
                if is_alike or _is_plain_value(difference):
                    yield difference
    if is_alike:
        for path in sorted(old.prims.keys() ^ new.prims.keys()):
            was, now = (
                each.prims[path].role if path in each.prims else None for each in (old, new)
            )
            if "joint" not in (was, now):
                yield Difference(path, "", was, now)


def _is_covered(difference: Difference, *, has_one_axis: bool) -> bool:
    key = difference.key
    rows = vendors.attributes_named(key)
    is_compared = any(str(row.quantity).removesuffix(" limit") in VALUES for row in rows)
    is_covered = key == "type" or bool(_COVERED.fullmatch(key))
    return is_covered or (has_one_axis and (is_compared or key.startswith("limit:")))


def _is_plain_value(difference: Difference) -> bool:
    """Tell whether it is an attribute that holds whatever the frames and the paths are."""
    texts = f"{difference.before}{difference.after}"
    return topic_of(difference.key) in NAMESPACES and APPLIED not in texts and "</" not in texts
