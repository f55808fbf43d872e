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
A prop is judged by the mass that it or all its colliders state. Many files are drawn in metres but
say centimetres, so its density fails only if it is absurd on both readings.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from ..model.checks import Cause, Check, Located
from ..model.engines import NEWTON, PHYSX
from ..model.geometry import ORIGIN, MassProperties, box_around, combined, cross, dot, plus, times
from ..model.mechanism import SHAPES, Mechanism
from ..model.parts import MASS_API, Body, Collider, Mass
from ..text import shown, vector
from .rule import STRICT, Context, StageRule, size_in_words

_MASS, _DENSITY, _CENTRE = "physics:mass", "physics:density", "physics:centerOfMass"
_INERTIA, _AXES = "physics:diagonalInertia", "physics:principalAxes"
_COMPUTE = f"Correct {_INERTIA}, or remove it to have it computed from the colliders."
_TRIANGLE_SLACK = 1.01  # a thin plate is on the limit, and exporters round
_UNIT_SLACK = 0.01
_FARTHEST_CENTRE, _WIDEST_GYRATION = 10, 100  # in diagonals of the body's colliders
_WIDEST_PROP_GYRATION = 3  # in distances from the centre of mass to the box's farthest corner
_SMALLEST_BODY = 0.01  # in metres: a sensor or a marker counts as this large
_THINNEST = 0.001  # in metres: a sheet counts as this thick
_LIGHTEST, _AIR, _OSMIUM, _DENSEST = 0.01, 1.2, 22_600, 200_000  # in kg/m³
_MOST_ASKEW = 0.1  # a product of inertia, as a share of the moment beside it


class _Welded(NamedTuple):
    """What is true of all the bodies that fixed joints make one."""

    is_fixed: bool
    mass: float  # as far as the bodies state it
    has_mass_in_newton: bool


def check(context: Context) -> Iterator[Check]:
    mechanism = context.mechanism
    welded = functools.cache(functools.partial(_welded, mechanism))
    for path, body in mechanism.bodies.items():
        if not body.is_dynamic:
            continue
        causes, warnings = list(_causes(context, body, welded(mechanism.welded_to(path).base))), []
        if not (causes or _has_mass(body)):
            warnings = [f"{context.named(body)} has no mass, which is safe only while it is fixed."]
        yield RULE.judge_body(body, causes, warnings)


def _welded(mechanism: Mechanism, base: str) -> _Welded:
    bodies = [mechanism.bodies[path] for path in mechanism.welded_to(base).parents]
    anchors = filter(None, (mechanism.anchors.get(body.path) for body in bodies))
    is_anchored = any(joint.kind == "fixed" or mechanism.fixes_base(joint) for joint in anchors)
    return _Welded(
        is_fixed=is_anchored or any(body.kinematic for body in bodies),
        mass=sum(body.mass.mass for body in bodies),
        has_mass_in_newton=any(_has_mass(body, in_newton=True) for body in bodies),
    )


def _has_mass(body: Body, *, in_newton: bool = False) -> bool:
    """PhysX weighs disabled colliders too."""
    colliders = [each for each in body.colliders if each.enabled or not in_newton]
    return bool(body.mass.mass or any(c.box or c.mass.mass for c in colliders))


