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
| Any | On a [prop](#colliders): a radius of gyration over 3 times what its box allows |
| Any | On a prop: a mass that makes its box denser than 200,000 kg/m³, or lighter than 0.01 |
| Any | A mass on a part of the body that is no collider, if the body has none itself |
| Any | No mass and no collider, on a body that can move and has no mass welded to it |
| PhysX | The same with a mass welded to it; `principalAxes` that are no unit quaternion |
| PhysX | An inertia with neither axes nor a centre, where the colliders lie askew in the body |
| Newton | No mass but that of disabled colliders |

Mass may come from a collider, or from a density on its physics material. A mass of 0 beside a
collider means "compute it". A body that is welded to the world needs no mass, and only warns.
Many files are drawn in metres but say centimetres, so a prop's density fails only if it is absurd
on both readings.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ..model.checks import Cause, Check, Located
from ..model.engines import NEWTON, PHYSX
from ..model.geometry import (
    ORIGIN,
    Box,
    MassProperties,
    box_around,
    combined,
    cross,
    dot,
    plus,
    times,
)
from ..model.mechanism import SHAPES
from ..model.parts import MASS_API, Body, Collider, Mass
from ..text import shown, vector
from .rule import STRICT, Context, StageRule, size_in_words

T = TypeVar("T")

_INERTIA, _AXES, _CENTRE = (
    "physics:diagonalInertia",
    "physics:principalAxes",
    "physics:centerOfMass",
)
_VALUES = ("physics:mass", "physics:density", _INERTIA, _AXES, _CENTRE)
_FLAGS = ("physics:rigidBodyEnabled", "physics:kinematicEnabled")
_TRIANGLE_SLACK = 1.01  # a thin plate is on the limit, and exporters round
_FARTHEST_CENTRE, _WIDEST_GYRATION = 10, 100  # in diagonals of the body's colliders
_SMALLEST_BODY = 0.01  # in metres: a sensor or a marker counts as this large
_UNIT_SLACK = 0.01
_WIDEST_PROP_GYRATION = 3  # in distances from the centre of mass to the box's farthest corner
_PROP_DENSITIES = (0.01, 200_000)  # in kg/m³, of the box around it
_OSMIUM, _AIR = 22_600, 1.2
_THINNEST = 0.001  # in metres: a sheet counts as this thick
_MOST_ASKEW = 0.1  # a product of inertia, as a share of the moment beside it


def check(context: Context) -> Iterator[Check]:
    welds = _Welds(context)
    for body in context.mechanism.bodies.values():
        if not body.is_dynamic:
            continue
        causes, warnings = list(_causes(context, body, welds)), []
        if not (causes or _has_mass(body)):
            warnings = [f"{context.named(body)} has no mass. That is safe only while it is fixed."]
        yield RULE.judge(body.path, causes, {"body": body}, {"body": body.path}, warnings)


class _Welds:
    """What is true of all the bodies that fixed joints make one, worked out once for each group."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.is_fixed = self._by_group(self._any_is_fixed)
        self.mass = self._by_group(lambda bodies: sum(body.mass.mass for body in bodies))
        self.has_mass_in_newton = self._by_group(
            lambda bodies: any(_has_mass(body, in_newton=True) for body in bodies)
        )

    def _by_group(self, work_out: Callable[[Sequence[Body]], T]) -> Callable[[str], T]:
        bodies, welded_to = self._context.mechanism.bodies, self._context.mechanism.welded_to
        of_base = functools.cache(
            lambda base: work_out([bodies[b] for b in welded_to(base).parents])
        )
        return lambda body: of_base(welded_to(body).base)

    def _any_is_fixed(self, bodies: Sequence[Body]) -> bool:
        mechanism = self._context.mechanism
        anchors = filter(None, (mechanism.anchors.get(body.path) for body in bodies))
        return any(body.kinematic for body in bodies) or any(
            joint.kind == "fixed" or mechanism.fixes_base(joint) for joint in anchors
        )


def _causes(context: Context, body: Body, welds: _Welds) -> Iterator[Cause]:
    mass, colliders = body.mass, body.colliders
    causes = [*context.mistyped(body, *_FLAGS), *_bad_values(context, body, mass)]
    for collider in colliders:
        if collider.path != body.path:
            causes += _bad_values(context, collider, collider.mass)
    for material in dict.fromkeys(each.material for each in colliders if each.material):
        causes += _invalid(context, material, "density")
    for part in body.ignored_masses:
        headline = f"{shown(part.path)} has a mass or density, but is neither a body nor a collider"
        cure = f"Both engines ignore it there. Move it to the body {shown(body.path)}."
        causes.append(context.bad_value(part, "physics:mass", headline, cure, rests_on="subtrees"))
    if causes:  # what follows from them would only distract
        yield from causes
        return
    if context.mechanism.is_prop(body.path):
        causes = [*_prop_density(context, body), *_prop_inertia(context, body)]
    if box := box_around(collider.box for collider in colliders):
        told = {cause.attribute for cause in causes}
        others = _out_of_proportion(context, body, box, welds.mass(body.path))
        causes += [cause for cause in others if cause.attribute not in told]
    yield from causes or _inertia_askew(context, body)
    if not _has_mass(body, in_newton=True) and not welds.is_fixed(body.path):
        yield from _massless(context, body, welds.has_mass_in_newton(body.path))


def _has_mass(body: Body, *, in_newton: bool = False) -> bool:
    """PhysX weighs disabled colliders too."""
    colliders = [each for each in body.colliders if each.enabled or not in_newton]
    return bool(body.mass.mass or any(c.box or c.mass.mass for c in colliders))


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
    yield from _invalid(context, prim, "mass")
    yield from _invalid(context, prim, "density")
    yield from _bad_inertia(context, prim)
    if any(mass.axes) and not abs((length := math.hypot(*mass.axes)) - 1) <= _UNIT_SLACK:
        yield context.bad_value(
            prim,
            _AXES,
            f"The principalAxes of {shown(prim.path)} have a length of {length:.4g}, not 1",
            "PhysX rejects them, and the centre of mass with them. Normalise the quaternion.",
            harms=(PHYSX,),
            rests_on="a value",
        )


def _invalid(context: Context, prim: Located, name: str) -> Iterator[Cause]:
    value = context.mechanism.written(prim, f"physics:{name}", 0.0)
    if not 0 <= value < math.inf:
        yield context.bad_value(
            prim,
            f"physics:{name}",
            f"{shown(prim.path)} has a {name} of {value:g}",
            "Neither engine uses it: they fall back on the colliders' volume, or on defaults. "
            "Give it a finite value above 0.",
            rests_on="a value",
        )


def _bad_inertia(context: Context, prim: Located) -> Iterator[Cause]:
    inertia = context.mechanism.written(prim, _INERTIA, ORIGIN)
    small, middle, large = sorted(inertia)
    if not all(0 <= moment < math.inf for moment in inertia):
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
    moments = f"({', '.join(f'{moment:.6g}' for moment in inertia)})"
    yield context.bad_value(
        prim,
        _INERTIA,
        f"{shown(prim.path)} has an inertia of {moments}: {fault}",
        f"{effect} Correct it, or remove it to have it computed from the colliders.",
        rests_on="a value",
    )


def _out_of_proportion(context: Context, body: Body, box: Box, welded: float) -> Iterator[Cause]:
    """`welded` is the mass of the body and of all that is welded to it, where that is given."""
    if not (across := box.diagonal) > 0:
        return
    diagonal = max(across, _SMALLEST_BODY)
    cure = "Check the value's units, or remove it."
    holders: list[Body | Collider] = [body, *(c for c in body.colliders if c.mass.is_applied)]
    own = body.mass.mass or _most_mass(body.mass, body.colliders)
    heaviest = max(own, welded) if own else 0
    for prim in holders:
        name, centre, size = shown(prim.path), prim.mass.centre, size_in_words([across])
        distance = math.dist(centre, box.centre) if centre else 0
        if distance > _FARTHEST_CENTRE * diagonal:
            yield context.bad_value(
                prim,
                _CENTRE,
                f"The centre of mass of {name}, "
                f"{vector(context.mechanism.written(prim, _CENTRE))}, lies "
                f"{size_in_words([distance])} from its colliders, which are {size} across",
                f"Both engines swing it about that point, and its drives barely move it. {cure}",
                rests_on="subtrees",
            )
        radius = math.sqrt(max(prim.mass.inertia) / heaviest) if heaviest else 0
        if radius > _WIDEST_GYRATION * diagonal:
            yield context.bad_value(
                prim,
                _INERTIA,
                f"The inertia of {name} is that of a body {radius / across:,.0f} times its size, "
                f"which is {size}",
                f"In both engines it barely turns. {cure}",
                rests_on="subtrees",
            )


def _prop_density(context: Context, body: Body) -> Iterator[Cause]:
    mass, box = body.mass.mass, box_around([body.box, body.drawn_box])
    if not (mass and body.box and box and math.isfinite(box.diagonal)):
        return
    density, in_metres = (
        mass / math.prod(max(side / unit, _THINNEST) for side in box.size)
        for unit in (1, context.mechanism.units.usable.meters)
    )
    lightest, densest = _PROP_DENSITIES
    if lightest < density < densest or lightest < in_metres < densest:
        return
    if density > lightest:
        verdict = f"{density:,.0f} kg/m³, {density / _OSMIUM:,.0f} times the densest metal"
        slip = "the mass is in grams, or the shapes are scaled too small"
    else:
        verdict = f"{density:.2g} kg/m³, {_AIR / density:,.0f} times lighter than air"
        slip = "the shapes are in centimetres or millimetres, and read as metres"
    yield context.bad_value(
        body,
        "physics:mass",
        f"{shown(body.path)} has {mass:g} kg in a box of {size_in_words(box.size)}, which is "
        f"{verdict}",
        f"Most often {slip}. Correct its physics:mass, or its size.",
        rests_on="subtrees",
    )


def _prop_inertia(context: Context, body: Body) -> Iterator[Cause]:
    """No body's radius of gyration is larger than the distance to its farthest point."""
    mass, box = body.mass, box_around([body.box, body.drawn_box])
    if not (mass.mass and box and 0 < box.diagonal < math.inf):
        return
    reach = max(math.dist(mass.centre or box.centre, corner) for corner in box.corners)
    most = mass.mass * reach**2
    if max(mass.inertia) > _WIDEST_PROP_GYRATION**2 * most:
        yield context.bad_value(
            body,
            _INERTIA,
            f"{shown(body.path)} has an inertia of {max(mass.inertia):.3g} kg m², but "
            f"{mass.mass:g} kg in a box of {size_in_words(box.size)} can have at most {most:.2g}",
            "In both engines it barely turns. Most often the value is a placeholder, or in other "
            f"units. Remove {_INERTIA} to have it computed from the colliders.",
            rests_on="subtrees",
        )


def _inertia_askew(context: Context, body: Body) -> Iterator[Cause]:
    """With neither axes nor a centre, PhysX takes the principal axes of the colliders."""
    moments = body.mass.inertia
    if not any(moments) or any(body.mass.axes) or body.mass.centre:
        return
    inertia = combined(_as_solid_box(c) for c in body.colliders if c.edges).inertia
    for a, b in itertools.combinations(range(3), 2):
        # Boxes only stand in for the shapes, so a slight product of inertia says nothing.
        if not abs(inertia[a][b]) > _MOST_ASKEW * max(inertia[a][a], inertia[b][b]):
            continue
        turn = math.atan2(2 * abs(inertia[a][b]), abs(inertia[a][a] - inertia[b][b])) / 2
        product = abs(moments[a] - moments[b]) * math.sin(2 * turn) / 2
        if product > _MOST_ASKEW * max(moments[a], moments[b]):
            yield context.bad_value(
                body,
                _INERTIA,
                f"{shown(body.path)} has an inertia without {_AXES}, and colliders that lie about "
                f"{math.degrees(turn):.0f} degrees askew",
                "PhysX turns the inertia to the colliders' axes, and Newton doesn't. If it is "
                f"meant along the body's axes, add `quatf {_AXES} = (1, 0, 0, 0)`.",
                harms=(PHYSX,),
                rests_on="subtrees",
            )
            return


def _as_solid_box(collider: Collider) -> MassProperties:
    corner, *edges = collider.edges
    volume = abs(dot(edges[0], cross(edges[1], edges[2])))
    # A box has the inertia of six equal masses, two on each of its axes, an edge's length apart.
    centre = functools.reduce(plus, (times(edge, 0.5) for edge in edges), corner)
    ends = (plus(centre, times(edge, side)) for edge in edges for side in (-0.5, 0.5))
    return combined(MassProperties(volume / 6, end) for end in ends)


def _most_mass(of_body: Mass, colliders: Sequence[Collider]) -> float:
    """Weigh the colliders as if they filled their boxes. Return 0 if one has no mass given."""
    masses = []
    for each in colliders:
        density = each.mass.density or of_body.density or (each.material and each.material.density)
        volume = math.prod(each.box.size) if each.box else 0
        masses.append(each.mass.mass or (density or 0) * volume)
    return sum(masses) if all(mass > 0 for mass in masses) else 0


def _massless(context: Context, body: Body, carries_mass: bool) -> Iterator[Cause]:
    name, refusal = shown(body.path), "Newton refuses a body that can move and has no mass."
    cure = f"Give it {MASS_API} with a physics:mass, or a collider."
    if _has_mass(body):
        if not carries_mass:
            headline = f"{name} has no mass but that of disabled colliders"
            advice = [f"Those weigh nothing in Newton. {refusal} {cure}"]
            yield Cause(headline, advice, harms=(NEWTON,), rests_on="subtrees")
        return
    headline, physx = f"{name} has no mass and no collider", "PhysX gives it 1 kg."
    if body.colliders:
        headline = f"{name} has no mass, and USD can't measure its colliders to find one"
    if carries_mass:
        advice = [f"{physx} {cure} If it is only a frame, make it a plain Xform."]
        yield Cause(headline, advice, harms=(PHYSX,), rests_on="subtrees")
    else:
        effect = context.effects(physx=physx, newton=refusal)
        yield Cause(headline, [f"{effect} {cure}"], rests_on="subtrees")


RULE = StageRule(
    name="mass",
    one_test_per="dynamic body",
    sets=STRICT,
    needs=SHAPES,
    needs_bodies=True,
    simready="RB.007, RB.011",
    check=check,
)
