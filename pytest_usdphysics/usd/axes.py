"""How a joint may move, and what limits, drives and resists that, whichever vendor describes it."""

import math
from collections.abc import Iterator, Mapping, Sequence

from ..model.attributes import ARMATURE, EFFORT, GAIN_PER_RADIAN, TRAVEL, Attribute
from ..model.engines import ENGINES, NEWTON, PHYSX
from ..model.parts import (
    BOUNDS,
    GENERIC_AXES,
    ROTATIONS,
    Actuator,
    Axis,
    Drive,
    Joint,
    Kind,
    Mimic,
    Stated,
    actuated,
    as_bound,
)
from ..model.vendors import attributes_named, preferred_by
from .corrections import Corrector, locate_target
from .values import Values
from .view import StageView

_QUANTITIES = (
    *BOUNDS,
    "drive stiffness",
    "drive damping",
    "damping",
    "stiffness",
    "friction",
    "static friction",
    "armature",
)
_ONLY_AXIS = {"revolute": "angular", "prismatic": "linear", "distance": "distance"}
_FORCE_RANGE = "mjc:actuatorfrcrange"
_GEARED = ("physics:hinge0", "physics:hinge1", "physics:hinge", "physics:prismatic")
_NEWTON_ALONE, _BOTH = (NEWTON.name,), (PHYSX.name, NEWTON.name)


def lets_drift(values: Values, joint: Joint) -> bool:
    """Tell whether a joint leaves the distance between its bodies unbounded."""
    if joint.kind not in ("generic", "distance"):
        return False
    axes = [axis for axis in _limited_axes(values, joint) if not axis.turns]
    if joint.kind == "distance":
        return not axes[0].high < math.inf
    return not any(
        (axis.drive and max(axis.drive.stiffness, axis.drive.damping) > 0)
        or math.isfinite(axis.low)
        or math.isfinite(axis.high)
        for axis in axes
    )


