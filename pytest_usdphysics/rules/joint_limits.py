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

import functools
import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.engines import NEWTON, PHYSX
from ..model.mechanism import PHYSICS
from ..model.parts import GENERIC_AXES, TRANSLATIONS, Joint
from ..text import shown
from .near_misses import why_it_wont_hold
from .rule import RECOMMENDED, Context, StageRule, why_unjudged

_LIMITS = ("limit:", "physics:lowerLimit", "physics:upperLimit", "physics:coneAngle")
_OTHERS = ("minDistance", "maxDistance", "break", "axis", "jointEnabled", "excludeFromArticulation")
_VALUES = (*_LIMITS, *(f"physics:{name}" for name in _OTHERS))  # how their names start
_STRENGTHEN = "Give it a value above 0, or remove the value for a joint that never breaks."


def check(context: Context) -> Iterator[Check]:
    for joint in context.mechanism.joints.values():
        if joint.on_stage:
            causes, warnings = _causes(context, joint), _equal_limits(context, joint)
            yield RULE.judge_joint(joint, causes, why_unjudged(joint), warnings=warnings)


def _causes(context: Context, joint: Joint) -> Iterator[Cause]:
    if mistyped := context.mistyped(joint, *_VALUES):
        yield from mistyped  # with a value ignored, other complaints would be about its fallback
        return
    causes = [*rejected_limits(context, joint), *_unapplied(context, joint), *_weak(context, joint)]
    yield from causes or _dropped_by_newton(context, joint)
    yield from _one_sided(context, joint)


def rejected_limits(context: Context, joint: Joint) -> Iterator[Cause]:
    """Yield a cause for each limit that an engine rejects or ignores."""
    name = shown(joint.path)
    for axis in joint.unknown_limits:
        headline = f"{name} has a PhysicsLimitAPI:{axis}, which engines ignore"
        cure = f"Name one of {', '.join(GENERIC_AXES)}."
        yield context.bad_value(joint, f"limit:{axis}:physics:low", headline, cure)
    for names in dict.fromkeys(map(joint.limit_names, joint.axes)):
        none = (-1, -1) if joint.kind in ("spherical", "distance") else (-math.inf, math.inf)
        low, high = map(functools.partial(context.mechanism.written, joint), names, none)
        for fault, cure in _complaints(joint, names, low, high):
            yield context.bad_value(joint, names[0], f"{name} {fault}", cure)


def _complaints(
    joint: Joint, names: tuple[str, str], low: float, high: float
) -> Iterator[tuple[str, str]]:
    """Yield what is wrong with a limit's two values, as they are written, and the cure."""
    if math.isnan(low) or math.isnan(high):
        name = names[0] if math.isnan(low) else names[1]
        yield f"has a {name} that is not a number", "Give it a number, or remove it."
    elif joint.kind == "spherical":
        cone = f"has cone angles of {low:g} and {high:g} degrees"
        cure = f"Set {' and '.join(names)} above 0 and below 180, or both to -1 for no cone."
        if min(low, high) < 0 <= max(low, high):
            yield f"{cone}: one negative angle makes the engine ignore both", cure
        elif min(low, high) == 0 or max(low, high) >= 180:
            yield f"{cone}, which is no cone", f"Outside an articulation PhysX drops it. {cure}"
    elif joint.kind == "distance":
        if low > high >= 0:
            yield f"has a minDistance of {low:g}, above its maxDistance of {high:g}", "Swap them."
    elif joint.kind != "generic" and math.inf > low > high > -math.inf:
        cure = "Swap them. To lock the joint, make it a PhysicsFixedJoint."
        yield f"has a lowerLimit of {low:g}, above its upperLimit of {high:g}", cure


def _one_sided(context: Context, joint: Joint) -> Iterator[Cause]:
    if joint.kind == "revolute" and not context.mechanism.is_articulated(joint):
        return
    for axis in (axis for axis in joint.axes if axis.is_half_open):
        names = joint.limit_names(axis)
        low, high = context.in_file_units(axis, axis.low, axis.high)
        name, bound = (names[0], low) if math.isfinite(low) else (names[1], high)
        headline = f"{shown(joint.path)} is limited on one side only: its {name} is {bound:g}"
        advice = (
            "PhysX logs an error. In an articulation it locks the joint, and elsewhere it drops "
            f"the limit. Give it a finite {names[0]} and {names[1]}, or neither."
        )
        yield context.bad_value(joint, name, headline, advice, harms=(PHYSX,))


def _dropped_by_newton(context: Context, joint: Joint) -> Iterator[Cause]:
    name, mechanism = shown(joint.path), context.mechanism
    if joint.cone and min(joint.cone) >= 0:
        headline = f"{name} has cone limits, which Newton ignores"
        advice = "The link swings freely there. Use a PhysicsJoint with limits on its rotations."
        yield context.bad_value(joint, "physics:coneAngle0Limit", headline, advice, harms=(NEWTON,))
    axes = [a.name for a in joint.free_axes if joint.kind == "generic" and not a.has_limit_api]
    if axes and mechanism.is_articulated(joint) and not mechanism.fixes_base(joint):
        apis = ", ".join(f'"PhysicsLimitAPI:{axis}"' for axis in axes)
        headline = f"{name} has no PhysicsLimitAPI on {', '.join(axes)}, so Newton locks that"
        advice = f"In USD such an axis is free. To keep it so, add {apis} to its apiSchemas."
        yield Cause(headline, [advice], at=joint.source, harms=(NEWTON,))


def _equal_limits(context: Context, joint: Joint) -> Iterator[str]:
    is_locked = joint.kind in ("revolute", "prismatic") and joint.limits[0] == joint.limits[1]
    if is_locked and NEWTON in context.settings.engine:
        cure = "To lock it, make it a PhysicsFixedJoint."
        yield f"{context.named(joint)} has equal limits, which Newton 1.8 refuses. {cure}"


def _unapplied(context: Context, joint: Joint) -> Iterator[Cause]:
    if axes := joint.unapplied_limits:
        headline = f"{shown(joint.path)} has limits on {', '.join(axes)} without PhysicsLimitAPI"
        apis, effect = [f"PhysicsLimitAPI:{axis}" for axis in axes], "Both engines ignore them."
        yield context.missing_api(joint, f"limit:{axes[0]}:physics:low", apis, headline, effect)


def _weak(context: Context, joint: Joint) -> Iterator[Cause]:
    name = shown(joint.path)
    for attribute in (f"physics:{key}" for key, value in joint.breaks.items() if not value >= 0):
        written = context.mechanism.written(joint, attribute)
        headline = f"{name} has a {attribute} of {written:g}, which is no strength"
        yield context.bad_value(joint, attribute, headline, _STRENGTHEN)
    headline = f"The joint {name} holds nothing: {why_it_wont_hold(joint)}"
    if 0 in joint.breaks.values():
        yield Cause(headline, [_STRENGTHEN])
    elif joint.lets_drift and not context.mechanism.fixes_base(joint):
        yield Cause(headline, list(_how_to_hold(context, joint)))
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
        physx = "In an articulation PhysX makes it a ball joint."
        effect = context.effects(physx=physx, newton="Newton welds it.")
    yield f"{effect} Make it a PhysicsFixedJoint, or lock its translations with PhysicsLimitAPI."


RULE = StageRule(name="joint-limits", sets=RECOMMENDED, needs=PHYSICS, check=check)
