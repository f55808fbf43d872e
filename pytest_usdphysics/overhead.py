"""Costs of running inside pytest that buy nothing. All is put back when the run ends."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Generator, Iterator

import pytest

from .run import Run

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


@contextlib.contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """Facts, items and reports are many and long-lived; Python would search them over and over."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class Overhead:
    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        files = self._run.files
        if not files or not all(str(item.path) in files for item in session.items):
            return (yield)  # users' tests may care when garbage is collected
        with rare_garbage_collection():
            return (yield)
