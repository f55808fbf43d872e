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
| Any | A mesh whose face counts don't add up to its number of indices |
| Any | A type that no engine builds, such as `Capsule_1` or `Points`; a plane on a dynamic body |
| Any | A link that is mirrored by a negative scale; a zero scale on a mesh or on a dynamic body |
| Any | On a dynamic body: `PhysicsCollisionAPI` on a prim with no geometry in or below it |
| Any | A free robot, or the file's only body, that is drawn and falls, and has no collider at all |
| Any | On a dynamic body: colliders that lie beside what is drawn, or are turned against it |
| Any | Colliders over 10 times as large as what is drawn; on a prop also under a tenth |
| PhysX | On a dynamic body: a triangle mesh (`none`, unset or `meshSimplification`) |
| PhysX | Any other zero scale |
| Newton | `PhysicsCollisionAPI` on an Xform, with shapes below that lack it |
| Newton | A mirrored or flat mesh; an index past the points; a mirrored cube that gives the mass |

Colliders and what is drawn are compared as two boxes in the body's frame. They lie apart if the gap
is over a tenth of the larger diagonal. They are turned if their sides agree within 10% in some
order, but differ by over 50% in the order given. A **prop** is a dynamic body that is jointed to no
other. The rule warns of other robots and falling bodies without an enabled collider, and of a robot
that has them disabled on over half its links.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from ..model.checks import Cause, Check, Misfit
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.geometry import Box
from ..model.mechanism import SHAPES, Group, Mechanism
from ..model.parts import COLLISION_API, MESH_COLLISION_API, Body, Collider
from ..model.paths import is_within
from ..model.vendors import attributes_named
from ..text import closest, count, shown
from .rule import STRICT, Context, StageRule, size_in_words

_APPROXIMATION = "physics:approximation"
_TRIANGLES = ("none", "meshSimplification")
_USE_HULL = "use the mesh's convex hull, as PhysX already does"
_BUILT = ("Mesh", "Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane")
_NO_SHAPE = "so things pass through it"
_KNOWN = attributes_named(_APPROXIMATION)[0].tokens


_LEAST_GAP, _ALIKE, _TURNED = 0.1, 0.1, 0.5  # as shares of a box's diagonal, and its longest side
_MOST_SCALE = 10


def check(context: Context) -> Iterator[Check]:
    mechanism, default_prim = context.mechanism, context.stage.default_prim
    falling = {group.base: group for group in falling_without_collider(mechanism, default_prim)}
    for path, body in mechanism.bodies.items():
        if not body.enabled:
            continue
        causes = list(_body_causes(context, body))
        # A collider that no engine builds has no place or size to compare.
        misfit = (
            None
            if any(not cause.harms for cause in causes)
            else misses_what_is_drawn(mechanism, body)
        )
        causes += filter(None, [misfit, no_collider(falling[path]) if path in falling else None])
        warnings = () if path in falling else _warnings(context, body)
        check = RULE.judge(path, causes, {"body": body}, {"body": path}, warnings)
        yield check._replace(detail=Misfit(path)) if misfit else check
    # A file with neither is a library of meshes, which get their bodies where they are used.
    for collider in mechanism.static_colliders if mechanism.bodies or default_prim else ():
        if collider.enabled:
            causes = list(_causes(context, collider, None))
            yield RULE.judge(collider.path, causes, {"collider": collider}, {"prim": collider.path})


