"""An engine simulates a nested rigid body on its own, so it falls off its parent unless a joint
connects the two.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {
     def Xform "Hand" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 }
+def PhysicsFixedJoint "Wrist" {
+    rel physics:body0 = </Robot/Arm>
+    rel physics:body1 = </Robot/Arm/Hand>
+}
```

A **pair** is a body and the nearest enabled body above it. A joint's **end** is its first target,
resolved to the nearest body at or above that prim, so a collider stands for its body. An empty,
dangling or property target, or one on a disabled body, joins nothing. A joint **counts** if it is
enabled and of a [selected type](settings.md#joint-types). It may lie anywhere, with its ends in
either order.

| Situation | Verdict |
|---|---|
| A joint that counts joins the pair | pass |
| ...but won't hold, as `joint-limits` would say | pass, with a warning |
| ...but lies outside the defaultPrim, so that a reference loses it | pass, with a warning |
| The child is disabled, or every body above it is | skip |
| Both bodies are kinematic, and no joint counts | skip |
| Anything else, also with `!resetXformStack!` or when other joints hold the child | fail |
"""

import functools
from collections.abc import Iterator

from ..model.checks import Cause, Check, LooseBodies
from ..model.edits import Assignment, Edit, Fix, rounded
from ..model.joint_types import BUILT_IN, JointTypes
from ..model.mechanism import Pair
from ..model.parts import BODY_API, TRANSLATIONS, Body, Joint
from ..model.paths import is_within, nearest, parent_of
from ..model.stage import UnjoinedPair
from ..text import short, shown, some
from .near_misses import NearMisses, explain_near_miss, retarget, why_it_wont_hold
from .rule import RECOMMENDED, Context, StageRule, pair_properties, why_no_pair, why_unjudged

_KINEMATIC = "both bodies are kinematic: code moves them, not physics, so they need no joint"
_MOST_JOINTS_NAMED = 3


def check(context: Context) -> Iterator[Check]:
    advisor, types = Advisor(context), context.settings.joint_types
    for pair in context.mechanism.pairs:
        child = pair.child.path
        if joints := context.mechanism.holding(pair, types):
            doubts = [(list(_doubts(context, pair, joint)), joint) for joint in joints]
            warnings, best = min(doubts, key=lambda entry: len(entry[0]))
            # What another rule fails for is not said twice.
            failing = () if not warnings or why_unjudged(best) else context.settings.rules
            unsaid = [warning for rule, warning in warnings if rule not in failing]
            yield RULE.judge(child, properties=pair_properties(pair, best), warnings=unsaid)
        elif not pair.needs_joint:
            yield RULE.skipped(child, why_no_pair(pair) or _KINEMATIC, pair_properties(pair))
        else:
            flags = ("physics:rigidBodyEnabled", "physics:kinematicEnabled")
            ignored_flags = [cause for body in pair for cause in context.mistyped(body, *flags)]
            causes = [advisor.explain(pair), *ignored_flags]
            failure = RULE.judge(child, causes, pair._asdict(), pair_properties(pair))
            settings = {} if types == JointTypes() else {"joint types": str(types)}
            yield failure._replace(settings=settings, detail=LooseBodies([child]))


def _doubts(context: Context, pair: Pair, joint: Joint) -> Iterator[tuple[str, str]]:
    """Yield each warning, after the name of the rule that would fail for it."""
    child, top = pair.child.path, context.stage.default_prim
    if reason := why_it_wont_hold(joint):
        yield "joint-limits", f"{context.named(joint)} won't hold {shown(child)}: {reason}."
    if top and not is_within(joint.path, top) and is_within(pair.parent.path, top):
        outside = f"{context.named(joint)} lies outside the defaultPrim <{top}>"
        effect = f"a reference to this asset loses it, and {shown(child)} comes loose"
        yield "default-prim", f"{outside}, so {effect}."


