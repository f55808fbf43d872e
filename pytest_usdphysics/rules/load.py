"""The stage opens and composes completely. This rule always runs."""

from __future__ import annotations

import fnmatch
import glob
import re
from collections.abc import Callable, Sequence

from ..model.checks import Cause, Check, CheckId, Waivers
from ..model.stage import Problem, Stage
from ..text import count, place, printable

NAME = "load"
_MOST_FILES = 8
_MANY = 4  # a glob also waives what goes missing later, so fewer paths are spelt out
_SHORT_LINE = 160


def check_load(
    stage: Stage, asset: str, allow_missing: Sequence[str], earlier: Sequence[Stage] = ()
) -> Check:
    """A problem that one of the asset's `earlier` selections has is not reported again."""
    old_problems = {(old.file, old.cause) for other in earlier for old in other.problems}
    warnings: list[str] = []
    waived: list[str] = []
    failing: list[Problem] = []
    for problem in stage.problems:
        if (problem.file, problem.cause) in old_problems:
            continue
        if problem.only_warns:
            where = place(problem.file, problem.line)
            warnings.append(printable(f"{where} {problem.cause}. {problem.cure}"))
        elif is_waived(problem, asset, allow_missing):
            waived.append(printable(problem.waiver))
        else:
            failing.append(problem)
    check = Check(
        CheckId(NAME, selection=stage.selection),
        "pass",
        properties={"waived": ", ".join(waived)} if waived else {},
        warnings=warnings,
        detail=Waivers(waived),
    )
    if not failing:
        return check
    suggested = suggested_waivers(asset, [p.waiver for p in failing if p.waiver])
    return check._replace(
        verdict="fail", causes=_causes(failing), detail=Waivers(waived, suggested)
    )


def waivers_of(check: Check) -> Waivers:
    return check.detail if isinstance(check.detail, Waivers) else Waivers()


def _causes(problems: Sequence[Problem]) -> list[Cause]:
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.cause, problem.cure), []).append(problem)
    return list(map(_cause, alike.values()))


def _cause(problems: Sequence[Problem]) -> Cause:
    first, *others = problems
    lines = [f"used by {_use(first)}"] if first.used_by else []
    if others:
        lines.append(f"The same goes for {count(len(others), 'more file')}:")
        for other in others[:_MOST_FILES]:
            used_by = f", used by {_use(other)}" if other.used_by else ""
            lines.append(f"  {place(other.file, other.line)}{used_by}")
        if len(others) > _MOST_FILES:
            lines.append("  ...")
    lines.append(first.cure)
    headline = f"{place(first.file, first.line)} {printable(first.cause)}"
    points_at_user = first.used_by and not first.line
    location = (first.used_by, first.used_at) if points_at_user else (first.file, first.line)
    return Cause(headline, ["\n".join(map(printable, lines))], location=location)


def _use(problem: Problem) -> str:
    times = f" ({problem.uses:,} times)" if problem.uses > 1 else ""
    return place(problem.used_by, problem.used_at) + times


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
