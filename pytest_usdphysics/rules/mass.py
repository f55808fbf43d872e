"""A body's mass properties are ones that a real object could have. Engines replace others with
defaults, in silence or with a line in a log.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
     float physics:mass = 2
-    float3 physics:diagonalInertia = (0.01, 0.01, 0.1)
+    float3 physics:diagonalInertia = (0.01, 0.1, 0.1)
 }
```

| Engine | Fails on |
|---|---|
| Any | A mass, density or moment of inertia that is negative or not finite |
| Any | Such values without `PhysicsMassAPI`, or of the wrong type |
| Any | Some moments zero but not all; the largest over 1.01 times the sum of the others |
| Any | The centre over 10, or the radius of gyration over 100, diagonals of the colliders away |
| Any | No mass and no collider, behind a joint that moves |
| PhysX | No mass and no collider, anywhere; `principalAxes` that are no unit quaternion |

Mass may come from a collider, a disabled one too, or from a density on its physics material. A mass
of 0 beside a collider means "compute it".
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check, Located
from ..model.engines import PHYSX
from ..model.facts import MASS_API, Body
from ..model.optional_facts import Box, Collider, Mass, bounds_of
from ..text import shown, vector
from .shared.context import Context, body_properties
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="mass",
    one_test_per="dynamic body",
    sets=STRICT,
    needs=("masses", "colliders", "poses"),
    needs_bodies=True,
    simready="RB.007, RB.011",
)
_INERTIA, _AXES, _CENTRE = (
    "physics:diagonalInertia",
    "physics:principalAxes",
    "physics:centerOfMass",
)
_VALUES = ("physics:mass", "physics:density", _INERTIA, _AXES, _CENTRE)
_FLAGS = ("physics:rigidBodyEnabled", "physics:kinematicEnabled")
_TRIANGLE_SLACK = 1.01  # a thin plate is on the limit, and exporters round
_FARTHEST_CENTRE, _WIDEST_GYRATION = 10, 100  # in diagonals of the body's colliders
_UNIT_SLACK = 0.01


def check(context: Context) -> Iterator[Check]:
    for body in context.stage.bodies:
        if body.is_dynamic:
            yield RULE.judge(
                body.path, _causes(context, body), {"body": body}, body_properties(body.path)
            )


def _causes(context: Context, body: Body) -> Iterator[Cause]:
    mass, colliders = context.stage.masses[body.path], context.stage.colliders[body.path]
    causes = [*context.mistyped(body, *_FLAGS), *_bad_values(context, body, mass)]
    for collider in colliders:
        if collider.path != body.path:
            causes += _bad_values(context, collider, collider.mass)
    for material in dict.fromkeys(each.material for each in colliders if each.material):
        causes += _invalid(context, material, "density", material.density)
    if causes:  # what follows from them would only distract
        yield from causes
    elif box := bounds_of(colliders):
        yield from _out_of_proportion(context, body, mass, box)
    elif not mass.mass and not any(collider.mass.mass for collider in colliders):
        yield _massless(context, body)


def _bad_values(context: Context, prim: Located, mass: Mass) -> Iterator[Cause]:
    yield from context.mistyped(prim, *_VALUES)
    if not mass.is_applied:
        values = {
            "physics:mass": mass.mass,
            "physics:density": mass.density,
            _INERTIA: any(mass.inertia),
        }
        if authored := [name for name, value in values.items() if value]:
            headline = f"{shown(prim.path)} has {', '.join(authored)} without {MASS_API}"
            effect = "Both engines ignore that, and take the colliders' volume at 1000 kg/m³."
            cause = context.missing_api(prim, authored[0], [MASS_API], headline, effect)
            yield cause._replace(involves=[prim.path])
        return
    yield from _invalid(context, prim, "mass", mass.mass)
    yield from _invalid(context, prim, "density", mass.density)
    yield from _bad_inertia(context, prim, mass)
    if any(mass.axes) and not abs((length := math.hypot(*mass.axes)) - 1) <= _UNIT_SLACK:
        yield context.bad_value(
            prim,
            _AXES,
            f"The principalAxes of {shown(prim.path)} have a length of {length:.4g}, not 1",
            "PhysX rejects them, and the centre of mass with them. Normalise the quaternion.",
            harms=(PHYSX,),
            rests_on="a value",
        )


def _invalid(context: Context, prim: Located, name: str, value: float) -> Iterator[Cause]:
    if not 0 <= value < math.inf:
        yield context.bad_value(
            prim,
            f"physics:{name}",
            f"{shown(prim.path)} has a {name} of {value:g}",
            "Neither engine uses it: they fall back on the colliders' volume, or on defaults. "
            "Give it a finite value above 0.",
            rests_on="a value",
        )


def _bad_inertia(context: Context, prim: Located, mass: Mass) -> Iterator[Cause]:
    small, middle, large = sorted(mass.inertia)
    if not all(0 <= moment < math.inf for moment in mass.inertia):
        fault = "a moment is negative or not finite"
        effect = "Newton drops the inertia. PhysX takes the absolute value, or (1, 1, 1)."
    elif large and not small:
        fault = "some moments are zero, but not all"
        effect = "No solid has such an inertia, and engines replace or reject it."
    elif large > _TRIANGLE_SLACK * (small + middle):
        fault = f"the largest moment is {large / (small + middle):.3g} times the sum of the others"
        effect = "No solid has such an inertia. PhysX simulates it as it is, and Newton changes it."
    else:
        return
    moments = f"({', '.join(f'{moment:.6g}' for moment in mass.inertia)})"
    yield context.bad_value(
        prim,
        _INERTIA,
        f"{shown(prim.path)} has an inertia of {moments}: {fault}",
        f"{effect} Correct it, or remove it to have it computed from the colliders.",
        rests_on="a value",
    )


def _out_of_proportion(context: Context, body: Body, mass: Mass, box: Box) -> Iterator[Cause]:
    diagonal = math.hypot(*box.size)
    if not diagonal > 0:
        return
    cure = f"Its colliders are {diagonal:.3g} across. Check the value's units, or remove it."
    colliders, scale = context.stage.colliders[body.path], context.stage.poses[body.path].scale
    on_body = [value * factor for value, factor in zip(mass.centre, scale, strict=False)]
    holders: list[tuple[Located, Mass, Sequence[float]]] = [(body, mass, on_body)]
    holders += [(c, c.mass, c.centre_of_mass) for c in colliders if c.mass.is_applied]
    heaviest = mass.mass or _most_mass(mass, colliders)
    for prim, values, centre in holders:
        name, distance = shown(prim.path), math.dist(centre, box.centre) if centre else 0
        if distance > _FARTHEST_CENTRE * diagonal:
            yield context.bad_value(
                prim,
                _CENTRE,
                f"The centre of mass of {name}, {vector(values.centre)}, lies "
                f"{distance / diagonal:,.0f} times its size away",
                f"Both engines swing it about that point, and its drives barely move it. {cure}",
                rests_on="subtrees",
            )
        radius = math.sqrt(max(values.inertia) / heaviest) if heaviest else 0
        if radius > _WIDEST_GYRATION * diagonal:
            yield context.bad_value(
                prim,
                _INERTIA,
                f"The inertia of {name} is that of a body {radius / diagonal:,.0f} times its size",
                f"Its radius of gyration is {radius:.3g}, so in both engines it barely turns. "
                + cure,
                rests_on="subtrees",
            )


def _most_mass(of_body: Mass, colliders: Sequence[Collider]) -> float:
    """Weigh the colliders as if they filled their boxes. Return 0 if one has no mass given."""
    masses = []
    for each in colliders:
        density = each.mass.density or of_body.density or (each.material and each.material.density)
        volume = math.prod(each.box.size) if each.box else 0
        masses.append(each.mass.mass or (density or 0) * volume)
    return sum(masses) if all(mass > 0 for mass in masses) else 0


def _massless(context: Context, body: Body) -> Cause:
    mechanism, headline = context.mechanism, f"{shown(body.path)} has no mass and no collider"
    parent = mechanism.piece_of(body.path).parents[body.path]
    anchor = mechanism.anchors.get(body.path)
    holders = mechanism.neighbours[body.path][parent] if parent else [anchor] if anchor else []
    moving = [j for j in holders if j.kind != "fixed" and not mechanism.fixes_base(j)]
    cure = f"Give it {MASS_API} with a physics:mass, or a collider."
    if moving:
        effect = "PhysX gives it 1 kg, and Newton refuses the robot."
        advice = [f"It moves on {context.named(moving[0])}. {effect} {cure}"]
        return Cause(headline, advice, rests_on="subtrees")
    advice = [f"PhysX gives it 1 kg. {cure} If it is only a frame, make it a plain Xform."]
    return Cause(headline, advice, harms=(PHYSX,), rests_on="subtrees")
