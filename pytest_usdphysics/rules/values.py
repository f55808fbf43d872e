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

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ..model.attributes import FINITE, Attribute
from ..model.checks import Cause, Check
from ..model.engines import ENGINES, PHYSX, Engine
from ..model.mechanism import PHYSICS
from ..model.parts import Mistyped
from ..model.paths import Prim, Source
from ..model.stage import Extra
from ..model.vendors import attributes_named, instance_in
from ..text import closest, printable, shown, some, vector
from .rule import STRICT, Context, StageRule

# What comes of a fault, where that is more than the loss of the one value. The keys are schemas,
# attributes and quantities.
_EFFECTS = {
    "PhysicsMaterialAPI": "PhysX drops the whole material, and uses its default friction.",
    "physics:density": "",
    "MaterialBindingAPI": "The colliders get the engine's default friction.",
    "physics:axis": "Both engines take it for X.",
    "physics:gravityDirection": "PhysX multiplies gravity by its length.",
    "physics:simulationOwner": "PhysX leaves the prim out of the simulation.",
    "physics:filteredPairs": "So it keeps no two prims from colliding.",
    "velocity limit": "In an articulation, PhysX holds the joint still.",
}

_FASTEST_START = 1  # in m/s

Fault = Literal[
    "api",  # its schema is not applied
    "type",
    "token",
    "range",
    "default",  # it is the default, written out, and an engine takes that literally
    "missing target",
    "dropped target",  # USD drops one that lies outside what a reference brings in
    "wrong target",  # a prim of another type
    "unbound",  # it is a material's value, on a prim that is not used as a material
]


class BadValue(NamedTuple):
    attribute: str
    schema: str  # its name in the vendors' table
    fault: Fault
    harms: Sequence[Engine]
    value: Any = None  # a plain value, or a target's path
    type_name: str = ""  # the wrong type of the value or of the target
    meant: Any = None  # the value in the right type, or the target that it most likely means
    at: Source | None = None  # where it is authored


class FaultyPrim(NamedTuple):
    path: str
    source: Source | None
    values: Sequence[BadValue]


class Findings(NamedTuple):
    faulty: Sequence[FaultyPrim]  # sorted by path
    slippery: Sequence[Prim]  # materials with a dynamic friction, but no static one


_FINDINGS = Extra("rules.values_reader:read_findings", Findings)


def check(context: Context) -> Iterator[Check]:
    findings = _FINDINGS.of(context.stage)
    first, *others = [
        RULE.judge(prim.path, _causes(context, prim), {"prim": prim}, {"prim": prim.path})
        for prim in findings.faulty
    ] or [RULE.passed("", {})]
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


def _causes(context: Context, prim: FaultyPrim) -> Iterator[Cause]:
    by_api: dict[str, list[BadValue]] = {}
    for bad in prim.values:
        if bad.fault == "api":
            by_api.setdefault(_row(bad).api(instance_in(bad.attribute)), []).append(bad)
        else:
            yield _cause(context, Prim(prim.path, bad.at), bad)._replace(harms=bad.harms)
    for api, values in by_api.items():
        harms = [engine for engine in ENGINES if any(engine in bad.harms for bad in values)]
        names = some([printable(bad.attribute) for bad in values])
        names = "a physics material" if api == "MaterialBindingAPI" else names
        headline = f"{shown(prim.path)} has {names} without {printable(api)}"
        effect = f"{_who(harms, 'ignore')} {'it' if len(values) == 1 else 'them'}."
        place, attribute = Prim(prim.path, values[0].at), values[0].attribute
        yield context.missing_api(place, attribute, [api], headline, effect)._replace(harms=harms)


def _cause(context: Context, prim: Prim, bad: BadValue) -> Cause:
    row, name, value = _row(bad), printable(bad.attribute), bad.value
    effect = next((_EFFECTS[k] for k in (name, row.quantity, row.schema) if k in _EFFECTS), "")

    def cause(fault: str, *advice: str) -> Cause:
        headline, paragraph = f"{shown(prim.path)} {fault}", " ".join(filter(None, advice))
        return context.wrong_value(prim, bad.attribute, headline, paragraph)

    if bad.fault == "type":
        who = _who(bad.harms, "ignore") if len(bad.harms) == 1 else "Newton, like USD, ignores"
        effect = "" if bad.meant is None else f"{who} a value of the wrong type."
        mistyped = Mistyped(bad.attribute, bad.type_name, row.type_name, bad.meant)
        return context.wrong_type(prim, mistyped, effect)
    if bad.fault == "unbound":
        advice = (
            "Both engines take that value only from a material. Move it to a Material with "
            "PhysicsMaterialAPI, and name that in the collider's material:binding:physics."
        )
        return cause(f"has {name}, but no physics material", advice)._replace(rests_on="subtrees")
    if bad.fault.endswith("target"):
        what, cure = _broken_target(bad, row)
        broken = cause(f"names {shown(value)} as its {name}, {what}", effect, cure)
        # A missing layer could have brought the target, or given it its type.
        if_loaded = broken._replace(rests_on="prims", involves=[prim.path, value])
        return broken if bad.fault == "dropped target" else if_loaded
    if bad.fault == "token":
        guess = f'Did you mean "{likely}"?' if (likely := closest(value, row.tokens, 0.6)) else ""
        must = f"It must be one of {', '.join(row.tokens)}."
        return cause(f'has a {name} of "{printable(value)}"', effect, must, guess)
    numbers = [float(f"{n:.7g}") for n in value] if isinstance(value, Sequence) else []
    fault = f"has a {name} of {vector(numbers) if numbers else f'{value:g}'}"
    if bad.fault == "default":
        literal = f"That is USD's default, but {_who(bad.harms, 'take')} it literally."
        return cause(fault, literal, "Remove it, and the engine uses its own default.")
    return cause(fault, effect if FINITE.holds(value) else "", f"It must be {row.range.words}.")


def _broken_target(bad: BadValue, row: Attribute) -> tuple[str, str]:
    if bad.fault == "dropped target":
        cure = "USD drops such a target. Move that prim below the one that is referenced."
        return "which lies outside what the reference brings in", cure
    if bad.fault == "wrong target":
        found = printable(bad.type_name) or "prim without a type"
        return f"which is a {found}", f"It must be a {row.target_type}."
    cure = f"Did you mean {shown(bad.meant)}?" if bad.meant else "Correct the target, or remove it."
    return "but the stage has no such prim", cure


def _row(bad: BadValue) -> Attribute:
    return next(row for row in attributes_named(bad.attribute) if row.schema == bad.schema)


def _who(engines: Sequence[Engine], verb: str) -> str:
    names = " and ".join(engine.title for engine in engines)
    return f"{names} {verb}{'s' * (len(engines) == 1)}"


RULE = StageRule(
    name="values",
    one_test_per="prim with such a value, or else stage",
    sets=STRICT,
    needs=(*PHYSICS, _FINDINGS.name),
    check=check,
)
