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

from collections.abc import Iterator

from ..model.checks import Cause, Check, LooseBodies
from ..model.edits import Assignment, Edit, Fix, rounded
from ..model.joint_types import BUILT_IN, JointTypes
from ..model.mechanism import Group, Mechanism, Pair
from ..model.parts import BODY_API, TRANSLATIONS, Joint
from ..model.paths import is_within, nearest, parent_of
from ..model.stage import UnjoinedPair
from ..text import short, shown, some
from .near_misses import NearMisses, explain_near_miss, retarget, why_it_wont_hold
from .rule import RECOMMENDED, Context, StageRule, pair_properties, why_no_pair, why_unjudged

_KINEMATIC = "both bodies are kinematic: code moves them, not physics, so they need no joint"
_MOST_JOINTS_NAMED = 3


def check(context: Context) -> Iterator[Check]:
    near_misses, types = NearMisses(context.mechanism), context.settings.joint_types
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
            causes = [explain_unjoined(context, near_misses, pair), *ignored_flags]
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


def explain_unjoined(context: Context, near_misses: NearMisses, pair: Pair) -> Cause:
    """Say why a pair has no joint, and what to do about it."""
    exact = context.mechanism.between(pair)
    close = [*exact, *(joint for joint in near_misses.of(pair) if joint not in exact)]
    advice = [explain_near_miss(context, joint, pair) for joint in close[:_MOST_JOINTS_NAMED]]
    fixes = retarget(context, close[0]) if len(close) == 1 else []
    unjoined = context.stage.unjoined.get(pair.child.path)
    ends = {pair.parent.path, pair.child.path}
    # If the joint is there, it should be mended, rather than get a second beside it.
    if unjoined and not any(set(j.bodies) == ends and not j.only_couples for j in close):
        held = _held_otherwise(context, pair)
        advice += _obstacles(context, unjoined)
        advice += [held] if held else _neighbourhood(context.mechanism, pair, unjoined)
        # A new joint, or one body less, would weld what its author may have meant to move.
        if not held and (meant := near_misses.maybe_for(pair)):
            if meant not in close[:_MOST_JOINTS_NAMED]:
                advice.append(explain_near_miss(context, meant))
            advice.append(
                f"Mend {short(meant.path)} first. If it is left over, delete it and run again to "
                "be offered a new joint."
            )
        elif not held:
            fixes += _add_joint(pair, unjoined, context.settings.joint_types)
            fixes += _remove_body(context.mechanism, near_misses, pair, unjoined)
    that_counts = "that counts " if any(joint.state == "enabled" for joint in exact) else ""
    bodies = f"body0 {shown(pair.parent.path)} and body1 {shown(pair.child.path)}"
    headline = f"No joint {that_counts}connects {bodies}"
    return Cause(headline, advice, kind="" if advice else "no joint", fixes=fixes)


def _obstacles(context: Context, unjoined: UnjoinedPair) -> Iterator[str]:
    if any(problem.used_by for problem in context.stage.problems):
        yield "Some of this stage did not load, and the joint may be there. Mend `load` first."
    for path in unjoined.without_transform:
        cure = f"Make it an Xform, or remove its {BODY_API}."
        yield f"{shown(path)} can't have a transform, as a rigid body must. {cure}"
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


def _neighbourhood(mechanism: Mechanism, pair: Pair, unjoined: UnjoinedPair) -> Iterator[str]:
    parent, cure = shown(pair.parent.path), f"If it is only a group, remove its {BODY_API}."
    if others := _jointed_beside(mechanism, pair.child.path):
        yield f"Joints tie the child to {some([*map(shown, others)])}, but not to its parent."
    if not unjoined.parent_collides and not mechanism.is_jointed(pair.parent.path):
        yield f"{parent} has no collider of its own and no joint. {cure}"
    elif _only_groups_links(mechanism, pair):
        yield f"No joint touches {parent}, though the bodies in it are jointed. {cure}"


def _jointed_beside(mechanism: Mechanism, child: str) -> list[str]:
    return [body for body in mechanism.neighbours.get(child, ()) if not is_within(body, child)]


def _only_groups_links(mechanism: Mechanism, pair: Pair) -> bool:
    parent, child = pair.parent.path, pair.child.path
    has_sibling = any(is_within(body, parent) for body in _jointed_beside(mechanism, child))
    return not mechanism.is_jointed(parent) and (child in mechanism.anchors or has_sibling)


def _held_otherwise(context: Context, pair: Pair) -> str:
    mechanism, parent, child = context.mechanism, pair.parent.path, pair.child.path
    if between := _bodies_between(mechanism.piece_of(child), child, parent):
        first = mechanism.neighbours[child][between[0]][0]
        to = f"out of {shown(parent)}"
        if not is_within(between[0], child):
            to = f"directly under {shown(between[0])}, or {to}"
        return (
            f"Other joints already hold the child through {some([*map(shown, between)])}, starting "
            f"with {context.named(first)}.\n"
            f"Another joint would close a loop. Move {shown(child)} {to}."
        )
    if child in mechanism.anchors and mechanism.piece_of(parent).base in mechanism.anchors:
        return (
            "Both bodies are already tied to the world, so another joint would close a "
            f"loop. Mend that joint, or move {shown(child)} out of {shown(parent)}."
        )
    return ""


def _bodies_between(piece: Group, start: str, goal: str) -> list[str]:
    """Return the bodies on a way along joints from one to the other, if there is a way."""
    if goal not in piece.parents:
        return []
    up, down = [start], [goal]
    for way in (up, down):
        while above := piece.parents[way[-1]]:
            way.append(above)
    while up[-2:] == down[-2:]:  # both lead to the base; cut them off where they meet
        del up[-1], down[-1]
    return [body for body in (*up, *reversed(down[:-1])) if body not in (start, goal)]


def _remove_body(
    mechanism: Mechanism, near_misses: NearMisses, pair: Pair, unjoined: UnjoinedPair
) -> Iterator[Fix]:
    parent, child = pair
    if _only_groups_links(mechanism, pair):
        body, prims = parent, [parent.path]
        purpose = f"make {shown(parent.path)} a plain prim, if it only groups the bodies"
        is_safe = not unjoined.parent_collides  # its colliders would become static
    else:
        body, prims = child, [child.path, parent.path]  # the parent takes over mass and colliders
        purpose = f"merge {shown(child.path)} into its parent, if it is just a rigid part of it"
        is_below_disabled = nearest(parent_of(child.path), mechanism.bodies) != parent.path
        is_safe = not (child.kinematic or is_below_disabled)
    # A joint that is disabled or only couples would lose its end with the body too.
    has_idle_joint = any(body.path in joint.bodies for joint in near_misses.touching([body.path]))
    if is_safe and body.source and not (mechanism.is_jointed(body.path) or has_idle_joint):
        edit = Edit(body.source, remove_apis=(BODY_API,), prim=body.path)
        yield Fix("remove-body", purpose, [edit], prims)


def _add_joint(pair: Pair, unjoined: UnjoinedPair, types: JointTypes) -> Iterator[Fix]:
    if unjoined.instance or not unjoined.position:
        return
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
    edit = Edit(
        at=unjoined.home,
        assignments=tuple(values),
        add_apis=tuple(f"PhysicsLimitAPI:{axis}" for axis in locked),
        new_name=unjoined.joint_name,
        new_type=BUILT_IN.get(kind, kind),
    )
    yield Fix("add-joint", "hold the two bodies in their pose", [edit], [b.path for b in pair])


RULE = StageRule(
    name="nested-body", sets=RECOMMENDED, skips_if_incomplete=False, is_structural=True, check=check
)
