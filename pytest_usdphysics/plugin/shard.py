"""--usdphysics-shard: one CI job's share of the files."""

from __future__ import annotations

from typing import Any

import pytest

from ..scanning.layout import Layout
from . import xdist

# The file that decides an item's shard, where that is not the item's own.
SHARD_FILE = pytest.StashKey[str]()


class Shard:
    def __init__(self, share: tuple[int, int] | None, layout: Layout) -> None:
        self._share, self._layout = share, layout
        self._others_have_tests = False
        self.is_empty = False  # though the whole run is not

    def has(self, path: str) -> bool:
        if not self._share:
            return True
        number, shards = self._share
        return self._layout.shard_of(path, shards) == number

    def note_file_left_to_others(self) -> None:
        self._others_have_tests = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        """Python tests are shared out too, so that none runs twice."""
        if self._share:
            own = [item for item in items if self.has(item.stash.get(SHARD_FILE, str(item.path)))]
            # Decided before -k or -m deselects anything, so that a typo there is no success.
            self.is_empty = not own and (self._others_have_tests or bool(items))
            xdist.tell_main(config, "shard_is_empty", self.is_empty)
            items[:] = own

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.is_empty |= bool(xdist.from_worker(node, "shard_is_empty"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.is_empty and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
