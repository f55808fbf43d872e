"""Why a pair has no joint, and what to do about it."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ..joint_types import BUILT_IN, only_couples
from ..model import Gap, Pair, is_within
from ..text import short, some, vector
from .context import Context
from .holding import TRANSLATIONS
from .near_misses import NearMisses, faults, joins

_MOST_JOINTS_NAMED = 3


class Advisor:
    def __init__(self, context: Context) -> None:
        self._context, self._graph = context, context.graph
        self._trees: dict[str, dict[str, str]] = {}

    def advise(self, pair: Pair) -> Iterator[str]:
        """Yield the paragraphs of a failure message."""
        context = self._context
        exact = self._graph.between.get((pair.parent.path, pair.child.path), [])
        close = [*exact, *(j for j in self._near_misses.of(pair) if j not in exact)]
        for joint in close[:_MOST_JOINTS_NAMED]:
            said = faults(joint, pair, context.joint_types)
            yield f"{context.named(joint)} comes close: " + "\nAlso, ".join(said)
        gap = context.stage.gaps.get(pair.child.path)
        if not gap or any(joins(joint, pair) and not only_couples(joint) for joint in close):
            return  # the joint is there: mend it, rather than add a second
        if any(problem.used_by for problem in context.stage.problems):
            yield "Some of this stage did not load, and the joint may be there. Mend `load` first."
        for path in gap.unplaced:
            yield (
                f"<{short(path)}> can't have a transform, as a rigid body must. "
                "Make it an Xform, or remove its PhysicsRigidBodyAPI."
            )
        if gap.skeleton:
            yield (
                f"The joints of the skeleton <{short(gap.skeleton)}> only deform a mesh. "
                "They are not physics joints, and don't count."
            )
        if held := self._held_otherwise(pair):
            yield held
            return
        if others := self._jointed_beside(pair):
            yield f"Joints tie the child to {some(others)}, but not to its parent."
        if is_grouping := not gap.collides[0] and not self._graph.is_jointed(pair.parent.path):
            yield (
                f"<{short(pair.parent.path)}> has no collider of its own and no joint. If it only "
                "groups other prims, remove its PhysicsRigidBodyAPI."
            )
        elif self._is_only_unjointed(pair):
            yield (
                f"No joint touches <{short(pair.parent.path)}>, though the bodies in it are "
                "jointed. If it only groups them, remove its PhysicsRigidBodyAPI."
            )
        if not (is_grouping and gap.collides[1]):
            yield from self._new_joint(pair, gap, instead=bool(close))

    @functools.cached_property
    def _near_misses(self) -> NearMisses:
        return NearMisses(self._context.stage)

    def _jointed_beside(self, pair: Pair) -> list[str]:
        bodies = self._graph.neighbours.get(pair.child.path, ())
        return [f"<{short(body)}>" for body in bodies if not is_within(body, pair.child.path)]

    def _is_only_unjointed(self, pair: Pair) -> bool:
        beside = self._graph.neighbours.get(pair.child.path, ())
        return not self._graph.is_jointed(pair.parent.path) and any(
            is_within(body, pair.parent.path) and not is_within(body, pair.child.path)
            for body in beside
        )

    def _held_otherwise(self, pair: Pair) -> str:
        parent, child = pair.parent.path, pair.child.path
        route = self._route(child, parent)
        if len(route) < 3:
            if child in self._graph.anchors and self._is_anchored(parent):
                return (
                    "Both bodies are already tied to the world, so another joint would close a "
                    f"loop. Mend that joint, or move <{short(child)}> out of <{short(parent)}>."
                )
            return ""
        first = self._graph.neighbours[child][route[1]][0]
        through = some([f"<{short(body)}>" for body in route[1:-1]])
        to = f"out of <{short(parent)}>"
        if not is_within(route[1], child):
            to = f"directly under <{short(route[1])}>, or {to}"
        return (
            f"Other joints already hold the child through {through}, starting with "
            f"{self._context.named(first)}.\n"
            f"Another joint would close a loop. Move <{short(child)}> {to}."
        )

    def _is_anchored(self, body: str) -> bool:
        return any(member in self._graph.anchors for member in self._tree(body))

    def _tree(self, body: str) -> dict[str, str]:
        if body not in self._trees:
            tree = self._graph.group(body, self._graph.neighbours)
            self._trees.update(dict.fromkeys(tree, tree))
        return self._trees[body]

    def _route(self, start: str, goal: str) -> list[str]:
        """Return the bodies on a way along joints, both ends included; none if there is no way."""
        tree = self._tree(start)
        if goal not in tree:
            return []
        up, down = [start], [goal]
        for way in (up, down):
            while tree[way[-1]]:
                way.append(tree[way[-1]])
        while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
            del up[-1], down[-1]
        return up + down[-2::-1]

    def _new_joint(self, pair: Pair, gap: Gap, instead: bool) -> Iterator[str]:
        context = self._context
        names = context.joint_types.names
        kind = "fixed" if "any" in names else next((k for k in BUILT_IN if k in names), names[0])
        inside = f"<{short(gap.home.spec)}>"
        if gap.home.spec == context.stage.default_prim:
            inside = f"the defaultPrim {inside}"
        in_variant = context.stage.tag and "{" not in gap.home.spec and not gap.in_child
        variant = f", in the variant {context.stage.tag}" if in_variant else ""
        yield (
            f"{'Or, for' if instead else 'For'} a new joint that keeps their pose, paste this "
            f"inside {inside} ({context.where(gap.home)}){variant}:"
        )
        yield "  " + "\n  ".join(_usda(kind, gap))
        if not context.line_of(gap.home):
            yield (
                "That file is not text. Edit its source, or a copy made with "
                "Sdf.Layer.FindOrOpen(file).Export('copy.usda')."
            )
        if not gap.position:
            yield (
                "One of the bodies is sheared or has a zero scale, so no joint frames suit every "
                "engine. Remove that first, or the bodies will snap together."
            )
        if not instead:
            yield (
                f"If <{short(pair.child.path)}> should just be a rigid part of its parent, "
                "remove its PhysicsRigidBodyAPI instead."
            )


def _usda(kind: str, gap: Gap) -> list[str]:
    header = f'def {BUILT_IN.get(kind, kind)} "{gap.name}"'
    lines = [f"rel physics:body{index} = <{path}>" for index, path in enumerate(gap.targets)]
    if gap.position:
        lines += [
            f"point3f physics:localPos0 = {vector(gap.position)}",
            f"quatf physics:localRot0 = {vector(gap.rotation)}",
            "point3f physics:localPos1 = (0, 0, 0)",
            "quatf physics:localRot1 = (1, 0, 0, 0)",
        ]
    if kind == "distance":
        lines.append("float physics:maxDistance = 0")
    if kind == "generic":  # without locked translations it would hold nothing
        schemas = ", ".join(f'"PhysicsLimitAPI:{axis}"' for axis in TRANSLATIONS)
        header += f" (prepend apiSchemas = [{schemas}])"
        for axis in TRANSLATIONS:
            lines += [f"float limit:{axis}:physics:{end}" for end in ("low = 1", "high = -1")]
    return [header, "{", *(f"    {line}" for line in lines), "}"]
