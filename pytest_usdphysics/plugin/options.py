"""The table of settings as pytest's flags and ini keys."""

from __future__ import annotations

import pytest

from ..checking.settings import flag_arguments
from ..model.setting_values import Given
from ..model.settings import ROWS


def flag_of(key: str) -> str:
    return f"--usdphysics-{key.replace('_', '-')}"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("usdphysics", "USD physics assets")
    for key, row in ROWS.items():
        group.addoption(flag_of(key), **flag_arguments(key))
        if row.ini_type:
            parser.addini(f"usdphysics_{key}", f"As {flag_of(key)}", row.ini_type, default=None)


def read_flags(config: pytest.Config) -> dict[str, Given]:
    values = {key: config.getoption(f"usdphysics_{key}") for key in ROWS}
    folder = str(config.invocation_params.dir)
    return {k: Given(value, flag_of(k), folder) for k, value in values.items() if value is not None}


def read_ini(config: pytest.Config) -> dict[str, Given]:
    givens, in_file = {}, f" in {config.inipath.name}" if config.inipath else ""
    for key in (key for key, row in ROWS.items() if row.ini_type):
        try:
            value = config.getini(f"usdphysics_{key}")
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise ValueError(f"usdphysics_{key}: {error}") from None
        if value is not None:
            givens[key] = Given(value, f"usdphysics_{key}{in_file}", str(config.rootpath))
    return givens
