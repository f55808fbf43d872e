"""RB.012's fault in a flat robot: a link that lies beside the others, with no joint."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..model import Check
from ..text import short
from .context import Context
from .graph import both_ways
from .near_misses import end_fault

NAME = "loose-body"


def check(context: Context) -> Iterator[Check]:
    graph = context.graph
    links = {body for trees in graph.articulations.values() for tree in trees for body in tree}
    links_in = Counter(link.rpartition("/")[0] for link in links)
    failed_attempts = {
        body: joint
        for joint in context.stage.joints
        for end in (joint.end0, joint.end1)
        for body in (end.body, *end.meant)
    }
    for body in context.stage.bodies:
        siblings = links_in[body.path.rpartition("/")[0]] - (body.path in links)
        if not siblings or not body.enabled or body.kinematic:
            continue
        properties = {"child": body.path}
        if graph.is_jointed(body.path):
            yield Check(NAME, body.path, "pass", properties=properties)
            continue
        hint = ""
        if body.path in failed_attempts:
            joint = failed_attempts[body.path]
            reasons = [
                f"its body{index} {end_fault(end, other)}"
                for index, (end, other) in enumerate(both_ways(joint))
                if end.fault
            ]
            state = f"it is {joint.state}." if joint.state != "enabled" else "it joins nothing."
            hint = f"{context.named(joint)} comes close: {reasons[0] if reasons else state}"
        yield context.failure(
            NAME,
            body.path,
            body,
            f"No joint holds <{short(body.path)}>, which lies among an articulation's links",
            context.rows(body=body),
            hint,
            "It will fall away from the robot. Joint it to a link, or, if it is a free prop, move "
            "it out of the robot's prim.",
            properties=properties,
        )
