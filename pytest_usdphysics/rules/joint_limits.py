"""Engines reject or silently ignore some limits, and the joint then moves freely, locks or breaks.

```diff
 def Xform "Torso" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsSphericalJoint "Shoulder" {
     rel physics:body1 = </Robot/Torso>
     float physics:coneAngle0Limit = 45
+    float physics:coneAngle1Limit = 45
 }
```

| Joint | Fails on |
|---|---|
| Revolute, prismatic | A lower limit above the upper one |
| Spherical | Only one negative cone angle, which disables both; an angle of 0, or of 180 or more |
| Distance | A minimum above the maximum; no maximum |
| Generic | No limit or drive on translation; limits without `PhysicsLimitAPI`; an unknown axis |
| Any | A break force or torque of 0 or less; a limit that is NaN; a value of the wrong type |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.constraints import why_it_wont_hold
from ..model.facts import Joint
from ..model.optional_facts import GENERIC_AXES, Limit
from ..text import shown
from .context import Context, why_unjudged
from .rule import RECOMMENDED, Rule

RULE = Rule(name="joint-limits", one_test_per="joint", sets=RECOMMENDED, needs=("motions",))
_VALUES = (
    "limit:",
    "physics:lowerLimit",
    "physics:upperLimit",
    "physics:coneAngle",
    "physics:minDistance",
    "physics:maxDistance",
    "physics:break",
    "physics:axis",
    "physics:jointEnabled",
    "physics:excludeFromArticulation",
)


def check(context: Context) -> Iterator[Check]:
    for joint in context.stage.joints:
        if not joint.on_stage:
            continue
        properties = {"joint": joint.path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(joint.path, reason, properties)
            continue
        # With a value ignored, the other complaints would be about its fallback.
        causes = list(context.mistyped(joint, *_VALUES)) or [
            *rejected_limits(context, joint),
            *_unapplied_limits(context, joint),
            *_weakness(context, joint),
        ]
        yield RULE.judge(joint.path, causes, {"joint": joint}, properties)


def rejected_limits(context: Context, joint: Joint) -> Iterator[Cause]:
    """Yield a cause for each limit that an engine rejects or ignores."""
    for axis, limit in context.stage.motions[joint.path].limits.items():
        if complaint := _complaint(joint, axis, limit):
            fault, cure = complaint
            attribute = {
                "spherical": "physics:coneAngle0Limit",
                "distance": "physics:minDistance",
                "generic": f"limit:{axis}:physics:low",
            }.get(joint.kind, "physics:lowerLimit")
            yield context.bad_value(joint, attribute, f"{shown(joint.path)} {fault}", cure)


def _complaint(joint: Joint, axis: str, limit: Limit) -> tuple[str, str] | None:
    """Return what is wrong with one limit, and the cure."""
    low, high = limit
    if math.isnan(low) or math.isnan(high):
        return f"has a {axis} limit that is not a number", "Give it a number, or remove it."
    if joint.kind == "spherical":
        cone = f"has cone angles of {low:g} and {high:g} degrees"
        cure = "Set both above 0 and below 180, or both to -1 for no cone."
        if min(limit) < 0 <= max(limit):
            return f"{cone}: one negative angle makes the engine ignore both", cure
        if min(limit) == 0 or max(limit) >= 180:
            return f"{cone}, which PhysX rejects", cure
    elif joint.kind == "generic":
        if axis not in GENERIC_AXES:
            cure = f"Name one of {', '.join(GENERIC_AXES)}."
            return f"has a PhysicsLimitAPI:{axis}, which engines ignore", cure
    elif joint.kind == "distance":
        if low > high >= 0:
            return f"has a minDistance of {low:g}, above its maxDistance of {high:g}", "Swap them."
    elif low > high and math.isfinite(low) and math.isfinite(high):
        cure = "Swap them. To lock the joint, make them equal."
        return f"has a lowerLimit of {low:g}, above its upperLimit of {high:g}", cure
    return None


def _unapplied_limits(context: Context, joint: Joint) -> Iterator[Cause]:
    if axes := context.stage.motions[joint.path].unapplied_limits:
        yield context.missing_api(
            joint,
            f"limit:{axes[0]}:physics:low",
            [f"PhysicsLimitAPI:{axis}" for axis in axes],
            f"{shown(joint.path)} has limits on {', '.join(axes)} that engines ignore",
        )


def _weakness(context: Context, joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    strengthen = "Give it a positive value, or remove it for a joint that never breaks."
    for attribute, strength in joint.breaks.items():
        if not strength >= 0:
            headline = f"{name} has a physics:{attribute} of {strength:g}: no valid strength"
            yield context.bad_value(joint, f"physics:{attribute}", headline, strengthen)
    if not (reason := why_it_wont_hold(joint)):
        return
    if 0 in joint.breaks.values():
        cure = strengthen
    elif joint.kind == "distance":
        cure = "Set physics:maxDistance."
    else:
        cure = "Lock or limit its translations with PhysicsLimitAPI, or remove the joint."
    yield Cause(f"{name} holds nothing: {reason}", [cure])
