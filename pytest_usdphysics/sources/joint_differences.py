"""How two paired joints differ, and what would make a USD joint match."""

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


class JointDifferences:
    def __init__(self, pairing: Pairing, alignments: Alignments) -> None:
        self._pairing, self._alignments = pairing, alignments
        self._old, self._new = pairing.old, pairing.new

    def of(self, old: Joint, new: Joint) -> Iterator[Difference]:
        formats = self._old.format, self._new.format
        if pair := self._alignments.joints.get(old.path):
            yield from self._of_place(pair)
        else:
            ends = _ends(self._old, old), _ends(self._new, new)
            yield Difference("tree", *self._sides(old, new, ends, "physics:body0"))
        if _type(old) != _type(new):
            yield Difference("type", *self._sides(old, new, (_type(old), _type(new))))
            return  # its values have other units now
        yield from self._of_limits(old, new)
        # Between two USD files, the values of a ball joint are compared as plain attributes.
        is_ball = old.kind == "spherical" and formats != ("USD", "USD")
        unstated = () if self._pairing.is_same_format else (*old.unstated, *new.unstated)
        for quantity in QUANTITIES if old.kind in ("revolute", "prismatic") or is_ball else ():
            if quantity not in unstated:
                yield from self._of_value(quantity, old, new)
        if "mimic" not in unstated:
            yield from self._of_mimics(old, new)
        # Only an MJCF says which joints are passive.
        if formats == ("MJCF", "MJCF") and bool(old.actuators) != bool(new.actuators):
            yield Difference("drive", *self._sides(old, new, (_actuation(old), _actuation(new))))
        elif formats == ("MJCF", "USD"):
            yield from _of_drive(old, new, self._new)
        elif formats == ("USD", "MJCF"):
            yield from (d._replace(old=d.new, new=d.old) for d in _of_drive(new, old, self._old))

    def _sides(
        self, old: Joint, new: Joint, values: Sequence[str], attribute: str = ""
    ) -> tuple[Side, Side]:
        return self._old.side(old, values[0], attribute), self._new.side(new, values[1], attribute)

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
            note = f"The two axes are {how}. Both are given in the frame of {child}."
            cure = self._reversal(new) if is_opposite else ""
            yield Difference(
                "axis", *self._sides(old, new, values, "physics:localRot0"), note, cure
            )
        if not distance <= METRES:
            first, second = (line.placed(self._old.poses[old.parent].inverse()) for line in lines)
            point = second.nearest(first.point) if old.kind == "revolute" else second.point
            values = [f"at {figures(each)} m" for each in (first.point, point)]
            note = f"They are {millimetres(distance)} apart, in the frame of {parent}."
            yield Difference("anchor", *self._sides(old, new, values, "physics:localPos0"), note)
        is_in_tree = any(old is joint for joint in self._old.joints_above(old.child)[:1])
        how = motion(*pair.shift(alignment, childs))
        if is_in_tree and is_small(distance, angle) and how:
            values = [f"the pose of {child} at zero", f"that pose, {how}"]
            note = "The joint's line is the same, but the same command gives another pose."
            sides = self._sides(old, new, values, "physics:localPos0")
            yield Difference("anchor", *sides, note, gist=f"at zero, {child} is {how}")

    def _reversal(self, joint: Joint) -> str:
        """Turning both frames over reverses the axis, and leaves the links where they are."""
        over = Pose(rotation=rotation_about(AXES[joint.direction - 1], math.pi))
        lines = []
        for name in ("physics:localRot0", "physics:localRot1"):
            frame = Pose(rotation=self._new.mechanism.written(joint, name, NO_TURN))
            lines.append(f"quatf {name} = {figures((frame @ over).rotation)}")
        return to_write(lines)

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
        names = new.limit_names(new.axes[0])
        wrong = names[is_close(right[0], given[0], _tolerance(old), 0)]
        numbers = [end / _travel_unit(self._new, new) + 0.0 for end in right]
        if new.kind == "spherical":
            numbers = [-1 if math.isinf(number) else number for number in numbers]  # for "none"
        lines = [f"float {name} = {n:.6g}" for name, n in zip(names, numbers, strict=True)]
        was = self._old.side(old, _range(old), "physics:lowerLimit")
        yield Difference(
            "limits", was, self._new.side(new, _range(new), wrong), "", to_write(lines)
        )

    # What resists it, and what bounds it

    def _of_value(self, quantity: Quantity, old: Joint, new: Joint) -> Iterator[Difference]:
        """USD may state a value once for each engine. Each of them has to be right."""
        olds, news = _stated(old, quantity), _stated(new, quantity)
        pairs = [(one, other) for one in olds for other in news]
        if self._pairing.is_same_format:
            pairs = list(zip(olds, news, strict=True)) if len(olds) == len(news) else pairs
        elif _can_do_without(old, quantity, new) or _can_do_without(new, quantity, old):
            return
        is_open = quantity in (*old.unstated, *new.unstated)  # NaN then stands for a missing mesh
        for one, other in pairs:
            is_unknown = is_open and math.isnan(one.number + other.number)
            if not is_unknown and not is_close(one.number, other.number, 1e-9):
                was, now = _told(old, quantity, one), _told(new, quantity, other)
                cure = _value_cure(self._new, new, quantity, other, one.number)
                yield Difference(kind_of(quantity), was, now, cure=cure)
                return

    # Which joint it follows

    def _of_mimics(self, old: Joint, new: Joint) -> Iterator[Difference]:
        unlike = {each: pair for each in ENGINES if (pair := self._unlike_mimics(old, new, each))}
        for engine, (one, other) in list(unlike.items())[:1]:
            was = _following(self._old, old, one, engine)
            now = _following(self._new, new, other, engine)
            is_mixed = other and _multiplier(self._new, new, other, NEWTON) != other.multiplier
            note = MIXED_MIMICS if is_mixed else ""
            only_in = [engine] if len(unlike) == 1 else []
            yield Difference(
                "mimic", was, now, note, self._mimic_cure(new, one, other, engine), only_in
            )

    def _unlike_mimics(self, old: Joint, new: Joint, engine: Engine) -> list[Mimic | None]:
        """Return an old and a new mimic that differ, either of which may be None. Or nothing."""

        def is_same(one: Mimic, other: Mimic) -> bool:
            was, now = (
                _multiplier(self._old, old, one, engine),
                _multiplier(self._new, new, other, engine),
            )
            return pairs.get(one.leader) == other.leader and any(
                is_close(was, now * sign * leaders_sign, 1e-9)
                and is_close(one.offset, other.offset * sign, _tolerance(old), 0)
                for sign in self._signs(old.path)
                for leaders_sign in self._signs(one.leader)
            )

        pairs = self._pairing.joints
        olds, news = self._old.mechanism.mimics_of(old), self._new.mechanism.mimics_of(new)
        old_ties, new_ties = olds, news
        if not self._pairing.is_same_format:
            # Across formats it is no difference which of two joints follows the other.
            old_ties, new_ties = self._old.ties[old.path], self._new.ties[new.path]
            # Nor is it one that a mimic stands in for an MJCF's tendon.
            if not olds:
                news = [m for m in news if not _in_tendon(self._old, old, pairs.back.get(m.leader))]
            elif not news:
                olds = [m for m in olds if not _in_tendon(self._new, new, pairs.get(m.leader))]
        lost = [one for one in olds if not any(is_same(one, other) for other in new_ties)]
        added = [other for other in news if not any(is_same(one, other) for one in old_ties)]
        return [next(iter(each), None) for each in (lost or olds, added or news) if lost or added]

    def _mimic_cure(
        self, joint: Joint, right: Mimic | None, wrong: Mimic | None, engine: Engine
    ) -> str:
        if not right:
            return f"Remove {wrong.schema} from the prim's apiSchemas." if wrong else ""
        leader = self._new.joints.get(self._pairing.joints.get(right.leader, ""))
        if not leader or not joint.axes or not leader.axes:
            return ""
        unit, leaders_unit = _travel_unit(self._new, joint), _travel_unit(self._new, leader)
        as_read = _multiplier(self._new, joint, Mimic(leader.path, unit / leaders_unit), engine)
        zero = right.multiplier * leader.axes[0].reference - joint.axes[0].reference
        lines = [
            f"rel newton:mimicJoint = <{leader.path}>",
            f"float newton:mimicCoef0 = {(right.offset + zero) / unit + 0.0:.6g}",
            f"float newton:mimicCoef1 = {right.multiplier / as_read:.6g}",
        ]
        schema = wrong.schema if wrong else ""
        instead = f" in place of {schema}" if schema else ""
        return to_write(lines, "" if schema == "NewtonMimicAPI" else f"NewtonMimicAPI{instead}")


