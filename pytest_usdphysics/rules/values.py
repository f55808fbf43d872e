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
from ..model.edits import Fix
from ..model.engines import ENGINES, PHYSX, Engine
from ..model.mechanism import PHYSICS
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
    speeds = {shown(body.path): math.hypot(*body.velocity) for body in bodies}
    if fast := [f"{name} at {v:.3g} m/s" for name, v in speeds.items() if v > _FASTEST_START]:
        yield (
            f"A physics:velocity starts {some(fast, 3)}. If the file was saved during a "
            "simulation, remove it."
        )
    if slippery and PHYSX in context.settings.engine:
        yield (
            "There is a physics:dynamicFriction but no physics:staticFriction on "
            f"{some([*map(context.named, slippery)], 3)}. Set that to at least the same value."
        )


def _causes(context: Context, prim: FaultyPrim) -> Iterator[Cause]:
    by_api: dict[str, list[BadValue]] = {}
    for bad in prim.values:
        if bad.fault == "api":
            by_api.setdefault(_row(bad).api(instance_in(bad.attribute)), []).append(bad)
        else:
            yield _cause(context, prim, bad)._replace(harms=bad.harms)
    for api, values in by_api.items():
        yield _missing_api(context, prim, api, values)


def _missing_api(context: Context, prim: FaultyPrim, api: str, values: Sequence[BadValue]) -> Cause:
    harms = [engine for engine in ENGINES if any(engine in bad.harms for bad in values)]
    first, names = values[0], some([printable(bad.attribute) for bad in values])
    if api == "MaterialBindingAPI":
        names = "a physics material"
    headline = f"{shown(prim.path)} has {names} without {printable(api)}"
    effect = f"{_who(harms, 'ignore')} {'it' if len(values) == 1 else 'them'}."
    cause = context.missing_api(Prim(prim.path, first.at), first.attribute, [api], headline, effect)
    return cause._replace(harms=harms)


def _cause(context: Context, prim: FaultyPrim, bad: BadValue) -> Cause:
    row, name, subject = _row(bad), printable(bad.attribute), shown(prim.path)
    place = Prim(prim.path, bad.at)
    keys = (bad.attribute, row.quantity, row.schema)
    effect = next((_EFFECTS[key] for key in keys if key in _EFFECTS), "")

    def cause(headline: str, *sentences: str) -> Cause:
        advice = " ".join(filter(None, sentences))
        return context.bad_value(place, bad.attribute, headline, advice, rests_on="a value")

    if bad.fault == "type":
        fixes = []
        if bad.meant is not None:
            edits = context.setting(place, bad.attribute, row.type_name, bad.meant)
            fixes.append(Fix("retype", "keep the value, in the right type", edits))
        return cause(
            f"{subject} has its {name} as {printable(bad.type_name)}, not {row.type_name}",
            "" if bad.meant is None else _ignoring_type(bad),
            f"Write it as `{row.type_name} {name}`.",
        )._replace(fixes=fixes)
    if bad.fault == "unbound":
        return cause(
            f"{subject} has {name}, but no physics material",
            "Both engines take that value only from a material. Move it to a Material with",
            "PhysicsMaterialAPI, and name that in the collider's material:binding:physics.",
        )._replace(rests_on="subtrees")
    if bad.fault.endswith("target"):
        what, cure = _broken_target(bad, row)
        broken = cause(f"{subject} names {shown(bad.value)} as its {name}, {what}", effect, cure)
        involves = [prim.path, bad.value]
        return broken if bad.fault == "dropped target" else _if_loaded(broken, involves)
    headline = f"{subject} has a {name} of {_written(bad.value)}"
    if bad.fault == "token":
        likely = closest(bad.value, row.tokens, 0.6)
        guess = f'Did you mean "{likely}"?' if likely else ""
        return cause(headline, effect, f"It must be one of {', '.join(row.tokens)}.", guess)
    if bad.fault == "default":
        literal = f"That is USD's default, but {_who(bad.harms, 'take')} it literally."
        return cause(headline, literal, "Remove it, and the engine uses its own default.")
    effect = effect if FINITE.holds(bad.value) else ""
    return cause(headline, effect, f"It must be {row.range.words}.")


def _ignoring_type(bad: BadValue) -> str:
    who = _who(bad.harms, "ignore") if len(bad.harms) == 1 else "Newton, like USD's parser, ignores"
    return f"{who} a value of the wrong type."


def _broken_target(bad: BadValue, row: Attribute) -> tuple[str, str]:
    if bad.fault == "dropped target":
        return (
            "which lies outside what the reference brings in",
            "USD drops such a target. Move that prim below the one that is referenced.",
        )
    if bad.fault == "wrong target":
        found = printable(bad.type_name) or "prim without a type"
        return f"which is a {found}", f"It must be a {row.target_type}."
    cure = f"Did you mean {shown(bad.meant)}?" if bad.meant else "Correct it, or remove it."
    return "but the stage has no such prim", cure


def _if_loaded(cause: Cause, prims: Sequence[str]) -> Cause:
    """A layer that is missing at one of these prims could be the reason."""
    return cause._replace(rests_on="prims", involves=prims)


def _row(bad: BadValue) -> Attribute:
    return next(row for row in attributes_named(bad.attribute) if row.schema == bad.schema)


def _who(engines: Sequence[Engine], verb: str) -> str:
    names = " and ".join(engine.title for engine in engines)
    return f"{names} {verb}{'s' * (len(engines) == 1)}"


def _written(value: object) -> str:
    if isinstance(value, str):
        return f'"{printable(value)}"'
    return vector(value) if isinstance(value, Sequence) else f"{value:g}"


RULE = StageRule(
    name="values",
    one_test_per="prim with such a value, or else stage",
    sets=STRICT,
    needs=(*PHYSICS, _FINDINGS.name),
    check=check,
)
