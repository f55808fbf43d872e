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
other. The rule warns of other robots and falling bodies without an enabled collider, also in a
variant called `none` or `off`, and of a robot that has them disabled on over half its links.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any

from ..model.checks import Cause, Check, Misfit
from ..model.edits import Fix
from ..model.engines import NEWTON, PHYSX
from ..model.geometry import Box, minus
from ..model.mechanism import SHAPES, Group, Mechanism
from ..model.parts import COLLISION_API, MESH_COLLISION_API, Body, Collider
from ..model.paths import is_within
from ..model.vendors import attributes_named
from ..text import closest, shown
from .rule import STRICT, Context, StageRule, size_in_words, type_in_words

_APPROXIMATION = "physics:approximation"
_KNOWN = attributes_named(_APPROXIMATION)[0].tokens
_TRIANGLES = ("", "none", "meshSimplification")
_BUILT = ("Mesh", "Cube", "Sphere", "Capsule", "Cylinder", "Cone", "Plane")
_LEAST_GAP, _ALIKE, _TURNED = 0.1, 0.1, 0.5  # as shares of a box's diagonal, and its longest side
_MOST_SCALE = 10


def check(context: Context) -> Iterator[Check]:
    mechanism, default_prim = context.mechanism, context.stage.default_prim
    falling = {group.base: group for group in falling_without_collider(mechanism, default_prim)}
    for path in mechanism.enabled_below(""):
        body = mechanism.bodies[path]
        causes = list(_body_causes(context, body))
        # A collider that no engine builds has no place or size to compare.
        are_built = all(cause.harms for cause in causes)
        if are_built and (misfit := misses_what_is_drawn(mechanism, body)):
            yield RULE.judge_body(body, [*causes, misfit])._replace(detail=Misfit(path))
        elif path in falling and not context.is_switched_off(path):
            yield RULE.judge_body(body, [*causes, _no_collider(falling[path])])
        else:
            yield RULE.judge_body(body, causes, _warnings(context, body))
    # A file with neither is a library of meshes, which get their bodies where they are used.
    for collider in mechanism.static_colliders if mechanism.bodies or default_prim else ():
        if collider.enabled:
            causes = _causes(context, collider, None)
            yield RULE.judge(collider.path, causes, {"collider": collider}, {"prim": collider.path})


def _body_causes(context: Context, body: Body) -> Iterator[Cause]:
    if math.prod(body.scale) < 0 and context.mechanism.is_jointed(body.path):
        advice = (
            "An engine can't mirror a body, and turns it instead. Unless the link is symmetric, "
            "its mass, its colliders or its joints' frames may then end up elsewhere than they are "
            "drawn. Make the scale positive, and mirror the meshes' points."
        )
        yield Cause(f"The link {shown(body.path)} is mirrored by a negative scale", [advice])
        return
    for collider in body.colliders:
        if collider.enabled:
            yield from _causes(context, collider, body if body.is_dynamic else None)


def _causes(context: Context, collider: Collider, dynamic: Body | None) -> list[Cause]:
    """`dynamic` is the collider's body, unless the collider is static or kinematic."""
    # USD can't measure a shape whose size is of the wrong type, so nothing more is known of it.
    causes = context.mistyped(collider, "size", "radius", "height")
    causes = causes or list(_unbuilt(collider, is_dynamic=bool(dynamic)))
    causes = causes or [*_approximation(context, collider, dynamic), *_newton(collider, dynamic)]
    causes += context.mistyped(collider, _APPROXIMATION, "physics:collisionEnabled")
    causes += context.ignored_transforms(collider.path)
    return [c._replace(at=c.at or collider.source, involves=[collider.path]) for c in causes]


def _cause(collider: Collider, fault: str, advice: str, **details: Any) -> Cause:
    return Cause(f"The collider {shown(collider.path)} {fault}", [advice], **details)


def _unbuilt(collider: Collider, *, is_dynamic: bool) -> Iterator[Cause]:
    """Say why an engine makes no shape at all of a collider."""
    if collider.has_zero_scale:
        advice = "PhysX builds no shape of it. Correct the xformOp:scale, here or on a prim above."
        harms = () if is_dynamic or collider.type_name == "Mesh" else (PHYSX,)
        yield _cause(collider, "has a zero scale", advice, harms=harms)
    elif collider.is_gprim:
        for fault, cure in _bad_shape(collider, is_dynamic=is_dynamic):
            yield _cause(collider, fault, f"No engine can build that. {cure}")
    elif is_dynamic and not collider.box:
        advice = f"No engine builds a shape of it. Add one, or remove its {COLLISION_API}."
        yield _cause(collider, "has no geometry below it", advice, rests_on="subtrees")


