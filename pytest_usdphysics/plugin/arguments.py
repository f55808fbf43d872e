"""The files and folders that the command line names, and a plain walk of those folders."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest


class Arguments:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        start = config.invocation_params.dir
        self.paths = [os.path.abspath(start / text.partition("::")[0]) for text in config.args]
        self._paths = set(self.paths)
        self._whole = {os.path.abspath(start / text) for text in config.args if "::" not in text}

    def names(self, path: str) -> bool:
        return path in self._paths

    def takes_in(self, path: Path) -> bool:
        """Tell whether all of a file's tests are asked for, and not just `file::test`."""
        return not self._whole.isdisjoint(map(str, (path, *path.parents)))

    def runs_folder_of(self, path: str) -> bool:
        paths = [path, *map(str, Path(path).parents)]
        return self.takes_in(Path(path)) and not any(map(self.ignores, paths))

    def folders(self) -> list[str]:
        return list(filter(os.path.isdir, self.paths))

    def files_in_folders(self) -> Iterator[str]:
        for folder in self.folders():
            paths = walk_files(self._config, folder, lambda below: not self.ignores(below))
            yield from (path for path in paths if not self.ignores(path))

    def ignores(self, path: str) -> bool:
        """Tell whether --ignore or --ignore-glob names a path."""
        option = self._config.option
        if path in map(os.path.abspath, option.ignore or ()):
            return True
        return any(fnmatch.fnmatch(path, os.path.abspath(g)) for g in option.ignore_glob or ())


def walk_files(
    config: pytest.Config, folder: str, enters: Callable[[str], bool] = lambda _: True
) -> Iterator[str]:
    """Yield the files below a folder, about as pytest finds them, but without running any hook."""
    stack, linked = [folder], set()
    while stack:
        here, folders, names = next(os.walk(stack.pop()), ("", list[str](), list[str]()))
        yield from (os.path.join(here, name) for name in sorted(names))
        for below in (os.path.join(here, name) for name in sorted(folders, reverse=True)):
            if os.path.islink(below):  # links can form a loop
                if (target := os.path.realpath(below)) in linked:
                    continue
                linked.add(target)
            if not is_passed_over(config, below) and enters(below):
                stack.append(below)


def is_passed_over(config: pytest.Config, folder: str) -> bool:
    """Tell whether pytest skips a folder by default: for its name, or as a virtualenv."""
    name = os.path.basename(folder)
    by_name = any(fnmatch.fnmatch(name, pattern) for pattern in config.getini("norecursedirs"))
    return by_name or os.path.exists(os.path.join(folder, "pyvenv.cfg"))
