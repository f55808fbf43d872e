"""The changes between two descriptions, in words: those of behaviour first, then the renames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..model.checks import Cause
from ..model.description import STAGE, DescribedPrim
from ..model.differences import Difference, prim_differences
from ..model.paths import nearest, parent_of
from ..text import count, printable, shown
from .format_2 import Prims
from .renames import Renames

_MOST_IN_A_HEADLINE = 3


def changes_between(old: Prims, new: Prims) -> tuple[list[Cause], list[Cause]]:
    """Return the changes of behaviour, and the prims that only have a new name or place."""
    renames = Renames(old, new)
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
    said = [
        f"{key} {before or 'none'} -> {after or 'none'}" for _, key, before, after in differences
    ]
    if len(said) <= _MOST_IN_A_HEADLINE:
        return _cause(f"{subject} has changed: {'; '.join(said)}", path)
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
    involves = ["" if path == STAGE else path]
    return Cause(printable(headline), advice, rests_on="subtrees", involves=involves)
