"""Which variant selections of a file to try. Trying one may reveal further sets.

`variants = each` tries every choice alone, and after it every choice in the sets that it reveals.
`variants = all` tries those same selections first, and then the other combinations.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...model.facts import Choice, in_order_of_sets
from ...model.request import Request
from .variants import Definition, VariantSet


class TooManySelections(Exception):
    pass


class Selection(NamedTuple):
    choices: Sequence[Choice] = ()  # where it differs from the authored selection
    known_sets: frozenset[Definition] = frozenset()  # those found before its last choice was made
    is_combination: bool = False  # only `variants = all` tries it

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(choice.label for choice in self.choices)


class SelectionQueue:
    """After trying a selection, give it to `add_successors` with the sets that its stage has."""

    def __init__(self, request: Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._combines = request.variants == "all"
        self._waiting: deque[Selection] = deque()
        # These wait until the others are done: one of them may yet prove to be one of the others,
        # and must then have the test ids that it has under `variants = each`.
        self._combinations: dict[frozenset[str], Selection] = {}
        self._queued: set[frozenset[str]] = set()
        self._tried = 0
        self.skipped: set[str] = set()  # the labels of the choices that the request leaves out

    def __iter__(self) -> Iterator[Selection]:
        while self._waiting or self._combinations:
            if self._waiting:
                yield self._waiting.popleft()
            else:
                yield self._combinations.pop(next(iter(self._combinations)))

    def add_successors(self, tried: Selection, sets: Sequence[VariantSet]) -> None:
        """Queue the selections that have one choice more than this one."""
        if self._request.variants == "none":
            return
        self._tried += bool(tried.choices)
        if self._combines and not tried.choices:
            self._refuse_over_limit(self._fewest_combinations(sets))
        chosen = {(choice.prim, choice.set_name) for choice in tried.choices}
        known = tried.known_sets.union(*(each.definitions for each in sets))
        for each in sets:
            is_revealed = not each.definitions <= tried.known_sets
            if (each.prim, each.name) not in chosen and (is_revealed or self._combines):
                is_combination = tried.is_combination or not is_revealed
                for choice in self._wanted(each):
                    self._add(Selection([*tried.choices, choice], known, is_combination))
        # Combinations count only once tried, since one choice may hide the set of another.
        self._refuse_over_limit(self._tried + len(self._waiting))

    def take_cosmetic(
        self, is_cosmetic: Callable[[Choice], bool], authored_sets: Sequence[VariantSet]
    ) -> Iterator[Selection]:
        """Remove the selections that change no facts, so that they needn't be read."""
        others = []
        for selection in self:
            if all(map(is_cosmetic, selection.choices)):
                yield selection
                self.add_successors(selection, authored_sets)  # it leaves the sets as they are
            else:
                others.append(selection)
        self._waiting.extend(each for each in others if not each.is_combination)
        self._combinations.update({each.labels: each for each in others if each.is_combination})

    def _wanted(self, variant_set: VariantSet) -> list[Choice]:
        choices = variant_set.other_choices
        self.skipped.update(c.label for c in choices if self._request.skips(c.label))
        return [choice for choice in choices if choice.label not in self.skipped]

    def _add(self, selection: Selection) -> None:
        labels = selection.labels
        if not selection.is_combination:
            self._combinations.pop(labels, None)
            self._waiting.append(selection)
        elif labels not in self._queued:
            choices = in_order_of_sets(selection.choices)
            self._combinations[labels] = selection._replace(choices=choices)
        self._queued.add(labels)

    def _fewest_combinations(self, sets: Sequence[VariantSet]) -> int:
        """Sets that lie in no variant all combine. The others are each tried at least alone."""
        independent = math.prod(len(self._wanted(s)) + 1 for s in sets if not s.is_in_a_variant)
        return independent - 1 + sum(len(self._wanted(s)) for s in sets if s.is_in_a_variant)

    def _refuse_over_limit(self, selections: int) -> None:
        if selections > self._limit:
            raise TooManySelections