class AxisReader:
    """Reads the joints of one stage, for the depth PHYSICS."""

    def __init__(self, view: StageView, joints: Sequence[Joint], scene: Values | None) -> None:
        self._view = view
        self._has_radian_references = bool(scene and scene.read("mjc:compiler:angle") == "radian")
        self._corrector = Corrector(view.stage, [joint.path for joint in joints])
        tendons = {each.path: each.targets("mjc:path") for each in view.of_type("MjcTendon")}
        gears = [view.values(joint.path) for joint in joints if joint.only_couples]
        couplings = [(path, f"MuJoCo:{tendon}") for tendon in tendons for path in tendons[tendon]]
        couplings += [(path, g.path) for g in gears for name in _GEARED for path in g.targets(name)]
        self._coupled_by: dict[str, list[str]] = {}
        for path, coupling in couplings:
            self._coupled_by.setdefault(path, []).append(coupling)
        self._actuators: dict[str, list[str]] = {}
        self._direct_actuators: dict[str, list[Values]] = {}
        for actuator in view.of_type("MjcActuator"):
            for target in actuator.targets("mjc:target")[:1]:
                self._direct_actuators.setdefault(target, []).append(actuator)
                for joint in tendons.get(target, [target]):
                    self._actuators.setdefault(joint, []).append(actuator.path)
        for actuator in view.of_type("NewtonActuator"):
            for joint in actuator.targets("newton:targets"):
                self._actuators.setdefault(joint, []).append(actuator.path)

    def with_axes(self, joint: Joint) -> Joint:
        values = self._view.values(joint.path)
        axes = [self._completed(axis, values) for axis in _limited_axes(values, joint)]
        driven = {axis.name for axis in axes if axis.drive}
        drives = {*values.instances_of("PhysicsDriveAPI"), *_authored_instances(values, "drive")}
        limits = values.instances_of("PhysicsLimitAPI") if joint.kind == "generic" else ()
        cone = joint.limit_names(axes[0]) if joint.kind == "spherical" else ()
        return joint._replace(
            direction=_direction(values, joint.kind),
            axes=axes,
            cone=[math.radians(values.read(name)) for name in cone],
            actuators=self._actuators.get(joint.path, ()),
            ignored_drives={name: _drive(values, name) for name in sorted(drives - driven)},
            lists_drive_api=any(name.startswith("PhysicsDriveAPI") for name in values.schemas),
            unapplied_limits=list(_unapplied_limits(values, joint)),
            unknown_limits=[name for name in limits if name not in GENERIC_AXES],
        )

    def mimics(self, joint: Joint, joints: Mapping[str, Joint]) -> list[Mimic]:
        """`joints` have their axes already. The schemas are read by name, installed or not."""
        values = self._view.values(joint.path)
        ties = [self._newton_mimic(values, joint, joints)]
        used_by = (PHYSX.name,) if ties[0] else _BOTH  # Newton prefers its own
        for instance in values.instances_of("PhysxMimicJointAPI"):
            prefix = f"physxMimicJoint:{instance}:"
            offset = values.in_si(f"{prefix}offset", turns=_main_axis(joint).turns)
            # follower + gearing * leader + offset = 0
            tie = Mimic("", -values.read(f"{prefix}gearing"), -offset, used_by=used_by)
            tie = tie._replace(schema=f"PhysxMimicJointAPI:{instance}")
            ties.append(self._with_leader(tie, f"{prefix}referenceJoint", joint, joints))
        return sorted(filter(None, ties), key=lambda tie: values.schemas.index(tie.schema))

    def _newton_mimic(
        self, values: Values, joint: Joint, joints: Mapping[str, Joint]
    ) -> Mimic | None:
        """MuJoCo's schema includes Newton's, and has older names for the same values."""
        is_equality = "MjcEqualityJointAPI" in values.schemas
        schema = "NewtonMimicAPI" if "NewtonMimicAPI" in values.schemas else "MjcEqualityJointAPI"
        if schema not in values.schemas or not values.read("newton:mimicEnabled"):
            return None
        relationship = "newton:mimicJoint"
        if is_equality and values.targets("mjc:target") and not values.targets(relationship):
            relationship = "mjc:target"
        if schema != "NewtonMimicAPI" and not values.targets(relationship):
            return None  # to MuJoCo that means "stay at the offset"
        multiplier = values.number("newton:mimicCoef1", values.number("mjc:coef1", 1.0))
        offset = values.number("mjc:coef0", 0.0)  # in radians
        if "newton:mimicCoef0" in values.names:
            offset = values.in_si("newton:mimicCoef0", turns=_main_axis(joint).turns)
        suits_physx = (schema, relationship) == ("NewtonMimicAPI", "newton:mimicJoint")
        used_by = _BOTH if suits_physx else _NEWTON_ALONE
        tie = Mimic("", multiplier, offset, schema=schema, used_by=used_by)
        return self._with_leader(tie, relationship, joint, joints)

    def _with_leader(
        self, tie: Mimic, relationship: str, joint: Joint, joints: Mapping[str, Joint]
    ) -> Mimic:
        values = self._view.values(joint.path)
        leader, *others = values.targets(relationship) or [""]
        exists = bool(leader and self._view.prim(leader))
        correction = None
        if leader:
            guess = None if exists else self._corrector.guess(leader)
            correction = locate_target(values, values.prim.GetRelationship(relationship), guess)
        ours, theirs = _main_axis(joint), _main_axis(joints.get(leader, joint))
        multiplier = tie.multiplier * values.factor(TRAVEL, turns=ours.turns)
        multiplier /= values.factor(TRAVEL, turns=theirs.turns)
        return tie._replace(
            leader=leader,
            multiplier=multiplier,
            offset=tie.offset + ours.reference - multiplier * theirs.reference,
            source=values.origin(relationship),
            relationship=relationship,
            leader_exists=exists,
            correction=correction,
            more_leaders=len(others),
        )

    def _completed(self, axis: Axis, values: Values) -> Axis:
        reference = values.number("mjc:ref", 0.0) if axis.name in ("angular", "linear") else 0.0
        if not (axis.turns and self._has_radian_references):
            reference *= values.factor(TRAVEL, turns=axis.turns)
        state = f"state:{axis.name}:physics:position"
        has_start = f"PhysicsJointStateAPI:{axis.name}" in values.schemas or (
            state in values.names and self._view.engine != PHYSX  # Newton needs no schema for it
        )
        stated = _vendors_values(axis, values)
        for quantity, each in self._from_mujoco(axis, values).items():
            stated.setdefault(quantity, []).append(each)
        tendons = (schema for schema in values.schemas if schema.startswith("PhysxTendonAxis"))
        coupled_by = [f"PhysX:{schema.partition(':')[2]}" for schema in tendons]
        coupled_by += self._coupled_by.get(axis.joint, ())
        return axis._replace(
            start=values.in_si(state, turns=axis.turns) if has_start else None,
            reference=reference,
            values=stated,
            coupled_by=coupled_by,
        )

    def _from_mujoco(self, axis: Axis, values: Values) -> dict[str, Stated]:
        """Return what its actuators give an axis. The joint's own range of force caps theirs."""
        actuators = self._direct_actuators.get(axis.joint, [])
        stated = {}
        for quantity, number in actuated([*map(_actuator, actuators)]).items():
            unit = EFFORT if quantity == "effort" else GAIN_PER_RADIAN
            number *= values.factor(unit, turns=axis.turns)
            stated[quantity] = Stated(number, "", actuators[0].source, _NEWTON_ALONE)
        cap = _mujoco_bound(values, _FORCE_RANGE, "mjc:actuatorfrclimited")
        cap *= values.factor(EFFORT, turns=axis.turns)
        if cap < stated.get("effort", Stated(math.inf)).number:
            name = f"{_FORCE_RANGE}:max"
            stated["effort"] = Stated(cap, name, values.origin(name), _NEWTON_ALONE)
        return stated


