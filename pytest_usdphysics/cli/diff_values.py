"""What differs between two USD files beyond links and joints: materials, colliders, settings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from ..model import vendors
from ..model.paths import after_moves
from ..snapshots.description import (
    APPLIED,
    NAMESPACES,
    STAGE,
    DescribedPrim,
    Description,
    Difference,
    is_same,
    prim_differences,
    topic_of,
)
from ..sources.comparison import Comparison
from ..sources.joint_differences import VALUES
from ..sources.layout import reframed_bodies

# What the comparison of two robots has covered, in whichever frames the files give it.
_COVERED = re.compile(
    r"physics:(body[01]|local(Pos|Rot)[01]|axis|(lower|upper)Limit|mass|density|centerOfMass"
    r"|diagonalInertia|principalAxes)|newton:(inertia|mimic.*)|physxMimicJoint:\w+:"
    r"(gearing|offset|referenceJoint)|\w+(Joint|Mimic|Mass)API(:\w+)?"
)


class OtherValues:
    def __init__(self, old: Description, new: Description, comparison: Comparison) -> None:
        self._old, self._new, self._pairing = old.prims, new.prims, comparison.pairing
        pairing, stages = comparison.pairing, (old.prims[STAGE].values, new.prims[STAGE].values)
        self._has_same_units = all(
            is_same(stages[0].get(key, ""), stages[1].get(key, ""))
            for key in ("stage:metersPerUnit", "stage:kilogramsPerUnit")
        )
        tops = [stage.get("stage:defaultPrim", "").strip("<>") for stage in stages]
        self._moved = {tops[0]: tops[1]} if all(tops) else {}
        self._moved |= {**pairing.bodies, **pairing.joints}
        # Only if the links are the same do the colliders' poses and sizes mean the same in both.
        counts = {len(each.blueprint.bodies) for each in (pairing.old, pairing.new)}
        self._is_alike = counts == {len(pairing.bodies)} and not reframed_bodies(comparison)

    @property
    def left_out(self) -> str:
        if not self._has_same_units:
            return "colliders, materials and other values, since the units differ"
        if not self._is_alike:
            return "shapes, bindings and applied schemas, since the links are laid out differently"
        return ""

    def differences(self) -> Iterator[Difference]:
        """Each is given at its path in the new file, if that has the prim."""
        old = {self._follow(path): prim for path, prim in self._old.items() if path != STAGE}
        new = {path: prim for path, prim in self._new.items() if path != STAGE}
        for path in (path for path in old if path in new and self._has_same_units):
            yield from self._of_prim(path, old[path], new[path])
        gone = [(path, prim.role) for path, prim in old.items() if path not in new]
        added = [(path, prim.role) for path, prim in new.items() if path not in old]
        excess = Counter(role for _, role in gone)
        excess.subtract(role for _, role in added)
        is_certain = self._is_alike and self._has_same_units
        for prims, is_gone in ((gone, True), (added, False)):
            for path, role in prims:
                # Otherwise it may only have another path, unless one file has fewer of its role.
                if role not in ("body", "joint") and (is_certain or excess[role]):
                    yield Difference(path, "", role if is_gone else None, None if is_gone else role)

    def _of_prim(self, path: str, old: DescribedPrim, new: DescribedPrim) -> Iterator[Difference]:
        joint = self._pairing.new.joints.get(path)
        has_one_axis = bool(joint and joint.type in ("revolute", "prismatic"))
        for difference in prim_differences(path, old.with_targets(self._follow), new):
            is_part = old.role in ("body", "joint")
            if is_part and _is_covered(difference, has_one_axis=has_one_axis):
                continue
            if self._is_alike or _is_plain_value(difference):
                yield difference

    def _follow(self, path: str) -> str:
        """Return the new path of an old prim, which moves with the link or the top prim above."""
        return after_moves(path, self._moved)


def _is_covered(difference: Difference, *, has_one_axis: bool) -> bool:
    key = difference.key
    rows = vendors.attributes_named(key)
    is_compared = any(str(row.quantity).removesuffix(" limit") in VALUES for row in rows)
    is_covered = key in ("type", "pose:position", "pose:rotation") or bool(_COVERED.fullmatch(key))
    return is_covered or (has_one_axis and (is_compared or key.startswith("limit:")))


def _is_plain_value(difference: Difference) -> bool:
    """Tell whether it is an attribute that holds whatever the frames and the paths are."""
    texts = f"{difference.before}{difference.after}"
    return topic_of(difference.key) in NAMESPACES and APPLIED not in texts and "</" not in texts
