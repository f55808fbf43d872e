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
all its links, the joints between them, and that joint. If the root's link has no joint to any
other, jointed bodies without a root count too, wherever they lie. These need no joint to the robot:

- a piece with a root of its own, and an instancer's prototype;
- a lone body that is tied to the world;
- a prop in a scene, unless a broken joint was meant for it. That is a lone body beside a static
  collider, or one outside the prim that holds the links. The latter counts as a link after all if
  the links have a group, there is no `PhysicsScene` beside it, and either the joints have a group
  too or the body touches a link;
- a piece that is tied to the world, when the root is on a body or a joint.
"""

import functools
from collections.abc import Iterator

from ..model.checks import Cause, Check, LooseBodies
from ..model.mechanism import SHAPES, Group, Mechanism
from ..model.parts import ROOT_API, Root
from ..model.paths import common_prim, is_within, name_of, parent_of, paths_below
from ..text import count, option, shown, some
from .near_misses import NearMisses, explain_near_miss, retarget
from .rule import STRICT, Context, StageRule

_MOST_JOINTS_NAMED = 2


def check(context: Context) -> Iterator[Check]:
    scene = _Scene(context.mechanism)
    for root, trees in context.mechanism.articulations.items():
        if not trees:
            yield RULE.skipped(root.path, "it governs no body: see the rule articulation")
            continue
        robot = _Robot(scene, root)
        loose = robot.loose_pieces()
        causes = [_explain(context, robot, piece) for piece in loose]
        check = RULE.judge(root.path, causes, {"root": root})
        yield check._replace(detail=LooseBodies([piece.base for piece in loose]) if loose else None)


def loose_pieces(mechanism: Mechanism) -> dict[str, str]:
    """Map the base of each piece that has come off a robot to the base of that robot."""
    scene = _Scene(mechanism)
    robots = (_Robot(scene, root) for root, trees in mechanism.articulations.items() if trees)
    return {piece.base: robot.main.base for robot in robots for piece in robot.loose_pieces()}


class _Scene:
    """What the robots of a stage share. Many may lie side by side in one prim, among many props."""

    def __init__(self, mechanism: Mechanism) -> None:
        self.mechanism, self.near_misses = mechanism, NearMisses(mechanism)
        self.needing_joints = functools.cache(self._needing_joints)

    def is_anchored(self, piece: Group) -> bool:
        return any(body in self.mechanism.anchors for body in piece.parents)

    def may_be_prop(self, piece: Group) -> bool:
        return len(piece.parents) == 1 and not self.near_misses.touching([piece.base])

    def _needing_joints(self, prim: str, is_root: bool) -> list[Group]:
        """Return the pieces that a robot in this prim has to hold. `is_root` is about the prim."""
        mechanism, is_scene = self.mechanism, bool(paths_below(self.mechanism.static_prims, prim))

        def may_stand_apart(piece: Group) -> bool:
            roots = mechanism.roots_over(piece)  # each has a test of its own
            if any(not (is_root and is_within(prim, root.path)) for root in roots):
                return True
            if mechanism.is_prototype(piece.base) and not mechanism.is_prototype(prim):
                return True
            if self.is_anchored(piece):
                return len(piece.parents) == 1 or not is_root
            return is_scene and self.may_be_prop(piece)

        bodies = (b for b in mechanism.enabled_below(prim) if mechanism.bodies[b].is_dynamic)
        pieces = {piece.base: piece for piece in map(mechanism.piece_of, bodies)}
        return [piece for piece in pieces.values() if not may_stand_apart(piece)]


class _Robot:
    def __init__(self, scene: _Scene, root: Root) -> None:
        self.scene, self.root, mechanism = scene, root, scene.mechanism
        pieces = [mechanism.piece_of(tree.base) for tree in mechanism.articulations[root]]
        self._has_root_above = not mechanism.is_named_by(root)
        self.prim = root.path if self._has_root_above else _prim_above(root, pieces[0], mechanism)
        self._is_scene = bool(paths_below(mechanism.static_prims, self.prim))
        self.main = min({piece.base: piece for piece in pieces}.values(), key=self._rank)

    def loose_pieces(self) -> list[Group]:
        scene = self.scene
        pieces = [
            piece
            for piece in scene.needing_joints(self.prim, self._has_root_above)
            if piece.base != self.main.base and not self._is_prop(piece)
        ]
        if len(self.main.parents) == 1 and not self._has_root_above:
            # With its first joint gone, nothing tells where the rest of the robot lies.
            others = (p for p in scene.needing_joints("", False) if len(p.parents) > 1)
            pieces += [piece for piece in others if piece not in pieces]
        return pieces

    def _is_prop(self, piece: Group) -> bool:
        """Tell whether the robot's prim is a scene, in which this piece only lies beside it."""
        mechanism, links = self.scene.mechanism, self.main.parents
        # A sensor that is welded into the base doesn't show that the other links would be nested.
        if self._has_root_above or len(mechanism.welded_to(self.main.base).parents) >= len(links):
            return False
        inner = self._prim_of_links
        if is_within(piece.base, inner) or not self.scene.may_be_prop(piece):
            return False
        if inner in links or any(is_within(scene, self.prim) for scene in mechanism.scenes):
            return True
        # The links have a group. In a robot the joints have one too, or a tool sits on its link.
        has_groups = all(
            parent_of(joint) != self.prim for joint in _joints_of(self.main, mechanism)
        )
        box, *boxes = (mechanism.box_in_world([body]) for body in (piece.base, *links))
        return not has_groups and not any(box and each and box.touches(each) for each in boxes)

    @functools.cached_property
    def _prim_of_links(self) -> str:
        return common_prim(list(self.main.parents))

    def _rank(self, piece: Group) -> tuple[bool, bool, bool, int, str]:
        """The robot proper is the piece that is bolted down, or else the largest."""
        mechanism = self.scene.mechanism
        has_other_root = any(root != self.root for root in mechanism.roots_over(piece))
        anchor = mechanism.anchors.get(piece.base)
        is_held = bool(anchor) and not (self._is_scene and len(piece.parents) == 1)
        is_bolted = is_held and anchor is not None and anchor.kind in ("fixed", "generic")
        return has_other_root, not is_bolted, not is_held, -len(piece.parents), piece.base