def _main_axis(joint: Joint) -> Axis:
    """Return the axis that a mimic is about."""
    axes = joint.free_axes if joint.on_stage else ()
    return axes[0] if axes else Axis(joint.path, "linear")


def _direction(values: Values, kind: Kind) -> int:
    """Engines take an axis that they don't know for X."""
    has_axis = kind in ("revolute", "prismatic", "spherical")
    return {"Y": 1, "Z": 2}.get(values.read("physics:axis"), 0) if has_axis else 0


def _limited_axes(values: Values, joint: Joint) -> Iterator[Axis]:
    """Yield a joint's axes with what UsdPhysics says of them: their limits and drives."""
    kind, driven = joint.kind, values.instances_of("PhysicsDriveAPI")

    def axis_named(name: str, direction: int, *, is_limited: bool = True) -> Axis:
        axis = Axis(joint.path, name, direction)
        limits = joint.limit_names(axis) if is_limited else ()
        low, high = _range(values, *limits) if limits else (axis.low, axis.high)
        if kind == "distance":  # for which a negative number means none
            low, high = -math.inf if low < 0 else low, math.inf if high < 0 else high
        # PhysX accepts the largest float as the open side of a range, but not an infinity.
        is_open = any(math.isinf(values.read(limit)) for limit in limits) and kind != "distance"
        factor = values.factor(TRAVEL, turns=axis.turns)
        return axis._replace(
            low=low * factor,
            high=high * factor,
            drive=_drive(values, name) if name in driven else None,
            is_half_open=is_open and (math.isfinite(low) or math.isfinite(high)),
            has_limit_api=kind == "generic" and is_limited,
        )

    if kind in _ONLY_AXIS:
        yield axis_named(_ONLY_AXIS[kind], _direction(values, kind))
    elif kind == "spherical":
        yield from (Axis(joint.path, name, index) for index, name in enumerate(ROTATIONS))
    elif kind == "generic":
        limited = values.instances_of("PhysicsLimitAPI")
        for index, name in enumerate(GENERIC_AXES):
            if name != "distance" or name in (*limited, *driven):
                yield axis_named(name, index % 3, is_limited=name in limited)


def _unapplied_limits(values: Values, joint: Joint) -> Iterator[str]:
    for name in _authored_instances(values, "limit") if joint.kind == "generic" else ():
        if f"PhysicsLimitAPI:{name}" in values.schemas:
            continue
        if any(map(math.isfinite, _range(values, *joint.limit_names(Axis(joint.path, name))))):
            yield name


def _range(values: Values, *names: str) -> tuple[float, float]:
    """Return two limits in the file's units."""
    low, high = map(values.read, names)
    if math.isinf(low) and math.isinf(high):  # in either order
        return -math.inf, math.inf
    return as_bound(low) if low < 0 else low, as_bound(high) if high > 0 else high


