"""What the hooks and nodes of one pytest run share, also between xdist's processes."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from ..checking.settings import scan_options, validate_run
from ..checking.targets import Targets
from ..reports.progress import Progress
from ..scanning.layout import Layout
from ..text import printable, printable_lines
from .conftests import Conftests

if TYPE_CHECKING:
    from ..checking.checker import Checker
    from ..checking.known import KnownFailures
    from ..reports.summary import Summariser

SHARD_FILE = pytest.StashKey[str]()  # the file that decides an item's shard, if not its own
_ASSETS_TO_GLANCE_AT = 4


class PytestRun:
    def __init__(self, config: pytest.Config) -> None:
        """A ValueError names the setting at fault."""
        self.config, self.root, self.conftests = config, str(config.rootpath), Conftests(config)
        self.settings = settings = self.conftests.run_settings
        validate_run(settings)
        self.is_xdist_worker = hasattr(config, "workerinput")
        self.uses_xdist = self.is_xdist_worker or config.getoption("dist", "no") != "no"
        if settings.fix and self.uses_xdist:
            raise ValueError("--usdphysics-fix is refused under xdist. Run it with -n0.")
        self.layout = Layout(scan_options(settings, self.root))
        self.known: KnownFailures | None = None
        if settings.known:
            from ..checking.known import KnownFailures

            self.known = KnownFailures(settings.known, updating=settings.update_known)
        self.is_dry = config.option.collectonly or config.getoption("setuponly", False)
        self.marker = pytest.mark.usdphysics  # one for all tests, since it is slow to make
        self.closing_lines: list[str] = []
        self.left_files_to_other_shards = False
        # What collection finds out. Under xdist, the workers hand it to the main process.
        self.findings: dict[str, Any] = {"usage_error": "", "empty_shard": False, "left_out": ""}
        # Where xdist's workers share their jobs. The main process makes it, and removes it.
        self._shared_folder: str = getattr(config, "workerinput", {}).get("usdphysics", "")
        self._usd_may_be_customised = False  # by a conftest or a test module, in this process
        self._checker: Checker | None = None
        self._warmed_up_in: object = None  # the `_surroundings` of a checker that is still unused
        self._is_testing = False

    @functools.cached_property
    def targets(self) -> Targets:
        config, start = self.config, self.config.invocation_params.dir
        return Targets(
            [str(start / text) for text in config.args if "::" not in text],
            in_part=[str(start / text.partition("::")[0]) for text in config.args if "::" in text],
            passed_over=config.getini("norecursedirs"),
            ignored=config.option.ignore or (),
            ignored_globs=config.option.ignore_glob or (),
        )

    @functools.cached_property
    def summariser(self) -> Summariser:
        from ..reports.summary import Summariser

        return Summariser(self.settings)

    @functools.cached_property
    def files_to_rerun(self) -> set[str]:
        """Under --lf, the ids of the files that had a failure."""
        if not self.config.getoption("lf", False):
            return set()
        return {test.partition("::")[0] for test in self.config.cache.get("cache/lastfailed", {})}

    def warm_up(self) -> None:
        """Launch a reader before pytest collects. For one robot, its start is most of the run."""
        layout = self.layout
        assets = (
            path
            for path in (() if self.uses_xdist else self.targets.first_files())
            if layout.is_usd(path) and not layout.looks_like_part(path) and self.is_in_shard(path)
        )
        if self.settings.files and (first := list(itertools.islice(assets, _ASSETS_TO_GLANCE_AT))):
            self.checker.scanner.warm_up(first)
            self._warmed_up_in = _surroundings()

    @property
    def checker(self) -> Checker:
        if self._warmed_up_in and self._warmed_up_in != _surroundings():
            self.stop_checker()  # a conftest has set USD up differently since
        if self._warmed_up_in or not self._checker:
            self._usd_may_be_customised |= "pxr" in sys.modules
        self._checker, self._warmed_up_in = self._checker or self._new_checker(), None
        return self._checker

    def _new_checker(self) -> Checker:
        from ..checking.checker import Checker

        cache_folder = ""
        if not self.settings.no_cache and hasattr(self.config, "cache"):
            with contextlib.suppress(OSError):
                cache_folder = os.path.abspath(self.config.cache.mkdir("usdphysics"))
        return Checker(
            self.root,
            self.settings,
            self.conftests.settings_of,
            show_progress=self.progress.show,
            more_facts=self.summariser.facts if self.settings.html else (),
            cache_folder=cache_folder,
            shared_folder=self._shared_folder,
            usd_is_stock=lambda: "pxr" not in sys.modules or not self._usd_may_be_customised,
        )

    def stop_checker(self) -> None:
        if self._checker:
            self._checker.close()
            self.progress.clear()
        self._checker = None

    def close(self) -> None:
        self.stop_checker()
        if self._shared_folder and not self.is_xdist_worker:
            shutil.rmtree(self._shared_folder, ignore_errors=True)

    def is_in_shard(self, path: str) -> bool:
        share = self.settings.shard
        return not share or self.layout.shard_of(path, share[1]) == share[0]

    def refuse(self, error: Exception) -> None:
        """Keep a usage error for later. Raised now, it would be one file's collection error."""
        self.findings["usage_error"] = self.findings["usage_error"] or printable_lines(str(error))

    def pytest_plugin_registered(self, plugin_name: str) -> None:
        self._usd_may_be_customised |= plugin_name.endswith("conftest.py")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._usd_may_be_customised |= isinstance(collector, pytest.Module)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        self.progress.clear()
        if self.settings.shard:  # Python tests are shared out too, so that none runs twice
            own = [i for i in items if self.is_in_shard(i.stash.get(SHARD_FILE, str(i.path)))]
            # Decided before -k or -m deselects anything, so that a typo there is no success.
            self.findings["empty_shard"] = not own and (
                self.left_files_to_other_shards or bool(items)
            )
            items[:] = own
        yield
        getattr(self.config, "workeroutput", {})["usdphysics"] = self.findings
        if self.findings["usage_error"]:
            items.clear()
            self._raise_usage_error()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        self._is_testing = True
        result = yield
        self._raise_usage_error()
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        with contextlib.suppress(OSError):  # without it, each worker does all its jobs itself
            self._shared_folder = self._shared_folder or tempfile.mkdtemp(prefix="usdphysics-")
        node.workerinput["usdphysics"] = self._shared_folder

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, value in getattr(node, "workeroutput", {}).get("usdphysics", {}).items():
            self.findings[name] = self.findings[name] or value

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        may_stop_early = session.exitstatus > 1 or self.config.option.maxfail
        if self._checker and self.is_xdist_worker and not may_stop_early:
            self._checker.pool.close(after_present_jobs=True)
        self.closing_lines += filter(None, [self.findings["left_out"]])

    def _raise_usage_error(self) -> None:
        if self.findings["usage_error"] and not self.is_xdist_worker:
            raise pytest.UsageError(self.findings["usage_error"])

    @functools.cached_property
    def progress(self) -> Progress:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        uncaptured = capture.global_and_fixture_disabled if capture else contextlib.nullcontext

        def write(text: str) -> None:
            with uncaptured():
                print(text, end="", file=sys.stderr if self.is_xdist_worker else None, flush=True)

        def column() -> int:
            """While pytest collects, it rewrites its own line, which we may do too."""
            if self._is_testing and self.config.pluginmanager.has_plugin("terminalreporter"):
                return self.config.get_terminal_writer().width_of_current_line
            return 0

        with uncaptured():
            is_terminal = sys.stdout.isatty() and not self.is_xdist_worker
        return Progress(write, is_terminal=is_terminal, column=column)


@functools.lru_cache(maxsize=256)
def label_of(asset: str) -> str:
    """Return the path as test ids give it.

    pytest splits an id at "::" and at "[", and pytest-html takes a "<" in one for markup.
    """
    return id_text(asset).replace("::", r"\x3a\x3a").replace("[", r"\x5b").replace("<", r"\x3c")


def id_text(text: str) -> str:
    """pytest puts each test's id in an environment variable, which the locale has to allow."""
    encoding = sys.getfilesystemencoding()
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _surroundings() -> object:
    """Return what decides which USD a reader imports, and how that is configured."""
    pxr = importlib.util.find_spec("pxr")
    return dict(os.environ), pxr and list(pxr.submodule_search_locations or ())
