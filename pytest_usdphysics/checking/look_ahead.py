"""Reading files before the front end asks for each, so that the readers are never idle."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..scanning.owners import Owners
from .targets import Targets

if TYPE_CHECKING:
    from .checker import Checker


class LookAhead:
    """A wrong guess costs only time: the front end alone decides what is checked."""

    def __init__(
        self,
        checker: Checker,
        targets: Targets,
        is_wanted: Callable[[str], bool],
        has_settings: Callable[[str], bool],
    ) -> None:
        """`has_settings` tells whether the settings of a folder's assets can be known by now."""
        self._checker, self._targets = checker, targets
        self._is_wanted, self._has_settings = is_wanted, has_settings
        self._files = list(filter(os.path.isfile, targets.paths))
        self._folders = targets.folders()  # those not walked yet
        self._seen: set[str] = set()
        self._owners = Owners(checker.layout, self._seen, lambda _: ())

    def __call__(self) -> None:
        files, self._files = self._files, []
        folders, self._folders = self._folders, []
        for path in files:
            self._start(path)
        for folder in filter(self._enters_now, folders):
            for path in self._targets.files_below(folder, self._enters_now):
                self._start(path)

    def _enters_now(self, folder: str) -> bool:
        if not (has_settings := self._has_settings(folder)):
            self._folders.append(folder)
        return has_settings

    def _start(self, path: str) -> None:
        if not self._checker.layout.is_usd(path):
            return
        self._seen.add(path)
        is_asset = self._targets.names(path) or not self._owners.may_have_owner(path)
        if is_asset and self._is_wanted(path):
            # A conftest may raise. It does so again, and is reported, when its asset is checked.
            with contextlib.suppress(Exception):
                self._checker.expect(path)
