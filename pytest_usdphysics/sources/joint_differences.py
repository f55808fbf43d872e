"""How two paired joints differ, and what would make a USD joint match."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence

from ..model import vendors
from ..model.attributes import TRAVEL, Quantity, Unit
from ..model.engines import PHYSX
from ..model.parts import BOUNDS, Joint, Mimic, Stated
from .alignment import Alignments, JointPair
from .differences import (
    METRES,
    RADIANS,
    Difference,
    Side,
    amount,
    degrees,
    figures,
    is_close,
    is_small,
    millimetres,
    side,
    to_write,
)
from .pairing import Assembly, Pairing

_UNITS: dict[Quantity, tuple[str, str]] = {  # for a joint that turns, and one that slides
    "effort": ("N m", "N"),
    "velocity limit": ("rad/s", "m/s"),
    "damping": ("N m s/rad", "N s/m"),
    "stiffness": ("N m/rad", "N/m"),
    "friction": ("N m", "N"),
    "armature": ("kg m2", "kg"),
    "drive stiffness": ("N m/rad", "N/m"),
    "drive damping": ("N m s/rad", "N s/m"),
}
QUANTITIES = tuple(_UNITS)
_ONE_AXIS = ("revolute", "prismatic")


def kind_of(quantity: str) -> str:
    return quantity.removesuffix(" limit")


class JointDifferences:
    def __init__(self, pairing: Pairing, alignments: Alignments) -> None:
        self._pairing, self._alignments = pairing, alignments
        self._old, self._new = pairing.old, pairing.new
        self._followers = {each: _followers(each) for each in (self._old, self._new)}

    def of(self, old: Joint, new: Joint) -> Iterator[Difference]:
        if pair := self._alignments.joints.get(old.path):
            yield from self._of_place(pair)
        else:
            ends = _ends(self._old, old), _ends(self._new, new)
            yield self._difference("tree", old, new, ends, "physics:body0")
        if old.kind != new.kind:
            yield self._difference("type", old, new, (old.kind, new.kind))
            return  # its values have other units now
        yield from self._of_limits(old, new)
        unstated = () if self._pairing.is_same_format else (*old.unstated, *new.unstated)
        # Between two USD files, the values of a ball joint are compared as plain attributes.
        is_ball = old.kind == "spherical" and {self._old.format, self._new.format} != {"USD"}
        for quantity in QUANTITIES if old.kind in _ONE_AXIS or is_ball else ():
            if quantity not in unstated:
                yield from self._of_value(quantity, old, new)
        if "mimic" not in unstated:
            yield from self._of_mimics(old, new)
        if "drive" not in (*old.unstated, *new.unstated):
            yield from self._of_drive(old, new)

    def _difference(
        self, kind: str, old: Joint, new: Joint, values: Sequence[str], attribute: str = ""
    ) -> Difference:
        was = side(self._old.mechanism, old, values[0], attribute)
        return Difference(kind, was, side(self._new.mechanism, new, values[1], attribute))

    def _in_file(self, number: float, unit: Unit, joint: Joint) -> str:
        """Write a number in the new file's units."""
        meters, kilograms, _ = self._new.mechanism.units.usable
        return f"{number / unit.in_si(meters, kilograms, turns=_turns(joint)) + 0.0:.6g}"

    # Where it lies, and how far it goes

    def _of_place(self, pair: JointPair) -> Iterator[Difference]:
        """Both values are given in a frame of the old robot, where a URDF would have them."""
        old, new = pair.old, pair.new
        alignment, childs = (self._alignments[piece] for piece in self._old.ends(old))
        distance, angle = pair.gaps(alignment)
        lines = pair.old_line, pair.new_line.placed(alignment.inverse())
        parent, child = map(self._old.name_of, (old.parent, old.child))
        if not angle <= RADIANS:
            into = self._old.poses[old.child].inverse()
            values = [figures(into.turned(line.direction), 4) for line in lines]
            is_opposite = angle > math.pi - RADIANS
            how = "opposite" if is_opposite else f"{degrees(angle)} apart"
            cure = (
                "To reverse it in the USD, turn physics:localRot0 and physics:localRot1 both by "
                "180 degrees about one of the two axes that are not its physics:axis."
            )
            yield self._difference("axis", old, new, values, "physics:localRot0")._replace(
                note=f"The two axes are {how}. Both are given in the frame of {child}.",
                cure=[cure] * is_opposite,
            )
        if not distance <= METRES:
            first, second = (line.placed(self._old.poses[old.parent].inverse()) for line in lines)
            point = second.nearest(first.point) if old.kind == "revolute" else second.point
            values = [f"at {figures(each)} m" for each in (first.point, point)]
            apart = f"They are {millimetres(distance)} apart."
            yield self._difference("anchor", old, new, values, "physics:localPos0")._replace(
                note=f"{apart} Both are given in the frame of {parent}."
            )
        is_in_tree = any(old is joint for joint in self._old.joints_above(old.child)[:1])
        shift, twist = pair.shift(alignment, childs)
        if is_in_tree and is_small(distance, angle) and not is_small(shift, twist):
            changes = [f"moved by {millimetres(shift)}"] * (not shift <= METRES)
            changes += [f"turned by {degrees(twist)}"] * (not twist <= RADIANS)
            values = [f"the pose of {child} at zero", f"that pose, {' and '.join(changes)}"]
            yield self._difference("anchor", old, new, values, "physics:localPos0")._replace(
                note="The joint's line is the same, but the same command gives another pose."
            )

    def _signs(self, old_path: str) -> tuple[int, ...]:
        """A joint that is reversed on purpose has mirrored values. That is one difference."""
        pair = self._alignments.joints.get(old_path)
        if pair and pair.is_reversed(self._alignments[self._old.piece_of[pair.old.parent]]):
            return 1, -1
        return (1,)

    def _of_limits(self, old: Joint, new: Joint) -> Iterator[Difference]:
        right, given = _limits(old), _limits(new)
        for sign in self._signs(old.path):
            ends = zip(right, given[::sign], strict=True)
            if all(is_close(one, sign * other, _tolerance(old), 0) for one, other in ends):
                return
        low, high = (self._in_file(end, TRAVEL, new) for end in right)
        attributes = {"physics:lowerLimit": low, "physics:upperLimit": high}
        if new.kind == "spherical":
            attributes = {f"physics:coneAngle{n}Limit": high.replace("inf", "-1") for n in (0, 1)}
        elif new.axes and new.axes[0].name not in ("angular", "linear"):
            prefix = f"limit:{new.axes[0].name}:physics"
            attributes = {f"{prefix}:low": low, f"{prefix}:high": high}
        first, second = attributes
        wrong = second if is_close(right[0], given[0], _tolerance(old), 0) else first
        yield Difference(
            "limits",
            side(self._old.mechanism, old, _range(old), "physics:lowerLimit"),
            side(self._new.mechanism, new, _range(new), wrong),
            cure=to_write([f"float {name} = {value}" for name, value in attributes.items()]),
        )

    # What resists it, and what moves it

    def _of_value(self, quantity: Quantity, old: Joint, new: Joint) -> Iterator[Difference]:
        """USD may state a value once for each engine. Each of them has to be right."""
        olds, news = _stated(old, quantity), _stated(new, quantity)
        pairs = [(one, other) for one in olds for other in news]
        if self._pairing.is_same_format:
            pairs = list(zip(olds, news, strict=True)) if len(olds) == len(news) else pairs
        elif _can_do_without(old, quantity, new) or _can_do_without(new, quantity, old):
            return
        for one, other in pairs:
            is_unknown = quantity in (*old.unstated, *new.unstated) and math.isnan(
                one.number + other.number
            )
            if not is_unknown and not is_close(one.number, other.number, 1e-9):
                cure = self._cure(quantity, one.number, new, other)
                was, now = _told(old, quantity, one), _told(new, quantity, other)
                yield Difference(kind_of(quantity), was, now, cure=cure)
                return

    def _cure(self, quantity: Quantity, right: float, joint: Joint, wrong: Stated) -> list[str]:
        axis = joint.axes[0]
        if wrong.attribute:
            row = vendors.attributes_named(wrong.attribute)[0]
            return to_write(
                [f"{row.type_name} {wrong.attribute} = {self._in_file(right, row.unit, joint)}"]
            )
        if quantity in axis.values:
            return ["In the USD that is the mjc:forceRange of its MjcActuator, times the mjc:gear."]
        row = vendors.attributes_for(quantity)[0]  # UsdPhysics's own, or else one for both engines
        line = f"{row.type_name} {row.named(axis.name)} = {self._in_file(right, row.unit, joint)}"
        is_applied = axis.drive and row.name.startswith("drive:")
        return to_write([line], "" if is_applied else row.api(axis.name))

    def _of_drive(self, old: Joint, new: Joint) -> Iterator[Difference]:
        """Only an MJCF says which joints are passive."""
        formats = self._old.format, self._new.format
        if formats == ("MJCF", "MJCF") and bool(old.actuators) != bool(new.actuators):
            yield self._difference("drive", old, new, [_actuation(old), _actuation(new)])
        elif formats == ("MJCF", "USD"):
            yield from self._of_usd_drive(old, new)
        elif formats == ("USD", "MJCF"):
            yield from (d._replace(old=d.new, new=d.old) for d in self._of_usd_drive(new, old))

    def _of_usd_drive(self, source: Joint, joint: Joint) -> Iterator[Difference]:
        mjcf, usd = (self._old, self._new) if self._old.format == "MJCF" else (self._new, self._old)
        said = side(mjcf.mechanism, source, _actuation(source))
        if not source.actuators:
            held = max(_stated(joint, "drive stiffness"), key=lambda each: each.number)
            if held.number and not _is_in_its_drive(joint, "stiffness", source):
                told = _told(joint, "drive stiffness", held)
                told = told._replace(value=f"held by a drive of {told.value}")
                cure = to_write([f"float {held.attribute} = 0"]) if held.attribute else []
                yield Difference("drive", said, told, cure=cure)
            return
        tied = self._tied_to(usd, joint)
        if any(axis.drive for each in tied for axis in each.axes):
            return
        name = joint.axes[0].name
        stiffness = source.axes[0].value("drive stiffness")
        cure = [f"Add PhysicsDriveAPI:{name} to the prim's apiSchemas."]
        if stiffness:
            row = vendors.attributes_for("drive stiffness")[0]
            line = f"float {row.named(name)} = {self._in_file(stiffness, row.unit, joint)}"
            cure = to_write([line], row.api(name))
        has_actuator = any(each.actuators for each in tied)
        told = side(usd.mechanism, joint, "passive for PhysX" if has_actuator else "passive")
        note = "Only an MjcActuator moves it, and PhysX ignores those." * has_actuator
        yield Difference("drive", said, told, note, cure, [PHYSX] * has_actuator)

    def _tied_to(self, assembly: Assembly, joint: Joint) -> list[Joint]:
        """Return a joint and those that would move it, through a mimic, a gear or a tendon."""
        paths = [mimic.leader for mimic in (*joint.mimics, *self._followers[assembly][joint.path])]
        tied = [joint, *filter(None, map(assembly.joints.get, paths))]
        return (
            [*tied, *filter(_is_coupled, assembly.joints.values())] if _is_coupled(joint) else tied
        )

    # Which joint it follows

    def _of_mimics(self, old: Joint, new: Joint) -> Iterator[Difference]:
        olds, news = _mimics(self._old, old), _mimics(self._new, new)
        is_same = functools.partial(self._is_same_mimic, old)
        other_olds, other_news = olds, news
        if not self._pairing.is_same_format:
            # Across formats it is no difference which of two joints follows the other.
            other_olds = [*olds, *self._followers[self._old][old.path]]
            other_news = [*news, *self._followers[self._new][new.path]]
            # Nor is it one that a mimic stands in for an MJCF's tendon.
            if not olds:
                news = [
                    m
                    for m in news
                    if not _is_tendon(self._old, old, self._pairing.joints.back.get(m.leader))
                ]
            if not news:
                olds = [
                    m
                    for m in olds
                    if not _is_tendon(self._new, new, self._pairing.joints.get(m.leader))
                ]
        lost = [a for a in olds if not any(is_same(a, b) for b in other_news)]
        added = [b for b in news if not any(is_same(a, b) for a in other_olds)]
        if lost or added:
            one, other = next(iter(lost or olds), None), next(iter(added or news), None)
            sides = _following(self._old, old, one), _following(self._new, new, other)
            yield Difference("mimic", *sides, cure=self._mimic_cure(new, one, other))

    def _is_same_mimic(self, old: Joint, one: Mimic, other: Mimic) -> bool:
        return self._pairing.joints.get(one.leader) == other.leader and any(
            is_close(one.multiplier, other.multiplier * sign * leaders_sign, 1e-9)
            and is_close(one.offset, other.offset * sign, _tolerance(old), 0)
            for sign in self._signs(old.path)
            for leaders_sign in self._signs(one.leader)
        )

    def _mimic_cure(self, joint: Joint, right: Mimic | None, wrong: Mimic | None) -> list[str]:
        if not right:
            return [f"Remove {wrong.schema} from the prim's apiSchemas."] if wrong else []
        leader = self._new.joints.get(self._pairing.joints.get(right.leader, ""))
        if not leader or not joint.axes or not leader.axes:
            return []
        per_unit = float(self._in_file(1, TRAVEL, joint)) / float(self._in_file(1, TRAVEL, leader))
        zero = right.multiplier * leader.axes[0].reference - joint.axes[0].reference
        lines = [
            f"rel newton:mimicJoint = <{leader.path}>",
            f"float newton:mimicCoef0 = {self._in_file(right.offset + zero, TRAVEL, joint)}",
            f"float newton:mimicCoef1 = {right.multiplier * per_unit:.6g}",
        ]
        schema = wrong.schema if wrong else ""
        instead = f" in place of {schema}" if schema else ""
        return to_write(lines, "" if schema == "NewtonMimicAPI" else f"NewtonMimicAPI{instead}")


