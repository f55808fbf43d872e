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
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import ENGINES, Engine
from ..model.odd_values import OddPrim, OddValue
from ..model.paths import Prim
from ..model.vendors import Attribute, attributes_named, instance_in
from ..model.vendors.rows import FINITE
from ..text import closest, printable, shown, some, vector
from .shared.context import Context
from .shared.rule import STRICT, StageRule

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


def check(context: Context) -> Iterator[Check]:
    for prim in context.stage.odd_values:
        yield RULE.judge(prim.path, _causes(context, prim), {"prim": prim}, {"prim": prim.path})
    if not context.stage.odd_values:
        yield RULE.passed("", {})


def _causes(context: Context, prim: OddPrim) -> Iterator[Cause]:
    by_api: dict[str, list[OddValue]] = {}
    for odd in prim.values:
        if odd.fault == "api":
            by_api.setdefault(_row(odd).api(instance_in(odd.attribute)), []).append(odd)
        else:
            yield _cause(context, prim, odd)._replace(harms=odd.harms)
    for api, values in by_api.items():
        yield _missing_api(context, prim, api, values)


def _missing_api(context: Context, prim: OddPrim, api: str, values: Sequence[OddValue]) -> Cause:
    harms = [engine for engine in ENGINES if any(engine in odd.harms for odd in values)]
    first, names = values[0], some([printable(odd.attribute) for odd in values])
    if api == "MaterialBindingAPI":
        names = "a physics material"
    headline = f"{shown(prim.path)} has {names} without {printable(api)}"
    effect = f"{_who(harms, 'ignore')} {'it' if len(values) == 1 else 'them'}."
    cause = context.missing_api(Prim(prim.path, first.at), first.attribute, [api], headline, effect)
    return cause._replace(harms=harms)


def _cause(context: Context, prim: OddPrim, odd: OddValue) -> Cause:
    row, name, subject = _row(odd), printable(odd.attribute), shown(prim.path)
    place = Prim(prim.path, odd.at)
    keys = (odd.attribute, row.quantity, row.schema)
    effect = next((_EFFECTS[key] for key in keys if key in _EFFECTS), "")

    def cause(headline: str, *sentences: str) -> Cause:
        advice = " ".join(filter(None, sentences))
        return context.bad_value(place, odd.attribute, headline, advice, rests_on="a value")

    if odd.fault == "type":
        fixes = []
        if odd.meant is not None:
            edits = context.setting(place, odd.attribute, row.type_name, odd.meant)
            fixes.append(Fix("retype", "keep the value, in the right type", edits))
        return cause(
            f"{subject} has its {name} as {printable(odd.type_name)}, not {row.type_name}",
            "" if odd.meant is None else _ignoring_type(odd),
            f"Write it as `{row.type_name} {name}`.",
        )._replace(fixes=fixes)
    if odd.fault == "unbound":
        return cause(
            f"{subject} has {name}, but no physics material",
            "Both engines take that value only from a material. Move it to a Material with",
            "PhysicsMaterialAPI, and name that in the collider's material:binding:physics.",
        )._replace(rests_on="subtrees")
    if odd.fault.endswith("target"):
        what, cure = _broken_target(odd, row)
        broken = cause(f"{subject} names {shown(odd.value)} as its {name}, {what}", effect, cure)
        involves = [prim.path, odd.value]
        return broken if odd.fault == "dropped target" else _if_loaded(broken, involves)
    headline = f"{subject} has a {name} of {_written(odd.value)}"
    if odd.fault == "token":
        likely = closest(odd.value, row.tokens, 0.6)
        guess = f'Did you mean "{likely}"?' if likely else ""
        return cause(headline, effect, f"It must be one of {', '.join(row.tokens)}.", guess)
    if odd.fault == "default":
        literal = f"That is USD's default, but {_who(odd.harms, 'take')} it literally."
        return cause(headline, literal, "Remove it, and the engine uses its own default.")
    effect = effect if FINITE.holds(odd.value) else ""
    return cause(headline, effect, f"It must be {row.range.words}.")


def _ignoring_type(odd: OddValue) -> str:
    who = _who(odd.harms, "ignore") if len(odd.harms) == 1 else "Newton, like USD's parser, ignores"
    return f"{who} a value of the wrong type."


def _broken_target(odd: OddValue, row: Attribute) -> tuple[str, str]:
    if odd.fault == "dropped target":
        return (
            "which lies outside what the reference brings in",
            "USD drops such a target. Move that prim below the one that is referenced.",
        )
    if odd.fault == "wrong target":
        found = printable(odd.type_name) or "prim without a type"
        return f"which is a {found}", f"It must be a {row.target_type}."
    cure = f"Did you mean {shown(odd.meant)}?" if odd.meant else "Correct it, or remove it."
    return "but the stage has no such prim", cure


def _if_loaded(cause: Cause, prims: Sequence[str]) -> Cause:
    """A layer that is missing at one of these prims could be the reason."""
    return cause._replace(rests_on="prims", involves=prims)


def _row(odd: OddValue) -> Attribute:
    return next(row for row in attributes_named(odd.attribute) if row.schema == odd.schema)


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
    needs=("odd_values",),
    check=check,
)
