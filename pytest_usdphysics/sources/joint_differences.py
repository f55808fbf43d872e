"""How two paired joints differ, and what would make a USD joint match."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..model import vendors
from ..model.attributes import TRAVEL, Attribute, Quantity
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import AXES, NO_TURN, Pose, rotation_about
from ..model.parts import BOUNDS, Joint, Mimic, Stated
from ..rules.mimic import MIXED_MIMICS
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
    motion,
    shift_at,
    to_write,
)
from .pairing import Assembly, Pairing

_UNITS: dict[Quantity, tuple[str, str]] = {  # for a joint that turns, and one that slides
    "effort": ("N m", "N"),
    "velocity limit": ("rad/s", "m/s"),
    "damping": ("N m s/rad", "N s/m"),
    "stiffness": ("N m/rad", "N/m"),
    "friction": ("N m", "N"),
    "armature": ("kg m²", "kg"),
    "drive stiffness": ("N m/rad", "N/m"),
    "drive damping": ("N m s/rad", "N s/m"),
}
QUANTITIES = tuple(_UNITS)


def kind_of(quantity: str) -> str:
    return quantity.removesuffix(" limit")


class _JointIn:
    """A joint in one of the two robots, with its values as they are compared and told."""

    def __init__(self, robot: Assembly, joint: Joint) -> None:
        self.robot, self.joint = robot, joint
        self.turns = joint.kind not in ("prismatic", "distance")
        self.tolerance = RADIANS if self.turns else METRES
        self.travel_unit = robot.mechanism.units.factor(TRAVEL, turns=self.turns)
        self.ends = f"from {robot.name_of(joint.parent)} to {robot.name_of(joint.child)}"
        self.actuation = f"moved by {joint.actuators[0]}" if joint.actuators else "passive"

    @property
    def type(self) -> str:
        kind, axes = self.joint.kind, self.joint.axes
        turning = sum(axis.turns for axis in axes)
        free = f" ({len(axes) - turning} sliding and {turning} turning axes)"
        return kind + free * (kind == "generic")

    @property
    def limits(self) -> Sequence[float]:
        """The two ends of its range, or the two angles of its cone."""
        if self.joint.kind != "spherical":
            return self.joint.limits
        cone = self.joint.cone
        return cone if cone and min(cone) >= 0 else (math.inf, math.inf)

    def stated(self, quantity: str) -> list[Stated]:
        """Return each engine's value, or else the one that stands for none."""
        stated = [each for axis in self.joint.axes for each in axis.values.get(quantity, ())]
        return stated or [Stated(math.inf if quantity in BOUNDS else 0.0, source=self.joint.source)]

    def can_do_without(self, quantity: str, other: _JointIn) -> bool:
        """Tell whether a USD joint lacks a value for a good reason."""
        axes, mimics = self.joint.axes, self.joint.mimics
        if quantity in BOUNDS:  # a follower needs no drive. A mimic has a schema only in USD.
            return any(mimic.schema for mimic in mimics) and quantity not in axes[0].values
        if quantity not in ("damping", "stiffness") or any(quantity in a.values for a in axes):
            return False
        # UsdPhysics has no spring or damping but a drive's, so a converter may have put it there.
        wanted = other.stated(quantity)[0].number
        return bool(wanted) and is_close(self.stated(f"drive {quantity}")[0].number, wanted)

    def multiplier(self, mimic: Mimic, engine: Engine) -> float:
        """The mechanism has it as PhysX reads it. See MIXED_MIMICS."""
        if engine != NEWTON or self.robot.format != "USD":
            return mimic.multiplier
        leader = _JointIn(self.robot, self.robot.joints.get(mimic.leader, self.joint))
        return mimic.multiplier * math.radians(1) ** (leader.turns - self.turns)

    def shares_tendon(self, other_path: str) -> bool:
        """Tell whether one tendon of an MJCF has both joints."""
        other = self.robot.joints.get(other_path)
        if self.robot.format != "MJCF" or not (other and self.joint.axes and other.axes):
            return False
        return not set(self.joint.axes[0].coupled_by).isdisjoint(other.axes[0].coupled_by)

    def side(self, value: str, attribute: str = "") -> Side:
        return self.robot.side(self.joint, value, attribute)

    def value_side(self, quantity: Quantity, stated: Stated) -> Side:
        unit = _UNITS[quantity][not self.turns]
        return Side(self.joint, amount(stated.number, unit), stated.source, stated.attribute)

    def limits_side(self, attribute: str) -> Side:
        first, second = map(self._travel, self.limits)
        words = f"a cone of {first} by {second}" if self.joint.cone else f"{first} to {second}"
        return self.side(first if first == second == "unlimited" else words, attribute)

    def mimic_side(self, mimic: Mimic | None, engine: Engine) -> Side:
        if not mimic:
            return self.side("follows no joint")
        leader = self.robot.mechanism.joints[mimic.leader].name
        offset = f", plus {self._travel(mimic.offset)}" if mimic.offset else ""
        value = f"{amount(self.multiplier(mimic, engine), 'times')} {leader}{offset}"
        return Side(self.joint, value, mimic.source, mimic.relationship)

    def usda(self, row: Attribute, number: float) -> str:
        """Write a value in the file's units."""
        number /= self.robot.mechanism.units.factor(row.unit, turns=self.turns)
        return f"{row.type_name} {row.named(self.joint.axes[0].name)} = {number + 0.0:.6g}"

    def _travel(self, position: float) -> str:
        return amount(math.degrees(position), "degrees") if self.turns else amount(position, "m")


