"""What a rule is given: one stage's facts, the settings, and ways to word a check."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from ..joint_types import JointTypes
from ..model import Body, Check, Finding, Joint, Pair, Root, Source, Stage, Verdict, nested_pairs
from ..text import LONGEST_PATH, place, short
from .graph import Graph

Located = Body | Joint | Root | Finding


class Context:
    def __init__(
        self, stage: Stage, joint_types: JointTypes, line_of: Callable[[Source], int]
    ) -> None:
        self.stage, self.joint_types, self.line_of = stage, joint_types, line_of

    @functools.cached_property
    def pairs(self) -> list[Pair]:
        return nested_pairs(self.stage.bodies)

    @functools.cached_property
    def graph(self) -> Graph:
        return Graph(self.stage)

    def where(self, source: Source | None) -> str:
        """Return `file:line`. Finding the line reads the layer, so ask only for a message."""
        return place(source.file, self.line_of(source)) if source else ""

    def named(self, fact: Body | Joint | Root) -> str:
        where = self.where(fact.source)
        return f"{short(fact.path)} ({where})" if where else short(fact.path)

    def rows(self, **facts: Body | Joint | Root) -> list[str]:
        """Lay out prims and their places as a table. Only here are deep paths given whole."""
        label_width = max(6, *map(len, facts))
        width = max(len(fact.path) for fact in facts.values())
        gap = "  " if width <= LONGEST_PATH / 2 else "\n" + " " * (label_width + 4)
        width = width if gap == "  " else 0
        return [
            f"{label:<{label_width}}  {fact.path:<{width}}{gap}{self.where(fact.source)}".rstrip()
            for label, fact in facts.items()
        ]

    def failure(
        self,
        rule: str,
        subject: str,
        at: Located | None,
        headline: str,
        *paragraphs: str | Sequence[str],
        properties: dict[str, str] | None = None,
    ) -> Check:
        """Make a failed check: one line that stands alone, then indented paragraphs."""
        texts = (text if isinstance(text, str) else "\n".join(text) for text in paragraphs)
        indented = ("  " + text.replace("\n", "\n  ") for text in texts if text)
        source = at and at.source
        location = (source.file, self.line_of(source)) if source else None
        message = "\n\n".join([headline, *indented])
        return Check(rule, subject, "fail", message, properties or {}, (), location)


def pair_properties(pair: Pair, joint: Joint | None = None) -> dict[str, str]:
    properties = {"parent": pair.parent.path, "child": pair.child.path}
    return {**properties, "joint": joint.path} if joint else properties


def joint_check(rule: str, joint: Joint, verdict: Verdict, message: str = "") -> Check:
    return Check(rule, joint.path, verdict, message, {"joint": joint.path})


def why_no_pair(pair: Pair) -> str:
    """Return why an engine sees no pair here, or "" if it does."""
    if not pair.child.enabled:
        return f"<{short(pair.child.path)}> is disabled (physics:rigidBodyEnabled is false)"
    if not pair.parent.enabled:
        return (
            f"every body above <{short(pair.child.path)}> is disabled "
            "(physics:rigidBodyEnabled is false)"
        )
    return ""
