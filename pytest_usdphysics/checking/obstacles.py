"""What is known to stand in a fix's way before it is tried. Such a fix is not offered."""

import functools
import os
import stat
from collections.abc import Sequence

from ..files import absolute, outer_file
from ..model.checks import Cause, Check, SelectionReport
from ..model.edits import Fix

LOAD_FAILS = "its load fails, and what is missing may be the cause: mend that first"


def with_obstacles(
    selections: Sequence[SelectionReport], layers: Sequence[str], root: str
) -> list[SelectionReport]:
    """Note on each fix of an asset's tests why it would be refused, where that is known."""
    unloaded = {each.stage.selection for each in selections if each.load.causes}
    why_not = functools.cache(lambda layer: why_unwritable(layer, root))

    def obstacle(check: Check, cause: Cause, fix: Fix) -> str:
        if unloaded & {(), check.id.selection}:
            return LOAD_FAILS
        if places := [edit.at for edit in fix.edits] or ([cause.at] if cause.at else []):
            return next(filter(None, (why_not(place.file) for place in places)), "")
        return why_not(layers[0]) if layers and all(map(why_not, layers)) else ""

    def noted(check: Check) -> Check:
        causes = [
            cause._replace(
                fixes=[fix._replace(obstacle=obstacle(check, cause, fix)) for fix in cause.fixes]
            )
            for cause in check.causes
        ]
        return check._replace(causes=causes)

    return [
        each._replace(checks_to_test=[noted(c) if c.causes else c for c in each.checks_to_test])
        for each in selections
    ]


def why_unwritable(layer: str, root: str) -> str:
    """Say why no fix may write to a layer, or return ""."""
    file = outer_file(layer)
    path = os.path.realpath(absolute(file, root))
    if file.lower().endswith(".usdz"):
        return f"{file} is a package: edit its source, and repack"
    inside = os.path.join(os.path.realpath(absolute(".", root)), "")
    if not os.path.normcase(path).startswith(os.path.normcase(inside)):
        return f"{layer} lies outside the rootdir"
    # Root may write to any file, so go by the file's mode too.
    is_writable = os.access(path, os.W_OK) and os.stat(path).st_mode & stat.S_IWUSR
    return f"{layer} is read-only" if os.path.exists(path) and not is_writable else ""