def _body_causes(context: Context, body: Body) -> Iterator[Cause]:
    if math.prod(body.scale) < 0 and context.mechanism.is_jointed(body.path):
        yield Cause(
            f"The link {shown(body.path)} is mirrored by a negative scale",
            [
                "An engine can't mirror a body, and turns it instead. Unless the link is "
                "symmetric, its mass, its colliders or its joints' frames may then end up "
                "elsewhere than they are drawn. Mirror the meshes' points instead."
            ],
        )
        return
    for collider in body.colliders:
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
        fault, cure = f"is {_with_article(kind)}", f"Make it one of {', '.join(_BUILT)}."
    elif kind == "Plane":
        if not is_dynamic:
            return None
        fault, cure = "is a plane on a dynamic body", "Use a thin Cube."
    elif kind == "Mesh" and not box:
        fault, cure = "is an empty mesh", "Give it points and faces, or remove it."
    elif collider.mesh.has_only_samples:
        fault, cure = "has its points or faces only as time samples", "Give them default values."
    elif collider.mesh.corners != collider.mesh.indices:
        fault = (
            f"has faceVertexCounts that add up to {collider.mesh.corners:,}, but "
            f"{collider.mesh.indices:,} faceVertexIndices"
        )
        cure = "The two must agree. Export the mesh again."
    elif not _has_size(collider):
        fault = "has a size that is zero, negative or not a number"
        cure = "Correct its points, radius, height or size."
    else:
        return None
    return Cause(f"{name} {fault}", [f"No engine can build that as it is authored. {cure}"])


def _with_article(type_name: str) -> str:
    return f"{'an' if type_name[0] in 'AEIOX' else 'a'} {type_name}"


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
            f"{name} is a triangle mesh (physics:approximation is {authored or 'not set'}) on a "
            "dynamic body",
            "PhysX can't move one, and collides with its convex hull instead. Set "
            "physics:approximation to convexHull, "
            "or for a hollow shape convexDecomposition or sdf."
            + " Its schema for that has no effect by itself."
            * mesh.is_meant_hollow,
            # With such a schema its author meant a hollow shape, which a hull would fill.
            fixes=[]
            if mesh.is_meant_hollow
            else [Fix("convex-hull", _USE_HULL, edits, [mesh.path])],
            harms=(PHYSX,),
        )


def _newton_faults(
    context: Context, collider: Collider, name: str, dynamic: Body | None
) -> Iterator[Cause]:
    def cause(fault: str, advice: str, *fixes: Fix) -> Cause:
        return Cause(f"{name} {fault}", [advice], fixes=fixes, harms=(NEWTON,))

    if collider.bare_shapes:
        yield cause(
            f"is {_with_article(collider.type_name or 'prim without a type')}, which has no shape "
            "of its own",
            f"Newton makes no collider of it. Move {COLLISION_API} to the shapes below it.",
            move_collider(collider),
        )
    mirrored = "is mirrored by a negative scale"
    if collider.type_name == "Cube" and collider.is_mirrored and dynamic:
        mass = dynamic.mass
        if (mass.is_applied or collider.mass.is_applied) and not (mass.mass and mass.centre):
            effect = "Newton takes its volume for negative, and loses the body's centre of mass."
            yield cause(mirrored, f"{effect} Make the scale positive.")
    if collider.type_name != "Mesh":
        return
    if collider.is_mirrored:
        yield cause(mirrored, "Newton refuses such a mesh. Mirror its points instead.")
    if collider.is_flat:
        yield cause("is flat", "Newton refuses a mesh without volume. Give it a thickness.")
    if collider.mesh.stray_index is not None:
        yield cause(
            f"has a face index past its {collider.mesh.points:,} points",
            "Newton refuses the mesh. Export it again.",
        )


def move_collider(collider: Collider) -> Fix:
    return Fix("move-collider", "move it to the shapes below", prims=[collider.path])


def misses_what_is_drawn(mechanism: Mechanism, body: Body) -> Cause | None:
    """Compare the box around a body's colliders with the box around what is drawn of it."""
    solid, drawn = body.box, body.drawn_box
    if not (body.is_dynamic and solid and drawn):
        return None
    if not all(0 < box.diagonal < math.inf for box in (solid, drawn)):
        return None
    gaps = (max(0, solid.low[n] - drawn.high[n], drawn.low[n] - solid.high[n]) for n in range(3))
    gap, ratio = math.hypot(*gaps), solid.diagonal / drawn.diagonal
    sizes = (
        f"they measure {size_in_words(solid.size)}, and what is drawn {size_in_words(drawn.size)}"
    )
    if ratio > _MOST_SCALE or (ratio < 1 / _MOST_SCALE and mechanism.is_prop(body.path)):
        fault = (
            f"are {max(ratio, 1 / ratio):,.0f} times too {'large' if ratio > 1 else 'small'}: "
            f"{sizes}"
        )
        slip = "one was exported in other units, such as millimetres, or only one has the scale"
    elif gap > _LEAST_GAP * max(solid.diagonal, drawn.diagonal):
        fault = f"lie {size_in_words([gap])} away from what is drawn"
        slip = "only one was moved, or its mesh has another origin"
    elif _is_turned(solid, drawn):
        fault = f"are turned against what is drawn: {sizes}"
        slip = "a cylinder or capsule has the wrong `axis`, or a mesh was exported with Y up"
    else:
        return None
    return Cause(
        f"The colliders of {shown(body.path)} {fault}",
        [
            f"So it touches things where nothing is to be seen. Most often {slip}. Give the "
            "colliders the place and size of what is drawn."
        ],
        rests_on="subtrees",
    )