def _causes(context: Context, body: Body, welded: _Welded) -> Iterator[Cause]:
    holders: list[Body | Collider] = [body, *(c for c in body.colliders if c.path != body.path)]
    causes = context.mistyped(body, "physics:rigidBodyEnabled", "physics:kinematicEnabled")
    for prim in holders:
        causes += _bad_values(context, prim, prim.mass)
    for material in dict.fromkeys(each.material for each in body.colliders if each.material):
        causes += _invalid(context, material, _DENSITY)
    for part in body.ignored_masses:
        headline = f"{shown(part.path)} has a mass or density, but is neither a body nor a collider"
        cure = f"Both engines ignore it there. Move it to the body {shown(body.path)}."
        causes.append(context.bad_value(part, _MASS, headline, cure, rests_on="subtrees"))
    yield from causes
    if not all(cause.harms for cause in causes):  # what follows from them would only distract
        return
    absurd = list(_prop_density(context, body))
    for prim in (prim for prim in holders if prim.mass.is_applied):
        absurd += _far_centre(context, body, prim)
        too_large = list(_prop_inertia(context, body, prim))
        absurd += too_large or _huge_inertia(context, body, prim, welded)
    for cause in absurd or _inertia_askew(context, body):
        yield cause._replace(rests_on="subtrees")  # all these go by the body's shapes
    if not _has_mass(body, in_newton=True) and not welded.is_fixed:
        yield from _massless(context, body, welded.has_mass_in_newton)


def _bad_values(context: Context, prim: Located, mass: Mass) -> Iterator[Cause]:
    name = shown(prim.path)
    yield from context.mistyped(prim, _MASS, _DENSITY, _INERTIA, _AXES, _CENTRE)
    if not mass.is_applied:
        values = {_MASS: mass.mass, _DENSITY: mass.density, _INERTIA: any(mass.inertia)}
        if authored := [attribute for attribute, value in values.items() if value]:
            headline = f"{name} has {', '.join(authored)} without {MASS_API}"
            effect = "Both engines ignore that, and take the colliders' volume at 1000 kg/m³."
            cause = context.missing_api(prim, authored[0], [MASS_API], headline, effect)
            yield cause._replace(involves=[prim.path])
        return
    yield from _invalid(context, prim, _MASS)
    yield from _invalid(context, prim, _DENSITY)
    yield from _bad_inertia(context, prim)
    if any(mass.axes) and not abs((length := math.hypot(*mass.axes)) - 1) <= _UNIT_SLACK:
        headline = f"The {_AXES} of {name} have a length of {length:.4g}, not 1"
        advice = "PhysX rejects them, and the centre of mass with them. Normalise the quaternion."
        yield context.wrong_value(prim, _AXES, headline, advice, harms=(PHYSX,))


def _invalid(context: Context, prim: Located, attribute: str) -> Iterator[Cause]:
    value = context.mechanism.written(prim, attribute, 0.0)
    if not 0 <= value < math.inf:
        headline = f"{shown(prim.path)} has a {attribute.removeprefix('physics:')} of {value:g}"
        advice = (
            "Neither engine uses it: they fall back on the colliders' volume, or on defaults. Set "
            f"{attribute} to a finite value above 0."
        )
        yield context.wrong_value(prim, attribute, headline, advice)


def _bad_inertia(context: Context, prim: Located) -> Iterator[Cause]:
    inertia = context.mechanism.written(prim, _INERTIA, ORIGIN)
    small, middle, large = sorted(inertia)
    if not all(0 <= moment < math.inf for moment in inertia):
        fault = f"a moment is {'negative' if all(map(math.isfinite, inertia)) else 'not finite'}"
        effect = "Newton drops the inertia. PhysX takes the absolute value, or (1, 1, 1)."
    elif large and not small:
        fault = "some moments are zero, but not all"
        effect = "No solid has such an inertia, and engines replace or reject it."
    elif large > _TRIANGLE_SLACK * (small + middle):
        fault = f"the largest moment is {large / (small + middle):.3g} times the sum of the others"
        effect = "No solid has such an inertia. PhysX simulates it as it is, and Newton changes it."
    else:
        return
    moments = ", ".join(f"{moment:.6g}" for moment in inertia)
    headline = f"{shown(prim.path)} has an inertia of ({moments}): {fault}"
    yield context.wrong_value(prim, _INERTIA, headline, f"{effect} {_COMPUTE}")


def _stated_mass(body: Body) -> float:
    """Return the body's own, or else that of its colliders if each states one. Or else 0."""
    masses = [collider.mass.mass for collider in body.colliders if collider.enabled]
    return body.mass.mass or (sum(masses) if all(masses) else 0)


