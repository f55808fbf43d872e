"""Engines reject or silently ignore some limits, and the joint then moves freely, locks or breaks.

```diff
 def Xform "Torso" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Waist" {
     rel physics:body1 = </Robot/Torso>
-    float physics:lowerLimit = 45
-    float physics:upperLimit = -45
+    float physics:lowerLimit = -45
+    float physics:upperLimit = 45
 }
```

| Engine | Joint | Fails on |
|---|---|---|
| Any | Revolute, prismatic | A lower limit above the upper one |
| Any | Spherical | One negative cone angle, which disables both; an angle of 0, or of 180 or more |
| Any | Distance | A minimum above the maximum; no maximum |
| Any | Generic | No limit or drive on translation; limits without their API; an unknown axis |
| Any | Any | A break force or torque of 0 or less; a limit that is NaN; a value of the wrong type |
| PhysX | Any | A limit on one side only, except on a hinge outside any articulation |
| Newton | Spherical | Any cone |
| Newton | Generic | An axis without `PhysicsLimitAPI`, which Newton welds |

A limit beyond ±1e15 is none, and PhysX accepts it as the open side of a range. A generic joint to
the world needs no limits when the articulation's root is on it or on an ancestor: both engines then
pin the base. Equal limits lock a joint in PhysX, and warn under Newton, whose 1.8 refuses them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import NEWTON, PHYSX
from ..model.mechanism import PHYSICS
from ..model.parts import GENERIC_AXES, TRANSLATIONS, Axis, Joint
from ..text import shown
from .near_misses import why_it_wont_hold
from .rule import RECOMMENDED, Context, StageRule, why_unjudged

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
    for joint in context.mechanism.joints.values():
        if not joint.on_stage:
            continue
        properties = {"joint": joint.path}
        if reason := why_unjudged(joint):
            yield RULE.skipped(joint.path, reason, properties)
            continue
        # With a value ignored, the other complaints would be about its fallback.
        causes = list(context.mistyped(joint, *_VALUES)) or [
            *rejected_limits(context, joint),
            *_one_sided(context, joint),
            *_unapplied_limits(context, joint),
            *_weakness(context, joint),
        ]
        causes = causes or list(_dropped_by_newton(context, joint))
        yield RULE.judge(joint.path, causes, {"joint": joint}, properties, _equal(context, joint))


def rejected_limits(context: Context, joint: Joint) -> Iterator[Cause]:
    """Yield a cause for each limit that an engine rejects or ignores."""
    name = shown(joint.path)
    for axis in joint.unknown_limits:
        headline = f"{name} has a PhysicsLimitAPI:{axis}, which engines ignore"
        cure = f"Name one of {', '.join(GENERIC_AXES)}."
        yield context.bad_value(joint, f"limit:{axis}:physics:low", headline, cure)
    for names in dict.fromkeys(_limit_names(joint, each) for each in joint.axes):
        none = (-1, -1) if joint.kind in ("spherical", "distance") else (-math.inf, math.inf)
        low, high = map(functools.partial(context.mechanism.written, joint), names, none)
        if complaint := _complaint(joint, names, low, high):
            fault, cure = complaint
            yield context.bad_value(joint, names[0], f"{name} {fault}", cure)


def _limit_names(joint: Joint, axis: Axis) -> tuple[str, str]:
    return {
        "spherical": ("physics:coneAngle0Limit", "physics:coneAngle1Limit"),
        "distance": ("physics:minDistance", "physics:maxDistance"),
        "generic": (f"limit:{axis.name}:physics:low", f"limit:{axis.name}:physics:high"),
    }.get(joint.kind, ("physics:lowerLimit", "physics:upperLimit"))


def _complaint(
    joint: Joint, names: tuple[str, str], low: float, high: float
) -> tuple[str, str] | None:
    """Return what is wrong with a limit's two values, as they are written, and the cure."""
    if math.isnan(low) or math.isnan(high):
        name = names[0] if math.isnan(low) else names[1]
        return f"has a {name} that is not a number", "Give it a number, or remove it."
    if joint.kind == "spherical":
        cone = f"has cone angles of {low:g} and {high:g} degrees"
        cure = "Set both above 0 and below 180, or both to -1 for no cone."
        if min(low, high) < 0 <= max(low, high):
            return f"{cone}: one negative angle makes the engine ignore both", cure
        if min(low, high) == 0 or max(low, high) >= 180:
            return f"{cone}, which is no cone", f"Outside an articulation PhysX drops it. {cure}"
    elif joint.kind == "distance":
        if low > high >= 0:
            return f"has a minDistance of {low:g}, above its maxDistance of {high:g}", "Swap them."
    elif joint.kind != "generic" and low > high and math.isfinite(low) and math.isfinite(high):
        cure = "Swap them. To lock the joint, make it a PhysicsFixedJoint."
        return f"has a lowerLimit of {low:g}, above its upperLimit of {high:g}", cure
    return None


