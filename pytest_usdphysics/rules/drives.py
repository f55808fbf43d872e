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
| Any | No drive whose name suits the joint's type, such as only `linear` on a revolute joint |
| Any | A gain or `maxForce` that is negative or NaN; a value of the wrong type |
| Any | A target position other than 0 that is outside the limits |
| Any | Such a target without stiffness, force, or `PhysicsDriveAPI` (unless the joint mimics) |
| Newton | Gains with a `maxForce` of 0 |

A drive that is all zeros is torque control, and passes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.constraints import instance_for
from ..model.engines import NEWTON
from ..model.facts import Joint
from ..model.optional_facts import GENERIC_AXES, ROTATIONS, Drive
from ..text import shown
from .shared.context import Context, why_unjudged
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="drives",
    one_test_per="joint with drive values",
    sets=STRICT,
    needs=("motions", "mimics"),
    needs_bodies=True,
    simready="DJ.001",
)
_SUITABLE = {
    "revolute": ("angular",),
    "prismatic": ("linear",),
    "spherical": ROTATIONS,
    "generic": GENERIC_AXES,
    "distance": ("distance",),
}
_LIMP = "In both engines the joint hangs limp."


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not (joint.on_stage and context.stage.motions[joint.path].drives):
            continue
        properties = {"joint": joint.path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(joint.path, reason, properties)
        else:
            causes = list(context.mistyped(joint, "drive:")) or _causes(context, joint)
            yield RULE.judge(joint.path, causes, {"joint": joint}, properties)


def _causes(context: Context, joint: Joint) -> Iterator[Cause]:
    drives, suitable = context.stage.motions[joint.path].drives, _SUITABLE.get(joint.kind, ())
    for name in suitable:
        if name in drives:
            invalid = list(_invalid(context, joint, name, drives[name]))
            yield from invalid or _powerless(context, joint, name, drives[name])
            yield from _out_of_reach(context, joint, name, drives[name])
    meant_to_act = [name for name, d in drives.items() if d.has_gains or d.target_position]
    # Values without their API are leftovers, where another drive has it.
    meant_to_act = [name for name in meant_to_act if drives[name].is_applied] or meant_to_act
    # A fixed joint has nothing to drive, so no robot goes limp for its leftovers.
    if meant_to_act and suitable and not any(name in suitable for name in meant_to_act):
        name = meant_to_act[0]
        yield context.bad_value(
            joint,
            f"drive:{name}:physics:stiffness",
            f"{shown(joint.path)} has a drive named {name}, which a {joint.kind} joint ignores",
            f"{_LIMP} Name it {' or '.join(suitable)}, in apiSchemas and in its values.",
        )


def _invalid(context: Context, joint: Joint, name: str, drive: Drive) -> Iterator[Cause]:
    values = {"stiffness": drive.stiffness, "damping": drive.damping, "maxForce": drive.max_force}
    bad = {key: value for key, value in values.items() if not value >= 0}
    targets = {"targetPosition": drive.target_position, "targetVelocity": drive.target_velocity}
    bad |= {key: value for key, value in targets.items() if not math.isfinite(value)}
    for key, value in bad.items() if drive.is_applied else ():
        if not math.isfinite(value):
            effect = "In both engines that gives NaN poses."
        elif key == "maxForce":
            effect = "No motor has such a force."
        else:
            effect = "In both engines that pushes the joint away from its target."
        cure = "Give it a finite number." if key in targets else "Give it a number of 0 or more."
        yield context.bad_value(
            joint,
            f"drive:{name}:physics:{key}",
            f"The {name} drive of {shown(joint.path)} has a {key} of {value:g}",
            f"{effect} {cure}",
            rests_on="a value",
        )


def _powerless(context: Context, joint: Joint, name: str, drive: Drive) -> Iterator[Cause]:
    subject, prefix = f"The {name} drive of {shown(joint.path)}", f"drive:{name}:physics:"
    aims = f"{subject} aims at {drive.target_position:g}, but has no"
    if not drive.is_applied:
        if drive.target_position and joint.path not in context.stage.mimics:
            api = f"PhysicsDriveAPI:{name}"
            yield context.missing_api(
                joint, f"{prefix}targetPosition", [api], f"{aims} {api}", _LIMP
            )
    elif drive.target_position and not drive.has_gains:
        cure = f"Give it a {prefix}stiffness. For torque control, set the target to 0."
        headline = f"{aims} stiffness or damping"
        yield context.bad_value(joint, f"{prefix}stiffness", headline, f"{_LIMP} {cure}")
    elif drive.target_position and not (drive.stiffness or drive.target_velocity):
        advice = (
            "Damping only brakes, so nothing moves the joint to that position. Give it a "
            f"{prefix}stiffness. For velocity control, set the target position to 0."
        )
        yield context.bad_value(joint, f"{prefix}stiffness", f"{aims} stiffness", advice)
    elif drive.has_gains and drive.max_force == 0:
        yield context.bad_value(
            joint,
            f"{prefix}maxForce",
            f"{subject} has gains, but a maxForce of 0",
            "In PhysX the joint hangs limp, and Newton refuses the robot. Give it the motor's "
            "force, or remove maxForce for no limit.",
            harms=() if drive.target_position else (NEWTON,),
        )


def _out_of_reach(context: Context, joint: Joint, name: str, drive: Drive) -> Iterator[Cause]:
    target = drive.target_position
    if not (drive.is_applied and drive.has_gains and target) or not math.isfinite(target):
        return
    for axis, limit in context.stage.motions[joint.path].limits.items():
        if instance_for(joint, axis) != name or not limit.low <= limit.high:
            continue
        if excess := context.beyond(limit, target, is_angle=axis in ROTATIONS):
            yield context.bad_value(
                joint,
                f"drive:{name}:physics:targetPosition",
                f"The {name} drive of {shown(joint.path)} aims at {target:g}, {excess} outside "
                f"its limits of {limit.low:g} and {limit.high:g}",
                "In both engines it presses against the stop for ever. Move the target within "
                "the limits. Angles are in degrees.",
            )
