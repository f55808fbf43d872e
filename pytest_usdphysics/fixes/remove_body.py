"""`remove-body`: a prim is no body any more, and the body above it, its heir, stands for both.

In each engine, the heir must get the mass, centre and inertia that the two had together, and
their colliders must keep their contacts. Where that can't be had, the fix is refused.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from pxr import Gf, UsdGeom

from ..model.edits import Assignment, CannotFix, Edit, Fix, rounded
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import NO_TURN, MassProperties, Tensor, combined
from ..model.mechanism import Mechanism
from ..model.parts import BODY_API, MASS_API, Body, Collider
from ..model.paths import nearest, parent_of
from ..model.vendors import attributes_named
from .live_stage import LiveStage, is_same

_MASS, _DENSITY, _CENTRE = "physics:mass", "physics:density", "physics:centerOfMass"
_INERTIA, _AXES = "physics:diagonalInertia", "physics:principalAxes"
_NEWTON_INERTIA, _NEWTON_API = "newton:inertia", "NewtonMassAPI"
_FILTER = "physics:filteredPairs"
# What the heir may gain.
MASS_NAMES = (_MASS, _CENTRE, _INERTIA, _AXES, _NEWTON_INERTIA, MASS_API, _NEWTON_API)

_FAMILIES = ("Physics", "Physx", "Newton", "Mjc")  # how the names of engines' schemas start
_OF_SHAPES = ("Collision", "Material", "Imageable", "Site")  # in the name of a schema
# These schemas do nothing but hold values, so only their values are compared with the heir's.
_PLAIN = (BODY_API, MASS_API, _NEWTON_API, "PhysxRigidBodyAPI", "PhysicsFilteredPairsAPI")
# Values of the heir that would change what its new colliders touch, or how.
_OF_CONTACTS = ("physics:simulationOwner", "physxRigidBody:solveContact", "physxSurfaceVelocity:")
_SAME = 1e-4  # as a share


def remove_body(fix: Fix, stage: LiveStage) -> list[Edit]:
    """Return the edit of the body that goes. `merged_mass` has that of its heir."""
    mechanism = stage.facts.mechanism
    body, *heirs = (mechanism.bodies[path] for path in fix.prims)
    if filters := stage.filters_naming(body.path):
        raise _refusal(f"<{filters[0]}> filters the contacts of <{body.path}> as a body")
    schemas, values = _own_schemas_and_values(stage, body.path)
    keeps_mass = False
    if heirs:
        (heir,) = heirs
        _refuse_other_motion(stage, body.path, heir.path)
        _refuse_other_values(stage, body.path, heir.path)
        _refuse_other_contacts(stage, body, heir)
        if _colliders_add_up(stage, body, heir):
            keeps_mass = _is_own_collider(body)
        else:
            _totals(heir, [body])  # to refuse now if they can't be had
    elif body.colliders:
        raise CannotFix(f"the colliders of <{body.path}> would be left standing in the world")
    elif body.mass.is_applied and body.mass.mass:
        raise CannotFix(f"the mass of <{body.path}> would be lost")
    # An articulation's root is as good on a plain prim above the links.
    staying = ["Articulation"] * (not heirs) + ["MassAPI"] * keeps_mass
    kept = [schema for schema in schemas if any(word in schema for word in staying)]
    kept_values = stage.values_of(body.path, kept)
    removals = tuple(value.name for value in values if value not in kept_values)
    going = tuple(schema for schema in schemas if schema not in kept)
    return [Edit(prim=body.path, removals=removals, remove_apis=going)]


def merged_mass(fixes: Sequence[Fix], stage: LiveStage) -> list[Edit]:
    """Return the edit that states the mass of these fixes' one heir, if it needs that."""
    bodies = stage.facts.mechanism.bodies
    if not (pairs := [fix.prims for fix in fixes if len(fix.prims) > 1]):
        return []
    heir, going = bodies[pairs[0][1]], [bodies[body] for body, _ in pairs]
    if all(_colliders_add_up(stage, body, heir) for body in going):
        return []
    total, in_newton = _totals(heir, going)
    meters, kilograms, _ = stage.facts.mechanism.units.usable
    centre = [x / scale / meters for x, scale in zip(total.centre, heir.scale, strict=True)]
    mass = total.mass / kilograms
    total, in_newton = (each.scaled(1 / kilograms / meters**2) for each in (total, in_newton))
    moments, axes = _principal(total.inertia)
    values = [
        Assignment(_MASS, "float", _digits([mass])[0]),
        Assignment(_CENTRE, "point3f", rounded(centre)),
        Assignment(_INERTIA, "float3", _digits(moments)),
        Assignment(_AXES, "quatf", rounded(axes)),
    ]
    apis = [MASS_API]
    if stage.has_api(heir.path, _NEWTON_API) or not _are_same(total, in_newton):
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = in_newton.inertia
        values.append(Assignment(_NEWTON_INERTIA, "double[]", _digits([xx, yy, zz, xy, xz, yz])))
        apis.append(_NEWTON_API)
    new = tuple(api for api in apis if not stage.has_api(heir.path, api))
    edit = Edit(prim=heir.path, assignments=tuple(values), add_apis=new)
    stage.refuse_to_overrule(edit)
    return [edit._replace(beside=(heir.path, BODY_API))]


