"""How two paired joints differ."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .alignment import Alignments, JointPair, is_small
from .assembly import Assembly
from .blueprint import Joint, Mimic, Stated
from .differences import (
    METRES,
    RADIANS,
    Difference,
    Side,
    amount,
    degrees,
    figures,
    is_close,
    millimetres,
    side,
)
from .geometry import inverse
from .pairing import Pairing

_UNITS = {  # for a joint that turns, and for one that slides
    "effort": ("N m", "N"),
    "velocity": ("rad/s", "m/s"),
    "damping": ("N m s/rad", "N s/m"),
    "stiffness": ("N m/rad", "N/m"),
    "friction": ("", ""),  # a torque in most dialects, but PhysX also has a coefficient
    "armature": ("kg m2", "kg"),
    "drive stiffness": ("N m/rad", "N/m"),
    "drive damping": ("N m s/rad", "N s/m"),
}
VALUES = tuple(_UNITS)


def joint_differences(
    pairing: Pairing, alignments: Alignments, old: Joint, new: Joint
) -> Iterator[Difference]:
    if pair := alignments.joints.get(old.path):
        yield from _of_place(pairing, alignments, pair)
    else:
        yield Difference("tree", _ends(pairing.old, old), _ends(pairing.new, new))
    if old.type != new.type:
        yield Difference("type", side(old, "", old.type), side(new, "", new.type))
        return  # its values have other units now
    # A joint whose sense is reversed on purpose has its limits mirrored. That is one difference.
    signs = (1, -1) if _is_reversed(pairing, alignments, old.path) else (1,)
    if not any(_has_same_limits(old, new, sign) for sign in signs):
        yield Difference(
            "limits", side(old, "limits", _range(old)), side(new, "limits", _range(new))
        )
    is_same_format = pairing.old.blueprint.format == pairing.new.blueprint.format
    unstated = () if is_same_format else (*old.unstated, *new.unstated)
    for kind in VALUES:
        if kind not in unstated:
            yield from _of_value(kind, old, new, is_same_format=is_same_format)
    if "mimic" not in unstated:
        yield from _of_mimics(pairing, alignments, old, new)


def _ends(assembly: Assembly, joint: Joint) -> Side:
    parent, child = map(assembly.name_of, (joint.parent, joint.child))
    return side(joint, "tree", f"from {parent} to {child}")


def _of_place(pairing: Pairing, alignments: Alignments, pair: JointPair) -> Iterator[Difference]:
    """Both values are given in a frame of the old robot, where a URDF would have them."""
    old, new = pair.old, pair.new
    alignment, childs = (alignments[piece] for piece in pairing.old.ends(old))
    distance, angle = pair.gaps(alignment)
    lines = pair.old_line, pair.new_line.placed(inverse(alignment))
    parent, child = map(pairing.old.name_of, (old.parent, old.child))
    if not angle <= RADIANS:
        into = inverse(pairing.old.poses[old.child])
        was, now = (figures(line.placed(into).direction, 4) for line in lines)
        how = "opposite" if angle > math.pi - RADIANS else f"{degrees(angle)} apart"
        note = f"The two axes are {how}. Both are given in the frame of {child}."
        yield Difference("axis", side(old, "axis", was), side(new, "axis", now), note)
    if not distance <= METRES:
        into = inverse(pairing.old.poses[old.parent])
        first, second = (line.placed(into) for line in lines)
        point = second.nearest(first.point) if old.type == "revolute" else second.point
        was, now = f"at {figures(first.point)} m", f"at {figures(point)} m"
        note = f"They are {millimetres(distance)} apart. Both are given in the frame of {parent}."
        yield Difference("anchor", side(old, "anchor", was), side(new, "anchor", now), note)
    is_in_tree = any(old is joint for joint in pairing.old.joints_above(old.child)[:1])
    shift, twist = pair.shift(alignment, childs)
    if is_in_tree and is_small(distance, angle) and not is_small(shift, twist):
        changes = [f"moved by {millimetres(shift)}"] * (not shift <= METRES)
        changes += [f"turned by {degrees(twist)}"] * (not twist <= RADIANS)
        was, now = f"the pose of {child} at zero", f"that pose, {' and '.join(changes)}"
        note = "The joint's line is the same, but the same command gives another pose."
        yield Difference("anchor", side(old, "anchor", was), side(new, "anchor", now), note)


def _is_reversed(pairing: Pairing, alignments: Alignments, old_path: str) -> bool:
    if not (pair := alignments.joints.get(old_path)):
        return False
    return pair.gaps(alignments[pairing.old.piece_of[pair.old.parent]])[1] > math.pi / 2


def _tolerance(joint: Joint) -> float:
    return METRES if joint.type in ("prismatic", "distance") else RADIANS


def _has_same_limits(old: Joint, new: Joint, sign: int) -> bool:
    limits = [sign * limit for limit in new.limits[::sign]]
    return all(is_close(*ends, _tolerance(old), 0) for ends in zip(old.limits, limits, strict=True))


def _travel(joint: Joint, position: float) -> str:
    is_length = _tolerance(joint) == METRES
    return amount(position, "m") if is_length else amount(math.degrees(position), "degrees")


def _range(joint: Joint) -> str:
    low, high = (_travel(joint, limit) for limit in joint.limits)
    return low if low == high == "unlimited" else f"{low} to {high}"


def _of_value(kind: str, old: Joint, new: Joint, *, is_same_format: bool) -> Iterator[Difference]:
    """USD may state a value once for each engine. Each of them has to be right."""
    olds, news = old.stated(kind), new.stated(kind)
    if is_same_format and len(olds) == len(news):
        pairs = list(zip(olds, news, strict=True))
    else:
        pairs = [(one, other) for one in olds for other in news]
    if kind == "damping" and not is_same_format and _is_damped_by_its_drive(old, new):
        return

    def told(joint: Joint, stated: Stated) -> Side:
        unit = _UNITS[kind][joint.type == "prismatic"]
        return Side(joint, amount(stated.number, unit), stated.place)

    for one, other in pairs:
        if not is_close(one.number, other.number, 1e-9):
            yield Difference(kind, told(old, one), told(new, other))
            return


def _is_damped_by_its_drive(old: Joint, new: Joint) -> bool:
    """PhysX has no damping but the drive's, so a converter may have put it there."""
    return any(
        is_close(one.stated("drive damping")[0].number, other.stated("damping")[0].number)
        for one, other in ((old, new), (new, old))
        if "damping" not in one.values and "damping" in other.values
    )


