"""SimReady RB.012: a joint connects each nested body to the body above it."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Check, Joint, Pair, is_within
from ..text import short
from .advice import Advisor
from .context import Context, pair_properties, why_no_pair
from .holding import why_it_wont_hold

NAME = "nested-body"


def check(context: Context) -> Iterator[Check]:
    advisor = Advisor(context)
    for pair in context.pairs:
        parent, child = pair
        if reason := why_no_pair(pair):
            yield Check(NAME, child.path, "skip", reason, pair_properties(pair))
            continue
        enabled = [
            joint
            for joint in context.graph.between.get((parent.path, child.path), ())
            if joint.state == "enabled"
        ]
        if counting := list(filter(context.joint_types.counts, enabled)):
            doubts = [(_doubts(context, pair, joint), joint) for joint in counting]
            warnings, joint = min(doubts, key=lambda entry: len(entry[0]))
            yield Check(NAME, child.path, "pass", "", pair_properties(pair, joint), warnings)
        elif parent.kinematic and child.kinematic:
            reason = (
                "both bodies are kinematic: code moves them, not physics, so they need no joint"
            )
            yield Check(NAME, child.path, "skip", reason, pair_properties(pair))
        else:
            yield context.failure(
                NAME,
                child.path,
                child,
                f"No joint {'that counts ' if enabled else ''}connects "
                f"body0 <{short(parent.path)}> and body1 <{short(child.path)}>",
                [*context.rows(parent=parent, child=child), f"counts  {context.joint_types}"],
                *advisor.advise(pair),
                properties=pair_properties(pair),
            )


def _doubts(context: Context, pair: Pair, joint: Joint) -> list[str]:
    doubts = []
    if reason := why_it_wont_hold(joint):
        doubts.append(f"{context.named(joint)} won't hold <{short(pair.child.path)}>: {reason}.")
    top = context.stage.default_prim
    if top and not is_within(joint.path, top) and is_within(pair.parent.path, top):
        doubts.append(
            f"{context.named(joint)} lies outside the defaultPrim <{top}>, so a reference to "
            f"this asset loses it, and <{short(pair.child.path)}> comes loose."
        )
    return doubts
