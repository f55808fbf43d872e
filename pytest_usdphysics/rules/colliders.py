"""Colliders are ones that the engine can build, as they are authored. Colliders inside instances
count, and disabled ones don't. Of static instances that are alike, the first stands for all.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Mesh "Shell" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
         point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
         int[] faceVertexCounts = [3, 3, 3, 3]
         int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
-        uniform token physics:approximation = "convexhull"
+        uniform token physics:approximation = "convexHull"
     }
 }
```

| Engine | Fails on |
|---|---|
| Any | An empty mesh, or one with only time samples; a zero size; an unknown `approximation` |
| Any | A type that no engine builds, such as `Capsule_1` or `Points`; a plane on a dynamic body |
| Any | A link that is mirrored by a negative scale; a zero scale on a mesh or on a dynamic body |
| Any | On a dynamic body: `PhysicsCollisionAPI` on a prim with no geometry in or below it |
| PhysX | On a dynamic body: a triangle mesh (`none`, unset or `meshSimplification`) |
| PhysX | Any other zero scale |
| Newton | `PhysicsCollisionAPI` on an Xform, with shapes below that lack it |
| Newton | A mirrored or flat mesh; an index past the points; a mirrored cube that gives the mass |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.facts import COLLISION_API, MESH_COLLISION_API, Body
from ..model.optional_facts import Collider
from ..model.vendors import attributes_named
from ..text import closest, shown
from .shared.context import Context
from .shared.rule import STRICT, StageRule

_APPROXIMATION = "physics:approximation"
_TRIANGLES = ("none", "meshSimplification")
_USE_HULL = "use the mesh's convex hull, as PhysX already does"
_BUILT = ("Mesh", "Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane")
_NO_SHAPE = "so things pass through it"
_KNOWN = attributes_named(_APPROXIMATION)[0].tokens


def check(context: Context) -> Iterator[Check]:
    stage = context.stage
    for body in stage.bodies:
        if body.enabled:
            places, properties = {"body": body}, {"body": body.path}
            yield RULE.judge(body.path, _body_causes(context, body), places, properties)
    # A file with neither is a library of meshes, which get their bodies where they are used.
    for collider in stage.static_shapes if stage.bodies or stage.default_prim else ():
        if collider.enabled:
            causes = _causes(context, collider, None)
            yield RULE.judge(collider.path, causes, {"collider": collider}, {"prim": collider.path})


def _body_causes(context: Context, body: Body) -> Iterator[Cause]:
    is_mirrored = math.prod(context.stage.poses[body.path].scale) < 0
    if is_mirrored and context.mechanism.is_jointed(body.path):
        yield Cause(
            f"The link {shown(body.path)} is mirrored by a negative scale",
            [
                "Both engines read that as a half turn, so its mass, its colliders and its "
                "joints' frames end up elsewhere. Mirror the meshes' points instead."
            ],
        )
        return
    for collider in context.stage.colliders[body.path]:
        if collider.enabled:
            yield from _causes(context, collider, body if body.is_dynamic else None)


def _causes(context: Context, collider: Collider, dynamic: Body | None) -> Iterator[Cause]:
    """`dynamic` is the collider's body, unless the collider is static or kinematic."""
    name = f"The collider {shown(collider.path)}"
    causes = [
        *context.mistyped(collider, _APPROXIMATION, "physics:collisionEnabled"),
        *context.ignored_transforms(collider.path),
    ]
    if mistyped_sizes := list(context.mistyped(collider, "size", "radius", "height")):
        causes += mistyped_sizes  # USD can't measure such a shape, so nothing more is known
    elif unbuilt := _unbuilt(collider, name, is_dynamic=bool(dynamic)):
        causes.append(unbuilt)
    else:
        causes += _unknown_approximation(context, collider, name)
        if dynamic and collider.type_name == "Mesh":
            causes += _triangles(context, collider, name)
        causes += _newton_faults(context, collider, name, dynamic)
    for cause in causes:
        yield cause._replace(at=cause.at or collider.source, involves=[collider.path])


