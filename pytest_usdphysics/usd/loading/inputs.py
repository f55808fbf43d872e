"""Every path whose content or absence decides a scan, so that the cache can watch them."""

from __future__ import annotations

import os
import re

from pxr import Ar

from ...files import outer_file
from ...model.request import ScanOptions
from .opening import search_folders

URL = re.compile(r"[A-Za-z][\w+.-]+:/")


class InputTracker:
    def __init__(self, asset: str, options: ScanOptions) -> None:
        self._options = options
        self._asset_folder = os.path.dirname(asset)
        self.files: dict[str, bool] = {asset: False}  # whether USD read each of them
        self.search_results: set[str] = set()  # where a bare path may rightly be found
        # False if the scan depends on something that we can't watch. It is then not cached.
        self.is_complete = isinstance(Ar.GetUnderlyingResolver(), Ar.DefaultResolver)
        self.is_relocatable = True  # nothing is found by an absolute path

    def add(self, path: str, *, was_read: bool = False) -> None:
        if URL.match(path):
            self.is_complete &= path.split(":")[0].lower() not in Ar.GetRegisteredURISchemes()
        elif os.path.isabs(path):
            file = os.path.normpath(outer_file(path))
            self.files[file] = self.files.get(file, False) or was_read

    def add_dependency(self, authored: str, anchored: str, user_folder: str) -> None:
        self.add(anchored)
        if authored.startswith("`"):  # a variable expression, which may lead anywhere
            self.is_complete = False
        elif os.path.isabs(authored) or authored.startswith("/"):
            self.is_relocatable = False
        elif is_bare(authored):
            search_path = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
            search_path = list(filter(None, search_path))
            self.is_relocatable &= not search_path
            self.is_relocatable &= not any(map(os.path.isabs, self._options.search_path))
            self.is_complete &= all(map(os.path.isabs, search_path))
            configured = search_folders(self._options)
            for start in (user_folder, self._asset_folder, *configured, *search_path):
                self.search_results.add(os.path.normpath(os.path.join(start, authored)))
                self.add(os.path.join(start, authored))


def is_bare(path: str) -> bool:
    """Tell whether USD searches for a path, rather than take it from its layer's folder."""
    return not (path.startswith(("./", "../", "/", "`")) or URL.match(path) or os.path.isabs(path))
