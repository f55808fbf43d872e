"""Engines pass over a value that they can't use, most often in silence. This rule checks the values
of UsdPhysics, PhysX, Newton and MuJoCo that no other rule is about.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Shoulder" {
     rel physics:body1 = </Robot/Arm>
-    uniform token physics:axis = "y"
+    uniform token physics:axis = "Y"
 }
```

| Engine | Fails on |
|---|---|
| Any | A value without its API schema, such as a friction or a mimic's leader |
| Any | A wrong type or token, such as `double physics:dynamicFriction` |
| Any | A value outside its physical range, such as a negative friction or armature |
| Any | A missing target: a material, a simulation owner, a filtered pair, an actuator's joint |
| Any | Friction on a body or a collider that has no physics material |
| PhysX | A gravity direction whose length is not 1; a magnitude of `-inf`; a speed limit of 0 |
| Newton | A collider without `MaterialBindingAPI`, also if its material is bound further up |

A value that only one engine reads fails only where that engine is named. The rule looks at enabled
bodies, joints and colliders, their materials, and at scenes, collision groups and actuators. Of the
instances that share their colliders and material, it names the first.

These pass: attributes that it doesn't know, values that equal their default, and a vendor's number
in another type of number, which both engines convert. So do Isaac Sim's `physxJoint:jointFriction`
and `physxJoint:maxJointVelocity`, whatever they are: PhysX has dropped that schema for
`PhysxJointAxisAPI`, and ignores them.

It warns of a body that starts at over 1 m/s, and under PhysX of a material that has a dynamic
friction but no static one.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..model.checks import Cause, Check
from ..model.engines import ENGINES, PHYSX, Engine
from ..model.mechanism import PHYSICS
from ..model.parts import Mistyped
from ..model.paths import Prim, Source
from ..model.stage import Extra
from ..text import printable, shown, some
from .rule import STRICT, Context, StageRule

_FASTEST_START = 1  # in m/s


class BadValue(NamedTuple):
    """It has a `fault`, or it is `mistyped`, or it has a `missing_api`."""

    attribute: str
    at: Source | None  # where it is authored
    harms: Sequence[Engine]
    fault: str = ""  # continues a sentence that starts with the prim
    advice: str = ""
    mistyped: Mistyped | None = None
    missing_api: str = ""
    rests_on: Literal["a value", "prims", "subtrees"] = "a value"  # as in a Cause
    target: str = ""  # the prim that it names


class Findings(NamedTuple):
    faulty: Sequence[tuple[Prim, Sequence[BadValue]]]  # sorted by path
    slippery: Sequence[Prim]  # materials with a dynamic friction, but no static one


_FINDINGS = Extra("rules.values_reader:read_findings", Findings)


def check(context: Context) -> Iterator[Check]:
    findings = _FINDINGS.of(context.stage)
    first, *others = [
        RULE.judge(prim.path, _causes(context, prim, values), {"prim": prim}, {"prim": prim.path})
        for prim, values in findings.faulty
    ] or [RULE.judge("")]
    yield first._replace(warnings=list(_warnings(context, findings.slippery)))
    yield from others


def _warnings(context: Context, slippery: Sequence[Prim]) -> Iterator[str]:
    bodies = (body for body in context.mechanism.bodies.values() if body.is_dynamic)
    speeds = ((body.path, math.hypot(*body.velocity)) for body in bodies)
    if fast := [f"{shown(path)} starts at {v:.3g} m/s" for path, v in speeds if v > _FASTEST_START]:
        yield f"{some(fast, 3)}. If it was saved during a simulation, remove physics:velocity."
    if slippery and PHYSX in context.settings.engine:
        yield (
            "There is a physics:dynamicFriction but no physics:staticFriction on "
            f"{context.named(*slippery)}. Set that to at least the same value."
        )


def _causes(context: Context, prim: Prim, values: Sequence[BadValue]) -> Iterator[Cause]:
    name = shown(prim.path)
    by_api: dict[str, list[BadValue]] = {}
    for bad in values:
        place = Prim(prim.path, bad.at)
        if bad.missing_api:
            by_api.setdefault(bad.missing_api, []).append(bad)
        elif bad.mistyped:
            yield context.wrong_type(place, bad.mistyped, bad.advice)._replace(harms=bad.harms)
        else:
            cause = context.bad_value(place, bad.attribute, f"{name} {bad.fault}", bad.advice)
            involves = [prim.path, bad.target] if bad.target else ()
            yield cause._replace(harms=bad.harms, rests_on=bad.rests_on, involves=involves)
    for api, ignored in by_api.items():
        harms = [engine for engine in ENGINES if any(engine in bad.harms for bad in ignored)]
        names = some([printable(bad.attribute) for bad in ignored])
        names = "a physics material" if api == "MaterialBindingAPI" else names
        headline = f"{name} has {names} without {printable(api)}"
        effect = f"{engines_that(harms, 'ignore')} {'it' if len(ignored) == 1 else 'them'}."
        place, attribute = Prim(prim.path, ignored[0].at), ignored[0].attribute
        yield context.missing_api(place, attribute, [api], headline, effect)._replace(harms=harms)


def engines_that(engines: Sequence[Engine], verb: str) -> str:
    names = " and ".join(engine.title for engine in engines)
    return f"{names} {verb}{'s' * (len(engines) == 1)}"


RULE = StageRule(name="values", sets=STRICT, needs=(*PHYSICS, _FINDINGS.name), check=check)
