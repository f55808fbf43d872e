"""Failures that a missing layer could explain. Their advice would mislead, so they skip."""

from __future__ import annotations

from collections.abc import Iterable

from ...model.checks import Cause, Check
from ...model.facts import Problem
from ...model.paths import ancestors, paths_below
from ...text import printable


class MissingLayers:
    def __init__(self, problems: Iterable[Problem]) -> None:
        self._at = {prim: problem for problem in problems for prim in problem.prims}
        self._prims = sorted(self._at)

    def excuse(self, check: Check) -> Check:
        """Drop the causes that a missing layer could explain. With none left, skip."""
        if not self._at or check.verdict != "fail":
            return check
        reasons = [self._explanation(cause, check) for cause in check.causes]
        if certain := [cause for cause, why in zip(check.causes, reasons, strict=True) if not why]:
            return check._replace(causes=certain)
        file = printable(next(filter(None, reasons)).file)
        reason = f"{file} did not load, which could be why: {check.causes[0].headline}"
        return Check(check.id, "skip", reason=reason, properties=check.properties, undecided=True)

    def _explanation(self, cause: Cause, check: Check) -> Problem | None:
        """A layer can author the prim that it is brought in at, and anything below that."""
        if cause.rests_on == "a value":
            return None
        for path in cause.involves or [fact.path for fact in check.places.values()]:
            below = paths_below(self._prims, path) if cause.rests_on == "subtrees" else ()
            for prim in (path, *ancestors(path), "", *below[:1]):
                if prim in self._at:
                    return self._at[prim]
        return None