def _bad_shape(collider: Collider, *, is_dynamic: bool) -> Iterator[tuple[str, str]]:
    kind, mesh, sides = collider.type_name, collider.mesh, collider.box.size if collider.box else []
    is_flat_solid = collider.is_flat and kind != "Mesh"
    if kind not in _BUILT:
        yield f"is {type_in_words(kind)}", f"Make it one of {', '.join(_BUILT)}."
    elif kind == "Plane":
        if is_dynamic:
            yield "is a plane on a dynamic body", "Use a thin Cube."
    elif kind == "Mesh" and not collider.box:
        yield "is an empty mesh", "Give it points and faces, or remove it."
    elif mesh.has_only_samples:
        yield "has its points or faces only as time samples", "Give them default values."
    elif mesh.corners != mesh.indices:
        fault = f"that add up to {mesh.corners:,}, but {mesh.indices:,} faceVertexIndices"
        yield f"has faceVertexCounts {fault}", "The two numbers must agree. Export the mesh again."
    elif is_flat_solid or not (any(sides) and all(0 <= side < math.inf for side in sides)):
        cure = "Correct its points, radius, height or size."
        yield "has a size that is zero, negative or not a number", cure


def _approximation(context: Context, mesh: Collider, dynamic: Body | None) -> Iterator[Cause]:
    name, authored = f"The collider {shown(mesh.path)}", mesh.approximation
    is_moving_mesh = dynamic and mesh.type_name == "Mesh"
    if authored and authored not in _KNOWN:
        headline = f"{name} has the unknown physics:approximation {authored!r}"
        advice = f"Each engine uses a default instead. Did you mean {closest(authored, _KNOWN)!r}?"
        yield context.wrong_value(mesh, _APPROXIMATION, headline, advice)
    elif is_moving_mesh and authored in _TRIANGLES:
        how = f"{_APPROXIMATION} is {authored or 'not set'}"
        headline = f"{name} is a triangle mesh ({how}) on a dynamic body"
        advice = (
            "PhysX can't simulate a moving triangle mesh, and uses its convex hull instead. Set "
            f"{_APPROXIMATION} to convexHull, or for a hollow shape to convexDecomposition or sdf."
        )
        apis = () if mesh.has_mesh_api else (MESH_COLLISION_API,)
        edits = context.setting(mesh, _APPROXIMATION, "token", "convexHull")
        edits = [edit._replace(add_apis=apis) for edit in edits]
        fixes = [Fix("convex-hull", "use its convex hull, as PhysX does now", edits, [mesh.path])]
        if mesh.is_meant_hollow:  # a hull would fill it
            advice, fixes = f"{advice} The schema that it has for those is not enough.", []
        yield context.bad_value(mesh, _APPROXIMATION, headline, advice, fixes=fixes, harms=(PHYSX,))
    elif is_moving_mesh and not mesh.has_mesh_api:
        headline = f"{name} has the approximation {authored} without {MESH_COLLISION_API}"
        effect = "USD's parser then takes it for a triangle mesh, which PhysX can't move."
        cause = context.missing_api(mesh, _APPROXIMATION, [MESH_COLLISION_API], headline, effect)
        yield cause._replace(harms=(PHYSX,))


def _newton(collider: Collider, dynamic: Body | None) -> Iterator[Cause]:
    cause, kind = functools.partial(_cause, collider, harms=(NEWTON,)), collider.type_name
    mirrored = "is mirrored by a negative scale"
    if collider.bare_shapes:
        fault = f"is {type_in_words(kind)}, which has no shape of its own"
        advice = f"Newton makes no collider of it. Move {COLLISION_API} to the shapes below it."
        yield cause(fault, advice, fixes=[move_collider(collider)])
    if kind == "Cube" and collider.is_mirrored and dynamic:
        mass = dynamic.mass
        if (mass.is_applied or collider.mass.is_applied) and not (mass.mass and mass.centre):
            effect = "Newton takes its volume for negative, and loses the body's centre of mass."
            yield cause(mirrored, f"{effect} Make the scale positive.")
    if kind == "Mesh" and collider.is_mirrored:
        yield cause(mirrored, "Newton refuses such a mesh. Mirror its points instead.")
    if kind == "Mesh" and collider.is_flat:
        yield cause("is flat", "Newton refuses a mesh without volume. Give it a thickness.")
    if kind == "Mesh" and collider.mesh.stray_index is not None:
        fault = f"has a face index past its {collider.mesh.points:,} points"
        yield cause(fault, "Newton refuses the mesh. Export it again.")