class Advisor:
    """Says why a pair has no joint, and what to do about it."""

    def __init__(self, context: Context) -> None:
        self._context, self._mechanism = context, context.mechanism

    def explain(self, pair: Pair) -> Cause:
        context, exact = self._context, self._mechanism.between(pair)
        close = [*exact, *(joint for joint in self._near_misses.of(pair) if joint not in exact)]
        advice = [explain_near_miss(context, joint, pair) for joint in close[:_MOST_JOINTS_NAMED]]
        fixes = retarget(context, close[0]) if len(close) == 1 else []
        unjoined = context.stage.unjoined.get(pair.child.path)
        ends = {pair.parent.path, pair.child.path}
        # If the joint is there, it should be mended, rather than get a second beside it.
        if unjoined and not any(set(j.bodies) == ends and not j.only_couples for j in close):
            held = self._held_otherwise(pair)
            advice += self._obstacles(unjoined)
            advice += [held] if held else self._neighbourhood(pair, unjoined)
            # A new joint, or one body less, would weld what its author may have meant to move.
            if not held and (meant := self._near_misses.maybe_for(pair)):
                if meant not in close[:_MOST_JOINTS_NAMED]:
                    advice.append(explain_near_miss(context, meant))
                advice.append(
                    f"Mend {short(meant.path)} first. If it is left over, delete it and run again "
                    "to be offered a new joint."
                )
            elif not held:
                fixes += self._fixes(pair, unjoined)
        that_counts = "that counts " if any(joint.state == "enabled" for joint in exact) else ""
        bodies = f"body0 {shown(pair.parent.path)} and body1 {shown(pair.child.path)}"
        headline = f"No joint {that_counts}connects {bodies}"
        return Cause(headline, advice, kind="" if advice else "no joint", fixes=fixes)

    @functools.cached_property
    def _near_misses(self) -> NearMisses:
        return NearMisses(self._mechanism)

    def _obstacles(self, unjoined: UnjoinedPair) -> Iterator[str]:
        if any(problem.used_by for problem in self._context.stage.problems):
            yield "Some of this stage did not load, and the joint may be there. Mend `load` first."
        for path in unjoined.without_transform:
            yield (
                f"{shown(path)} can't have a transform, as a rigid body must. "
                f"Make it an Xform, or remove its {BODY_API}."
            )
        if unjoined.skeleton:
            yield (
                f"The joints of the skeleton {shown(unjoined.skeleton)} only deform a mesh. "
                "They are not physics joints, and don't count."
            )
        if unjoined.instance:
            yield (
                f"The child lies inside the instance {shown(unjoined.instance)}. OpenUSD doesn't "
                "support rigid bodies there, so a joint would not help. Set instanceable = false "
                "on that prim, or keep only the meshes in the instance."
            )
        elif not unjoined.position:
            yield (
                "One of the bodies is sheared or has a zero scale, so no joint frames suit every "
                "engine. Remove that first, or a new joint will snap the bodies together."
            )

    def _neighbourhood(self, pair: Pair, unjoined: UnjoinedPair) -> Iterator[str]:
        parent, cure = shown(pair.parent.path), f"If it is only a group, remove its {BODY_API}."
        if others := self._jointed_beside(pair):
            yield f"Joints tie the child to {some([*map(shown, others)])}, but not to its parent."
        if not unjoined.parent_collides and not self._mechanism.is_jointed(pair.parent.path):
            yield f"{parent} has no collider of its own and no joint. {cure}"
        elif self._only_groups_links(pair):
            yield f"No joint touches {parent}, though the bodies in it are jointed. {cure}"

    def _fixes(self, pair: Pair, unjoined: UnjoinedPair) -> Iterator[Fix]:
        parent, child = pair
        is_below_disabled = nearest(parent_of(child.path), self._mechanism.bodies) != parent.path
        if unjoined.position and not unjoined.instance:
            edit = _new_joint(unjoined, self._context.settings.joint_types)
            purpose = "hold the two bodies in their pose"
            yield Fix("add-joint", purpose, [edit], [parent.path, child.path])
        if self._only_groups_links(pair):
            # Its colliders would become static.
            if not (unjoined.parent_collides or self._has_joints(parent)):
                purpose = f"make {shown(parent.path)} a plain prim, if it only groups the bodies"
                yield from _remove_body(purpose, parent)
        elif not (self._has_joints(child) or child.kinematic or is_below_disabled):
            purpose = f"merge {shown(child.path)} into its parent, if it is just a rigid part of it"
            yield from _remove_body(purpose, child, parent)

    def _has_joints(self, body: Body) -> bool:
        """One that is disabled or only couples counts too: it would lose its end with the body."""
        idle = self._near_misses.touching([body.path])
        return self._mechanism.is_jointed(body.path) or any(body.path in j.bodies for j in idle)

    def _jointed_beside(self, pair: Pair) -> list[str]:
        bodies = self._mechanism.neighbours.get(pair.child.path, ())
        return [body for body in bodies if not is_within(body, pair.child.path)]

    def _only_groups_links(self, pair: Pair) -> bool:
        parent, child = pair.parent.path, pair.child.path
        return not self._mechanism.is_jointed(parent) and (
            child in self._mechanism.anchors
            or any(is_within(body, parent) for body in self._jointed_beside(pair))
        )

    def _held_otherwise(self, pair: Pair) -> str:
        parent, child, anchors = pair.parent.path, pair.child.path, self._mechanism.anchors
        if between := self._bodies_between(child, parent):
            first = self._mechanism.neighbours[child][between[0]][0]
            to = f"out of {shown(parent)}"
            if not is_within(between[0], child):
                to = f"directly under {shown(between[0])}, or {to}"
            return (
                f"Other joints already hold the child through {some([*map(shown, between)])}, "
                f"starting with {self._context.named(first)}.\n"
                f"Another joint would close a loop. Move {shown(child)} {to}."
            )
        if child in anchors and self._mechanism.piece_of(parent).base in anchors:
            return (
                "Both bodies are already tied to the world, so another joint would close a "
                f"loop. Mend that joint, or move {shown(child)} out of {shown(parent)}."
            )
        return ""

    def _bodies_between(self, start: str, goal: str) -> list[str]:
        """Return the bodies on a way along joints from one to the other, if there is a way."""
        parents = self._mechanism.piece_of(start).parents
        if goal not in parents:
            return []
        up, down = [start], [goal]
        for way in (up, down):
            while parents[way[-1]]:
                way.append(parents[way[-1]])
        turning_point = ""
        while up and down and up[-1] == down[-1]:  # both lead to the base; drop what they share
            turning_point = up.pop()
            down.pop()
        return [body for body in (*up, turning_point, *reversed(down)) if body not in (start, goal)]


