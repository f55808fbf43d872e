"""Updating the files that rules compare assets with, when the user asks for it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from ..files import write_atomically
from ..model.checks import FileChange
from ..text import count
from . import rule_loader
from .targets import Targets


def make_change(change: FileChange) -> None:
    """It may raise an OSError."""
    folder = os.path.dirname(change.path)
    if change.content is None:
        os.unlink(change.path)
        with contextlib.suppress(OSError):  # it holds other files
            os.rmdir(folder)
    else:
        os.makedirs(folder, exist_ok=True)
        write_atomically(os.path.realpath(change.path), change.content, durably=True)


def finish_update(rules: Iterable[str], targets: Targets, changed: int) -> str:
    """Remove the files of deleted assets, which have no test to do so. Say what was done."""
    removers = [r.remove_orphans for r in rule_loader.asset_rules(rules) if r.remove_orphans]
    if not removers:
        raise ValueError(
            "no asset has the rule snapshot, so none was written. Add it to the rules, "
            "as in --usdphysics-rules=strict,snapshot"
        )
    removed = sum(remove(targets.files_in_folders()) for remove in removers)
    return f"{count(changed, 'snapshot')} updated, {removed:,} of deleted assets removed"
