"""The command that applies a fix to just one test."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator

from ..files import absolute, relative
from ..model.checks import Check
from .run import Run


def fix_commands(run: Run, asset: str, check: Check) -> list[str]:
    names = dict.fromkeys(fix.name for cause in check.causes for fix in cause.fixes)
    path = relative(absolute(asset, run.root), str(run.config.invocation_params.dir))
    if not names or not path.isprintable() or re.search(r"\[|::", path):  # pytest can't take those
        return []
    command = " ".join(map(_quoted, ["pytest", f"{path}::{check.id.name}", *_same_flags(run)]))
    return [f"{command} --usdphysics-fix={name}" for name in names]


def _same_flags(run: Run) -> Iterator[str]:
    """Yield those of this run's flags that decide whether the test exists and fails."""
    option = run.config.option
    for name in ("rules", "engine", "joint_types", "variants"):
        if (value := getattr(option, f"usdphysics_{name}")) is not None:
            yield f"--usdphysics-{name.replace('_', '-')}={value}"
    for override in option.override_ini or ():
        if override.startswith("usdphysics_"):
            yield from ("-o", override)
    if option.inifilename:
        yield from ("-c", str(option.inifilename))
    if option.rootdir:
        yield f"--rootdir={option.rootdir}"
    if option.noconftest:
        yield "--noconftest"
    if option.usdphysics_only:
        yield "--usdphysics-only"
    if run.is_xdist_worker:
        yield "-n0"


def _quoted(word: str) -> str:
    if os.name == "nt":
        return word if re.fullmatch(r"[\w=:./-]+", word) else f'"{word}"'
    return shlex.quote(word)