def _of_drive(source: Joint, joint: Joint, usd: Assembly) -> Iterator[Difference]:
    """Compare what moves a joint of an MJCF with what moves its partner in USD."""
    said = Side(source, _actuation(source), source.source)
    if "drive" in source.unstated:
        return
    if not source.actuators:
        held = max(_stated(joint, "drive stiffness"), key=lambda each: each.number)
        if held.number and not _is_in_its_drive(joint, "stiffness", source):
            told = _told(joint, "drive stiffness", held)
            told = told._replace(value=f"held by a drive of {told.value}")
            cure = to_write([f"float {held.attribute} = 0"]) if held.attribute else ""
            yield Difference("drive", said, told, cure=cure)
        return
    together = usd.moving_together[joint.path]
    if any(axis.drive and axis.drive.max_force for each in together for axis in each.axes):
        return
    axis, stiffness = joint.axes[0], source.axes[0].value("drive stiffness")
    if joint.kind == "spherical":
        cure = "A PhysicsSphericalJoint has no drive, so only an MjcActuator can move it."
    elif axis.drive:
        cure = f"Raise its drive:{axis.name}:physics:maxForce, which is 0."
    else:
        row = vendors.attributes_for("drive stiffness")[0]
        cure = to_write([_line(usd, joint, row, stiffness)], row.api(axis.name))
    if any(each.actuators for each in together):
        note = "Only an MjcActuator or a NewtonActuator moves it, and PhysX ignores those."
        yield Difference("drive", said, usd.side(joint, "passive for PhysX"), note, cure, [PHYSX])
    else:
        yield Difference("drive", said, usd.side(joint, "passive"), cure=cure)