def heirs_of(before: Mechanism, after: Mechanism) -> Iterator[tuple[str, bool]]:
    """Yield each body that took others in, and whether it weighs what they all did together."""
    merged: dict[str, list[Body]] = {}
    for path, body in before.bodies.items():
        if path not in after.bodies and (heir := nearest(path, after.bodies)) in before.bodies:
            merged.setdefault(heir, []).append(body)
    for heir, bodies in merged.items():
        sums = [_sum(before.bodies[heir], bodies, engine) for engine in ENGINES]
        found = [_weight(after.bodies[heir], engine) for engine in ENGINES]
        yield heir, all(map(_are_same, sums, found))


def _own_schemas_and_values(stage: LiveStage, path: str) -> tuple[list[str], list[Assignment]]:
    """Return what a prim has as a body, as opposed to what it has as a shape."""

    def is_for_shapes(schema: str) -> bool:
        return any(word in schema for word in _OF_SHAPES)

    schemas = [schema for schema in stage.schemas(path) if schema.startswith(_FAMILIES)]
    of_shape = stage.values_of(path, list(filter(is_for_shapes, schemas)))
    values = [
        value
        for value in stage.physics_values(path)
        if (
            any(not is_for_shapes(row.schema) for row in rows)
            if (rows := attributes_named(value.name))
            else value not in of_shape
        )
    ]
    return [schema for schema in schemas if not is_for_shapes(schema)], values


def _refuse_other_motion(stage: LiveStage, body: str, heir: str) -> None:
    """All that lies between the two must move with the heir, and belong to it."""
    stage.refuse_animated_poses([body])
    path = body
    while path != heir:
        xformable = UsdGeom.Xformable(stage.usd.GetPrimAtPath(path))
        if xformable and xformable.GetResetXformStack():
            raise _refusal(f"<{path}> resets its transform stack, so it won't move with <{heir}>")
        if path != body and stage.has_api(path, BODY_API):
            raise _refusal(f"the colliders of <{body}> would go to the disabled body <{path}>")
        path = parent_of(path)


def _refuse_other_values(stage: LiveStage, body: str, heir: str) -> None:
    """A body has one velocity, one damping and so on. What only the one that goes has is lost."""
    schemas, values = _own_schemas_and_values(stage, body)
    for schema in schemas:
        if schema not in _PLAIN and not stage.has_api(heir, schema):
            raise _refusal(f"<{body}> would lose its {schema}, which <{heir}> doesn't have")
    of_mass = stage.values_of(body, [_NEWTON_API])
    values = [value for value in values if value not in of_mass and value.name != _FILTER]
    of_contacts = [v for v in stage.physics_values(heir) if v.name.startswith(_OF_CONTACTS)]
    for other, given in ((heir, values), (body, of_contacts)):
        for value in given:
            if not (_is_default(value) or is_same(value, stage.read(other, value.name))):
                raise _refusal(f"<{body}> and <{heir}> differ in their {value.name}")


def _refuse_other_contacts(stage: LiveStage, body: Body, heir: Body) -> None:
    """A body's filters hold for all its colliders, so the two must have the same."""
    own, heirs = (
        {*stage.value(each.path, _FILTER, ()), *stage.filters_naming(each.path)}
        for each in (body, heir)
    )
    for other in sorted(own ^ heirs) if body.colliders else ():
        if nearest(other, stage.facts.mechanism.bodies) not in (body.path, heir.path):
            raise _refusal(
                f"only one of <{body.path}> and <{heir.path}> has a collision filter with <{other}>"
            )


