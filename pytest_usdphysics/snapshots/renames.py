"""Which new prim a prim that is gone has become.

This is a guess, and only shapes the message: a rename fails the test like any other change.
"""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Mapping

from ..model.description import APPLIED, DescribedPrim
from ..model.paths import after_moves, ancestors, name_of, nearest, parent_of
from .format_2 import Prims

_MOST_CANDIDATES = 200  # for each prim, so that a huge stage takes no quadratic time
_FIRST_ROLES = ("body", "material", "collider", "joint")  # those that others refer to come first


class Renames:
    def __init__(self, old: Prims, new: Prims) -> None:
        self.new_path_of: dict[str, str] = {}
        self._old, self._new = old, new
        self._moved: dict[str, str] = {}  # also the prims above, which may not be described
        self._still_there = set(new).union(*map(ancestors, new))
        self._unclaimed: dict[str, dict[str, None]] = {}  # the new paths, by role
        for path in sorted(new.keys() - old.keys()):
            self._unclaimed.setdefault(new[path].role, {})[path] = None
        gone = sorted(old.keys() - new.keys())
        roles = dict.fromkeys([*_FIRST_ROLES, *sorted(self._unclaimed)])
        # Perfect likenesses go first, so that a deleted prim can't take the place of another.
        for role, least_likeness in itertools.product(roles, (1, 0.5)):
            for path in gone:
                if old[path].role == role and path not in self.new_path_of:
                    self._match(path, least_likeness)

    def with_new_paths(self, prim: DescribedPrim) -> DescribedPrim:
        """Return an old prim as it would be if only the renames had happened."""
        return prim.with_targets(self._follow) if self._moved else prim

    def only_follows_its_parent(self, path: str) -> bool:
        above = nearest(parent_of(path), self.new_path_of)
        return (
            bool(above) and self.new_path_of[path] == self.new_path_of[above] + path[len(above) :]
        )

    def _follow(self, path: str) -> str:
        if path in self._old and path in self._new:
            return path
        return after_moves(path, self._moved)

    def _match(self, path: str, least_likeness: float) -> None:
        unclaimed = self._unclaimed.get(self._old[path].role, {})
        if (best := self._follow(path)) not in unclaimed:
            values = self.with_new_paths(self._old[path]).values
            candidates = itertools.islice(unclaimed, _MOST_CANDIDATES)
            likeness = {each: _likeness(values, self._new[each].values) for each in candidates}
            if (highest := max(likeness.values(), default=0)) < least_likeness:
                return
            equals = (each for each in likeness if likeness[each] == highest)
            best = max(equals, key=lambda each: self._nearness(path, each))
        del unclaimed[best]
        self.new_path_of[path] = self._moved[path] = best
        while name_of(path) == name_of(best) and parent_of(path) and parent_of(best):
            path, best = parent_of(path), parent_of(best)
            if path not in self._still_there:
                self._moved.setdefault(path, best)

    def _nearness(self, path: str, candidate: str) -> tuple[bool, float]:
        names = difflib.SequenceMatcher(None, name_of(path).lower(), name_of(candidate).lower())
        return self._follow(parent_of(path)) == parent_of(candidate), names.quick_ratio()


def _likeness(old: Mapping[str, str], new: Mapping[str, str]) -> float:
    """Return the share of values that are equal. Most prims of one role have the same schemas."""
    if old.get("type") != new.get("type"):
        return 0
    keys = [key for key, text in {**old, **new}.items() if text != APPLIED]
    return sum(old.get(key) == new.get(key) for key in keys) / len(keys) if keys else 1
