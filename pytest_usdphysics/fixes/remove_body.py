"""`remove-body`: a prim is no body any more, and the body above it, its heir, stands for both.

In each engine, the heir must get the mass, centre and inertia that the two had together, and
their colliders must keep their contacts. Where that can't be had, the fix is refused.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

from ..model.attributes import INERTIA, LENGTH, MASS
from ..model.edits import Assignment, CannotFix, Edit, Fix, rounded
from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import MassProperties, combined, dot, principal, six_of
from ..model.mechanism import Mechanism
from ..model.parts import BODY_API, MASS_API, Body, Collider
from ..model.paths import nearest
from ..model.vendors import NAMESPACES, attributes_named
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
_OF_BODIES = (BODY_API, MASS_API, _NEWTON_API, "PhysxRigidBodyAPI")
_PLAIN = (*_OF_BODIES, "PhysicsFilteredPairsAPI")
# Values of the heir that would change what its new colliders touch, or how.
_OF_CONTACTS = ("physics:simulationOwner", "physxRigidBody:solveContact", "physxSurfaceVelocity:")
_SAME = 1e-4  # as a share


def remove_body(fix: Fix, stage: LiveStage) -> list[Edit]:
    """Return the edit of the body that goes. `merged_mass` has that of its heir."""
    mechanism = stage.facts.mechanism
    body, *heirs = (mechanism.bodies[path] for path in fix.prims)
    _refuse_if_named(stage, body)
    if not heirs:
        return [_as_plain_group(stage, body)]
    (heir,) = heirs
    schemas, values = _own_schemas_and_values(stage, body.path)
    _refuse_other_motion(stage, body, heir)
    _refuse_other_values(stage, body.path, heir.path, schemas, values)
    _refuse_other_contacts(stage, body, heir)
    for each in (body, heir):
        if not each.mass.is_applied and (each.mass.mass or each.mass.density):
            raise CannotFix(f"<{each.path}> has a mass that is ignored until it has {MASS_API}")
    if not _colliders_add_up(stage, body, heir):
        _totals(heir, [body])  # to refuse now if they can't be had
    elif _is_own_collider(body):  # it keeps its mass, as that of a collider
        kept = stage.values_of(body.path, [s for s in schemas if s.endswith("MassAPI")])
        schemas = [schema for schema in schemas if not schema.endswith("MassAPI")]
        values = [value for value in values if value not in kept]
    return [_without(body, schemas, values)]


def _as_plain_group(stage: LiveStage, body: Body) -> Edit:
    """All else stays, since an articulation's root is as good on a plain prim above the links."""
    if body.colliders:
        raise CannotFix(f"the colliders of <{body.path}> would be left standing in the world")
    if body.mass.is_applied and body.mass.mass:
        raise CannotFix(f"the mass of <{body.path}> would be lost")
    schemas = [schema for schema in stage.schemas(body.path) if schema in _OF_BODIES]
    return _without(body, schemas, stage.values_of(body.path, schemas))


def _without(body: Body, schemas: Sequence[str], values: Sequence[Assignment]) -> Edit:
    names = tuple(value.name for value in values)
    return Edit(prim=body.path, removals=names, remove_apis=tuple(schemas))


def merged_mass(fixes: Sequence[Fix], stage: LiveStage) -> list[Edit]:
    """Return the edit that states the mass of these fixes' one heir, if it needs that."""
    bodies = stage.facts.mechanism.bodies
    if not (pairs := [fix.prims for fix in fixes if len(fix.prims) > 1]):
        return []
    heir, going = bodies[pairs[0][1]], [bodies[body] for body, _ in pairs]
    if all(_colliders_add_up(stage, body, heir) for body in going):
        return []
    total, in_newton = _totals(heir, going)
    unit = stage.facts.mechanism.units.factor
    centre = [x / scale / unit(LENGTH) for x, scale in zip(total.centre, heir.scale, strict=True)]
    moments, axes = principal(total.inertia)
    values = [
        Assignment(_MASS, "float", _digits([total.mass], unit(MASS))[0]),
        Assignment(_CENTRE, "point3f", rounded(centre)),
        Assignment(_INERTIA, "float3", _digits(moments, unit(INERTIA))),
        Assignment(_AXES, "quatf", rounded(axes)),
    ]
    apis = [MASS_API]
    if stage.has_api(heir.path, _NEWTON_API) or not _are_same(total, in_newton):
        numbers = _digits(six_of(in_newton.inertia), unit(INERTIA))
        values.append(Assignment(_NEWTON_INERTIA, "double[]", numbers))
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
        for value in stage.read_all(path, stage.physics_names(path))
        if (
            any(not is_for_shapes(row.schema) for row in rows)
            if (rows := attributes_named(value.name))
            else value not in of_shape
        )
    ]
    return [schema for schema in schemas if not is_for_shapes(schema)], values