def _is_turned(solid: Box, drawn: Box) -> bool:
    def difference(ours: Iterable[float], theirs: Iterable[float]) -> float:
        return max(abs(one - other) for one, other in zip(ours, theirs, strict=True))

    longest = max(*solid.size, *drawn.size)
    are_alike = difference(sorted(solid.size), sorted(drawn.size)) <= _ALIKE * longest
    return are_alike and difference(solid.size, drawn.size) > _TURNED * max(drawn.size)


def falling_without_collider(mechanism: Mechanism, default_prim: str = "") -> list[Group]:
    """Return the free robots, or the lone prop, that are drawn and plainly meant to collide.

    In a scene, a single body without a collider may be a marker, and one whose colliders are
    disabled is so on purpose.
    """
    groups = [piece for piece in mechanism.pieces if len(piece.parents) > 1]
    enabled = mechanism.enabled_below("")
    is_scene = any(is_within(scene, default_prim) for scene in mechanism.scenes)
    is_held = any(joint.state == "enabled" for joint in mechanism.joints.values())
    if len(enabled) == 1 and not (is_scene or is_held):
        groups = [mechanism.piece_of(enabled[0])]
    return [
        group
        for group in groups
        if _falls(mechanism, group)
        and not any(mechanism.bodies[b].colliders for b in group.parents)
    ]


def _falls(mechanism: Mechanism, group: Group) -> bool:
    """Tell whether some bodies are drawn, and free under gravity."""
    bodies = [mechanism.bodies[path] for path in group.parents]
    is_free = all(body.is_dynamic and body.path not in mechanism.anchors for body in bodies)
    has_weight = mechanism.has_gravity and any(body.has_gravity for body in bodies)
    return is_free and has_weight and any(body.drawn for body in bodies)


def no_collider(group: Group) -> Cause:
    links, name = len(group.parents), shown(group.base)
    headline = f"{name} is drawn, but has no collider"
    if links > 1:
        headline = f"None of the {links:,} links of the free robot at {name} has a collider"
    advice = (
        f"It falls through the floor. Apply {COLLISION_API} to its shapes, and give each mesh a "
        "physics:approximation such as convexHull."
    )
    return Cause(headline, [advice], rests_on="subtrees", involves=list(group.parents))


def _warnings(context: Context, body: Body) -> Iterator[str]:
    """Warn on the base of a robot, or on a prop."""
    mechanism = context.mechanism
    group = mechanism.piece_of(body.path)
    if group.base != body.path or context.stage.problems:
        return
    links = [link for link in map(mechanism.bodies.__getitem__, group.parents) if link.colliders]
    off = sum(not any(collider.enabled for collider in link.colliders) for link in links)
    name, is_robot = shown(body.path), len(group.parents) > 1
    if off == len(links) and is_robot:
        yield (
            f"No link of the robot at {name} has an enabled collider, so it passes through "
            "everything."
        )
    elif off == len(links) and _falls(mechanism, group):
        yield f"{name} is drawn, but has no enabled collider, so it falls through the floor."
    elif is_robot and off > len(links) / 2:
        yield (
            f"The robot at {name} has physics:collisionEnabled = false on all the colliders of "
            f"{off} of its {count(len(links), 'link')} that have any."
        )


RULE = StageRule(
    name="colliders",
    one_test_per="body, and static collider",
    sets=STRICT,
    needs=SHAPES,
    simready="RB.COL.001",
    check=check,
)