def _ends(assembly: Assembly, joint: Joint) -> str:
    return f"from {assembly.name_of(joint.parent)} to {assembly.name_of(joint.child)}"


def _turns(joint: Joint) -> bool:
    return joint.kind not in ("prismatic", "distance")


def _tolerance(joint: Joint) -> float:
    return RADIANS if _turns(joint) else METRES


def _travel(joint: Joint, position: float) -> str:
    return amount(math.degrees(position), "degrees") if _turns(joint) else amount(position, "m")


def _limits(joint: Joint) -> tuple[float, float]:
    if joint.cone and min(joint.cone) >= 0:
        return -max(joint.cone), max(joint.cone)
    return (
        (joint.axes[0].low, joint.axes[0].high) if len(joint.axes) == 1 else (-math.inf, math.inf)
    )


def _range(joint: Joint) -> str:
    low, high = (_travel(joint, limit) for limit in _limits(joint))
    return low if low == high == "unlimited" else f"{low} to {high}"


def _stated(joint: Joint, quantity: str) -> list[Stated]:
    """Return each engine's value, or else the one that stands for none."""
    stated = [each for axis in joint.axes for each in axis.values.get(quantity, ())]
    return stated or [Stated(math.inf if quantity in BOUNDS else 0.0, source=joint.source)]


