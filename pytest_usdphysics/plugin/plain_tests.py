"""Running a test without setup and teardown, when it has nothing to do but tell its verdict.

Most of a rerun is otherwise spent on setting up, capturing and tearing down such tests.
"""

from __future__ import annotations

import time
from typing import Literal

import pytest

from ..model.checks import FileChange
from .items import UsdItem
from .notes import attach_note

_PHASES: tuple[Literal["setup", "call", "teardown"], ...] = ("setup", "call", "teardown")
_HOOKS = (*_PHASES, "protocol", "makereport", "logstart", "logreport", "logfinish")
_OURS_OR_PYTESTS = ("pytest_usdphysics.", "_pytest.")


class PlainTests:
    def __init__(self) -> None:
        self._open_collector: object = None  # pytest has set it up, and must tear it down

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        # pytest tears down what the next test doesn't share only after a test that it ran itself.
        ahead = nextitem.listchain() if nextitem else []
        has_nothing_to_close = self._open_collector in (None, *ahead)
        if not (isinstance(item, UsdItem) and _is_plain(item) and has_nothing_to_close):
            self._open_collector = next((n for n in item.iter_parents() if n in ahead), None)
            return None
        hook = item.config.hook
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in _reports(item):
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


def nobody_else_watches(session: pytest.Session) -> bool:
    """Tell whether the run has only assets' tests, and no foreign hook that could miss a step."""
    config = session.config
    hooks = [getattr(config.hook, f"pytest_runtest_{name}") for name in _HOOKS]
    hooks.append(config.hook.pytest_exception_interact)
    modules = {each.function.__module__ or "" for hook in hooks for each in hook.get_hookimpls()}
    return (
        all(module.startswith(_OURS_OR_PYTESTS) for module in modules)
        and all(isinstance(item, UsdItem) for item in session.items)
        and not config.getoption("setupshow", False)
        and not config.getoption("usepdb", False)
    )


def _reports(item: UsdItem) -> list[pytest.TestReport]:
    now = time.time()
    keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
    setup, call, teardown = (
        pytest.TestReport(
            nodeid=item.nodeid,
            location=item.location,
            keywords=keywords,
            outcome="passed",
            longrepr=None,
            when=phase,
            start=now,
            stop=now,
            user_properties=item.user_properties,
        )
        for phase in _PHASES
    )
    if item.check.verdict == "fail":
        outcome = pytest.CallInfo.from_call(item.runtest, "call", reraise=KeyboardInterrupt)
        call = pytest.TestReport.from_item_and_call(item, outcome)
    attach_note(item, call)
    return [setup, call, teardown]


def _is_plain(item: UsdItem) -> bool:
    return (
        item.check.verdict in ("pass", "fail")
        and not item.check.warnings
        and not isinstance(item.check.detail, FileChange)
        and all(marker.name == "usdphysics" for marker in item.iter_markers())
        and not item.getparent(pytest.Package)  # whose setup runs its __init__.py
    )
