"""The command `usdphysics`. It imports no pytest, and reads no ini file or conftest.

Each subcommand is a module of this folder, with `EXAMPLES` to end its help, `add_arguments` and
`run`. Only the one that is asked for is imported.
"""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from ..text import printable_lines
from .terminal import Terminal, UsageError

_PURPOSES = {
    "check": "Check files and folders, by default with the strict rules",
    "info": "Show what is in a file, or list the assets in a folder",
    "diff": "Tell how two robots differ, or what has changed since a git revision",
}
_EXAMPLES = """\
examples:
  usdphysics check robots/ --engine physx --html report.html
  usdphysics info robot.usd
  usdphysics diff robot.urdf robot.usd

exit code: 0 if all is well, 1 if a check fails or the files differ, 2 for bad usage"""
_BAD_USAGE, _INTERRUPTED = 2, 130


def main(words: Sequence[str] | None = None) -> int:
    """Return the exit code: 0 for sound or the same, 1 for not, 2 for bad usage."""
    if words is None:  # this process is ours
        words = sys.argv[1:]
        gc.set_threshold(1_000_000)  # a large stage has many facts, and no garbage to seek
    try:
        if not words or words[0] not in _PURPOSES:
            _answer_without_subcommand(words)
        name, *rest = words
        command = importlib.import_module(f".{name}", __name__)
        parser = _parser(f"usdphysics {name}", _PURPOSES[name], command.EXAMPLES)
        command.add_arguments(parser)
        arguments = parser.parse_intermixed_args(rest)  # a path may follow a flag after a path
        with Terminal() as out:
            return int(command.run(arguments, out))
    except UsageError as error:
        print(f"usdphysics: error: {printable_lines(str(error))}", file=sys.stderr)
        return _BAD_USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED


def _answer_without_subcommand(words: Sequence[str]) -> NoReturn:
    """Exit with the help, the version, or what is wrong."""
    parser = _parser("usdphysics", "Check the rigid bodies and joints of OpenUSD assets", _EXAMPLES)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, purpose in _PURPOSES.items():
        commands.add_parser(name, help=purpose)
    if not parser.parse_args(words).version:
        parser.error(f"give a COMMAND: {', '.join(_PURPOSES)}")
    from importlib.metadata import version

    print(f"usdphysics {version('pytest-usdphysics')}")
    parser.exit()


def _parser(name: str, purpose: str, examples: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        name,
        description=f"{purpose}.",
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or a later flag could break a command that someone has stored
    )
