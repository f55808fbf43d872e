"""`retype` and `apply-api`: a value that was ignored now counts."""

from __future__ import annotations

from ...model.edits import Change, Fix
from ...usd.editing.live_stage import LiveStage


def as_offered(fix: Fix, _stage: LiveStage) -> list[Change]:
    """Declare just the values and schemas that the failure's message shows."""
    return [Change(edit.prim, edit.assignments, add_apis=edit.add_apis) for edit in fix.edits]