def _prop_density(context: Context, body: Body) -> Iterator[Cause]:
    if not (context.mechanism.is_prop(body.path) and body.box):
        return
    mass, box = _stated_mass(body), box_around([body.box, body.drawn_box])
    if not (mass and box and math.isfinite(box.diagonal)):
        return
    density, if_in_metres = (
        mass / math.prod(max(side / unit, _THINNEST) for side in box.size)
        for unit in (1, context.mechanism.units.usable.meters)
    )
    if _LIGHTEST < density < _DENSEST or _LIGHTEST < if_in_metres < _DENSEST:
        return
    if density > _LIGHTEST:
        verdict = f"{density:,.0f} kg/m³, {density / _OSMIUM:,.0f} times the densest metal"
        slip = "the mass is in grams, or the shapes are scaled too small"
    else:
        verdict = f"{density:.2g} kg/m³, {_AIR / max(density, 1e-30):,.0f} times lighter than air"
        slip = "the shapes are in centimetres or millimetres, and read as metres"
    figures = f"{mass:g} kg in a box of {size_in_words(*box.size)}, which is {verdict}"
    advice = f"Most often {slip}. Correct its {_MASS}, or its size."
    yield context.bad_value(body, _MASS, f"{shown(body.path)} has {figures}", advice)


def _prop_inertia(context: Context, body: Body, prim: Body | Collider) -> Iterator[Cause]:
    """No body's radius of gyration is larger than the distance to its farthest point."""
    if not (context.mechanism.is_prop(body.path) and (moment := max(prim.mass.inertia))):
        return
    mass, box = _stated_mass(body), box_around([body.box, body.drawn_box])
    if not (mass and box and 0 < box.diagonal < math.inf):
        return
    reach = max(math.dist(prim.mass.centre or box.centre, corner) for corner in box.corners)
    if moment > _WIDEST_PROP_GYRATION**2 * (most := mass * reach * reach):
        headline = (
            f"{shown(prim.path)} has an inertia of {moment:.3g} kg m², but {mass:g} kg in a box of "
            f"{size_in_words(*box.size)} can have at most {most:.2g} kg m²"
        )
        effect = "It barely turns. Most often the value is a placeholder, or in other units."
        yield context.bad_value(prim, _INERTIA, headline, f"{effect} {_COMPUTE}")


def _huge_inertia(
    context: Context, body: Body, prim: Body | Collider, welded: _Welded
) -> Iterator[Cause]:
    """A link's bound is wide, since its colliders are often only tokens."""
    if not (moment := max(prim.mass.inertia)):
        return
    own, box = body.mass.mass or _most_mass(body), box_around(c.box for c in body.colliders)
    if not (own and box and box.diagonal > 0):
        return
    radius = math.sqrt(moment / max(own, welded.mass))
    if radius > _WIDEST_GYRATION * max(box.diagonal, _SMALLEST_BODY):
        headline = (
            f"The inertia of {shown(prim.path)} is that of a body {radius / box.diagonal:,.0f} "
            f"times its size, which is {size_in_words(box.diagonal)}"
        )
        advice = f"In both engines it barely turns. Most often it is in other units. {_COMPUTE}"
        yield context.bad_value(prim, _INERTIA, headline, advice)


def _most_mass(body: Body) -> float:
    """Weigh the colliders as if they filled their boxes. Return 0 if one has no mass given."""
    masses = []
    for each in body.colliders:
        of_material = each.material.density if each.material else 0
        density = each.mass.density or body.mass.density or of_material
        masses.append(each.mass.mass or density * (math.prod(each.box.size) if each.box else 0))
    return sum(masses) if all(mass > 0 for mass in masses) else 0


