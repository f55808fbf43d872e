"""The command's arguments. Its flags are rows of the table of settings."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import Any, NoReturn

from ..checking.settings import flag_arguments, make_settings, validate
from ..model.setting_values import Given
from ..model.settings import Settings, keys_of
from .terminal import UsageError
from .wording import FLAGS

_EXAMPLES = """\
examples:
  usdphysics check robots/ --engine physx --html report.html
  usdphysics diff robot.urdf robot.usd

exit code: 0 if all is well, 1 if a check fails or the files differ, 2 for bad usage"""
_CHECK_EXAMPLES = """\
examples:
  usdphysics check robot.usd
  usdphysics check robots/ --engine physx --html report.html
  usdphysics check robot.usd --engine newton --simulate
  usdphysics check robot.usd --source robot.urdf

exit code: 0 if all is sound, 1 if a check fails, 2 for bad usage"""
_DIFF_EXAMPLES = """\
examples:
  usdphysics diff robot_v1.usd robot_v2.usd
  usdphysics diff robot.urdf robot.usd

exit code: 0 if the two are the same, 1 if they differ, 2 for bad usage or an unreadable file"""


def parse(words: Sequence[str]) -> argparse.Namespace:
    """After --help, --version or a malformed command line, argparse exits."""
    parser = argparse.ArgumentParser(
        "usdphysics",
        description="Check the rigid bodies and joints of OpenUSD assets.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    check = _add_command(
        commands,
        "check",
        "Check files and folders, by default with the strict rules",
        _CHECK_EXAMPLES,
    )
    check.add_argument("paths", nargs="+", metavar="PATH", help="A USD file, or a folder of them")
    check.add_argument("--simulate", action="store_true", help="Also run each asset in the engine")
    check.add_argument("--json", action="store_true", help="Print every result as JSON")
    _add_settings(check, list(FLAGS))

    diff = _add_command(commands, "diff", "Tell how two robots differ", _DIFF_EXAMPLES)
    diff.add_argument("old", metavar="OLD", help="A USD, URDF or MJCF file")
    diff.add_argument("new", metavar="NEW", help="Another, in any of the three formats")
    _add_settings(diff, ["allow_missing", *keys_of("reading")])

    if not words or words[0] not in commands.choices:
        return parser.parse_args(words)
    # Only so may a path follow a flag that follows a path.
    command = commands.choices[words[0]]
    return command.parse_intermixed_args(words[1:], argparse.Namespace(command=words[0]))


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = vars(arguments)
    flags = {
        key: Given(given[key], flag, os.getcwd())
        for key, flag in FLAGS.items()
        if given.get(key) is not None
    }
    rules = flags.get("rules", Given("strict", "the default"))
    if given.get("simulate"):
        rules = rules._replace(value=f"{rules.value},simulate")
    try:
        return validate(make_settings({**flags, "rules": rules}))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _add_command(commands: Any, name: str, purpose: str, examples: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = commands.add_parser(
        name,
        help=purpose,
        description=f"{purpose}.",
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or a later flag could break a command that someone has stored
    )
    return command


def _add_settings(command: argparse.ArgumentParser, keys: Sequence[str]) -> None:
    for key in keys:
        command.add_argument(FLAGS[key], **flag_arguments(key))


class _ShowVersion(argparse.Action):
    """argparse's own action needs the version beforehand, and finding it slows every start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"usdphysics {version('pytest-usdphysics')}")
        parser.exit()
