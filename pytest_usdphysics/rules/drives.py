"""A drive can do what its values ask for. Otherwise the joint goes limp, or the robot explodes.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Shoulder" (prepend apiSchemas = ["PhysicsDriveAPI:angular"]) {
     rel physics:body1 = </Robot/Arm>
     float drive:angular:physics:targetPosition = 45
+    float drive:angular:physics:stiffness = 100
 }
```

| Engine | Fails on |
|---|---|
| Any | No drive that suits the joint's type, such as `linear` on a hinge, or any on a ball joint |
| Any | A gain or `maxForce` that is negative or NaN; an infinite gain; a value of the wrong type |
| Any | A target position other than 0 that is outside the limits |
| Any | A target position without stiffness; a target velocity without damping |
| Any | Gains or a target without `PhysicsDriveAPI`, or with a `maxForce` of 0 |
| Newton | Any other drive with a `maxForce` of 0 |

A drive that is all zeros is torque control, and passes. So do leftover gains on a joint that mimics
another, or on a hinge without limits and without a target, such as a rotor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import NEWTON
from ..model.mechanism import PHYSICS
from ..model.parts import GENERIC_AXES, Axis, Drive, Joint
from ..text import shown
from .rule import STRICT, Context, StageRule, why_unjudged

_SUITABLE = {
    "revolute": ("angular",),
    "prismatic": ("linear",),
    "generic": GENERIC_AXES,
    "distance": ("distance",),
}
_LIMP = "In both engines the joint hangs limp."
_INFINITE = 0.5e38  # exporters write FLT_MAX for it


def check(context: Context) -> Iterator[Check]:
    for joint in context.mechanism.joints.values():
        if not (joint.on_stage and _drives(joint)):
            continue
        properties = {"joint": joint.path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(joint.path, reason, properties)
        else:
            causes = list(context.mistyped(joint, "drive:")) or _causes(context, joint)
            yield RULE.judge(joint.path, causes, {"joint": joint}, properties)


def _drives(joint: Joint) -> dict[str, Drive]:
    return {**joint.ignored_drives, **{axis.name: axis.drive for axis in joint.axes if axis.drive}}


def _written(context: Context, joint: Joint, name: str, key: str) -> float:
    value: float = context.mechanism.written(joint, f"drive:{name}:physics:{key}", 0.0)
    return value


def _causes(context: Context, joint: Joint) -> Iterator[Cause]:
    drives, suitable = _drives(joint), _SUITABLE.get(joint.kind, ())
    for name in suitable:
        if name in drives:
            invalid = list(_invalid(context, joint, name)) if drives[name].is_applied else []
            yield from invalid or _powerless(context, joint, name, drives[name])
    for axis in joint.axes:
        yield from _out_of_reach(context, joint, axis)
    meant_to_act = [name for name, d in drives.items() if d.has_gains or d.target_position]
    # Values without their API are leftovers, where another drive has it.
    meant_to_act = [name for name in meant_to_act if drives[name].is_applied] or meant_to_act
    # A fixed joint has nothing to drive, so no robot goes limp for its leftovers.
    if meant_to_act and joint.kind != "fixed" and not set(meant_to_act).intersection(suitable):
        name = meant_to_act[0]
        cure = f"Name it {' or '.join(suitable)}, in apiSchemas and in its values."
        if joint.kind == "spherical":
            cure = "Make it a generic joint with its translations locked, which can be driven."
        yield context.bad_value(
            joint,
            f"drive:{name}:physics:stiffness",
            f"{shown(joint.path)} has a drive named {name}, which a {joint.kind} joint ignores",
            f"{_LIMP} {cure}",
        )


def _invalid(context: Context, joint: Joint, name: str) -> Iterator[Cause]:
    values = {
        key: _written(context, joint, name, key) for key in ("stiffness", "damping", "maxForce")
    }
    bad = {key: value for key, value in values.items() if not value >= 0}
    bad |= {key: values[key] for key in ("stiffness", "damping") if values[key] >= _INFINITE}
    targets = {
        key: _written(context, joint, name, key) for key in ("targetPosition", "targetVelocity")
    }
    bad |= {key: value for key, value in targets.items() if not math.isfinite(value)}
    for key, value in bad.items():
        if key == "maxForce":
            effect = "No motor has such a force."
        elif -_INFINITE < value < 0:
            effect = "In both engines that pushes the joint away from its target."
        else:
            effect = "In both engines that gives NaN poses."
        cure = f"Give it a finite number{'' if key in targets else ' of 0 or more'}."
        yield context.bad_value(
            joint,
            f"drive:{name}:physics:{key}",
            f"The {name} drive of {shown(joint.path)} has a {key} of {value:g}",
            f"{effect} {cure}",
            rests_on="a value",
        )


def _powerless(context: Context, joint: Joint, name: str, drive: Drive) -> Iterator[Cause]:
    subject, prefix = f"The {name} drive of {shown(joint.path)}", f"drive:{name}:physics:"
    target, speed = (_written(context, joint, name, f"target{x}") for x in ("Position", "Velocity"))
    is_needed = not joint.mimics  # or else its leader moves the joint
    is_needed = is_needed and bool(drive.has_gains or drive.target_position)
    if not drive.is_applied:
        if is_needed and (drive.target_position or not _is_rotor(joint)):
            api = f"PhysicsDriveAPI:{name}"
            key = "targetPosition" if drive.target_position else "stiffness"
            wants = f"aims at {target:g}" if drive.target_position else "has gains"
            headline = f"{subject} {wants}, but has no {api}"
            yield context.missing_api(joint, prefix + key, [api], headline, _LIMP)
    elif drive.target_position and not (
        drive.stiffness or (drive.damping and drive.target_velocity)
    ):
        lacks, effect = "stiffness or damping", _LIMP
        if drive.damping:
            lacks, effect = "stiffness", "Damping only brakes, so nothing moves the joint there."
        yield context.bad_value(
            joint,
            f"{prefix}stiffness",
            f"{subject} aims at {target:g}, but has no {lacks}",
            f"{effect} Give it a {prefix}stiffness. For torque or velocity control, set the target "
            "position to 0.",
        )
    elif drive.target_velocity and not drive.has_gains:
        yield context.bad_value(
            joint,
            f"{prefix}damping",
            f"{subject} aims at a velocity of {speed:g}, but has no damping",
            f"{_LIMP} Give it a {prefix}damping. For torque control, set the target to 0.",
        )
    elif drive.max_force == 0:
        newton = "Newton 1.8 refuses the robot, and in later ones the drive has no force."
        effect = context.effects(physx="In PhysX the joint hangs limp.", newton=newton)
        yield context.bad_value(
            joint,
            f"{prefix}maxForce",
            f"{subject} has {'gains, but ' * drive.has_gains}a maxForce of 0",
            f"{effect if is_needed else newton} Give it the motor's force, or remove maxForce for "
            "no limit.",
            harms=() if is_needed else (NEWTON,),
        )


def _is_rotor(joint: Joint) -> bool:
    return joint.kind == "revolute" and (joint.axes[0].low, joint.axes[0].high) == (
        -math.inf,
        math.inf,
    )


def _out_of_reach(context: Context, joint: Joint, axis: Axis) -> Iterator[Cause]:
    target = axis.drive.target_position if axis.drive and axis.has_gains else 0
    if not (target and math.isfinite(target) and axis.low <= axis.high):
        return
    if excess := context.beyond(axis, target):
        aim, (low, high) = context.in_file_units(axis, target), context.limits(axis)
        yield context.bad_value(
            joint,
            f"drive:{axis.name}:physics:targetPosition",
            f"The {axis.name} drive of {shown(joint.path)} aims at {aim:g}, {excess} outside its "
            f"limits of {low:g} and {high:g}",
            "In both engines it presses against the stop for ever. Move the target within "
            "the limits. Angles are in degrees.",
        )


RULE = StageRule(
    name="drives",
    one_test_per="joint with drive values",
    sets=STRICT,
    needs=PHYSICS,
    needs_bodies=True,
    simready="DJ.001",
    check=check,
)
