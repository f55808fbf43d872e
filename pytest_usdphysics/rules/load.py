"""The stage opens and composes completely. This rule always runs."""

import fnmatch
import glob
import re
from collections.abc import Callable, Sequence
from os.path import commonprefix

from ..model.checks import Cause, Check, CheckId, Waivers
from ..model.stage import Problem, Stage
from ..text import place, printable

_MANY = 4  # a glob also waives what goes missing later, so fewer paths are spelt out
_SHORT_LINE = 160


def check_load(
    stage: Stage, asset: str, allow_missing: Sequence[str], earlier: Sequence[Stage] = ()
) -> Check:
    """A problem that one of the asset's `earlier` selections has is not reported again."""
    old_problems = {(old.file, old.cause) for other in earlier for old in other.problems}
    warnings, waived, failing = [], [], []
    for problem in stage.problems:
        if (problem.file, problem.cause) in old_problems:
            continue
        if problem.only_warns:
            warnings.append(f"{cause_of(problem).headline}. {printable(problem.cure)}")
        elif _is_waived(problem, asset, allow_missing):
            waived.append(printable(problem.waiver))
        else:
            failing.append(problem)
    lacking = [problem.waiver for problem in failing if problem.waiver]
    return Check(
        CheckId("load", selection=stage.selection),
        "fail" if failing else "pass",
        causes=tuple(map(cause_of, failing)),
        properties={"waived": ", ".join(waived)} if waived else {},
        warnings=warnings,
        detail=Waivers(waived, _suggested_waivers(asset, lacking) if lacking else ()),
    )


def waivers_of(check: Check) -> Waivers:
    return check.detail if isinstance(check.detail, Waivers) else Waivers()


def cause_of(problem: Problem) -> Cause:
    advice, location = [printable(problem.cure)], (problem.file, problem.line)
    if problem.used_by:
        times = f" ({problem.uses:,} times)" if problem.uses > 1 else ""
        advice.insert(0, f"It is used by {place(problem.used_by, problem.used_at)}{times}.")
        location = location if problem.line else (problem.used_by, problem.used_at)
    headline = f"{place(problem.file, problem.line)} {printable(problem.cause)}"
    return Cause(headline, advice, location=location, kind=f"{problem.cause} {problem.cure}")


def _is_waived(problem: Problem, asset: str, waivers: Sequence[str]) -> bool:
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


def _suggested_waivers(asset: str, paths: Sequence[str]) -> list[str]:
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
    start = commonprefix(paths)  # noqa: RUF071 - a glob may start in the middle of a name
    end = commonprefix([path.removeprefix(start)[::-1] for path in paths])[::-1]  # noqa: RUF071
    says_something = len(start.strip("./") + re.sub(r"\.\w*$", "", end)) >= 3
    return f"{glob.escape(start)}*{glob.escape(end)}" if says_something else ""
