"""The commands that apply fixes, with the flags of this run."""

import re
from collections.abc import Iterator

from ..files import absolute, relative
from ..model.checks import Check
from ..model.edits import names_on_offer
from ..model.settings import ROWS
from ..text import as_list, printable, shell_word
from .run import PytestRun


def fix_commands(run: PytestRun, asset: str, check: Check) -> str:
    """Return a paragraph for the end of a failure's message, or ""."""
    path = relative(absolute(asset, run.root), str(run.config.invocation_params.dir))
    if not path.isprintable() or re.search(r"\[|::", path):  # pytest can't take those
        return ""
    if path.startswith(("-", "@")):  # pytest would take it for a flag, or for a file of arguments
        path = f"./{path}"
    words = ["pytest", f"{path}::{check.id.name}", *_same_flags(run)]
    command = printable(" ".join(map(shell_word, words)))
    # One command for each fix. It also names a fix for each fault that this one doesn't mend.
    lines: dict[frozenset[str], str] = {}
    for fix in (fix for cause in check.causes for fix in cause.fixes if not fix.obstacle):
        others = [cause for cause in check.causes if all(f.name != fix.name for f in cause.fixes)]
        names = [fix.name, *names_on_offer(others)]
        lines.setdefault(frozenset(names), f"\n    {command} --usdphysics-fix={','.join(names)}")
    return f"\n\n  To apply a fix to just this test:{''.join(lines.values())}" if lines else ""


def _same_flags(run: PytestRun) -> Iterator[str]:
    """Yield those of this run's flags that decide whether the test exists and fails."""
    option = run.config.option
    for key, given in run.conftests.flags.items():
        if ROWS[key].scope != "run" or key == "files":
            yield from (f"{given.origin}={value}" for value in as_list(given.value))
    for override in option.override_ini or ():
        if override.startswith("usdphysics_"):
            yield from ("-o", override)
    yield from ("-c", str(option.inifilename)) if option.inifilename else ()
    yield from [f"--rootdir={option.rootdir}"] if option.rootdir else ()
    yield from ["--noconftest"] if option.noconftest else ()
    yield from ["--usdphysics-only"] if option.usdphysics_only else ()
    yield from ["-n0"] if run.is_xdist_worker or getattr(option, "dist", "no") != "no" else ()
