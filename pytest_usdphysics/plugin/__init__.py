"""The entry point. Every pytest run imports it, so what only assets need is imported late."""

from __future__ import annotations

import pytest

from .. import hooks
from .collection import Collection
from .only import AssetsOnly, ImportHint
from .options import add_options, read_options
from .results import Results
from .run import start_run
from .summary import Summary
from .user_tests import UserTests


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "usdphysics: a test of a USD asset")
    config.addinivalue_line(
        "markers",
        "usd_assets(*globs, variants=False): run the test for each usd_stage, usd_body or "
        "usd_joint of the files that the globs match, from the rootdir",
    )
    if config.option.help:
        return
    try:
        run = start_run(config, read_options(config))
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    results = Results(run)
    plugins: list[object] = [run.scans, run.shard, run.refusal, UserTests(run), results]
    if run.options.collects:
        plugins.append(Collection(run))
    if run.options.only:
        plugins.append(AssetsOnly(run))
    if not run.is_xdist_worker:
        plugins.append(summary := Summary(run, results))
        if run.options.collects and not run.options.only:
            plugins.append(ImportHint(run, summary.closing_lines))
        if run.options.fixes:
            from .fixes import Fixes

            plugins.append(Fixes(run, summary.closing_lines))
    for plugin in plugins:
        config.pluginmanager.register(plugin, f"usdphysics-{type(plugin).__name__.lower()}")