def _unbuilt(collider: Collider, name: str, *, is_dynamic: bool) -> Cause | None:
    """Say why an engine makes no shape at all of a collider."""
    kind, box = collider.type_name, collider.box
    if collider.has_zero_scale:
        advice = f"PhysX builds no shape, {_NO_SHAPE}. Correct it there, or on a prim above."
        harms = () if is_dynamic or kind == "Mesh" else (PHYSX,)
        return Cause(f"{name} has a zero scale", [advice], harms=harms)
    if not collider.is_gprim:
        if box or not is_dynamic:
            return None
        advice = "No engine builds a shape of it. Add one, or remove it."
        headline = f"{name} has no geometry below it"
        return Cause(headline, [advice], rests_on="subtrees")
    if kind not in _BUILT:
        fault, cure = f"is a {kind}", f"Make it one of {', '.join(_BUILT)}."
    elif kind == "Plane":
        if not is_dynamic:
            return None
        fault, cure = "is a plane on a dynamic body", "Use a thin Cube."
    elif kind == "Mesh" and not box:
        fault, cure = "is an empty mesh", "Give it points and faces, or remove it."
    elif collider.has_only_samples:
        fault, cure = "has its points or faces only as time samples", "Give them default values."
    elif not _has_size(collider):
        fault = "has a size that is zero, negative or not a number"
        cure = "Correct its points, radius, height or size."
    else:
        return None
    return Cause(f"{name} {fault}", [f"No engine can build that as it is authored. {cure}"])


def _has_size(collider: Collider) -> bool:
    sides = collider.box.size if collider.box else []
    is_flat_solid = collider.is_flat and collider.type_name != "Mesh"
    return all(0 <= side < math.inf for side in sides) and any(sides) and not is_flat_solid


def _unknown_approximation(context: Context, mesh: Collider, name: str) -> Iterator[Cause]:
    authored = mesh.approximation
    if authored and authored not in _KNOWN:
        yield context.bad_value(
            mesh,
            _APPROXIMATION,
            f"{name} has the unknown approximation {authored!r}",
            f"Each engine falls back on a default of its own. Did you mean "
            f"{closest(authored, _KNOWN)!r}?",
            rests_on="a value",
        )


def _triangles(context: Context, mesh: Collider, name: str) -> Iterator[Cause]:
    authored = mesh.approximation
    if authored in _KNOWN and authored not in _TRIANGLES and not mesh.has_mesh_api:
        headline = f"{name} has the approximation {authored} without {MESH_COLLISION_API}"
        effect = "So USD's parser takes it for a triangle mesh, which PhysX can't move."
        cause = context.missing_api(mesh, _APPROXIMATION, [MESH_COLLISION_API], headline, effect)
        yield cause._replace(harms=(PHYSX,))
    elif authored in ("", *_TRIANGLES):
        edits = context.setting(mesh, _APPROXIMATION, "token", "convexHull")
        if not mesh.has_mesh_api:
            edits = [edit._replace(add_apis=(MESH_COLLISION_API,)) for edit in edits]
        yield context.bad_value(
            mesh,
            _APPROXIMATION,
            f"{name} is a triangle mesh (approximation: {authored or 'not set'}) on a dynamic body",
            "PhysX can't move one, and collides with its convex hull instead. Choose convexHull, "
            "or for a hollow shape convexDecomposition or sdf."
            + " The SDF API alone has no effect."
            * mesh.has_sdf_api,
            # With that API its author meant a hollow shape, which a hull would fill.
            fixes=[] if mesh.has_sdf_api else [Fix("convex-hull", _USE_HULL, edits, [mesh.path])],
            harms=(PHYSX,),
        )


def _newton_faults(
    context: Context, collider: Collider, name: str, dynamic: Body | None
) -> Iterator[Cause]:
    def cause(fault: str, advice: str, *fixes: Fix) -> Cause:
        return Cause(f"{name} {fault}", [advice], fixes=fixes, harms=(NEWTON,))

    if collider.bare_shapes:
        yield cause(
            f"is {collider.type_name or 'a prim without a type'}, not a shape",
            f"Newton makes no collider of it. Move {COLLISION_API} to the shapes below it.",
            Fix("move-collider", "move it to the shapes below", prims=[collider.path]),
        )
    mirrored = "is mirrored by a negative scale"
    if collider.type_name == "Cube" and collider.is_mirrored and dynamic:
        mass = context.stage.masses[dynamic.path]
        if (mass.is_applied or collider.mass.is_applied) and not (mass.mass and mass.centre):
            effect = "Newton takes its volume for negative, and loses the body's centre of mass."
            yield cause(mirrored, f"{effect} Make the scale positive.")
    if collider.type_name != "Mesh":
        return
    if collider.is_mirrored:
        yield cause(mirrored, "Newton refuses such a mesh. Mirror its points instead.")
    if collider.is_flat:
        yield cause("is flat", "Newton refuses a mesh without volume. Give it a thickness.")
    if collider.stray_index is not None:
        yield cause(
            f"has a face index past its {collider.points:,} points",
            "Newton refuses the mesh. Export it again.",
        )


RULE = StageRule(
    name="colliders",
    one_test_per="body, and static collider",
    sets=STRICT,
    needs=("colliders", "static_shapes", "masses", "poses"),
    simready="RB.COL.001",
    check=check,
)
