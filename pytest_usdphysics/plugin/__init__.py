"""The entry point. Every pytest run imports it, so what only assets need is imported late."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

from .. import hooks


class _OrdinaryImporter:
    """Keeps our modules from pytest's importer, which would rewrite the asserts of a plugin.

    That compiles each of them anew: in every fresh CI job, and wherever no bytecode can be saved.
    """

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_usdphysics.") else None


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    sys.meta_path.insert(0, _OrdinaryImporter)
    from .conftests import add_options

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
    from .run import PytestRun

    try:
        run = PytestRun(config)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(run.close)
    run.warm_up()

    from .collection import AssetsOnly, Collection, ImportHint
    from .own_tests import OwnTests
    from .summary import Summary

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


def pytest_unconfigure() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _OrdinaryImporter]