class JointDifferences:
    def __init__(self, pairing: Pairing, alignments: Alignments, old: Joint, new: Joint) -> None:
        self._pairing, self._alignments = pairing, alignments
        self._old, self._new = _JointIn(pairing.old, old), _JointIn(pairing.new, new)

    def __iter__(self) -> Iterator[Difference]:
        old, new = self._old, self._new
        kind, formats = old.joint.kind, (old.robot.format, new.robot.format)
        if pair := self._alignments.joints.get(old.joint.path):
            yield from self._of_place(pair)
        else:
            yield Difference("tree", *self._sides([old.ends, new.ends], "physics:body0"))
        if old.type != new.type:
            yield Difference("type", old.side(old.type), new.side(new.type))
            return  # its values have other units now
        yield from self._of_limits()
        # Between two USD files, the values of a ball joint are compared as plain attributes.
        is_ball = kind == "spherical" and formats != ("USD", "USD")
        for quantity in QUANTITIES if kind in ("revolute", "prismatic") or is_ball else ():
            yield from self._of_value(quantity)
        if self._pairing.is_same_format or not self._is_open("mimic"):
            yield from self._of_mimics()
        # Only an MJCF says which joints are passive.
        if formats == ("MJCF", "MJCF") and bool(old.joint.actuators) != bool(new.joint.actuators):
            yield Difference("drive", old.side(old.actuation), new.side(new.actuation))
        elif formats == ("MJCF", "USD"):
            yield from _of_drive(old, new)
        elif formats == ("USD", "MJCF"):
            yield from (d._replace(old=d.new, new=d.old) for d in _of_drive(new, old))

    def _is_open(self, what: str) -> bool:
        return what in (*self._old.joint.unstated, *self._new.joint.unstated)

    def _sides(self, values: Sequence[str], attribute: str) -> tuple[Side, Side]:
        return self._old.side(values[0], attribute), self._new.side(values[1], attribute)

    def _of_place(self, pair: JointPair) -> Iterator[Difference]:
        """Both values are given in a frame of the old robot, where a URDF would have them."""
        old, robot = pair.old, self._old.robot
        alignment, childs = (self._alignments[piece] for piece in robot.ends(old))
        distance, angle = pair.gaps(alignment)
        lines = pair.old_line, pair.new_line.placed(alignment.inverse())
        parent, child = map(robot.name_of, (old.parent, old.child))
        if not angle <= RADIANS:
            into = robot.poses[old.child].inverse()
            values = [figures(into.turned(line.direction), 4) for line in lines]
            is_opposite = angle > math.pi - RADIANS
            how = "opposite" if is_opposite else f"{degrees(angle)} apart"
            note = f"The two axes are {how}. Both are given in the frame of {child}."
            cure = _reversal(self._new) if is_opposite else ""
            yield Difference("axis", *self._sides(values, "physics:localRot0"), note, cure)
        if not distance <= METRES:
            first, second = (line.placed(robot.poses[old.parent].inverse()) for line in lines)
            point = second.nearest(first.point) if old.kind == "revolute" else second.point
            values = [f"at {figures(each)} m" for each in (first.point, point)]
            note = f"They are {millimetres(distance)} apart, in the frame of {parent}."
            yield Difference("anchor", *self._sides(values, "physics:localPos0"), note)
        is_in_tree = any(old is joint for joint in robot.joints_above(old.child)[:1])
        how = motion(*shift_at(pair.old_line.point, alignment, childs))
        if is_in_tree and is_small(distance, angle) and how:
            values = [f"the pose of {child} at zero", f"that pose, {how}"]
            note = "The joint's line is the same, but the same command gives another pose."
            sides = self._sides(values, "physics:localPos0")
            yield Difference("anchor", *sides, note, gist=f"at zero, {child} is {how}")

    def _signs(self, old_path: str) -> tuple[int, ...]:
        """A joint that is reversed on purpose has mirrored values. That is one difference."""
        pair = self._alignments.joints.get(old_path)
        if pair and pair.is_reversed(self._alignments[self._old.robot.piece_of[pair.old.parent]]):
            return 1, -1
        return (1,)

    def _of_limits(self) -> Iterator[Difference]:
        old, new = self._old, self._new
        for sign in self._signs(old.joint.path):
            ends = zip(old.limits, new.limits[::sign], strict=True)
            if all(is_close(one, sign * other, old.tolerance, 0) for one, other in ends):
                return
        names = new.joint.limit_names(new.joint.axes[0])
        wrong = names[is_close(old.limits[0], new.limits[0], old.tolerance, 0)]
        numbers = [end / new.travel_unit + 0.0 for end in old.limits]
        if new.joint.kind == "spherical":
            numbers = [-1 if math.isinf(number) else number for number in numbers]  # for "none"
        cure = to_write([f"float {name} = {n:.6g}" for name, n in zip(names, numbers, strict=True)])
        was, now = old.limits_side("physics:lowerLimit"), new.limits_side(wrong)
        yield Difference("limits", was, now, cure=cure)

    def _of_value(self, quantity: Quantity) -> Iterator[Difference]:
        """USD may state a value once for each engine. Each of them has to be right."""
        old, new, is_open = self._old, self._new, self._is_open(quantity)
        olds, news = old.stated(quantity), new.stated(quantity)
        pairs = [(one, other) for one in olds for other in news]
        if self._pairing.is_same_format:
            pairs = list(zip(olds, news, strict=True)) if len(olds) == len(news) else pairs
        elif is_open or old.can_do_without(quantity, new) or new.can_do_without(quantity, old):
            return
        for one, other in pairs:
            is_unknown = is_open and math.isnan(one.number + other.number)  # from a missing mesh
            if not is_unknown and not is_close(one.number, other.number, 1e-9):
                was, now = old.value_side(quantity, one), new.value_side(quantity, other)
                cure = _value_cure(new, quantity, other, one.number)
                yield Difference(kind_of(quantity), was, now, cure=cure)
                return

    def _of_mimics(self) -> Iterator[Difference]:
        old, new = self._old, self._new
        unlike = {engine: pair for engine in ENGINES if (pair := self._unlike_mimics(engine))}
        for engine, (one, other) in list(unlike.items())[:1]:
            was, now = old.mimic_side(one, engine), new.mimic_side(other, engine)
            is_mixed = other and new.multiplier(other, NEWTON) != other.multiplier
            note, cure = MIXED_MIMICS if is_mixed else "", self._mimic_cure(one, other, engine)
            yield Difference("mimic", was, now, note, cure, [engine] if len(unlike) == 1 else [])

    def _unlike_mimics(self, engine: Engine) -> list[Mimic | None]:
        """Return an old and a new mimic that differ, either of which may be None. Or nothing."""
        old, new, pairs = self._old, self._new, self._pairing.joints

        def is_same(one: Mimic, other: Mimic) -> bool:
            was, now = old.multiplier(one, engine), new.multiplier(other, engine)
            return pairs.get(one.leader) == other.leader and any(
                is_close(was, now * sign * leaders_sign, 1e-9)
                and is_close(one.offset, other.offset * sign, old.tolerance, 0)
                for sign in self._signs(old.joint.path)
                for leaders_sign in self._signs(one.leader)
            )

        olds, news = (each.robot.mechanism.mimics_of(each.joint) for each in (old, new))
        old_ties, new_ties = olds, news
        if not self._pairing.is_same_format:
            # Across formats it is no difference which of two joints follows the other.
            old_ties, new_ties = old.robot.ties[old.joint.path], new.robot.ties[new.joint.path]
            # Nor is it one that a mimic stands in for an MJCF's tendon.
            if not olds:
                news = [m for m in news if not old.shares_tendon(pairs.back.get(m.leader, ""))]
            elif not news:
                olds = [m for m in olds if not new.shares_tendon(pairs.get(m.leader, ""))]
        lost = [one for one in olds if not any(is_same(one, other) for other in new_ties)]
        added = [other for other in news if not any(is_same(one, other) for one in old_ties)]
        return [next(iter(each), None) for each in (lost or olds, added or news) if lost or added]

    def _mimic_cure(self, right: Mimic | None, wrong: Mimic | None, engine: Engine) -> str:
        if not right:
            return f"Remove {wrong.schema} from the prim's apiSchemas." if wrong else ""
        usd = self._new
        leader = usd.robot.joints.get(self._pairing.joints.get(right.leader, ""))
        if not leader or not usd.joint.axes or not leader.axes:
            return ""
        ratio_of_units = usd.travel_unit / _JointIn(usd.robot, leader).travel_unit
        as_read = usd.multiplier(Mimic(leader.path, ratio_of_units), engine)
        zero = right.multiplier * leader.axes[0].reference - usd.joint.axes[0].reference
        lines = [
            f"rel newton:mimicJoint = <{leader.path}>",
            f"float newton:mimicCoef0 = {(right.offset + zero) / usd.travel_unit + 0.0:.6g}",
            f"float newton:mimicCoef1 = {right.multiplier / as_read:.6g}",
        ]
        schema = wrong.schema if wrong else ""
        instead = f" in place of {schema}" if schema else ""
        return to_write(lines, "" if schema == "NewtonMimicAPI" else f"NewtonMimicAPI{instead}")


