"""Prim paths as strings, and the place in a layer where a prim is written."""

import bisect
import posixpath
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple


class Source(NamedTuple):
    """A prim spec in a layer, or a line of a URDF or MJCF file."""

    file: str  # from the rootdir, with forward slashes
    spec: str  # the path in that layer, with its variant selections
    line: int = 0  # only where there is no spec. Finding a spec's line takes a Locator.


class Prim(NamedTuple):
    """Any prim of the stage."""

    path: str
    source: Source | None = None


class Correction(NamedTuple):
    """The prim that a broken target most likely means."""

    path: str
    in_layer: str = ""  # as the target's layer would write it; empty if in doubt or out of reach


def parent_of(path: str) -> str:
    """Return the path above, or "" for a root prim."""
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> Iterator[str]:
    """Yield the prim paths above a path, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def nearest(path: str, among: Container[str]) -> str:
    """Return the path itself or the nearest above it that is among some, or else ""."""
    while path and path not in among:
        path = parent_of(path)
    return path


def is_within(path: str, top: str) -> bool:
    """Tell whether a path is `top` or lies below it. Everything is within ""."""
    return path == top or path.startswith(f"{top}/")


def common_prim(paths: Sequence[str]) -> str:
    """Return the lowest prim that all the paths are within, or "" if that is only the stage."""
    return posixpath.commonpath(paths).rstrip("/") if all(paths) else ""


def paths_below(sorted_paths: Sequence[str], top: str) -> Sequence[str]:
    prefix = f"{top}/"

    def start_of(path: str) -> str:
        return path[: len(prefix)]

    first = bisect.bisect_left(sorted_paths, prefix, key=start_of)
    return sorted_paths[first : bisect.bisect_right(sorted_paths, prefix, key=start_of)]


def after_moves(path: str, moved: Mapping[str, str]) -> str:
    """Return a prim's new path. It goes along with the nearest prim at or above it that moved."""
    above = nearest(path, moved)
    return moved[above] + path[len(above) :] if above else path
