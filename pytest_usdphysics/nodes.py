"""The pytest nodes: a File for each asset, and an Item for each check."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from . import UsdPhysicsWarning
from .files import outer_file, relative
from .judging import Test, judge
from .model import Check
from .overhead import rare_garbage_collection
from .settings import BadSetting, joint_types_for
from .text import printable, printable_lines

if TYPE_CHECKING:
    from .reporting.coverage import FileRecord
    from .run import Run


class CheckFailed(Exception):
    """A check's verdict, as opposed to a bug of ours."""


class UsdFile(pytest.File):
    def __init__(self, *, run: Run, path: Path, **arguments: Any) -> None:
        self.run = run
        self.asset = relative(path, run.settings.scan.root)
        self.label = label_of(self.asset)
        self.record: FileRecord | None = None
        name = self.label.rpartition("/")[2]
        super().__init__(path=path, name=name, nodeid=self.label, **arguments)  # type: ignore[arg-type]

    def collect(self) -> list[UsdItem]:
        with rare_garbage_collection():
            return list(self._items())

    def _items(self) -> Iterator[UsdItem]:
        run = self.run
        if run.is_checked_elsewhere(str(self.path)):
            return
        try:
            joint_types = joint_types_for(self, run.settings)
        except BadSetting as error:
            run.refuse(str(error))
            return
        scan = run.scanner.scan(str(self.path))
        known = run.known.get(self.asset, {})
        tests, self.record = judge(scan, run.settings, joint_types, run.line_of, known)
        for test in tests:
            yield UsdItem.make(self, printable(test.check.name), test, self.asset, self.label)


class UsdItem(pytest.Item):
    check: Check
    asset: str
    label: str

    @classmethod
    def make(
        cls, parent: pytest.Collector, name: str, test: Test, asset: str, label: str
    ) -> UsdItem:
        # Without an id of its own, pytest 9.2 drops an item with brackets from --lf, and exits 0.
        item = cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}")
        check = item.check = test.check
        item.asset, item.label = asset, label
        item.add_marker(_marker())
        properties = {"asset": asset, "rule": check.rule, **check.properties}
        if check.tag:
            properties["variant"] = check.tag
        item.user_properties += [(key, printable(value)) for key, value in properties.items()]
        if check.verdict == "skip":
            item.add_marker(pytest.mark.skip(reason=printable(check.message)))
        elif test.known_as:
            reason = printable(test.known_as)
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True, raises=CheckFailed))
        return item

    def runtest(self) -> None:
        try:
            for text in self.check.warnings:
                # Line 0, or the warnings summary would print a line of the asset as it is.
                warning = UsdPhysicsWarning(printable(text))
                warnings.warn_explicit(warning, UsdPhysicsWarning, self.label, 0)
        finally:
            if self.check.verdict == "fail":  # outranks a warning that was made an error
                raise CheckFailed(self.check.message)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        # A plain string is sixty times faster than a traceback, and survives in annotations.
        if isinstance(excinfo.value, CheckFailed):
            return printable_lines(str(excinfo.value))
        if isinstance(excinfo.value, UsdPhysicsWarning):
            return f"UsdPhysicsWarning: {excinfo.value}"
        return super().repr_failure(excinfo, style)

    @functools.cached_property
    def location(self) -> tuple[str, int, str]:
        """pytest would work this out from reportinfo(), with slow path arithmetic for each test."""
        file, line = self.check.place or (self.asset, 0)
        on_disk = outer_file(file)
        # Lines count from 0 here, and None would crash pytest on a skip.
        index = line - 1 if line and on_disk == file else 0
        return printable(on_disk).replace("/", os.sep), index, f"{self.name} in {self.label}"

    def reportinfo(self) -> tuple[str, int, str]:
        file, index, title = self.location
        return os.path.join(self.config.rootpath, file), index, title


@functools.cache
def _marker() -> pytest.MarkDecorator:
    return pytest.mark.usdphysics


def label_of(asset: str) -> str:
    """Return the path as test ids give it.

    pytest splits an id at "::" and at "[", and pytest-html takes a "<" in one for markup.
    """
    return printable(asset).replace("::", r"\x3a\x3a").replace("[", r"\x5b").replace("<", r"\x3c")
