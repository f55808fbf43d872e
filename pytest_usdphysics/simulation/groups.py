"""Sorting the groups of jointed bodies: anchored, standing free, or loose parts of something."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from ..model.paths import ancestors, is_within
from ..model.rig import WORLD, Rig


class Groups(NamedTuple):
    standing: list[list[str]]  # each is neither anchored nor a stray, so it needs a floor
    # A stray is not joined to the body or the articulated robot that it lies under.
    strays: dict[str, str]  # for the first body of each such group, the body it should stay with


def sort_groups(rig: Rig) -> Groups:
    anchored = sorted(rig.joined_to(WORLD) - {WORLD})
    free, seen = [], set(anchored)
    for body in rig.dynamic:
        if body not in seen:
            free.append(sorted(rig.joined_to(body)))
            seen.update(free[-1])
    groups = Groups([], {})
    robots = _robot_of(rig, anchored) if anchored else {}
    for group in sorted(free, key=len, reverse=True):  # of two pieces, the larger is the robot
        top = _top(group)
        hosts = [above for above in ancestors(top) if above in rig.poses]
        hosts += [base for home, base in robots.items() if is_within(top, home)]
        if hosts:
            groups.strays[group[0]] = hosts[0]
        else:
            groups.standing.append(group)
            robots = _robot_of(rig, group) | robots
    return groups


def _robot_of(rig: Rig, group: list[str]) -> dict[str, str]:
    """If a group is one articulation, map the prim that holds all of it to its first body."""
    top = _top(group)
    roots = [root for root in rig.roots if is_within(root, top) or is_within(top, root)]
    home = _top([top, *roots]) if len(roots) == 1 else ""
    return {home: group[0]} if home else {}


def _top(paths: list[str]) -> str:
    """Return the deepest prim that has all of these at or below it, or "" for none."""
    return posixpath.commonpath([path or "/" for path in paths]).rstrip("/")
