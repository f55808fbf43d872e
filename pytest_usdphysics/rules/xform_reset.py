"""SimReady RB.006: a nested body resets its transform stack, as older PhysX requires."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Check
from ..text import short
from .context import Context, pair_properties, why_no_pair

NAME = "xform-reset"


def check(context: Context) -> Iterator[Check]:
    for pair in context.pairs:
        parent, child = pair
        if reason := why_no_pair(pair):
            yield Check(NAME, child.path, "skip", reason, pair_properties(pair))
        elif child.resets_xform:
            yield Check(NAME, child.path, "pass", properties=pair_properties(pair))
        else:
            yield context.failure(
                NAME,
                child.path,
                child,
                f"<{short(child.path)}> inherits the transform of the body <{short(parent.path)}>",
                context.rows(parent=parent, child=child),
                'Older PhysX rejects that. Put "!resetXformStack!" first in the child\'s '
                "xformOpOrder and give its pose in world space, or move it beside its parent.",
                properties=pair_properties(pair),
            )
