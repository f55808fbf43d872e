"""The changes between two versions of an asset, in words: those of behaviour, then the renames."""

import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence

from ..model.checks import Cause
from ..model.paths import after_moves, ancestors, name_of, nearest, parent_of
from ..model.stage import Stage
from ..text import count, printable, shown
from .description import (
    APPLIED,
    NEUTRAL_POSE,
    STAGE,
    DescribedPrim,
    Difference,
    Prims,
    prim_differences,
)

_MOST_IN_A_HEADLINE = 3
_MOST_CANDIDATES = 200  # for each prim, so that a huge stage takes no quadratic time
_FIRST_ROLES = ("body", "material", "collider", "joint")  # those that others refer to come first


def tag_of(stage: Stage) -> str:
    return "+".join(sorted(stage.selection))


def changes(old: Mapping[str, Prims], new: Mapping[str, Prims]) -> list[Cause]:
    """Each version has its variant selections by tag, and the authored one under "".

    `old` may leave out those that are like the authored one.
    """
    changed, renamed = _changes_between(old[""], new[""])
    told = {cause.headline for cause in (*changed, *renamed)}
    for tag in sorted({*old, *new} - {""}):
        if tag not in new:
            changed.append(Cause(f"The variant {printable(tag)} is gone", involves=[""]))
            continue
        if tag not in old and new[tag] is new[""]:  # it changes only how the asset looks
            continue
        in_variant = _changes_between(old.get(tag, old[""]), new[tag])
        for causes, more in zip((changed, renamed), in_variant, strict=True):
            causes += (
                cause._replace(headline=f"{cause.headline} (with {printable(tag)})")
                for cause in more
                if cause.headline not in told
            )
    return changed + renamed


def _changes_between(old: Prims, new: Prims) -> tuple[list[Cause], list[Cause]]:
    """Return the changes of behaviour, and the prims that only have a new name or place."""
    renames = _Renames(old, new)
    changed, renamed = [], []
    for path, before in sorted(old.items()):
        if (now := renames.new_path_of.get(path, path)) not in new:
            continue
        differences = _differences(renames.with_new_paths(before), new[now], is_moved=now != path)
        if differences:
            changed.append(_changed(new[now].role, path, now, differences))
        elif now != path and not renames.only_follows_its_parent(path):
            headline = f"The {before.role} {shown(path)} is renamed to {shown(now)}"
            renamed.append(_cause(headline, path))
    gone = old.keys() - new.keys() - renames.new_path_of.keys()
    added = new.keys() - old.keys() - set(renames.new_path_of.values())
    return [*changed, *_whole_prims(old, gone, "gone"), *_whole_prims(new, added, "new")], renamed


def _differences(old: DescribedPrim, new: DescribedPrim, *, is_moved: bool) -> list[Difference]:
    differences = list(prim_differences("", old, new))
    # A pose is seen from the body above, so it reads otherwise once a prim is moved under one.
    if is_moved and differences and not any(prim_differences("", old, new.in_world())):
        return []
    return differences


def _changed(role: str, was: str, path: str, differences: Sequence[Difference]) -> Cause:
    subject = "The stage" if path == STAGE else f"The {role} {shown(path)}"
    if was != path:
        subject += f", renamed from {shown(was)},"
    said = []
    for _, key, before, after in differences:
        absent = NEUTRAL_POSE.get(key, "none")
        said.append(f"{key} {before or absent} -> {after or absent}")
    if len(said) <= _MOST_IN_A_HEADLINE:
        keys = [difference.key for difference in differences]
        is_one_thing = len(keys) == 1 or all(key.startswith("physics:local") for key in keys)
        cause = _cause(f"{subject} has changed: {'; '.join(said)}", path)
        return cause._replace(attribute=keys[0] if is_one_thing else "")
    headline = f"{subject} has changed: {said[0]}, and {len(said) - 1} more values"
    return _cause(headline, path, "\n".join(map(printable, said)))


def _whole_prims(prims: Prims, paths: set[str], what: str) -> Iterator[Cause]:
    """A body's colliders come and go with it, so they are only counted."""
    colliders = dict.fromkeys(sorted(paths), 0)
    for path in sorted(paths):
        above = nearest(parent_of(path), colliders)
        if above and prims[path].role in ("collider", "shape"):
            colliders[above] += 1
            del colliders[path]
    for path, number in colliders.items():
        inside = f", with {count(number, 'collider')}" if number else ""
        yield _cause(f"The {prims[path].role} {shown(path)} is {what}{inside}", path)


def _cause(headline: str, path: str, *advice: str) -> Cause:
    involves = ["" if path == STAGE else path.partition("/...")[0]]  # format 1 shortens paths
    return Cause(printable(headline), advice, rests_on="subtrees", involves=involves)


class _Renames:
    """Which new prim a prim that is gone has become.

    This is a guess, and only shapes the message: a rename fails the test like any other change.
    """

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