def _colliders_add_up(stage: LiveStage, body: Body, heir: Body) -> bool:
    """Tell whether engines will get the heir's mass right by themselves."""
    own, heirs = (_stated(stage, each) for each in (body, heir))
    if not (body.colliders or _MASS in own):
        return True  # there is nothing to add
    if heirs.keys() - {_DENSITY}:
        return False
    is_a_colliders = _is_own_collider(body) and own.keys() <= {_MASS, _DENSITY}
    return own == heirs or (bool(own) and is_a_colliders)


def _stated(stage: LiveStage, body: Body) -> dict[str, object]:
    schemas = [schema for schema in stage.schemas(body.path) if schema.endswith("MassAPI")]
    values = stage.values_of(body.path, schemas)
    return {value.name: value.value for value in values if not _is_default(value)}


def _totals(heir: Body, bodies: Sequence[Body]) -> list[MassProperties]:
    """Return what the heir must weigh in PhysX and in Newton. Only the inertias may differ."""
    for body in (heir, *bodies):
        if body.is_sheared or min(body.scale) < 0:
            raise _refusal(f"<{body.path}> is sheared or mirrored, which engines read differently")
        if body.unstated and (shape := next(filter(_is_in_doubt, body.colliders), None)):
            raise _refusal(
                f"the {body.unstated[0]} of <{body.path}> is left to the engine, and each works "
                f"it out from <{shape.path}> in its own way"
            )
    physx, newton = (_sum(heir, bodies, engine) for engine in (PHYSX, NEWTON))
    if not (physx.mass > 0 and _are_same(physx, newton._replace(inertia=physx.inertia))):
        raise _refusal(f"the engines disagree on the mass of <{heir.path}> or <{bodies[0].path}>")
    return [physx, newton]


def _is_in_doubt(collider: Collider) -> bool:
    """PhysX weighs a mesh as it has simplified it, adds to a cone's inertia, and misreads axes."""
    is_plain = collider.type_name in ("Cube", "Sphere", "Capsule", "Cylinder")
    return not is_plain or any(collider.mass.axes[1:])


def _sum(heir: Body, bodies: Sequence[Body], engine: Engine) -> MassProperties:
    to_heir = heir.pose.inverse()
    return combined(_weight(body, engine).placed(to_heir @ body.pose) for body in (heir, *bodies))


def _weight(body: Body, engine: Engine) -> MassProperties:
    """PhysX makes up 1 kg for a body with neither a mass nor a collider. That is not kept."""
    return body.mass_in(engine) if body.mass_in().mass else MassProperties()


def _are_same(one: MassProperties, other: MassProperties) -> bool:
    size = math.hypot(*(number for row in one.inertia for number in row))
    radius = math.sqrt(size / one.mass) if one.mass > 0 else 0.0
    return (
        math.isclose(one.mass, other.mass, rel_tol=_SAME)
        and math.dist(one.centre, other.centre) <= _SAME * radius + 1e-7
        and math.hypot(*map(math.dist, one.inertia, other.inertia)) <= _SAME * size
    )


def _principal(inertia: Tensor) -> tuple[Sequence[float], Sequence[float]]:
    """Return the principal moments, and their axes as a quaternion."""
    import numpy as np

    diagonal = np.diag(inertia)
    if np.allclose(inertia, np.diag(diagonal), rtol=0, atol=1e-7 * diagonal.max()):
        return diagonal.tolist(), NO_TURN
    moments, columns = np.linalg.eigh(inertia)
    columns *= np.sign(np.linalg.det(columns))  # a rotation, and not a mirror image
    turn = Gf.Matrix3d(*columns.T.flatten()).ExtractRotation().GetQuat()
    return moments.tolist(), (turn.real, *turn.imaginary)


def _digits(numbers: Sequence[float]) -> tuple[float, ...]:
    """Round as a share of the largest, since a small part's inertia may be 1e-10."""
    largest = max(map(abs, numbers)) or 1.0
    return tuple(float(f"{round(n / largest, 12) * largest:.7g}") + 0.0 for n in numbers)


def _is_default(value: Assignment) -> bool:
    rows = attributes_named(value.name)
    defaults = [row for row in rows if row.default is not None]
    return any(is_same(Assignment(r.name, r.type_name, r.default), value) for r in defaults)


def _is_own_collider(body: Body) -> bool:
    return [collider.path for collider in body.colliders] == [body.path]


def _refusal(why: str) -> CannotFix:
    return CannotFix(f"{why}. The fix add-joint keeps both bodies as they are")
