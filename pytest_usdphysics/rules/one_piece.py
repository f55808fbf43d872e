"""Most robots are flat: their links lie side by side, and only joints make them one. If a joint is
lost, disabled or points astray, a piece falls off. Every dynamic body in the robot's prim must be
jointed to the articulation, by excluded joints too.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsArticulationRootAPI"]) {}
 def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsFixedJoint "Wrist" {
     rel physics:body0 = </Robot/Arm>
     rel physics:body1 = </Robot/Hand>
-    bool physics:jointEnabled = false
 }
```

The robot's prim is the root itself. For a root on a body or a joint, it is the lowest prim above
all its links, the joints between them, and that joint. These need no joint to the robot:

- a piece with a root of its own;
- a lone body that is tied to the world, or that lies beside a static collider (that prim is then a
  scene, and the body a prop), unless a broken joint was meant for it;
- a lone body outside the prim that holds the links, when the root is on a body or a joint, with the
  same exception;
- a piece that is tied to the world, when the root is on a body or a joint.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Cause, Check, LooseBodies
from ..model.facts import Joint, Root
from ..model.mechanism import Group, Mechanism
from ..model.paths import ancestors, is_within, name_of, parent_of, paths_below
from ..text import count, option, shown, some
from .shared.context import Context
from .shared.near_misses import NearMisses, why_it_joins_nothing
from .shared.retarget import retarget
from .shared.rule import STRICT, StageRule

_MOST_JOINTS_NAMED = 2


def check(context: Context) -> Iterator[Check]:
    near_misses = NearMisses([*context.stage.joints, *context.stage.hidden_joints])
    # Many robots may lie side by side in one prim, among many props.
    needing_joints: dict[tuple[str, bool], list[Group]] = {}
    for root, trees in context.mechanism.articulations.items():
        if not trees:
            yield RULE.skipped(root.path, "it governs no body: see the rule articulation", {})
            continue
        robot = _Robot(context, root, trees, near_misses)
        if (key := (robot.prim, robot.has_root_on_ancestor)) not in needing_joints:
            pieces = _pieces_without_own_root(context, robot.prim)
            needing_joints[key] = [piece for piece in pieces if not robot.may_stand_apart(piece)]
        loose = robot.loose_among(needing_joints[key])
        check = RULE.judge(root.path, map(robot.explain, loose), {"root": root}, {})
        yield check._replace(detail=LooseBodies([piece.base for piece in loose]) if loose else None)


def _pieces_without_own_root(context: Context, prim: str) -> list[Group]:
    """Return the pieces with a dynamic body in a prim, less those with a root further down."""
    mechanism = context.mechanism
    bodies = (path for path in mechanism.enabled_below(prim) if mechanism.bodies[path].is_dynamic)
    pieces = {piece.base: piece for piece in map(mechanism.piece_of, bodies)}
    return [
        piece
        for piece in pieces.values()
        if all(is_within(prim, root.path) for root in mechanism.roots_over(piece))
    ]


class _Robot:
    def __init__(
        self, context: Context, root: Root, trees: Sequence[Group], near_misses: NearMisses
    ) -> None:
        self._context, self._root, self._near_misses = context, root, near_misses
        mechanism = self._mechanism = context.mechanism
        pieces = list({p.base: p for p in (mechanism.piece_of(t.base) for t in trees)}.values())
        self.has_root_on_ancestor = not mechanism.is_named_by(root)
        self.prim = (
            root.path if self.has_root_on_ancestor else _prim_above(root, pieces[0], mechanism)
        )
        self._is_scene = bool(paths_below(context.stage.static_colliders, self.prim))
        self._main = min(pieces, key=self._rank)

    def loose_among(self, pieces: Sequence[Group]) -> list[Group]:
        links = self.prim if self.has_root_on_ancestor else self._prim_of_links()
        return [
            piece
            for piece in pieces
            if piece.base != self._main.base
            if is_within(piece.base, links) or not self._may_be_prop(piece)
        ]

    def _prim_of_links(self) -> str:
        """Joints often lie further up than the links, in the scene among the props."""
        links = list(self._main.parents)
        # A sensor that is welded into the base doesn't show that the other links would be nested.
        is_rigid = len(self._mechanism.welded_to(self._main.base).parents) >= len(links)
        return self.prim if is_rigid else _common_prim(links)

    def _may_be_prop(self, piece: Group) -> bool:
        return len(piece.parents) == 1 and not self._near_misses.touching([piece.base])

    def explain(self, piece: Group) -> Cause:
        context, links = self._context, list(piece.parents)
        close = self._near_misses.meant_for(links) or self._near_misses.astray(self._main.parents)
        close = close[:_MOST_JOINTS_NAMED]
        what = shown(piece.base)
        if len(links) > 1:
            what += f", with {count(len(links) - 1, 'more link')},"
        fate = "stays behind, tied to the world" if self._is_anchored(piece) else "falls off"
        rest = count(len(self._main.parents), "link")
        advice = [
            f"loose  {context.named(self._mechanism.bodies[piece.base])}"
            + (f"\nwith   {some([*map(name_of, links[1:])], 8)}" if links[1:] else "")
            + f"\nrest   {context.named(self._mechanism.bodies[self._main.base])}, {rest}",
            *(f"{context.named(j)} comes close: {why_it_joins_nothing(j)}" for j in close),
            f"The piece {fate}. Joint it to a link. If it is no "
            f"part of the robot, move it out of {shown(self.prim or '/')} or give it a root of its "
            "own.",
        ]
        if context.stage.choices:
            skip = option(context.settings.front_end, "skip_variants")
            advice.append(f"If this variant is not for simulation, see {skip}.")
        # A layer can hold a joint only between bodies that lie below where it comes in.
        shared = _common_prim([piece.base, self._main.base])
        return Cause(
            f"{what} is not jointed to the rest of the robot {shown(self.prim or self._root.path)}",
            advice,
            fixes=retarget(context, close[0]) if len(close) == 1 else (),
            involves=[shared, *(path for joint in close for path in _idle_targets(joint))],
        )

    def _rank(self, piece: Group) -> tuple[bool, bool, bool, int, str]:
        """The robot proper is the piece that is bolted down, or else the largest."""
        has_other_root = any(root != self._root for root in self._mechanism.roots_over(piece))
        anchor = self._mechanism.anchors.get(piece.base)
        is_held = bool(anchor) and not (self._is_scene and len(piece.parents) == 1)
        is_bolted = is_held and anchor is not None and anchor.kind in ("fixed", "generic")
        return has_other_root, not is_bolted, not is_held, -len(piece.parents), piece.base

    def _is_anchored(self, piece: Group) -> bool:
        return any(body in self._mechanism.anchors for body in piece.parents)

    def may_stand_apart(self, piece: Group) -> bool:
        if not self.has_root_on_ancestor and self._mechanism.roots_over(piece):
            return True  # a root above both robots has a test of its own
        is_lone = len(piece.parents) == 1
        if self._is_anchored(piece):
            return is_lone or not self.has_root_on_ancestor
        return self._is_scene and self._may_be_prop(piece)


def _prim_above(root: Root, piece: Group, mechanism: Mechanism) -> str:
    """Return the lowest prim above a root, its links and their joints; "" for the whole stage."""
    paths = [root.path, *piece.parents]
    joints = [
        mechanism.neighbours[link][parent][0].path
        for link, parent in piece.parents.items()
        if parent
    ]
    above = _common_prim([*map(parent_of, paths + joints)]) or _common_prim(
        [*map(parent_of, paths)]
    )
    # A robot that is one root prim, with its other links nested, is not the whole stage.
    return above or (_common_prim(paths) if len(piece.parents) > 1 else "")


def _common_prim(paths: Sequence[str]) -> str:
    first = paths[0]
    tops = (first, *ancestors(first))
    return next((top for top in tops if all(is_within(path, top) for path in paths)), "")


def _idle_targets(joint: Joint) -> list[str]:
    return [joint.path, *(end.target for end in joint.ends if end.target and not end.body)]


RULE = StageRule(
    name="one-piece",
    one_test_per="articulation root",
    sets=STRICT,
    needs=("static_colliders", "hidden_joints"),
    needs_bodies=True,
    is_structural=True,
    simready="JT.001",
    check=check,
)
