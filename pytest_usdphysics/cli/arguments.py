"""What the subcommands' arguments mean: flags are settings, and paths are assets."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ..checking.checker import Checker
from ..checking.settings import flag_arguments, make_settings, validate, validate_run
from ..checking.targets import Targets
from ..model.settings import ROWS, Given, Settings
from ..text import option, printable
from .terminal import Terminal, UsageError

if TYPE_CHECKING:
    from ..model.checks import AssetReport


def add_settings(parser: argparse.ArgumentParser, keys: Iterable[str]) -> None:
    for key in keys:
        parser.add_argument(option("command", key), **flag_arguments(key))


def settings_from(arguments: argparse.Namespace, keys: Iterable[str] = ROWS) -> Settings:
    """`keys` are those given to `add_settings`, if another argument is named like a setting."""
    given = vars(arguments)
    flags = {
        key: Given(given[key], option("command", key), os.getcwd())
        for key in keys
        if given.get(key) is not None
    }
    rules = flags.get("rules", Given("strict", "the default"))
    if given.get("simulate"):
        rules = rules._replace(value=f"{rules.value},simulate")
    try:
        settings = validate(
            make_settings({**flags, "rules": rules}, base=Settings(front_end="command"))
        )
        validate_run(settings)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return settings


def checker_for(
    settings: Settings, out: Terminal, more_facts: Sequence[str] = (), root: str = ""
) -> contextlib.closing[Checker]:
    """Every asset has the same settings. By default, the working directory is the root."""
    root, show = root or os.getcwd(), out.progress.show
    return contextlib.closing(Checker(root, settings, show_progress=show, more_facts=more_facts))


def find_assets(paths: Sequence[str], checker: Checker) -> dict[str, int]:
    """Map each asset to the number of part layers that are checked through it. Reading starts."""
    targets = Targets(paths)
    files = [file for path in paths for file in _usd_files(path, targets, checker)]
    return checker.assets_among(files, named=set(filter(targets.names, files)))


def reports_on(assets: Collection[str], checker: Checker, out: Terminal) -> Iterator[AssetReport]:
    """Check the assets in their order, and show how far that has come."""
    out.progress.show(f"0 of {len(assets)} assets checked")
    for done, report in enumerate(checker.check_all(assets), start=1):
        out.progress.show(f"{done} of {len(assets)} assets checked")
        yield report


def _usd_files(given: str, targets: Targets, checker: Checker) -> list[str]:
    path, name = os.path.abspath(given), printable(given)
    if not os.path.lexists(given):
        raise UsageError(f"there is no file or folder {name!r}")
    if not os.path.isdir(path):
        if not checker.layout.is_usd(path):
            raise UsageError(f"{name} is not named like a USD file. If it is one, see --files.")
        return [path]
    unreadable: list[str] = []  # each is checked as a file, so that it fails `load` with the cause

    def can_be_listed(folder: str) -> bool:
        if not (is_readable := os.access(folder, os.R_OK | os.X_OK)):
            unreadable.append(folder)
        return is_readable

    found = targets.files_below(path, can_be_listed) if can_be_listed(path) else ()
    if not (files := [*filter(checker.layout.is_usd, found), *unreadable]):
        raise UsageError(f"there is no USD file in the folder {name}")
    return files
