"""What the subcommands' arguments mean. Flags are rows of the table of settings."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterable

from ..checking.settings import flag_arguments, make_settings, validate
from ..model.setting_values import Given
from ..model.settings import ROWS, Settings
from ..text import option
from .terminal import UsageError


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
        return validate(make_settings({**flags, "rules": rules}))
    except ValueError as error:
        raise UsageError(str(error)) from None
