"""The joints of a stage, whichever vendor's attributes describe them."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model import facts, vendors
from ..model.constraints import instance_for, is_lock
from ..model.mechanism import Mechanism
from ..model.optional_facts import ROTATIONS, TRANSLATIONS, Limit
from ..model.paths import name_of
from ..model.vendors.rows import EFFORT, GAIN_PER_RADIAN, TRAVEL, Unit
from .actuators import actuated
from .blueprint import WORLD, Joint, Mimic, Place, Stated
from .geometry import AXES
from .model import JointType
from .usd_bodies import matrix_of, place_of

_NO_BOUND = 1e30  # importers write the largest float for none


def read_joint(stage: facts.Stage, mechanism: Mechanism, fact: facts.Joint) -> Joint:
    kind, axis = _type_and_axis(stage, mechanism, fact)
    on_parent, on_child = (matrix_of(stage, each) for each in stage.frames_on_bodies[fact.path])
    parent, child = fact.end0.body, fact.end1.body
    if mechanism.fixes_base(fact):  # engines leave the base where it is, whatever the frames say
        base = matrix_of(stage, stage.robot_facts.links[parent or child].pose)
        on_parent, on_child = (
            (on_parent, base @ on_parent) if parent else (base @ on_child, on_child)
        )
    reference = _reference(stage, fact.path, kind)
    values = _values(stage, fact, kind, axis) if axis else {}
    mimics = list(_mimics(stage, mechanism, fact, kind))
    unstated = []
    if mimics:  # a follower needs no drive
        unstated += [bound for bound in ("effort", "velocity") if bound not in values]
    attributes = {"": "", "anchor": "physics:localPos0", "axis": "physics:localRot0"}
    attributes |= {"limits": "physics:lowerLimit", "tree": "physics:body0"}
    return Joint(
        path=fact.path,
        name=name_of(fact.path),
        type=kind,
        parent=parent or WORLD,
        child=child or WORLD,
        on_parent=on_parent,
        on_child=on_child,
        axis=AXES["XYZ".index(axis[-1]) if axis else stage.motions[fact.path].axis],
        places={key: place_of(stage, fact, name) for key, name in attributes.items()},
        limits=_limits(stage, fact, kind, axis),
        reference=reference,
        values=values,
        mimics=mimics,
        unstated=unstated,
        is_excluded=fact.excluded,
        is_generic=fact.kind == "generic",
        display_name=stage.robot_facts.joints[fact.path].display_name,
    )


def _type_and_axis(
    stage: facts.Stage, mechanism: Mechanism, fact: facts.Joint
) -> tuple[JointType, str]:
    """The axis is such as "rotX", for a joint that has only one. A generic joint may be such."""
    limits = stage.motions[fact.path].limits
    if fact.kind == "revolute" or fact.kind == "prismatic":
        return fact.kind, next(iter(limits))
    if fact.kind == "fixed" or fact.kind == "spherical" or fact.kind == "distance":
        return fact.kind, ""
    free = [a for a in (*TRANSLATIONS, *ROTATIONS) if not is_lock(fact, limits.get(a, Limit()))]
    if not free or mechanism.fixes_base(fact):
        return "fixed", ""
    if len(free) == 1:
        return "revolute" if free[0] in ROTATIONS else "prismatic", free[0]
    return "generic", ""


def _to_si(stage: facts.Stage, unit: Unit, kind: JointType) -> float:
    meters, kilograms = stage.meters_per_unit, stage.robot_facts.kilograms_per_unit
    return unit.in_si(meters, kilograms, turns=kind in ("revolute", "spherical"))


def _reference(stage: facts.Stage, path: str, kind: JointType) -> float:
    reference = stage.robot_facts.joints[path].values.get("mjc:ref", 0.0)
    angle = 1.0 if stage.robot_facts.has_radian_references else math.radians(1)
    return reference * {"revolute": angle, "prismatic": stage.meters_per_unit}.get(kind, 0.0)


def _limits(
    stage: facts.Stage, fact: facts.Joint, kind: JointType, axis: str
) -> tuple[float, float]:
    limits, to_si = stage.motions[fact.path].limits, _to_si(stage, TRAVEL, kind)
    low, high = limits.get(axis, Limit())
    if kind == "spherical" and min(limits["cone"]) >= 0:
        low, high = -max(limits["cone"]), max(limits["cone"])
    if kind == "distance":
        low, high = limits["distance"]
        low, high = low if low >= 0 else -math.inf, high if high >= 0 else math.inf
    return low * to_si, high * to_si


def _values(
    stage: facts.Stage, fact: facts.Joint, kind: JointType, axis: str
) -> dict[str, list[Stated]]:
    values: dict[str, list[Stated]] = {}
    cap = None
    for name, number in stage.robot_facts.joints[fact.path].values.items():
        for row in vendors.attributes_named(name)[:1]:
            is_this_axis = row.named(instance_for(fact, axis)) == name
            if row.quantity and is_this_axis and number != row.default and not number > _NO_BOUND:
                stated = Stated(number * _to_si(stage, row.unit, kind), place_of(stage, fact, name))
                if name == "mjc:actuatorfrcrange:max":
                    cap = stated
                else:
                    values.setdefault(row.quantity.removesuffix(" limit"), []).append(stated)
    mujocos = dict(_actuated(stage, fact.path, kind))
    if cap:
        mujocos["effort"] = min(cap, mujocos.get("effort", cap))
    for quantity, stated in mujocos.items():
        values.setdefault(quantity, []).append(stated)
    return values


def _actuated(stage: facts.Stage, path: str, kind: JointType) -> Iterator[tuple[str, Stated]]:
    actuators = stage.robot_facts.actuators.get(path, ())
    source = actuators[0].source if actuators else None
    place = Place(source.file, spec=source.spec) if source else Place()
    for quantity, stated in actuated(actuators, place).items():
        unit = EFFORT if quantity == "effort" else GAIN_PER_RADIAN
        yield quantity, Stated(stated.number * _to_si(stage, unit, kind), place)


def _mimics(
    stage: facts.Stage, mechanism: Mechanism, fact: facts.Joint, kind: JointType
) -> Iterator[Mimic]:
    for mimic in stage.mimics.get(fact.path, ()):
        leader = mechanism.joints.get(mimic.leader)
        if not leader or leader.state != "enabled":
            continue  # engines drop the coupling
        leader_kind, _ = _type_and_axis(stage, mechanism, leader)
        sign = -1 if mimic.schema.startswith("Physx") else 1
        to_si = _to_si(stage, TRAVEL, kind)
        multiplier = sign * mimic.gearing * to_si / _to_si(stage, TRAVEL, leader_kind)
        offset = sign * mimic.offset * to_si + _reference(stage, fact.path, kind)
        offset -= multiplier * _reference(stage, leader.path, leader_kind)
        yield Mimic(leader.path, multiplier, offset, place_of(stage, fact, mimic.relationship))