def _drive(values: Values, name: str) -> Drive:
    prefix, turns = f"drive:{name}:physics:", name == "angular" or name in ROTATIONS
    is_acceleration = values.read(f"{prefix}type") == "acceleration"
    # The gains of such a drive are for each unit of mass or inertia.
    per_load = values.factor(ARMATURE, turns=turns) if is_acceleration else 1.0
    return Drive(
        is_applied=f"PhysicsDriveAPI:{name}" in values.schemas,
        stiffness=values.in_si(f"{prefix}stiffness", turns=turns) / per_load,
        damping=values.in_si(f"{prefix}damping", turns=turns) / per_load,
        max_force=as_bound(values.read(f"{prefix}maxForce")) * values.factor(EFFORT, turns=turns),
        target_position=values.in_si(f"{prefix}targetPosition", turns=turns),
        target_velocity=values.in_si(f"{prefix}targetVelocity", turns=turns),
        is_acceleration=is_acceleration,
    )


def _authored_instances(values: Values, namespace: str) -> list[str]:
    """Return each X for which a property `namespace:X:physics:...` is authored, and meant."""
    prefix = f"{namespace}:"
    names = (name for name in values.names if name.startswith(prefix) and ":physics:" in name)
    api = f"Physics{namespace.capitalize()}API"
    instances = sorted({name.split(":")[1] for name in names})
    return [instance for instance in instances if not values.lost(f"{api}:{instance}")]


def _vendors_values(axis: Axis, values: Values) -> dict[str, list[Stated]]:
    rows: dict[str, list[Attribute]] = {}
    for name in values.names:
        for row in attributes_named(name)[:1]:
            is_wanted = row.quantity in _QUANTITIES and not name.startswith(_FORCE_RANGE)
            is_ignored = row.schema == "PhysicsDriveAPI" and not axis.drive
            if row.quantity and is_wanted and not is_ignored and row.named(axis.name) == name:
                rows.setdefault(row.quantity, []).append(row)
    stated = {quantity: list(_stated(axis, values, some)) for quantity, some in rows.items()}
    return {quantity: some for quantity, some in stated.items() if some}


def _stated(axis: Axis, values: Values, rows: Sequence[Attribute]) -> Iterator[Stated]:
    """`rows` are the authored attributes of one quantity."""
    used = {
        engine.name: preferred_by(engine, rows, axis.name, values.schemas) for engine in ENGINES
    }
    for row in rows:
        name = row.named(axis.name)
        number = as_bound(values.read(name)) if row.quantity in BOUNDS else values.read(name)
        used_by = [engine for engine, preferred in used.items() if preferred is row]
        # With its schema, a value that neither engine uses may still count in Isaac Sim.
        if number == row.default or not (used_by or row.api(axis.name) in values.schemas):
            continue
        number *= values.factor(row.unit, turns=axis.turns)
        if axis.drive and row.quantity in ("drive stiffness", "drive damping"):
            number = getattr(axis.drive, row.quantity.removeprefix("drive "))
        yield Stated(number, name, values.origin(name), used_by)


def _mujoco_bound(values: Values, range_name: str, switch: str) -> float:
    """Newton keeps the larger side of a range. One that is empty is none, unless switched on."""
    low, high = (values.number(f"{range_name}:{end}", 0.0) for end in ("min", "max"))
    is_limited = {"true": bool(low or high), "false": False}.get(values.read(switch), low < high)
    return as_bound(max(abs(low), abs(high))) if is_limited else math.inf


def _actuator(values: Values) -> Actuator:
    defaults = {"gainType": "fixed", "biasType": "none", "dynType": "none"}
    kinds = {name: values.get(f"mjc:{name}", "token", word) for name, word in defaults.items()}
    is_servo = kinds["biasType"] == "affine"
    return Actuator(
        gear=[*values.array("mjc:gear"), 1.0][0],
        force=_mujoco_bound(values, "mjc:forceRange", "mjc:forceLimited"),
        control=_mujoco_bound(values, "mjc:ctrlRange", "mjc:ctrlLimited"),
        gain=[*values.array("mjc:gainPrm"), 1.0][0],
        bias=[*values.array("mjc:biasPrm"), 0.0, 0.0, 0.0][:3] if is_servo else (),
        is_direct=kinds == defaults,
    )
