"""A body's colliders are ones that the engine can build, as they are authored. Colliders inside
instances count, and disabled ones don't.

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
| Any | An empty mesh; a zero scale or size; an unknown `approximation`; a mirrored link |
| PhysX | `PhysicsCollisionAPI` on a prim with no geometry in or below it |
| PhysX | A triangle mesh (`none`, unset or `meshSimplification`) without the SDF API |
| Newton | `PhysicsCollisionAPI` on a prim that is no Gprim |
| Newton | A mirrored or flat mesh or shape; an index past the points |
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.facts import COLLISION_API, MESH_COLLISION_API, Body
from ..model.optional_facts import Box, Collider
from ..text import closest, shown
from .shared.context import Context, body_properties
from .shared.rule import STRICT, Rule

RULE = Rule(
    name="colliders",
    one_test_per="dynamic body",
    sets=STRICT,
    needs=("colliders", "poses"),
    needs_bodies=True,
    simready="RB.COL.001",
)
_APPROXIMATION = "physics:approximation"
_TRIANGLES = ("none", "meshSimplification")
_USE_HULL = "use the mesh's convex hull, as PhysX already does"
_KNOWN = (
    *_TRIANGLES,
    "convexHull",
    "convexDecomposition",
    "boundingSphere",
    "boundingCube",
    "sdf",  # PhysX's own, as is the next
    "sphereFill",
)


def check(context: Context) -> Iterator[Check]:
    for body in context.stage.bodies:
        if body.is_dynamic:
            yield RULE.judge(
                body.path, _causes(context, body), {"body": body}, body_properties(body.path)
            )


def _causes(context: Context, body: Body) -> Iterator[Cause]:
    colliders = [collider for collider in context.stage.colliders[body.path] if collider.enabled]
    is_mirrored = math.prod(context.stage.poses[body.path].scale) < 0
    if colliders and is_mirrored and context.mechanism.is_jointed(body.path):
        yield Cause(
            f"The link {shown(body.path)} is mirrored by a negative scale",
            [
                "Both engines read that as a half turn, so its colliders and its joints' frames "
                "end up elsewhere. Mirror the meshes' points instead."
            ],
        )
        return
    for collider in colliders:
        for cause in _faults(context, collider):
            yield cause._replace(at=cause.at or collider.source, involves=[collider.path])


def _faults(context: Context, collider: Collider) -> Iterator[Cause]:
    name = f"The collider {shown(collider.path)}"
    yield from context.mistyped(collider, _APPROXIMATION, "physics:collisionEnabled")
    yield from context.ignored_transforms(collider.path)
    if collider.has_zero_scale:
        effect = "PhysX builds no shape, and Newton refuses the body."
        yield Cause(f"{name} has a zero scale", [f"{effect} Correct it there, or on a prim above."])
    elif collider.type_name == "Mesh" and not collider.box:
        effect = "PhysX builds no shape, so the body falls through things. Newton refuses it."
        yield Cause(
            f"{name} is an empty mesh", [f"{effect} Give it points and faces, or remove it."]
        )
    elif collider.is_gprim and collider.box and not _has_size(collider.box):
        advice = "No engine can build a shape of it. Correct its points, radius or size."
        yield Cause(f"{name} has a size that is zero, negative or not a number", [advice])
    else:
        if not (collider.is_gprim or collider.box):
            advice = (
                "PhysX builds no shape, so the body falls through things. Add one, or remove it."
            )
            headline = f"{name} has no geometry below it"
            yield Cause(headline, [advice], harms=(PHYSX,), rests_on="subtrees")
        if collider.type_name == "Mesh" or collider.approximation not in ("", *_KNOWN):
            yield from _approximation(context, collider, name)
        for fault, advice in _newton_faults(collider):
            move = Fix("move-collider", "move it to the shapes below", prims=[collider.path])
            fixes = [move] if collider.box and not collider.is_gprim else []
            yield Cause(f"{name} {fault}", [advice], fixes=fixes, harms=(NEWTON,))


def _has_size(box: Box) -> bool:
    return all(0 <= side < math.inf for side in box.size) and any(box.size)


def _approximation(context: Context, mesh: Collider, name: str) -> Iterator[Cause]:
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
    elif authored and authored not in _TRIANGLES and not mesh.has_mesh_api:
        headline = f"{name} has the approximation {authored} without {MESH_COLLISION_API}"
        effect = "So USD's parser takes it for a triangle mesh, which PhysX can't move."
        cause = context.missing_api(mesh, _APPROXIMATION, [MESH_COLLISION_API], headline, effect)
        yield cause._replace(harms=(PHYSX,))
    elif authored in ("", *_TRIANGLES) and not mesh.has_sdf_api:
        edits = context.setting(mesh, _APPROXIMATION, "token", "convexHull")
        if not mesh.has_mesh_api:
            edits = [edit._replace(add_apis=(MESH_COLLISION_API,)) for edit in edits]
        yield context.bad_value(
            mesh,
            _APPROXIMATION,
            f"{name} is a triangle mesh (approximation: {authored or 'not set'}) on a dynamic body",
            "PhysX can't move one, and collides with its convex hull instead. Choose convexHull, "
            "or for a hollow shape convexDecomposition or sdf.",
            fixes=[Fix("convex-hull", _USE_HULL, edits, prims=[mesh.path])],
            harms=(PHYSX,),
        )


def _newton_faults(collider: Collider) -> Iterator[tuple[str, str]]:
    if not collider.is_gprim:
        yield (
            f"is {collider.type_name or 'a prim without a type'}, not a shape",
            f"Newton makes no collider of it. Move {COLLISION_API} to the meshes below it.",
        )
        return
    if collider.is_mirrored:
        cure = "Make the scale positive; for a mesh, mirror its points."
        yield "is mirrored by a negative scale", f"Newton refuses it. {cure}"
    if collider.is_flat:
        yield "is flat", "Newton refuses a shape without volume. Give it a thickness."
    if collider.stray_index is not None:
        yield (
            f"has a face index past its {collider.points:,} points",
            "Newton can't build the mesh. Export it again.",
        )
