"""The globs of usdphysics_allow_missing: what they match, and which to suggest."""

from __future__ import annotations

import fnmatch
import glob
import shlex
from collections.abc import Sequence

from ..model.facts import Problem

_MOST_SUGGESTED = 50


def is_waived(problem: Problem, asset: str, waivers: Sequence[str]) -> bool:
    spellings = {problem.waiver, problem.waiver.removeprefix("./")} if problem.waiver else ()
    return any(fnmatch.fnmatchcase(name, pattern) for name in spellings for pattern in waivers)


def suggested_waivers(asset: str, paths: Sequence[str]) -> str:
    return " ".join(shlex.quote(glob.escape(path)) for path in paths[:_MOST_SUGGESTED])
