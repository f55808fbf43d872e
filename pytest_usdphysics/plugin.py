"""The entry point. Every pytest run imports it, so what only assets need is imported late."""

from __future__ import annotations

from collections.abc import Generator

import pytest

from . import hooks
from .collection import Collection
from .overhead import Overhead
from .reports import NOTE, Notes, Summaries
from .run import RUN, Run
from .settings import add_options, read_settings
from .user_tests import UserTests, asset_of


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "usdphysics: a test of a USD asset")
    config.addinivalue_line(
        "markers",
        "usd_assets(*globs): run the test for each usd_stage, usd_body or usd_joint "
        "of the files that the globs match, from the rootdir",
    )
    if config.option.help:
        return
    try:
        run = config.stash[RUN] = Run(config, read_settings(config))
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(run.close)
    parts: list[object] = [UserTests(run), Notes(run), Overhead(run)]
    if run.settings.collects:
        parts.append(Collection(run))
    if not run.is_xdist_worker:
        parts.append(Summaries(run))
    for part in parts:
        config.pluginmanager.register(part, f"usdphysics-{type(part).__name__.lower()}")


@pytest.hookimpl(tryfirst=True, specname="pytest_collection_modifyitems")
def pytest_keep_own_shard(config: pytest.Config, items: list[pytest.Item]) -> None:
    run = config.stash[RUN]
    run.stop_scanning()
    if run.settings.shard:  # other tests are shared out too, so that none runs twice
        items[:] = [item for item in items if run.is_in_shard(asset_of(item) or str(item.path))]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """A conftest's bad answer is a usage error. Under xdist only the controller can raise it."""
    run = config.stash[RUN]
    if run.is_xdist_worker:
        config.workeroutput[NOTE] = run.usage_error, run.left_to_other_shards  # type: ignore[attr-defined]
    if run.usage_error:
        items.clear()
        if not run.is_xdist_worker:
            raise pytest.UsageError(run.usage_error)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    result = yield
    run = session.config.stash[RUN]
    if run.usage_error and not run.is_xdist_worker:
        raise pytest.UsageError(run.usage_error)
    return result