def move_collider(collider: Collider) -> Fix:
    return Fix("move-collider", "move the schema to the shapes below", prims=[collider.path])


def misses_what_is_drawn(mechanism: Mechanism, body: Body) -> Cause | None:
    """Compare the box around a body's colliders with the box around what is drawn of it."""
    solid, drawn = body.box, body.drawn_box
    if not (body.is_dynamic and solid and drawn):
        return None
    if not all(0 < box.diagonal < math.inf for box in (solid, drawn)):
        return None
    gaps = (max(0, solid.low[n] - drawn.high[n], drawn.low[n] - solid.high[n]) for n in range(3))
    gap, ratio = math.hypot(*gaps), solid.diagonal / drawn.diagonal
    sizes = f"{size_in_words(*solid.size)}, and what is drawn {size_in_words(*drawn.size)}"
    if ratio > _MOST_SCALE or (ratio < 1 / _MOST_SCALE and mechanism.is_prop(body.path)):
        times, size = (ratio, "large") if ratio > 1 else (1 / ratio, "small")
        fault = f"are {times:,.0f} times too {size}: they measure {sizes}"
        slip = "one of the two was exported in other units, such as millimetres, or lacks a scale"
    elif gap > _LEAST_GAP * max(solid.diagonal, drawn.diagonal):
        fault = f"lie {size_in_words(gap)} away from what is drawn"
        slip = "only one of the two was moved, or their meshes have different origins"
    elif _is_turned(solid, drawn):
        fault = f"are turned against what is drawn: they measure {sizes}"
        slip = "a cylinder or capsule has the wrong `axis`, or a mesh was exported with Y up"
    else:
        return None
    advice = (
        f"The body doesn't collide where it is seen. Most often {slip}. Give the colliders the "
        "place and size of what is drawn."
    )
    return Cause(f"The colliders of {shown(body.path)} {fault}", [advice], rests_on="subtrees")


def _is_turned(solid: Box, drawn: Box) -> bool:
    in_some_order = max(map(abs, minus(sorted(solid.size), sorted(drawn.size))))
    as_they_lie = max(map(abs, minus(solid.size, drawn.size)))
    are_alike = in_some_order <= _ALIKE * max(*solid.size, *drawn.size)
    return are_alike and as_they_lie > _TURNED * max(drawn.size)


def falling_without_collider(mechanism: Mechanism, default_prim: str = "") -> list[Group]:
    """Return the free robots, or the lone prop, that are drawn and plainly meant to collide.

    In a scene, a single body without a collider may be a marker, and one whose colliders are
    disabled is so on purpose.
    """
    groups = [piece for piece in mechanism.pieces if len(piece.parents) > 1]
    enabled = mechanism.enabled_below("")
    is_scene = any(is_within(scene, default_prim) for scene in mechanism.scenes)
    is_held = any(joint.state == "enabled" and joint.bodies for joint in mechanism.joints.values())
    if len(enabled) == 1 and not (is_scene or is_held):
        groups = [mechanism.piece_of(enabled[0])]
    bare = (g for g in groups if not any(mechanism.bodies[body].colliders for body in g.parents))
    return [group for group in bare if _falls(mechanism, group)]


def _falls(mechanism: Mechanism, group: Group) -> bool:
    """Tell whether some bodies are drawn, and free under gravity."""
    bodies = [mechanism.bodies[path] for path in group.parents]
    is_free = all(body.is_dynamic and body.path not in mechanism.anchors for body in bodies)
    has_weight = mechanism.has_gravity and any(body.has_gravity for body in bodies)
    return is_free and has_weight and any(body.drawn for body in bodies)


def _no_collider(group: Group) -> Cause:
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
    mechanism, group = context.mechanism, context.mechanism.piece_of(body.path)
    if group.base != body.path or context.stage.problems:
        return
    links = [link for link in map(mechanism.bodies.__getitem__, group.parents) if link.colliders]
    off = sum(not any(collider.enabled for collider in link.colliders) for link in links)
    name, is_robot = shown(body.path), len(group.parents) > 1
    if off == len(links) and is_robot:
        yield f"The robot at {name} has no enabled collider, so it passes through everything."
    elif off == len(links) and _falls(mechanism, group):
        yield f"{name} is drawn, but has no enabled collider, so it falls through the floor."
    elif is_robot and off > len(links) / 2:
        yield (
            f"In the robot at {name}, {off} of the {len(links)} links with colliders have them all "
            "switched off (physics:collisionEnabled is false)."
        )


RULE = StageRule(name="colliders", sets=STRICT, needs=SHAPES, check=check)
