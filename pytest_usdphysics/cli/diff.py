"""`usdphysics diff`: reading two files, each in any of the three formats."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..checking.checker import Checker
from ..files import relative
from ..model.settings import Settings
from ..snapshots.description import DESCRIPTION
from ..sources import reading
from ..text import printable, some
from .terminal import Terminal, UsageError

if TYPE_CHECKING:
    from .diff_report import RobotFile


def diff(paths: Sequence[str], settings: Settings, out: Terminal) -> int:
    settings = dataclasses.replace(settings, rules=(), counted_rules=(), skip_variants=["*"])
    facts = [*reading.FACTS, DESCRIPTION.name]
    checker = Checker(
        os.getcwd(), settings, lambda _: settings, show_progress=out.progress.show, more_facts=facts
    )
    with contextlib.closing(checker):
        for path in filter(reading.is_usd, paths):
            checker.start_reading(os.path.abspath(path))
        # This brings numpy, and is imported while the readers start.
        from .diff_report import print_differences

        old, new = (_read(os.path.abspath(path), checker, settings) for path in paths)
        return print_differences(old, new, checker.run.locator, out)


def _read(path: str, checker: Checker, settings: Settings) -> RobotFile:
    """What can't be read whole is neither the same nor different."""
    from ..rules.load import check_load, waivers_of
    from .diff_report import RobotFile

    name = relative(path, os.getcwd())
    if not os.path.isfile(path):
        raise UsageError(f"there is no file {printable(name)!r}")
    if not reading.is_usd(path):
        try:
            return RobotFile(reading.source_blueprint(path))
        except ValueError as error:
            raise UsageError(str(error)) from None
    scan = checker.scan(path)
    stage = scan.authored
    if (load := check_load(stage, name, settings.allow_missing)).verdict == "fail":
        waive = " See --allow-missing and --search-path." if waivers_of(load).suggested else ""
        raise UsageError(f"{some([cause.headline for cause in load.causes], most=3)}.{waive}")
    if not stage.bodies:
        raise UsageError(f"{name} has no rigid bodies, so there is no robot to compare")
    description = DESCRIPTION.of(stage)
    blueprint = reading.usd_blueprint(stage)
    return RobotFile(
        blueprint, None if description.too_large else description, bool(scan.skipped_choices)
    )
