"""Reporting a test as passed without running it, when its check passed and it has nothing to do.

Most of a rerun is otherwise spent on setting up, capturing and tearing down such tests.
"""

from __future__ import annotations

import time
from typing import Literal

import pytest

from .items import UsdItem
from .notes import attach_note

_PHASES = ("setup", "call", "teardown")
_HOOKS = (*_PHASES, "protocol", "makereport", "logstart", "logreport", "logfinish")
_OURS_OR_PYTESTS = ("pytest_usdphysics.", "_pytest.")


class PlainPasses:
    def __init__(self) -> None:
        self._open_collector: object = None  # pytest has set it up, and must tear it down

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        # pytest tears down what the next test doesn't share only after a test that it ran itself.
        ahead = nextitem.listchain() if nextitem else []
        if not (_is_plain_pass(item) and self._open_collector in (None, *ahead)):
            self._open_collector = next((n for n in item.iter_parents() if n in ahead), None)
            return None
        hook, now = item.config.hook, time.time()
        keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for phase in _PHASES:
            report = pytest.TestReport(
                nodeid=item.nodeid,
                location=item.location,
                keywords=keywords,
                outcome="passed",
                longrepr=None,
                when=phase,  # type: ignore[arg-type]
                start=now,
                stop=now,
                user_properties=item.user_properties,
            )
            if phase == "call":
                attach_note(item, report)
            hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True


def nobody_else_watches(session: pytest.Session) -> bool:
    """Tell whether the run has only assets' tests, and no foreign hook that could miss a step."""
    config = session.config
    hooks = (getattr(config.hook, f"pytest_runtest_{name}") for name in _HOOKS)
    modules = {each.function.__module__ or "" for hook in hooks for each in hook.get_hookimpls()}
    return (
        all(module.startswith(_OURS_OR_PYTESTS) for module in modules)
        and all(isinstance(item, UsdItem) for item in session.items)
        and not config.getoption("setupshow", False)
    )


def _is_plain_pass(item: pytest.Item) -> bool:
    return (
        isinstance(item, UsdItem)
        and item.check.verdict == "pass"
        and not item.check.warnings
        and not item.check.change
        and all(marker.name == "usdphysics" for marker in item.iter_markers())
        and not item.getparent(pytest.Package)  # whose setup runs its __init__.py
    )
