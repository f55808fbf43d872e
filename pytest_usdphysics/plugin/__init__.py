"""The entry point. Every pytest run imports it, so what only assets need is imported late."""

from __future__ import annotations

import pytest

from .. import hooks
from .collection import AssetsOnly, Collection, ImportHint
from .conftests import add_options
from .own_tests import OwnTests
from .run import PytestRun
from .summary import Summary


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "usdphysics: a test of a USD asset")
    config.addinivalue_line(
        "markers",
        "usd_assets(*globs, variants=False): run the test for each usd_stage, usd_robot, usd_link, "
        "usd_body or usd_joint of the files that the globs match, from the rootdir",
    )
    if config.option.help:
        return
    try:
        run = PytestRun(config)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    plugins: list[object] = [run, OwnTests(run), Summary(run)]
    if run.settings.files:
        plugins.append(Collection(run))
    if run.settings.only:
        plugins.append(AssetsOnly(run))
    elif run.settings.files and not run.is_xdist_worker:
        plugins.append(ImportHint(run))
    if run.settings.fix:
        from .fixes import Fixes

        plugins.append(Fixes(run))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"usdphysics-{type(plugin).__name__.lower()}")
    uses_xdist = run.is_xdist_worker or config.getoption("dist", "no") != "no"
    if run.settings.files and not uses_xdist:
        run.warm_up()
