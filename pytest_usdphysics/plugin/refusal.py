"""A usage error that comes to light during collection, such as a conftest's bad answer."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from . import xdist


class Refusal:
    """Raised inside collect(), it would become a collection error. So it is kept for later."""

    def __init__(self) -> None:
        self.message = ""

    def note(self, message: str) -> None:
        self.message = self.message or message

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        if self.message:
            items.clear()
            xdist.tell_main(config, "usage_error", self.message)
            self._raise(config)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.note(xdist.from_worker(node, "usage_error") or "")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        self._raise(session.config)
        return result

    def _raise(self, config: pytest.Config) -> None:
        if self.message and not xdist.is_worker(config):
            raise pytest.UsageError(self.message)
