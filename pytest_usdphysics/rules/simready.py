"""The verdict that NVIDIA's RB.012 checker would give, and why, where ours is another."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Check, End, Joint, Pair, is_within, nested_pairs
from ..text import short
from . import nested_body
from .context import Context, pair_properties

NAME = "simready"


def check(context: Context) -> Iterator[Check]:
    stage = context.stage
    top = stage.default_prim
    if not top:
        yield context.failure(
            NAME,
            "",
            None,
            "NVIDIA's checker fails a stage that has no defaultPrim",
            "It looks only there, where nested-body checks the whole stage. Set the defaultPrim.",
        )
        return
    seen = {
        frozenset(map(_as_written, (joint.end0, joint.end1))): joint
        for joint in stage.joints
        if _is_seen(joint) and is_within(joint.path, top)
    }
    ours = {check.subject: check for check in nested_body.check(context)}
    # It reads no physics:rigidBodyEnabled, so every body is one to nest under.
    for pair in nested_pairs([body._replace(enabled=True) for body in stage.bodies]):
        parent, child = pair
        joint, own = seen.get(frozenset((parent.path, child.path))), ours[child.path]
        properties = pair_properties(pair, joint)
        if not is_within(parent.path, top):
            reason = f"NVIDIA's checker looks only under the defaultPrim <{top}>"
            yield Check(NAME, child.path, "skip", reason, properties)
        elif joint:
            warnings = [_why_lenient(context, pair, joint, own)] if own.verdict == "fail" else []
            yield Check(NAME, child.path, "pass", "", properties, warnings)
        else:
            yield context.failure(
                NAME,
                child.path,
                child,
                f"NVIDIA's checker finds no joint between body0 <{short(parent.path)}> and "
                f"body1 <{short(child.path)}>",
                context.rows(parent=parent, child=child),
                _why_strict(context, pair, own),
                properties=properties,
            )


def _is_seen(joint: Joint) -> bool:
    is_joint = joint.kind != "unknown" or joint.type_name.startswith("Physx")
    return is_joint and joint.on_stage


def _as_written(end: End) -> str:
    return end.target.rpartition("/")[0] if end.collision_mesh else end.target


def _why_lenient(context: Context, pair: Pair, joint: Joint, own: Check) -> str:
    if joint.state == "disabled":
        why = "it ignores physics:jointEnabled"
    elif own.properties["parent"] != pair.parent.path:
        why = "it ignores physics:rigidBodyEnabled"
    elif not context.joint_types.counts(joint):
        why = f"it counts a {joint.type_name}"
    else:
        why = "it takes a collision mesh for its parent, even one that is a body itself"
    return (
        f"NVIDIA's checker accepts {context.named(joint)} for <{short(pair.child.path)}>, but "
        f"nested-body fails that pair: {why}."
    )


def _why_strict(context: Context, pair: Pair, own: Check) -> str:
    if own.verdict == "fail":
        advice = (
            own.message.split("\n\n", 2)[2:] if own.properties["parent"] == pair[0].path else []
        )
        return "\n\n".join(["nested-body fails this pair too.", *advice]).replace("\n  ", "\n")
    if own.verdict == "skip":
        why = "ignores the enabled and kinematic flags. Add a joint, or remove a body's API"
        return f"nested-body skips this pair: {own.message}.\nNVIDIA's checker {why}."
    joint = context.graph.joints[own.properties["joint"]]
    if own.properties["parent"] != pair.parent.path:
        why = "ignores physics:rigidBodyEnabled, and so takes a disabled body for the parent"
    elif not is_within(joint.path, context.stage.default_prim):
        why = "looks for joints only under the defaultPrim. Move the joint there"
    elif not _is_seen(joint):
        why = f"doesn't know the type {joint.type_name}"
    else:
        why = (
            "takes a target as written, and a collision mesh for its direct parent. "
            "Target the two bodies themselves, as Xforms"
        )
    return f"nested-body passes this pair, by {context.named(joint)}.\nNVIDIA's checker {why}."