def _of_mimics(
    pairing: Pairing, alignments: Alignments, old: Joint, new: Joint
) -> Iterator[Difference]:
    def is_same(one: Mimic | None, other: Mimic | None) -> bool:
        if not one or not other:
            return one is other
        own, leaders = (_is_reversed(pairing, alignments, path) for path in (old.path, one.leader))
        return pairing.joints.get(one.leader) == other.leader and any(
            is_close(one.multiplier, other.multiplier * sign * leaders_sign, 1e-9)
            and is_close(one.offset, other.offset * sign, _tolerance(old), 0)
            for sign in (1, -1)[: 1 + own]
            for leaders_sign in (1, -1)[: 1 + leaders]
        )

    def told(assembly: Assembly, joint: Joint, mimic: Mimic | None) -> Side:
        if not mimic:
            return side(joint, "", "follows no joint")
        joints = assembly.blueprint.joints
        leader = next(each.name for each in joints if each.path == mimic.leader)
        offset = f", plus {_travel(joint, mimic.offset)}" if mimic.offset else ""
        return Side(joint, f"{amount(mimic.multiplier, 'times')} {leader}{offset}", mimic.place)

    olds: list[Mimic | None] = [*old.mimics] or [None]
    news: list[Mimic | None] = [*new.mimics] or [None]
    unmatched = [(a, news[0]) for a in olds if not any(is_same(a, b) for b in news)]
    unmatched += [(olds[0], b) for b in news if not any(is_same(a, b) for a in olds)]
    for one, other in unmatched[:1]:
        yield Difference("mimic", told(pairing.old, old, one), told(pairing.new, new, other))
