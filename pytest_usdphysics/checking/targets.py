"""The files and folders that a run was asked to check, and the assets among them."""

import fnmatch
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path

_GLANCED_TARGETS, _GLANCED_FOLDERS, _GLANCED_FILES = 4, 12, 200


class Targets:
    def __init__(
        self,
        paths: Sequence[str],
        *,
        in_part: Sequence[str] = (),
        passed_over: Sequence[str] = (".*",),
        ignored: Sequence[str] = (),
        ignored_globs: Sequence[str] = (),
    ) -> None:
        """Of the files `in_part`, only some tests are asked for.

        `passed_over` are globs for the names of folders that are entered only if they are named.
        """
        self.paths = [os.path.abspath(path) for path in (*paths, *in_part)]
        self._named, self._whole = set(self.paths), set(self.paths[: len(paths)])
        self._passed_over = passed_over
        self._ignored = set(map(os.path.abspath, ignored))
        self._ignored_globs = list(map(os.path.abspath, ignored_globs))

    def names(self, path: str) -> bool:
        return path in self._named

    def takes_in(self, path: str) -> bool:
        """Tell whether all of a file's tests are asked for, by its name or by a folder's."""
        while path not in self._whole:
            path, below = os.path.dirname(path), path
            if path == below:
                return False
        return True

    def would_check(self, path: str) -> bool:
        """Tell whether this run would check a file at this path, if there were one."""
        paths = [path, *map(str, Path(path).parents)]
        return self.takes_in(path) and not any(map(self.ignores, paths))

    def ignores(self, path: str) -> bool:
        return path in self._ignored or any(fnmatch.fnmatch(path, g) for g in self._ignored_globs)

    def passes_over(self, folder: str) -> bool:
        """Tell whether a folder is left out by default: for its name, or as an environment."""
        name = os.path.basename(folder)
        by_name = any(fnmatch.fnmatch(name, pattern) for pattern in self._passed_over)
        return by_name or is_environment(folder)

    def files_in_folders(self) -> Iterator[str]:
        for folder in filter(os.path.isdir, self.paths):
            yield from self.files_below(folder)

    def first_files(self) -> Iterator[str]:
        """Yield the files that a glance finds, which is quick in the largest project too."""
        for path in self.paths[:_GLANCED_TARGETS]:
            files = self.files_below(path, most_folders=_GLANCED_FOLDERS)
            yield from itertools.islice(files, _GLANCED_FILES) if os.path.isdir(path) else [path]

    def files_below(
        self, folder: str, enters: Callable[[str], bool] = lambda _: True, most_folders: float = inf
    ) -> Iterator[str]:
        """Yield the files below a folder, about as pytest finds them, but without its hooks."""
        stack, linked = [folder], set()
        while stack and most_folders > 0:
            most_folders -= 1
            here, folders, names = next(os.walk(stack.pop()), ("", list[str](), list[str]()))
            files = (os.path.join(here, name) for name in sorted(names))
            yield from (file for file in files if not self.ignores(file))
            for below in (os.path.join(here, name) for name in sorted(folders, reverse=True)):
                if os.path.islink(below):  # links can form a loop
                    if (target := os.path.realpath(below)) in linked:
                        continue
                    linked.add(target)
                if not self.passes_over(below) and not self.ignores(below) and enters(below):
                    stack.append(below)


def is_environment(folder: str) -> bool:
    """Tell whether a folder is a virtual environment, of Python's or of conda's."""
    marks = "pyvenv.cfg", "conda-meta/history"
    return any(os.path.exists(os.path.join(folder, mark)) for mark in marks)