def _far_centre(context: Context, body: Body, prim: Body | Collider) -> Iterator[Cause]:
    box = box_around(collider.box for collider in body.colliders) if prim.mass.centre else None
    if not (box and box.diagonal > 0):
        return
    distance = math.dist(prim.mass.centre, box.centre)
    if distance > _FARTHEST_CENTRE * max(box.diagonal, _SMALLEST_BODY):
        centre, across = context.mechanism.written(prim, _CENTRE), size_in_words(box.diagonal)
        headline = (
            f"The centre of mass of {shown(prim.path)}, {vector(centre)}, lies "
            f"{size_in_words(distance)} from its colliders, which are {across} across"
        )
        advice = f"Both engines swing it about that point. Check the units of {_CENTRE}."
        yield context.bad_value(prim, _CENTRE, headline, advice)


def _inertia_askew(context: Context, body: Body) -> Iterator[Cause]:
    """With neither axes nor a centre, PhysX takes the principal axes of the colliders."""
    moments = body.mass.inertia
    if not any(moments) or any(body.mass.axes) or body.mass.centre:
        return
    inertia = combined(_as_solid_box(c) for c in body.colliders if c.edges).inertia
    for a, b in itertools.combinations(range(3), 2):
        # Boxes only stand in for the shapes, so a slight product of inertia says nothing.
        is_askew = abs(inertia[a][b]) > _MOST_ASKEW * max(inertia[a][a], inertia[b][b])
        turn = math.atan2(2 * abs(inertia[a][b]), abs(inertia[a][a] - inertia[b][b])) / 2
        product = abs(moments[a] - moments[b]) * math.sin(2 * turn) / 2
        if is_askew and product > _MOST_ASKEW * max(moments[a], moments[b]):
            headline = (
                f"{shown(body.path)} has an inertia without {_AXES}, and colliders that lie about "
                f"{math.degrees(turn):.0f} degrees askew"
            )
            advice = (
                "PhysX turns the inertia to the colliders' axes, and Newton doesn't. If it is "
                f"meant along the body's axes, add `quatf {_AXES} = (1, 0, 0, 0)`."
            )
            yield context.bad_value(body, _INERTIA, headline, advice, harms=(PHYSX,))
            return


def _as_solid_box(collider: Collider) -> MassProperties:
    corner, *edges = collider.edges
    volume = abs(dot(edges[0], cross(edges[1], edges[2])))
    # A box has the inertia of six equal masses, two on each of its axes, an edge's length apart.
    centre = functools.reduce(plus, (times(edge, 0.5) for edge in edges), corner)
    ends = (plus(centre, times(edge, side)) for edge in edges for side in (-0.5, 0.5))
    return combined(MassProperties(volume / 6, end) for end in ends)


def _massless(context: Context, body: Body, has_mass_welded_on: bool) -> Iterator[Cause]:
    name, refusal = shown(body.path), "Newton refuses a body that can move and has no mass."
    cure = f"Apply {MASS_API} and set {_MASS}, or give it a collider."
    headline, physx = f"{name} has no mass and no collider", "PhysX gives it 1 kg."
    if body.colliders:
        headline = f"{name} has no mass, and USD can't measure its colliders to find one"
    if not _has_mass(body) and has_mass_welded_on:
        advice = f"{physx} {cure} If it is only a frame, make it a plain Xform."
        yield Cause(headline, [advice], harms=(PHYSX,), rests_on="subtrees")
    elif not _has_mass(body):
        advice = f"{context.effects(physx=physx, newton=refusal)} {cure}"
        yield Cause(headline, [advice], rests_on="subtrees")
    elif not has_mass_welded_on:
        headline = f"{name} has no mass but that of disabled colliders"
        advice = f"Those weigh nothing in Newton. {refusal} {cure}"
        yield Cause(headline, [advice], harms=(NEWTON,), rests_on="subtrees")


RULE = StageRule(name="mass", sets=STRICT, needs=SHAPES, needs_bodies=True, check=check)
