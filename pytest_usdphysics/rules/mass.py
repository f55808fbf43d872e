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
| Any | A mass on a part of the body that is no collider, if the body has none itself |
| Any | No mass and no collider, on a body that can move and has no mass welded to it |
| PhysX | The same with a mass welded to it; `principalAxes` that are no unit quaternion |
| Newton | No mass but that of disabled colliders |

Mass may come from a collider, or from a density on its physics material. A mass of 0 beside a
collider means "compute it". A body that is welded to the world needs no mass, and only warns.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from ..model.checks import Cause, Check, Located
from ..model.engines import NEWTON, PHYSX
from ..model.facts import MASS_API, Body
from ..model.optional_facts import Box, Collider, Mass, bounds_of
from ..text import shown, vector
from .shared.context import Context
from .shared.rule import STRICT, StageRule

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


def check(context: Context) -> Iterator[Check]:
    welds = _Welds(context)
    for body in context.stage.bodies:
        if not body.is_dynamic:
            continue
        causes, warnings = list(_causes(context, body, welds)), []
        if not (causes or _has_mass(context, body.path)):
            warnings = [f"{context.named(body)} has no mass. That is safe only while it is fixed."]
        yield RULE.judge(body.path, causes, {"body": body}, {"body": body.path}, warnings)


class _Welds:
    """What is true of all the bodies that fixed joints make one, worked out once for each group."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.is_fixed = self._by_group(self._any_is_fixed)
        self.mass = self._by_group(lambda bodies: sum(context.stage.masses[b].mass for b in bodies))
        self.has_mass_in_newton = self._by_group(
            lambda bodies: any(_has_mass(context, body, in_newton=True) for body in bodies)
        )

    def _by_group(self, work_out: Callable[[Collection[str]], T]) -> Callable[[str], T]:
        welded_to = self._context.mechanism.welded_to
        of_base = functools.cache(lambda base: work_out(welded_to(base).parents))
        return lambda body: of_base(welded_to(body).base)

    def _any_is_fixed(self, bodies: Collection[str]) -> bool:
        mechanism = self._context.mechanism
        anchors = filter(None, map(mechanism.anchors.get, bodies))
        return any(mechanism.bodies[body].kinematic for body in bodies) or any(
            joint.kind == "fixed" or mechanism.fixes_base(joint) for joint in anchors
        )


def _causes(context: Context, body: Body, welds: _Welds) -> Iterator[Cause]:
    mass, colliders = context.stage.masses[body.path], context.stage.colliders[body.path]
    causes = [*context.mistyped(body, *_FLAGS), *_bad_values(context, body, mass)]
    for collider in colliders:
        if collider.path != body.path:
            causes += _bad_values(context, collider, collider.mass)
    for material in dict.fromkeys(each.material for each in colliders if each.material):
        causes += _invalid(context, material, "density", material.density)
    for part in context.stage.ignored_masses.get(body.path, ()):
        headline = f"{shown(part.path)} has a mass or density, but is neither a body nor a collider"
        cure = f"Both engines ignore it there. Move it to the body {shown(body.path)}."
        causes.append(context.bad_value(part, "physics:mass", headline, cure, rests_on="subtrees"))
    if causes:  # what follows from them would only distract
        yield from causes
        return
    if box := bounds_of(colliders):
        yield from _out_of_proportion(context, body, box, welds.mass(body.path))
    if not _has_mass(context, body.path, in_newton=True) and not welds.is_fixed(body.path):
        yield from _massless(context, body, welds.has_mass_in_newton(body.path))


def _has_mass(context: Context, body: str, *, in_newton: bool = False) -> bool:
    """PhysX weighs disabled colliders too."""
    colliders = [each for each in context.stage.colliders[body] if each.enabled or not in_newton]
    return bool(context.stage.masses[body].mass or any(c.box or c.mass.mass for c in colliders))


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


def _out_of_proportion(context: Context, body: Body, box: Box, welded: float) -> Iterator[Cause]:
    """`welded` is the mass of the body and of all that is welded to it, where that is given."""
    mass, across = context.stage.masses[body.path], math.hypot(*box.size)
    if not (across > 0 and context.stage.meters_per_unit > 0):
        return
    diagonal = max(across, _SMALLEST_BODY / context.stage.meters_per_unit)
    cure = f"Its colliders are {across:.3g} across. Check the value's units, or remove it."
    colliders, scale = context.stage.colliders[body.path], context.stage.poses[body.path].scale
    on_body = [value * factor for value, factor in zip(mass.centre, scale, strict=False)]
    holders: list[tuple[Located, Mass, Sequence[float]]] = [(body, mass, on_body)]
    holders += [(c, c.mass, c.centre_of_mass) for c in colliders if c.mass.is_applied]
    own = mass.mass or _most_mass(mass, colliders)
    heaviest = max(own, welded) if own else 0
    for prim, values, centre in holders:
        name, distance = shown(prim.path), math.dist(centre, box.centre) if centre else 0
        if distance > _FARTHEST_CENTRE * diagonal:
            yield context.bad_value(
                prim,
                _CENTRE,
                f"The centre of mass of {name}, {vector(values.centre)}, lies "
                f"{distance / across:,.0f} times its size away",
                f"Both engines swing it about that point, and its drives barely move it. {cure}",
                rests_on="subtrees",
            )
        radius = math.sqrt(max(values.inertia) / heaviest) if heaviest else 0
        if radius > _WIDEST_GYRATION * diagonal:
            yield context.bad_value(
                prim,
                _INERTIA,
                f"The inertia of {name} is that of a body {radius / across:,.0f} times its size",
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


def _massless(context: Context, body: Body, carries_mass: bool) -> Iterator[Cause]:
    name, refusal = shown(body.path), "Newton refuses a body that can move and has no mass."
    cure = f"Give it {MASS_API} with a physics:mass, or a collider."
    if _has_mass(context, body.path):
        if not carries_mass:
            headline = f"{name} has no mass but that of disabled colliders"
            advice = [f"Those weigh nothing in Newton. {refusal} {cure}"]
            yield Cause(headline, advice, harms=(NEWTON,), rests_on="subtrees")
        return
    headline, physx = f"{name} has no mass and no collider", "PhysX gives it 1 kg."
    if context.stage.colliders[body.path]:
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
    needs=("masses", "colliders", "poses", "ignored_masses"),
    needs_bodies=True,
    simready="RB.007, RB.011",
    check=check,
)