def _explain(context: Context, robot: _Robot, piece: Group) -> Cause:
    bodies, near_misses, main = context.mechanism.bodies, robot.scene.near_misses, robot.main
    base, *more = links = list(piece.parents)
    close = (near_misses.meant_for(links) or near_misses.astray(main.parents))[:_MOST_JOINTS_NAMED]
    what = f"{shown(base)}, with {count(len(more), 'more link')}," if more else shown(base)
    attached = f", with {some([*map(name_of, more)], 8)}" if more else ""
    fate = "stay behind, tied to the world" if robot.scene.is_anchored(piece) else "fall off"
    move = f"move it out of {shown(robot.prim or '/')} or " if is_within(base, robot.prim) else ""
    advice = [
        f"The loose piece is {context.named(bodies[base])}{attached}.\n"
        f"The rest of the robot has {count(len(main.parents), 'link')}, and its base is "
        f"{context.named(bodies[main.base])}.",
        *(explain_near_miss(context, joint) for joint in close),
        f"The piece will {fate}. Add a joint between it and a link of the robot. If it is no part "
        f"of the robot, {move}give it a {ROOT_API} of its own.",
    ]
    if context.stage.choices:
        skip = option(context.settings.front_end, "skip_variants")
        advice.append(f"If this variant is not for simulation, leave it out with {skip}.")
    idle_targets = [end.target for j in close for end in j.ends if end.target and not end.body]
    return Cause(
        f"{what} is not jointed to the rest of the robot {shown(robot.prim or robot.root.path)}",
        advice,
        fixes=retarget(context, close[0]) if len(close) == 1 else (),
        # A layer can hold a joint only between bodies that lie below where it comes in.
        involves=[common_prim([base, main.base]), *(j.path for j in close), *idle_targets],
    )


def _joints_of(piece: Group, mechanism: Mechanism) -> list[str]:
    return [mechanism.neighbours[link][up][0].path for link, up in piece.parents.items() if up]


def _prim_above(root: Root, piece: Group, mechanism: Mechanism) -> str:
    """Return the lowest prim above a root, its links and their joints; "" for the whole stage."""
    paths, joints = [root.path, *piece.parents], _joints_of(piece, mechanism)
    return (
        common_prim([*map(parent_of, paths + joints)])
        or common_prim([*map(parent_of, paths)])
        # A robot that is one root prim, with its other links nested, is not the whole stage.
        or (common_prim(paths) if joints else "")
    )


RULE = StageRule(
    name="one-piece", sets=STRICT, needs=SHAPES, needs_bodies=True, is_structural=True, check=check
)
