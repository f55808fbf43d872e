"""The prim that a dangling target most likely means."""

import functools
import re
from collections.abc import Sequence

from pxr import Sdf, Usd

from ..model.paths import Correction, name_of
from ..text import ranked
from .values import Values
from .walking import path_in_layer

_MOST_GUESSES = 200  # a guess compares names, which is slow among thousands of siblings
_LEAST_LIKENESS = 0.6
# A name is the one clear candidate if it is this like the wrong one, and this far ahead.
_CLEAR_LIKENESS, _CLEAR_LEAD = 0.7, 0.1
_PLACE = re.compile(
    r"\d|left|right|front|rear|back|upper|lower|inner|outer|(?<![a-z])[lrfhbxyz]{1,2}(?![a-z])"
)


class Corrector:
    """Its corrections are for a target in the root layer, until `locate_target` has seen them."""

    def __init__(self, stage: Usd.Stage, candidates: Sequence[str]) -> None:
        self._stage, self._candidates = stage, candidates
        self._guesses = 0

    def namesake(self, target: str) -> Correction | None:
        """Find the one candidate of that name, which may have moved."""
        paths = self._by_name.get(name_of(target), [])
        if len(paths) != 1:
            return None
        return Correction(paths[0], paths[0] if self._may_have_moved(target, paths[0]) else "")

    def guess(self, target: str) -> Correction | None:
        """Find a candidate that has moved, or else a prim whose name is mistyped."""
        self._guesses += 1
        if (moved := self.namesake(target)) or self._guesses > _MOST_GUESSES:
            return moved
        prim, is_clear = self._stage.GetPseudoRoot(), True
        for step in Sdf.Path(target).GetPrefixes():
            child = prim.GetChild(step.name)
            if not child:
                names = prim.GetFilteredChildrenNames(Usd.TraverseInstanceProxies())
                best = ranked(step.name, names, _LEAST_LIKENESS)
                if not best:
                    return None
                likeness, name = best[0]
                runner_up = _best_rival(step.name, name, names) if len(best) > 1 else 0
                is_clear &= likeness >= max(_CLEAR_LIKENESS, runner_up + _CLEAR_LEAD)
                is_clear &= not _are_siblings(step.name, name)
                child = prim.GetChild(name)
            prim = child
        path = str(prim.GetPath())
        return Correction(path, path if is_clear else "")

    def _may_have_moved(self, target: str, candidate: str) -> bool:
        """A prim moves up or down its own branch, or with a renamed prim above it.

        A namesake in a branch beside the target's own is rather another robot's link.
        """
        old, new = Sdf.Path(target).GetParentPath(), Sdf.Path(candidate).GetParentPath()
        if old.HasPrefix(new) or new.HasPrefix(old):
            return True
        fork = old.GetCommonPrefix(new).pathElementCount
        old_branch, new_branch = old.GetPrefixes()[fork], new.GetPrefixes()[fork]
        is_still_there = bool(self._stage.GetPrimAtPath(old_branch))
        return not (is_still_there or _are_siblings(old_branch.name, new_branch.name))

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._candidates:
            by_name.setdefault(name_of(path), []).append(path)
        return by_name


def locate_target(
    owner: Values, relationship: Usd.Relationship, correction: Correction | None
) -> Correction | None:
    """Note where a relationship gets its targets, and say the correction in that layer's paths."""
    specs = [spec for spec in relationship.GetPropertyStack() if spec.HasInfo("targetPaths")]
    if specs:
        owner.note_origin(relationship.GetName(), specs[0])
    if not (specs and correction and correction.in_layer):
        return correction
    return correction._replace(in_layer=path_in_layer(owner.prim, specs[0].owner, correction.path))


def _best_rival(wrong: str, best: str, names: Sequence[str]) -> float:
    """Return the likeness of the next best name. For "wehel_1", wheel_2 is no rival of wheel_1."""
    stem = _without_place(best)
    rivals = (
        name
        for name in names
        if name != best and not (_without_place(name) == stem and _are_siblings(wrong, name))
    )
    return max((likeness for likeness, _ in ranked(wrong, rivals, _LEAST_LIKENESS)), default=0)


def _are_siblings(one: str, other: str) -> bool:
    """link7 is most like link6, and wheel_fl like wheel_fr, but such a link is rather gone."""
    return _PLACE.findall(one.lower()) != _PLACE.findall(other.lower())


def _without_place(name: str) -> str:
    return _PLACE.sub("", name.lower())