def _of_drive(mjcf: _JointIn, usd: _JointIn) -> Iterator[Difference]:
    """Compare what moves a joint of an MJCF with what moves its partner in USD."""
    said = mjcf.side(mjcf.actuation)
    if "drive" in mjcf.joint.unstated:
        return
    if not mjcf.joint.actuators:
        held = max(usd.stated("drive stiffness"), key=lambda each: each.number)
        if held.number and not usd.can_do_without("stiffness", mjcf):
            told = usd.value_side("drive stiffness", held)
            told = told._replace(value=f"held by a drive of {told.value}")
            cure = to_write([f"float {held.attribute} = 0"]) if held.attribute else ""
            yield Difference("drive", said, told, cure=cure)
        return
    together = usd.robot.moving_together[usd.joint.path]
    if any(axis.drive and axis.drive.max_force for each in together for axis in each.axes):
        return
    axis, stiffness = usd.joint.axes[0], mjcf.joint.axes[0].value("drive stiffness")
    if usd.joint.kind == "spherical":
        cure = "A PhysicsSphericalJoint has no drive, so only an MjcActuator can move it."
    elif axis.drive:
        cure = f"Raise its drive:{axis.name}:physics:maxForce, which is 0."
    else:
        row = vendors.attributes_for("drive stiffness")[0]
        cure = to_write([usd.usda(row, stiffness)], row.api(axis.name))
    if any(each.actuators for each in together):
        note = "Only an MjcActuator or a NewtonActuator moves it, and PhysX ignores those."
        yield Difference("drive", said, usd.side("passive for PhysX"), note, cure, [PHYSX])
    else:
        yield Difference("drive", said, usd.side("passive"), cure=cure)


def _reversal(usd: _JointIn) -> str:
    """Turning both frames over reverses the axis, and leaves the links where they are."""
    over = Pose(rotation=rotation_about(AXES[usd.joint.direction - 1], math.pi))
    lines = []
    for name in ("physics:localRot0", "physics:localRot1"):
        frame = Pose(rotation=usd.robot.mechanism.written(usd.joint, name, NO_TURN))
        lines.append(f"quatf {name} = {figures((frame @ over).rotation)}")
    return to_write(lines)


def _value_cure(usd: _JointIn, quantity: Quantity, wrong: Stated, right: float) -> str:
    axis = usd.joint.axes[0]
    if wrong.attribute:
        return to_write([usd.usda(vendors.attributes_named(wrong.attribute)[0], right)])
    if quantity in axis.values:
        return "In the USD that is the mjc:forceRange of its MjcActuator, times the mjc:gear."
    row = vendors.attributes_for(quantity)[0]  # UsdPhysics's own, or else one for both engines
    is_applied = axis.drive and row.name.startswith("drive:")
    return to_write([usd.usda(row, right)], "" if is_applied else row.api(axis.name))
