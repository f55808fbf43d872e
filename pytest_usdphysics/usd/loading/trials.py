"""Which variant selections of a file to try. Trying one may reveal further sets."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ...model.facts import Choice
from ...model.request import Request
from .variants import Definition, VariantSet


class TooManySelections(Exception):
    pass


class Trial(NamedTuple):
    choices: Sequence[Choice] = ()
    seen: frozenset[Definition] = frozenset()  # what was in view before the last choice


class Trials:
    def __init__(self, request: Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._planned = 0
        self.waiting: deque[Trial] = deque()
        self.skipped: set[str] = set()  # the labels of the choices that the request leaves out

    def follow_up(self, trial: Trial, sets: Sequence[VariantSet]) -> None:
        """Queue what comes after a trial, given the sets that its stage has."""
        if self._request.variants == "none":
            return
        chosen = {(choice.prim, choice.set_name) for choice in trial.choices}
        seen = trial.seen.union(*(each.definitions for each in sets))
        for each in sets:
            is_revealed = not each.definitions <= trial.seen
            if is_revealed and (each.prim, each.name) not in chosen:
                for choice in self._wanted(each):
                    self._add(Trial([*trial.choices, choice], seen))

    def _wanted(self, variant_set: VariantSet) -> list[Choice]:
        choices = variant_set.other_choices
        self.skipped.update(c.label for c in choices if self._request.skips(c.label))
        return [choice for choice in choices if choice.label not in self.skipped]

    def _add(self, trial: Trial) -> None:
        self._planned += 1
        if self._planned > self._limit:
            raise TooManySelections
        self.waiting.append(trial)