def _remove_body(purpose: str, body: Body, *heir: Body) -> Iterator[Fix]:
    """`heir` is the body that takes over its mass and its colliders, if one does."""
    if body.source:
        edit = Edit(body.source, remove_apis=(BODY_API,), prim=body.path)
        yield Fix("remove-body", purpose, [edit], [each.path for each in (body, *heir)])


def _new_joint(unjoined: UnjoinedPair, types: JointTypes) -> Edit:
    names = types.names
    kind = "fixed" if "any" in names else next((k for k in BUILT_IN if k in names), names[0])
    parent, child = unjoined.targets
    values = [
        Assignment("physics:body0", "rel", parent),
        Assignment("physics:body1", "rel", child),
        Assignment("physics:localPos0", "point3f", rounded(unjoined.position)),
        Assignment("physics:localRot0", "quatf", rounded(unjoined.rotation)),
        Assignment("physics:localPos1", "point3f", (0.0, 0.0, 0.0)),
        Assignment("physics:localRot1", "quatf", (1.0, 0.0, 0.0, 0.0)),
    ]
    if kind == "distance":
        values.append(Assignment("physics:maxDistance", "float", 0.0))
    locked = TRANSLATIONS if kind == "generic" else ()  # or else it would hold nothing
    for axis in locked:
        values.append(Assignment(f"limit:{axis}:physics:low", "float", 1.0))
        values.append(Assignment(f"limit:{axis}:physics:high", "float", -1.0))
    return Edit(
        at=unjoined.home,
        assignments=tuple(values),
        add_apis=tuple(f"PhysicsLimitAPI:{axis}" for axis in locked),
        new_name=unjoined.joint_name,
        new_type=BUILT_IN.get(kind, kind),
    )


RULE = StageRule(
    name="nested-body", sets=RECOMMENDED, skips_if_incomplete=False, is_structural=True, check=check
)
