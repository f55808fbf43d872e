"""A joint's limits and drives."""

from __future__ import annotations

import math

from ...model.facts import Kind, Stage
from ...model.optional_facts import TRANSLATIONS, Drive, Limit, Motion
from .values import Values
from .view import StageView

_NO_LIMIT = 0.5e38  # USD's parser takes a limit from here on for none


def read_motions(view: StageView, stage: Stage) -> dict[str, Motion]:
    return {
        joint.path: _motion(view.values(joint.path), joint.kind)
        for joint in stage.joints
        if joint.on_stage
    }


def lets_drift(values: Values, kind: Kind) -> bool:
    """Tell whether a joint leaves the distance between its bodies unbounded."""
    if kind not in ("generic", "distance"):
        return False
    motion = _motion(values, kind)
    if kind == "distance":
        return not 0 <= motion.limits["distance"].high < _NO_LIMIT
    for axis in (*TRANSLATIONS, "distance"):
        drive = motion.drives.get(axis)
        is_driven = drive and drive.is_applied and max(drive.stiffness, drive.damping) > 0
        if is_driven or any(map(math.isfinite, motion.limits.get(axis, ()))):
            return False
    return True


def _motion(values: Values, kind: Kind) -> Motion:
    has_axis = kind in ("revolute", "prismatic", "spherical")
    axis_name = values.get("physics:axis", "token", "X") if has_axis else "X"
    axis = {"Y": 1, "Z": 2}.get(axis_name, 0)
    limits = _limits(values, kind, "XYZ"[axis])
    unapplied = [
        name
        for name in _authored_instances(values, "limit")
        if kind == "generic" and name not in limits
        if any(map(math.isfinite, _generic_limit(values, name)))
    ]
    return Motion(
        axis=axis,
        limits=limits,
        unapplied_limits=unapplied,
        half_open=[name for name in limits if _is_half_open(values, kind, name)],
        drives=_drives(values),
        start_positions={
            name: values.get(f"state:{name}:physics:position", "float", 0.0)
            for name in _authored_instances(values, "state")
            if f"state:{name}:physics:position" in values.names
        },
    )


def _limits(values: Values, kind: Kind, axis: str) -> dict[str, Limit]:
    if kind in ("revolute", "prismatic"):
        name = ("rot" if kind == "revolute" else "trans") + axis
        return {name: _range(values, "physics:lowerLimit", "physics:upperLimit")}
    if kind == "spherical":
        return {"cone": _two_sizes(values, "physics:coneAngle0Limit", "physics:coneAngle1Limit")}
    if kind == "distance":
        return {"distance": _two_sizes(values, "physics:minDistance", "physics:maxDistance")}
    if kind == "generic":
        return {n: _generic_limit(values, n) for n in values.instances_of("PhysicsLimitAPI")}
    return {}


def _is_half_open(values: Values, kind: Kind, axis: str) -> bool:
    """PhysX accepts ±FLT_MAX as the open side of a range, but not an infinity."""
    names = ("physics:lowerLimit", "physics:upperLimit")
    if kind == "generic":
        names = (f"limit:{axis}:physics:low", f"limit:{axis}:physics:high")
    elif kind not in ("revolute", "prismatic"):
        return False
    is_limited = any(map(math.isfinite, _range(values, *names)))
    sides = zip(names, Limit(), strict=True)
    return is_limited and any(math.isinf(values.get(name, "float", none)) for name, none in sides)


def _generic_limit(values: Values, axis: str) -> Limit:
    return _range(values, f"limit:{axis}:physics:low", f"limit:{axis}:physics:high")


def _range(values: Values, low_name: str, high_name: str) -> Limit:
    low = values.get(low_name, "float", -math.inf)
    high = values.get(high_name, "float", math.inf)
    if math.isinf(low) and math.isinf(high):  # in either order
        return Limit()
    return Limit(-math.inf if low <= -_NO_LIMIT else low, math.inf if high >= _NO_LIMIT else high)


def _two_sizes(values: Values, *names: str) -> Limit:
    """Read two angles or distances, for which a negative number means none."""
    return Limit(*(values.get(name, "float", -1.0) for name in names))


def _drives(values: Values) -> dict[str, Drive]:
    applied = values.instances_of("PhysicsDriveAPI")
    drives = {}
    for name in sorted({*applied, *_authored_instances(values, "drive")}):
        prefix = f"drive:{name}:physics:"
        drives[name] = Drive(
            is_applied=name in applied,
            stiffness=values.get(f"{prefix}stiffness", "float", 0.0),
            damping=values.get(f"{prefix}damping", "float", 0.0),
            max_force=values.get(f"{prefix}maxForce", "float", math.inf),
            target_position=values.get(f"{prefix}targetPosition", "float", 0.0),
            target_velocity=values.get(f"{prefix}targetVelocity", "float", 0.0),
            is_acceleration=values.get(f"{prefix}type", "token", "force") == "acceleration",
        )
    return drives


def _authored_instances(values: Values, namespace: str) -> list[str]:
    """Return each X for which a property `namespace:X:physics:...` is authored."""
    prefix = f"{namespace}:"
    names = (name for name in values.names if name.startswith(prefix) and ":physics:" in name)
    return sorted({name.split(":")[1] for name in names})
