"""`usdphysics diff`: its arguments, and which of its two jobs they ask for."""

import argparse
import dataclasses
import os
from collections.abc import Sequence

from ..model.mechanism import VOLUMES
from ..model.settings import Settings, keys_of
from ..snapshots.description import DESCRIPTION
from ..sources import reading
from ..text import option, printable
from .arguments import add_settings, checker_for, settings_from
from .terminal import Terminal, UsageError

EXAMPLES = """\
examples:
  usdphysics diff robot_v1.usd robot_v2.usd
  usdphysics diff robot.urdf robot.usd
  usdphysics diff --git HEAD
  usdphysics diff --git origin/main assets/ --summary changes.md

exit code: 0 if nothing differs, 1 if something does, 2 for bad usage or an unreadable file"""
_ONLY_WITH_GIT = ("summary", "files")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] OLD NEW\n       %(prog)s [options] --git REV [PATH ...]"
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="Two files, each in USD, URDF or MJCF. With --git, the USD files and folders to "
        "look at (default: this folder)",
    )
    parser.add_argument(
        "--git", metavar="REV", help="Tell how each asset differs from that git revision of it"
    )
    of_reading = ["allow_missing", "variants", "skip_variants", *keys_of("reading")]
    add_settings(parser, [*of_reading, *_ONLY_WITH_GIT])


def run(arguments: argparse.Namespace, out: Terminal) -> int:
    settings = dataclasses.replace(settings_from(arguments), rules=(), counted_rules=())
    if arguments.git is not None:
        from .diff_git import diff_git

        return diff_git(arguments.git, arguments.paths, settings, out)
    for key in _ONLY_WITH_GIT:
        if getattr(arguments, key) is not None:
            raise UsageError(f"{option('command', key)} can be used only with --git")
    if len(arguments.paths) != 2:
        raise UsageError("give two files, OLD and NEW, or --git REV")
    return _diff_files(arguments.paths, settings, out)


def _diff_files(names: Sequence[str], settings: Settings, out: Terminal) -> int:
    for name in names:
        if os.path.isdir(name):
            raise UsageError(
                f"{printable(name)} is a folder. Give two files, or compare the folder with an "
                "earlier version of it: usdphysics diff --git REV FOLDER"
            )
        if not os.path.isfile(name):
            raise UsageError(f"there is no file {printable(name)!r}")
    paths, facts = list(map(os.path.abspath, names)), [*VOLUMES, DESCRIPTION.name]
    if not all(map(reading.is_usd, paths)):  # a URDF or MJCF has no variants to compare with
        settings = dataclasses.replace(settings, variants="each", skip_variants=["*"])
    with checker_for(settings, out, facts) as checker:
        for path in filter(reading.is_usd, paths):
            checker.start_reading(path)
        # This is imported while the readers start.
        from .diff_robots import print_differences, read_robot

        old, new = (read_robot(path, checker, settings) for path in paths)
        return print_differences(old, new, checker.run.locator, out)
