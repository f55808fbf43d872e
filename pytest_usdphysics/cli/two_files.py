"""The arguments of `usdphysics diff OLD NEW`."""

from __future__ import annotations

import argparse

from ..model.settings import keys_of
from .arguments import add_settings, settings_from
from .diff import diff
from .terminal import Terminal

EXAMPLES = """\
examples:
  usdphysics diff robot_v1.usd robot_v2.usd
  usdphysics diff robot.urdf robot.usd

exit code: 0 if the two are the same, 1 if they differ, 2 for bad usage or an unreadable file"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="A USD, URDF or MJCF file")
    parser.add_argument("new", metavar="NEW", help="Another, in any of the three formats")
    add_settings(parser, ["allow_missing", *keys_of("reading")])


def run(arguments: argparse.Namespace, out: Terminal) -> int:
    return diff([arguments.old, arguments.new], settings_from(arguments), out)