def _value_cure(usd: Assembly, joint: Joint, what: Quantity, wrong: Stated, right: float) -> str:
    axis = joint.axes[0]
    if wrong.attribute:
        return to_write([_line(usd, joint, vendors.attributes_named(wrong.attribute)[0], right)])
    if what in axis.values:
        return "In the USD that is the mjc:forceRange of its MjcActuator, times the mjc:gear."
    row = vendors.attributes_for(what)[0]  # UsdPhysics's own, or else one for both engines
    is_applied = axis.drive and row.name.startswith("drive:")
    return to_write([_line(usd, joint, row, right)], "" if is_applied else row.api(axis.name))


def _line(usd: Assembly, joint: Joint, row: Attribute, number: float) -> str:
    """Write a value as USDA, in the file's units."""
    number /= usd.mechanism.units.factor(row.unit, turns=_turns(joint))
    return f"{row.type_name} {row.named(joint.axes[0].name)} = {number + 0.0:.6g}"


def _ends(assembly: Assembly, joint: Joint) -> str:
    return f"from {assembly.name_of(joint.parent)} to {assembly.name_of(joint.child)}"


def _type(joint: Joint) -> str:
    turning = sum(axis.turns for axis in joint.axes)
    free = f" ({len(joint.axes) - turning} sliding and {turning} turning axes)"
    return joint.kind + free * (joint.kind == "generic")


def _turns(joint: Joint) -> bool:
    return joint.kind not in ("prismatic", "distance")


def _tolerance(joint: Joint) -> float:
    return RADIANS if _turns(joint) else METRES


def _travel_unit(assembly: Assembly, joint: Joint) -> float:
    return assembly.mechanism.units.factor(TRAVEL, turns=_turns(joint))


def _travel(joint: Joint, position: float) -> str:
    return amount(math.degrees(position), "degrees") if _turns(joint) else amount(position, "m")


def _limits(joint: Joint) -> Sequence[float]:
    """Return the two ends of its range, or the two angles of its cone."""
    if joint.kind != "spherical":
        return joint.limits
    return joint.cone if joint.cone and min(joint.cone) >= 0 else (math.inf, math.inf)


def _range(joint: Joint) -> str:
    first, second = (_travel(joint, limit) for limit in _limits(joint))
    if first == second == "unlimited":
        return first
    return f"a cone of {first} by {second}" if joint.cone else f"{first} to {second}"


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


def _in_tendon(assembly: Assembly, joint: Joint, other_path: str | None) -> bool:
    """Tell whether one tendon of an MJCF has both joints."""
    other = assembly.joints.get(other_path or "")
    if assembly.format != "MJCF" or not (other and joint.axes and other.axes):
        return False
    return not set(joint.axes[0].coupled_by).isdisjoint(other.axes[0].coupled_by)


def _multiplier(assembly: Assembly, joint: Joint, mimic: Mimic, engine: Engine) -> float:
    """The mechanism has it as PhysX reads it. See MIXED_MIMICS."""
    if engine != NEWTON or assembly.format != "USD":
        return mimic.multiplier
    leader = assembly.joints.get(mimic.leader, joint)
    return mimic.multiplier * math.radians(1) ** (_turns(leader) - _turns(joint))


def _following(assembly: Assembly, joint: Joint, mimic: Mimic | None, engine: Engine) -> Side:
    if not mimic:
        return assembly.side(joint, "follows no joint")
    leader = assembly.mechanism.joints[mimic.leader].name
    offset = f", plus {_travel(joint, mimic.offset)}" if mimic.offset else ""
    value = f"{amount(_multiplier(assembly, joint, mimic, engine), 'times')} {leader}{offset}"
    return Side(joint, value, mimic.source, mimic.relationship)
