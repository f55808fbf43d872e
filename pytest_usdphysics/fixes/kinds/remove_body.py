"""`remove-body`: a prim is no body any more, and the body above it has its mass."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...model.edits import Assignment, CannotFix, Change, Fix, rounded
from ...model.facts import BODY_API, COLLISION_API, MASS_API
from ...model.paths import ancestors, is_within
from ...usd.editing.live_stage import LiveStage
from ...usd.editing.masses import Lump, combined

_MASS, _DENSITY, _CENTRE = "physics:mass", "physics:density", "physics:centerOfMass"
_INERTIA, _AXES = "physics:diagonalInertia", "physics:principalAxes"
_CENTRED_SHAPES = ("Cube", "Sphere", "Cylinder", "Capsule")


def remove_body(fix: Fix, stage: LiveStage) -> list[Change]:
    body, *heirs = fix.prims
    removal = Change(body, remove_apis=(BODY_API,))
    colliders = _colliders(stage, body)
    if not heirs:
        if colliders:
            raise CannotFix(f"the colliders of <{body}> would be left standing in the world")
        if _number(stage, body, _MASS):
            raise CannotFix(f"the mass of <{body}> would be lost")
        return [removal]
    (heir,) = heirs
    adds_colliders = not _number(stage, heir, _MASS)  # engines then add up its colliders
    if adds_colliders and _keeps_its_mass(stage, body, heir, colliders):
        return [removal]
    is_given = any(
        _number(stage, p, name) for p in (body, *colliders) for name in (_MASS, _DENSITY)
    )
    if not (adds_colliders or is_given or any(map(stage.material_density, colliders))):
        return [removal]  # the heir's mass is that of the whole: the file gives no other
    lumps = [*_lumps(stage, heir), *_lumps(stage, body)]
    if len({bool(lump.inertia) for lump in lumps}) > 1:
        raise _cannot_add_up(f"only one of <{heir}> and <{body}> has an inertia")
    total = combined(stage, heir, lumps)
    values = [
        Assignment(_MASS, "float", rounded([total.mass])[0]),
        Assignment(_CENTRE, "point3f", rounded(total.centre)),
    ]
    if total.inertia:
        values.append(Assignment(_INERTIA, "float3", tuple(map(float, total.inertia))))
        values.append(Assignment(_AXES, "quatf", rounded(total.axes)))
    apis = () if stage.has_api(heir, MASS_API) else (MASS_API,)
    given_up = stage.authored(body, _MASS, _DENSITY, _CENTRE, _INERTIA, _AXES)
    return [
        removal._replace(
            removals=tuple(value.name for value in given_up),
            remove_apis=(BODY_API, *(s for s in stage.schemas(body) if s.endswith("MassAPI"))),
        ),
        Change(heir, tuple(values), add_apis=apis, beside=(heir, BODY_API)),
    ]


def _keeps_its_mass(stage: LiveStage, body: str, heir: str, colliders: Sequence[str]) -> bool:
    """Tell whether the colliders weigh in the heir what they weigh now."""
    if colliders != [body] and any(_number(stage, body, name) for name in (_MASS, _DENSITY)):
        return False
    return not _number(stage, heir, _DENSITY) or all(
        _number(stage, collider, _MASS) or _number(stage, collider, _DENSITY)
        for collider in colliders
    )


def _lumps(stage: LiveStage, body: str) -> list[Lump]:
    """Return a body's mass as the file gives it. What engines estimate can't be added up."""
    colliders = _colliders(stage, body)
    if not _number(stage, body, _MASS):
        return [_lump(stage, collider, [collider]) for collider in colliders]
    return [_lump(stage, body, colliders)]


def _lump(stage: LiveStage, prim: str, colliders: Sequence[str]) -> Lump:
    if not (mass := _number(stage, prim, _MASS)):
        raise _cannot_add_up(f"the mass of <{prim}> is left to the engine")
    centre = stage.value(prim, _CENTRE, (math.inf,))
    inertia, axes = stage.value(prim, _INERTIA, ()), stage.value(prim, _AXES, ())
    lump = Lump(prim, mass, centre, inertia if any(inertia) else ())
    lump = lump._replace(axes=axes) if any(axes) else lump
    if all(map(math.isfinite, centre)):
        return lump
    if not colliders:
        return lump._replace(centre=(0, 0, 0))
    if len(colliders) > 1 or stage.type_of(colliders[0]) not in _CENTRED_SHAPES:
        raise _cannot_add_up(f"the centre of mass of <{prim}> is left to the engine")
    return lump._replace(centre=combined(stage, prim, [Lump(colliders[0], 1, (0, 0, 0))]).centre)


def _cannot_add_up(why: str) -> CannotFix:
    return CannotFix(f"{why}, so we can't add up the two bodies. The fix add-joint keeps both")


def _number(stage: LiveStage, prim: str, name: str) -> float:
    """Return a mass or a density; 0 if there is none that counts."""
    is_applied = stage.has_api(prim, MASS_API)
    return float(stage.value(prim, name, 0)) if is_applied else 0


def _colliders(stage: LiveStage, body: str) -> list[str]:
    """Return the prims that make colliders of the body's shapes: those, or groups above them."""
    paths = {path for shape in stage.shapes_below(body) for path in (shape, *ancestors(shape))}
    return [
        path
        for path in sorted(paths)
        if is_within(path, body) and stage.has_api(path, COLLISION_API)
    ]