def _refuse_if_named(stage: LiveStage, body: Body) -> None:
    """A filter, an actuator or a sensor would then be about a prim that is no body."""
    if filters := stage.filters_naming(body.path):
        raise _refusal(f"<{filters[0]}> filters the contacts of <{body.path}> as a body")
    for owner, name in stage.pointing_at(body.path):
        if name.startswith((*NAMESPACES, "isaac:physics:")):
            raise _refusal(f"the {name} of <{owner}> needs <{body.path}> to be a body")


def _refuse_other_motion(stage: LiveStage, body: Body, heir: Body) -> None:
    """The colliders must stay as they are, and move with the heir."""
    stage.refuse_animated_poses([body.path])
    if shape := next(filter(_is_sheared, body.colliders), None):
        raise CannotFix(f"<{shape.path}> is sheared, so its shape depends on which body has it")
    if body.resets_transform:
        raise _refusal(f"<{body.path}> has a !resetXformStack!, so won't move with <{heir.path}>")


def _refuse_other_values(
    stage: LiveStage, body: str, heir: str, schemas: Sequence[str], values: Sequence[Assignment]
) -> None:
    """A body has one velocity, one damping and so on. What only the one that goes has is lost."""
    for schema in schemas:
        if schema not in _PLAIN and not stage.has_api(heir, schema):
            raise _refusal(f"<{body}> would lose its {schema}, which <{heir}> doesn't have")
    of_mass = stage.values_of(body, [_NEWTON_API])
    values = [value for value in values if value not in of_mass and value.name != _FILTER]
    of_contacts = [name for name in stage.physics_names(heir) if name.startswith(_OF_CONTACTS)]
    for other, given in ((heir, values), (body, stage.read_all(heir, of_contacts))):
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
            raise CannotFix(f"<{body.path}> is sheared or mirrored, which engines read differently")
        has_no_frame = not (any(body.mass.axes) or body.mass.centre)
        if any(body.mass.inertia) and has_no_frame and any(map(_is_turned, body.colliders)):
            raise _refusal(f"<{body.path}> has no {_AXES}, so PhysX takes those of its colliders")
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
    return not is_plain or any(collider.mass.axes[1:]) or _is_sheared(collider)


def _is_sheared(collider: Collider) -> bool:
    pairs = itertools.combinations(collider.edges[1:], 2)
    return any(abs(dot(a, b)) > _SAME * math.hypot(*a) * math.hypot(*b) for a, b in pairs)


def _is_turned(collider: Collider) -> bool:
    """Tell whether one of its edges runs along none of its body's axes."""
    edges = collider.edges[1:]
    return any(max(map(abs, edge)) < (1 - 1e-8) * math.hypot(*edge) for edge in edges)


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


def _digits(numbers: Sequence[float], unit: float) -> tuple[float, ...]:
    """Round as a share of the largest, since a small part's inertia may be 1e-10."""
    largest = max(map(abs, numbers)) or 1.0
    return tuple(float(f"{round(n / largest, 12) * largest / unit:.7g}") + 0.0 for n in numbers)


def _is_default(value: Assignment) -> bool:
    rows = attributes_named(value.name)
    defaults = [row for row in rows if row.default is not None]
    return any(is_same(Assignment(r.name, r.type_name, r.default), value) for r in defaults)


def _is_own_collider(body: Body) -> bool:
    return [collider.path for collider in body.colliders] == [body.path]


def _refusal(why: str) -> CannotFix:
    return CannotFix(f"{why}. The fix add-joint keeps both bodies as they are")