def _one_sided(context: Context, joint: Joint) -> Iterator[Cause]:
    if joint.kind == "revolute" and not context.mechanism.is_articulated(joint):
        return
    for axis in (axis for axis in joint.axes if axis.is_half_open):
        names, (low, high) = _limit_names(joint, axis), context.limits(axis)
        name, bound = (names[0], low) if math.isfinite(low) else (names[1], high)
        yield context.bad_value(
            joint,
            name,
            f"{shown(joint.path)} is limited on one side only: its {name} is {bound:g}",
            "PhysX logs an error. In an articulation it locks the joint, and elsewhere it drops "
            f"the limit. Give it a finite {names[0]} and {names[1]}, or neither.",
            harms=(PHYSX,),
        )


def _dropped_by_newton(context: Context, joint: Joint) -> Iterator[Cause]:
    name, mechanism = shown(joint.path), context.mechanism
    if joint.cone and min(joint.cone) >= 0:
        yield context.bad_value(
            joint,
            "physics:coneAngle0Limit",
            f"{name} has cone limits, which Newton ignores",
            "The link swings freely there. Use a generic joint with limits on its rotations.",
            harms=(NEWTON,),
        )
    if (
        joint.kind != "generic"
        or not mechanism.is_articulated(joint)
        or mechanism.fixes_base(joint)
    ):
        return
    if axes := [axis.name for axis in joint.free_axes if not axis.has_limit_api]:
        apis = ", ".join(f'"PhysicsLimitAPI:{axis}"' for axis in axes)
        yield Cause(
            f"{name} leaves {', '.join(axes)} free by having no PhysicsLimitAPI there",
            [f"Newton welds such an axis, in silence. Add {apis} to its apiSchemas."],
            at=joint.source,
            harms=(NEWTON,),
        )


def _equal(context: Context, joint: Joint) -> Iterator[str]:
    is_simple = joint.kind in ("revolute", "prismatic")
    if NEWTON in context.settings.engine and is_simple and joint.axes[0].low == joint.axes[0].high:
        yield (
            f"{context.named(joint)} has equal limits, which Newton 1.8 refuses. To lock it, "
            "make it a PhysicsFixedJoint."
        )


def _unapplied_limits(context: Context, joint: Joint) -> Iterator[Cause]:
    if axes := joint.unapplied_limits:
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
            written = context.mechanism.written(joint, f"physics:{attribute}")
            headline = f"{name} has a physics:{attribute} of {written:g}, which is no strength"
            yield context.bad_value(joint, f"physics:{attribute}", headline, strengthen)
    if not (reason := why_it_wont_hold(joint)):
        return
    if 0 in joint.breaks.values():
        yield Cause(f"{name} holds nothing: {reason}", [strengthen])
    elif not context.mechanism.fixes_base(joint):
        yield Cause(f"{name} holds nothing: {reason}", list(_how_to_hold(context, joint)))
        yield from context.mistyped(joint, "drive:")


def _how_to_hold(context: Context, joint: Joint) -> Iterator[str]:
    if joint.kind == "distance":
        yield "Set physics:maxDistance to a finite length."
        return
    if "linear" in joint.ignored_drives:
        yield "USD drops a `linear` drive on a generic joint. Name it transX, transY or transZ."
    if any(axis.has_limit_api for axis in joint.axes if axis.name in TRANSLATIONS):
        yield "A limit that is infinite or beyond ±1e15 is no limit."
    if any(end.is_world for end in joint.ends):
        yield "In PhysX the body falls. To pin it to the world, make this a PhysicsFixedJoint."
        return
    effect = "Its bodies drift apart in PhysX."
    if context.mechanism.is_articulated(joint):
        effect = context.effects(
            physx="In an articulation PhysX makes it a ball joint.", newton="Newton welds it."
        )
    yield f"{effect} Make it a PhysicsFixedJoint, or lock its translations with PhysicsLimitAPI."


RULE = StageRule(
    name="joint-limits",
    one_test_per="joint",
    sets=RECOMMENDED,
    needs=PHYSICS,
    check=check,
)
