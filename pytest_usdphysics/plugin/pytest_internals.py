"""All that we need of pytest beyond its public interface. If a name goes, the run ends in red."""

from pathlib import Path
from typing import Any

import pytest


def load_conftests(config: pytest.Config, folder: Path) -> None:
    """Load the conftests at and above a folder, though pytest may never collect it."""
    load = _private(config.pluginmanager, "_loadconftestmodules")
    namespaces = config.getini("consider_namespace_packages")
    load(folder, config.option.importmode, config.rootpath, consider_namespace_packages=namespaces)


def count_as_last_failed(item: pytest.Item) -> None:
    """Make --lf select a test. No other plugin gets this report."""
    record = _private(item.config.pluginmanager.get_plugin("lfplugin"), "pytest_runtest_logreport")
    record(pytest.TestReport(item.nodeid, item.location, {}, "failed", None, "call"))


def _private(owner: object, name: str) -> Any:
    if not hasattr(owner, name):
        raise pytest.UsageError(
            f"pytest-usdphysics needs {name}, which pytest {pytest.__version__} lacks. "
            "Upgrade pytest-usdphysics, or use an earlier pytest."
        )
    return getattr(owner, name)
