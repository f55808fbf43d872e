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
another, or on a hinge without limits, a target or any `PhysicsDriveAPI`, such as a rotor.
"""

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
        if joint.on_stage and _drives(joint):
            causes = context.mistyped(joint, "drive:") or _causes(context, joint)
            yield RULE.judge_joint(joint, causes, why_unjudged(joint))


def _drives(joint: Joint) -> dict[str, Drive]:
    return {**joint.ignored_drives, **{axis.name: axis.drive for axis in joint.axes if axis.drive}}


def _causes(context: Context, joint: Joint) -> Iterator[Cause]:
    drives, suitable = _drives(joint), _SUITABLE.get(joint.kind, ())
    for name in filter(drives.__contains__, suitable):
        invalid = list(_invalid(context, joint, name)) if drives[name].is_applied else []
        yield from invalid or _powerless(context, joint, name, drives[name])
    for axis in joint.axes:
        yield from _out_of_reach(context, joint, axis)
    meant_to_act = [name for name, d in drives.items() if d.has_gains or d.target_position]
    # Values without their API are leftovers, where another drive has it.
    meant_to_act = [name for name in meant_to_act if drives[name].is_applied] or meant_to_act
    # A fixed joint has nothing to drive, so no robot goes limp for its leftovers.
    if meant_to_act and joint.kind != "fixed" and set(meant_to_act).isdisjoint(suitable):
        name = meant_to_act[0]
        fault = f"has a drive named {name}, which a {joint.kind} joint ignores"
        cure = f"Name it {' or '.join(suitable)}, in apiSchemas and in its values."
        if joint.kind == "spherical":
            cure = "Make it a generic PhysicsJoint with locked translations, which can be driven."
        attribute = f"drive:{name}:physics:stiffness"
        yield context.bad_value(joint, attribute, f"{shown(joint.path)} {fault}", f"{_LIMP} {cure}")


def _invalid(context: Context, joint: Joint, name: str) -> Iterator[Cause]:
    for key in ("stiffness", "damping", "maxForce", "targetPosition", "targetVelocity"):
        attribute = f"drive:{name}:physics:{key}"
        value, is_target = context.mechanism.written(joint, attribute, 0.0), "target" in key
        if key == "maxForce":
            is_valid, effect = value >= 0, "No motor has such a force."
        elif -_INFINITE < value < 0:
            is_valid, effect = is_target, "In both engines that pushes the joint off its target."
        else:
            is_valid = math.isfinite(value) if is_target else 0 <= value < _INFINITE
            effect = "In both engines that gives NaN poses."
        if not is_valid:
            headline = f"The {name} drive of {shown(joint.path)} has a {key} of {value:g}"
            cure = f"Give it a finite number{'' if is_target else ' of 0 or more'}."
            yield context.wrong_value(joint, attribute, headline, f"{effect} {cure}")


def _powerless(context: Context, joint: Joint, name: str, drive: Drive) -> Iterator[Cause]:
    subject, prefix = f"The {name} drive of {shown(joint.path)}", f"drive:{name}:physics:"

    def has(key: str) -> str:
        value = context.mechanism.written(joint, prefix + key, 0.0)
        return f"{subject} has a {key} of {value:g}"

    # A joint that mimics another is moved by that one.
    is_needed = not joint.mimics and bool(drive.has_gains or drive.target_position)
    has_speed_control = drive.damping and drive.target_velocity
    if not drive.is_applied:
        is_rotor = joint.kind == "revolute" and joint.limits == (-math.inf, math.inf)
        if is_needed and (drive.target_position or joint.lists_drive_api or not is_rotor):
            api = f"PhysicsDriveAPI:{name}"
            key = "targetPosition" if drive.target_position else "stiffness"
            asks = has(key) if drive.target_position else f"{subject} has gains"
            yield context.missing_api(joint, prefix + key, [api], f"{asks}, but no {api}", _LIMP)
    elif drive.target_position and not (drive.stiffness or has_speed_control):
        lacks, effect = "stiffness or damping", _LIMP
        if drive.damping:
            lacks, effect = "stiffness", "Damping only brakes, so nothing moves the joint there."
        headline = f"{has('targetPosition')}, but no {lacks}"
        cure = f"Set {prefix}stiffness. For torque or velocity control, set the target to 0."
        yield context.bad_value(joint, f"{prefix}stiffness", headline, f"{effect} {cure}")
    elif drive.target_velocity and not drive.has_gains:
        headline = f"{has('targetVelocity')}, but no damping"
        cure = f"Set {prefix}damping. For torque control, set the target to 0."
        yield context.bad_value(joint, f"{prefix}damping", headline, f"{_LIMP} {cure}")
    elif drive.max_force == 0:
        effect = "Newton 1.8 refuses the robot, and in later ones the drive has no force."
        if is_needed:
            effect = context.effects(physx="In PhysX the joint hangs limp.", newton=effect)
        advice = f"{effect} Set {prefix}maxForce to the motor's force, or remove it for no limit."
        harms = () if is_needed else (NEWTON,)
        yield context.bad_value(joint, f"{prefix}maxForce", has("maxForce"), advice, harms=harms)


def _out_of_reach(context: Context, joint: Joint, axis: Axis) -> Iterator[Cause]:
    target = axis.drive.target_position if axis.drive and axis.has_gains else 0
    is_comparable = target and math.isfinite(target) and axis.low <= axis.high
    if is_comparable and (excess := context.beyond_limits(axis, target)):
        aim, low, high = context.in_file_units(axis, target, axis.low, axis.high)
        headline = (
            f"The {axis.name} drive of {shown(joint.path)} has a targetPosition of {aim:g}, "
            f"{excess} outside its limits of {low:g} and {high:g}"
        )
        advice = (
            "In both engines it presses against the stop for ever. Move the target within the "
            "limits. Angles are in degrees."
        )
        attribute = f"drive:{axis.name}:physics:targetPosition"
        yield context.bad_value(joint, attribute, headline, advice)


RULE = StageRule(name="drives", sets=STRICT, needs=PHYSICS, needs_bodies=True, check=check)
