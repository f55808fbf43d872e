"""The scanner of a pytest run: started for the first asset, and stopped after collection."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pytest

from ..model.request import Request
from ..scanning.layout import Layout
from . import xdist
from .options import Options
from .policies import Policies

if TYPE_CHECKING:
    from ..checking.line_finder import LineFinder
    from ..model.facts import Scan
    from ..scanning.scanner import Scanner
    from ..scanning.shared_scans import SharedScans


class Scans:
    def __init__(
        self, config: pytest.Config, options: Options, layout: Layout, policies: Policies
    ) -> None:
        self._config, self._options = config, options
        self._layout, self._policies = layout, policies
        self._scanner: Scanner | None = None
        self._shared: SharedScans | None = None
        self._token = os.urandom(12).hex()  # names the folder in which xdist workers share scans
        self._shows_progress = False
        self._others_had_a_turn = False  # to set USD up in this process
        self.had_to_read_in_process = False

    def start(self, path: str) -> bool:
        """Start on a file that is going to be asked for. Tell whether its scan is at hand."""
        return self._running().start(path, self._policies.request(path))

    def wait_for(self, path: str) -> None:
        self._running().wait_for(path, self._policies.request(path))

    def scan(self, path: str) -> Scan:
        return self._running().scan(path, self._policies.request(path))

    def layers_of(self, paths: Sequence[str]) -> list[Sequence[str]]:
        """Return the layers that each file composes, without loading the conftests beside it."""
        for path in paths:
            self._running().start(path, Request())
        layers = [self._running().scan(path, Request()).layers for path in paths]
        self._stop()
        return layers

    @functools.cached_property
    def locator(self) -> LineFinder:
        from ..checking.line_finder import LineFinder

        return LineFinder(self._options.scan.root)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        xdist.tell_worker(node, "token", self._token)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.had_to_read_in_process |= bool(xdist.from_worker(node, "read_in_process"))

    def pytest_plugin_registered(self, plugin_name: str) -> None:
        self._others_had_a_turn |= plugin_name.endswith("conftest.py")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._others_had_a_turn |= isinstance(collector, pytest.Module)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        self._stop()

    def pytest_unconfigure(self) -> None:
        self._stop()
        if self._shared:
            self._shared.remove()  # tests start only when every worker has collected

    def _running(self) -> Scanner:
        if not self._scanner:
            from ..scanning.scanner import Scanner

            if token := xdist.from_main(self._config, "token"):
                from ..scanning.shared_scans import SharedScans

                self._shared = SharedScans(token, self._options.scan.root)
            self._others_had_a_turn |= "pxr" in sys.modules
            self._scanner = Scanner(
                self._options.scan,
                self._layout,
                workers=self._options.workers,
                cache_folder=self._cache_folder(),
                shared=self._shared,
                show_progress=self._show_progress,
                usd_is_stock=lambda: "pxr" not in sys.modules or not self._others_had_a_turn,
            )
        return self._scanner

    def _stop(self) -> None:
        if self._scanner:
            self._scanner.close()
            self.had_to_read_in_process |= self._scanner.had_to_read_in_process
            xdist.tell_main(self._config, "read_in_process", self.had_to_read_in_process)
        self._scanner = None
        if self._shows_progress:
            self._shows_progress = False
            self._rewrite_line("")

    def _cache_folder(self) -> str:
        if not self._options.use_cache or not hasattr(self._config, "cache"):
            return ""
        try:
            return os.path.abspath(self._config.cache.mkdir("usdphysics"))
        except OSError:
            return ""

    def _show_progress(self, finished: int, submitted: int) -> None:
        self._shows_progress = True
        self._rewrite_line(f"usdphysics: {finished} of {submitted} files read")

    def _rewrite_line(self, text: str) -> None:
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        if not terminal or xdist.is_worker(self._config):
            return
        # A flag in pytest 8.4.0, and callable since.
        if terminal.isatty() if callable(terminal.isatty) else terminal.isatty:
            terminal.rewrite(text, erase=True)
            terminal.write("\r", flush=True)
