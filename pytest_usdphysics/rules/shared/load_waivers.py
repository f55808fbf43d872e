"""The globs of usdphysics_allow_missing: what they match, and which to suggest."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Callable, Sequence

from ...model.stage import Problem

_MANY = 4  # a glob also waives what goes missing later, so fewer paths are spelt out
_SHORT_LINE = 160


def is_waived(problem: Problem, asset: str, waivers: Sequence[str]) -> bool:
    """A waiver is a glob of paths, perhaps after a glob of assets and `::`."""
    if not problem.waiver:
        return False
    paths = {problem.waiver, problem.waiver.removeprefix("./")}
    for waiver in waivers:
        assets, separator, of_paths = waiver.partition("::")
        globs = [waiver]
        if separator and fnmatch.fnmatchcase(asset, assets.removeprefix("./")):
            globs.append(of_paths)
        if any(fnmatch.fnmatchcase(path, each) for path in paths for each in globs):
            return True
    return False


def suggested_waivers(asset: str, paths: Sequence[str]) -> list[str]:
    """Return waivers of these paths that hold in this asset alone."""
    scope = glob.escape(asset).replace("::", ":[:]")
    paths = list(dict.fromkeys(paths))
    spelt_out = [f"{scope}::{glob.escape(path)}" for path in paths]
    if len(" ".join(spelt_out)) <= _SHORT_LINE:
        return spelt_out
    return [f"{scope}::{each}" for each in _globs(paths)]


def _globs(paths: list[str]) -> list[str]:
    """Cover many paths with few globs: by their folder, their file's name, or a folder above."""
    keys: list[Callable[[str], str]] = [
        lambda path: path.rpartition("/")[0],
        lambda path: path.rpartition("/")[2],
        lambda path: re.sub(r"^([./]*[^/]*).*", r"\1", path),
    ]
    globs = []
    for key in keys:
        groups: dict[str, list[str]] = {}
        for path in paths:
            groups.setdefault(key(path), []).append(path)
        paths = []
        for group in groups.values():
            if len(group) >= _MANY and (shared := _shared_glob(group)):
                globs.append(shared)
            else:
                paths += group
    return [*globs, *map(glob.escape, paths)]


def _shared_glob(paths: Sequence[str]) -> str:
    """Return "" if they share no more than `./` and an extension, which would waive anything."""
    start = _shared_start(paths)
    end = _shared_start([path.removeprefix(start)[::-1] for path in paths])[::-1]
    says_something = len(start.strip("./") + re.sub(r"\.\w*$", "", end)) >= 3
    return f"{glob.escape(start)}*{glob.escape(end)}" if says_something else ""


def _shared_start(texts: Sequence[str]) -> str:
    first, last = min(texts), max(texts)
    differences = (at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differences, len(first))]
