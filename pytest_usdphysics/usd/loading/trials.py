"""Which variant selections of a file to try. Trying one may reveal further sets."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...model.facts import Choice
from ...model.request import Request
from .variants import Definition, VariantSet


class TooManySelections(Exception):
    pass


class Trial(NamedTuple):
    choices: Sequence[Choice] = ()
    seen: frozenset[Definition] = frozenset()  # what was in view before the last choice
    is_combination: bool = False  # it has a choice that the others did not reveal


class Trials:
    def __init__(self, request: Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._combines = request.variants == "all"
        self._queued: set[frozenset[str]] = set()
        self._tried = 0
        self.waiting: deque[Trial] = deque()
        self.skipped: set[str] = set()  # the labels of the choices that the request leaves out

    def follow_up(self, trial: Trial, sets: Sequence[VariantSet]) -> None:
        """Queue what comes after a trial, given the sets that its stage has."""
        if self._request.variants == "none":
            return
        self._tried += bool(trial.choices)
        if self._combines and not trial.choices:
            self._refuse_over(self._least_combinations(sets))
        chosen = {(choice.prim, choice.set_name) for choice in trial.choices}
        seen = trial.seen.union(*(each.definitions for each in sets))
        for each in sets:
            is_revealed = not each.definitions <= trial.seen
            if (each.prim, each.name) not in chosen and (is_revealed or self._combines):
                is_combination = trial.is_combination or not is_revealed
                for choice in self._wanted(each):
                    self._queue(Trial([*trial.choices, choice], seen, is_combination))
        # A waiting combination may turn out to be none: one of its choices may hide another's set.
        self._refuse_over(self._tried + (0 if self._combines else len(self.waiting)))

    def take(
        self, changes_nothing: Callable[[Choice], bool], sets: Sequence[VariantSet]
    ) -> Iterator[Trial]:
        """Take out the waiting trials that leave the stage, and so its `sets`, as they are."""
        others = []
        while self.waiting:
            trial = self.waiting.popleft()
            if all(map(changes_nothing, trial.choices)):
                yield trial
                self.follow_up(trial, sets)
            else:
                others.append(trial)
        self.waiting.extend(others)

    def _wanted(self, variant_set: VariantSet) -> list[Choice]:
        choices = variant_set.other_choices
        self.skipped.update(c.label for c in choices if self._request.skips(c.label))
        return [choice for choice in choices if choice.label not in self.skipped]

    def _queue(self, trial: Trial) -> None:
        if self._combines:
            labels = frozenset(choice.label for choice in trial.choices)
            if labels in self._queued:
                return
            self._queued.add(labels)
            trial = trial._replace(
                choices=sorted(trial.choices, key=lambda c: (c.prim, c.set_name))
            )
        self.waiting.append(trial)

    def _least_combinations(self, sets: Sequence[VariantSet]) -> int:
        """Sets that lie in no variant all combine. The others are each tried at least alone."""
        independent = math.prod(len(self._wanted(s)) + 1 for s in sets if not s.is_in_a_variant)
        return independent - 1 + sum(len(self._wanted(s)) for s in sets if s.is_in_a_variant)

    def _refuse_over(self, selections: int) -> None:
        if selections > self._limit:
            raise TooManySelections