def _told(joint: Joint, quantity: Quantity, stated: Stated) -> Side:
    unit = _UNITS[quantity][not _turns(joint)]
    return Side(joint, amount(stated.number, unit), stated.source, stated.attribute)


def _can_do_without(joint: Joint, quantity: str, other: Joint) -> bool:
    """Tell whether a USD joint lacks a value for a good reason."""
    if quantity in BOUNDS:  # a follower needs no drive. It has the schema of its mimic only in USD.
        return any(m.schema for m in joint.mimics) and quantity not in joint.axes[0].values
    return quantity in ("damping", "stiffness") and _is_in_its_drive(joint, quantity, other)


def _is_in_its_drive(joint: Joint, quantity: str, other: Joint) -> bool:
    """UsdPhysics has no spring or damping but a drive's, so a converter may have put it there."""
    if any(quantity in axis.values for axis in joint.axes):
        return False
    wanted = _stated(other, quantity)[0].number
    return bool(wanted) and is_close(_stated(joint, f"drive {quantity}")[0].number, wanted)


def _actuation(joint: Joint) -> str:
    return f"moved by {joint.actuators[0]}" if joint.actuators else "passive"


def _is_coupled(joint: Joint | None) -> bool:
    return bool(joint and any(axis.is_coupled for axis in joint.axes))


def _is_tendon(assembly: Assembly, joint: Joint, other: str | None) -> bool:
    """Tell whether an MJCF has both joints in tendons."""
    is_mjcf = assembly.format == "MJCF"
    return is_mjcf and _is_coupled(joint) and _is_coupled(assembly.joints.get(other or ""))


def _mimics(assembly: Assembly, joint: Joint) -> list[Mimic]:
    """Engines drop a tie to a joint that is absent or disabled."""
    leaders = (assembly.mechanism.joints.get(mimic.leader) for mimic in joint.mimics)
    ties = zip(joint.mimics, leaders, strict=True)
    return [mimic for mimic, leader in ties if leader and leader.state == "enabled"]


def _followers(assembly: Assembly) -> dict[str, list[Mimic]]:
    """Return, for each joint, its ties to those that follow it, as if it followed them."""
    ties: dict[str, list[Mimic]] = {path: [] for path in assembly.mechanism.joints}
    for joint in assembly.joints.values():
        for mimic in (mimic for mimic in _mimics(assembly, joint) if mimic.multiplier):
            factor = 1 / mimic.multiplier
            ties[mimic.leader].append(Mimic(joint.path, factor, -mimic.offset * factor))
    return ties


def _following(assembly: Assembly, joint: Joint, mimic: Mimic | None) -> Side:
    if not mimic:
        return side(assembly.mechanism, joint, "follows no joint")
    leader = assembly.mechanism.joints[mimic.leader].name
    offset = f", plus {_travel(joint, mimic.offset)}" if mimic.offset else ""
    value = f"{amount(mimic.multiplier, 'times')} {leader}{offset}"
    return Side(joint, value, mimic.source, mimic.relationship)
