"""The files of a git revision. Nothing here writes to the work tree, the index or the repository.

That is why it uses git's plumbing: `git diff` refreshes the index, and Git LFS stores a copy of
each file that it is shown.
"""

import contextlib
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..text import printable
from .terminal import UsageError

_LINK, _SUBMODULE = "120000", "160000"  # git's modes
_MOST_LINKS = 40  # in a row; more are a loop
_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"
_WITHOUT_LFS = [f"filter.lfs.{each}" for each in ("process=", "clean=", "required=false")]
# A hook is run with these set for the outer repository, which would mislead git in a submodule.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class _Repository(NamedTuple):
    folder: str
    is_submodule: bool = False

    def run(self, *words: str, config: Sequence[str] = ()) -> bytes:
        dropped = _OF_ONE_REPOSITORY if self.is_submodule else ()
        environment = {name: text for name, text in os.environ.items() if name not in dropped}
        command = ["git", *(word for each in config for word in ("-c", each)), *words]
        try:
            done = subprocess.run(
                command, cwd=self.folder, env=environment, input=b"", capture_output=True
            )
        except OSError as error:
            raise UsageError(f"--git needs the program git: {error.strerror}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise UsageError(f"`git {words[0]}` failed in {self.folder}: {said}")
        return done.stdout

    def text(self, *words: str) -> str:
        return os.fsdecode(self.run(*words)).rstrip("\n")

    def rows(self, command: str, *words: str) -> list[str]:
        return os.fsdecode(self.run(command, "-z", *words, config=_WITHOUT_LFS)).split("\0")[:-1]

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.folder, name))


class _File(NamedTuple):
    repository: _Repository
    name: str
    mode: str
    blob: str


class Revision:
    """Paths are absolute. A file that git ignores, or that lies outside, is taken as it is now."""

    def __init__(self, revision: str) -> None:
        here = _Repository(os.getcwd())
        top = _Repository(here.path(here.text("rev-parse", "--show-cdup")))
        self._files: dict[str, _File] = {}  # both go by os.path.normcase
        self._touched: set[str] = set()  # the files and folders that may have changed
        self._absent: set[str] = set()  # the revision's submodules that are not checked out
        self._folders: dict[tuple[str, bool], str] = {}
        self._add(top, _commit(top, revision))

    def deleted_files(self) -> Iterator[str]:
        for file in filter(None, map(self._files.get, sorted(self._touched))):
            if not os.path.lexists(path := file.repository.path(file.name)):
                yield path

    def has_changed(self, path: str) -> bool:
        """A file that is new or gone has, and so has one that a link no longer leads to."""
        real = self._real_path(path, as_it_was=True)
        return real != self._real_path(path, as_it_was=False) or self._differs(real)

    def has(self, path: str) -> bool:
        return self._real_path(path, as_it_was=True) in self._files

    def copy(self, path: str, destination: str, scratch: str) -> bool:
        """Write a file as it was, and tell whether there was one. Git LFS may fill `scratch`."""
        real = self._real_path(path, as_it_was=True)
        differs, file = self._differs(real), self._files.get(real)
        if not (file if differs else os.path.isfile(real) and os.access(real, os.R_OK)):
            return False
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        if not (differs and file):
            shutil.copyfile(real, destination)
        elif stored := _in_lfs(file):
            shutil.copyfile(stored, destination)
        else:  # Git LFS downloads it, and would install its hooks too
            elsewhere = [f"lfs.storage={scratch}", f"core.hooksPath={scratch}"]
            words = "cat-file", "--filters", f"--path={file.name}", file.blob
            Path(destination).write_bytes(file.repository.run(*words, config=elsewhere))
        return True

    def _add(self, repository: _Repository, commit: str) -> None:
        names = repository.rows(
            "diff-index", "--name-only", "--ignore-submodules=dirty", commit, "--"
        )
        self._touched.update(os.path.normcase(repository.path(name)) for name in names)
        # Each row starts with a letter. "H" is for an ordinary file, which diff-index looks at.
        for row in repository.rows("ls-files", "-v", "--cached", "--others", "--exclude-standard"):
            if row[0] != "H":
                self._touched.add(path := os.path.normcase(repository.path(row[2:])))
                if row[0] in "Ss" and not os.path.lexists(path):  # a sparse checkout leaves it out
                    self._touched.remove(path)
        for row in repository.rows("ls-tree", "-r", commit):
            about, _, name = row.partition("\t")
            (mode, _, blob), path = about.split(), repository.path(name)
            if mode != _SUBMODULE:
                self._files[os.path.normcase(path)] = _File(repository, name, mode, blob)
            elif os.path.exists(os.path.join(path, ".git")):
                self._touched.discard(os.path.normcase(path))
                submodule = _Repository(path, is_submodule=True)
                self._add(submodule, _commit(submodule, blob))
            else:
                self._absent.add(os.path.normcase(path))

    def _differs(self, real: str) -> bool:
        """git lists a file that was only saved again too, so compare the content."""
        above = real
        while above not in self._touched:
            above, below = os.path.dirname(above), above
            if above == below:
                return False
        file = self._files.get(real)
        if file:
            return not _has_content(real, file.blob)
        return above in self._absent or os.path.isfile(real)

    def _real_path(self, path: str, *, as_it_was: bool, links: int = 0) -> str:
        """Follow symbolic links, as they are now or as they were."""
        folder, name = os.path.split(os.path.normcase(path))
        if not name or links > _MOST_LINKS:
            return os.path.normcase(path)
        if (folder, as_it_was) not in self._folders:
            real = self._real_path(folder, as_it_was=as_it_was, links=links)
            self._folders[folder, as_it_was] = real
        folder = self._folders[folder, as_it_was]
        path = os.path.join(folder, name)
        if as_it_was and path in self._touched:
            file = self._files.get(path)
            is_link = file and file.mode == _LINK
            target = file.repository.text("cat-file", "blob", file.blob) if file and is_link else ""
        else:
            target = os.readlink(path) if os.path.islink(path) else ""
        if not target:
            return path
        target = os.path.normpath(os.path.join(folder, target))
        return self._real_path(target, as_it_was=as_it_was, links=links + 1)


def _commit(repository: _Repository, revision: str) -> str:
    """Only the hash that this returns is given to other commands."""
    with contextlib.suppress(UsageError):
        if not revision.startswith("-"):  # git would take it for an option
            name = repository.text("rev-parse", "--verify", revision)
            if re.fullmatch("[0-9a-f]+", name):  # "^HEAD" gives "^" and a hash
                return repository.text("rev-parse", "--verify", f"{name}^{{commit}}")
    raise UsageError(
        f"git knows no commit {printable(revision)!r} in {repository.folder}. "
        "If the clone is shallow, as in most CI jobs, fetch that commit first."
    )


def _has_content(path: str, blob: str) -> bool:
    """Tell whether a file is that blob, or is what Git LFS stores under that blob."""

    def start_of_blob(size: int) -> "hashlib._Hash":
        return hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size)

    try:
        size = os.path.getsize(path)
        as_blob, for_lfs = start_of_blob(size), hashlib.sha256()
        with open(path, "rb") as file:
            while chunk := file.read(1 << 20):
                as_blob.update(chunk)
                for_lfs.update(chunk)
    except OSError:
        return False
    pointer = _POINTER.format(for_lfs.hexdigest(), size).encode()
    as_pointer = start_of_blob(len(pointer))
    as_pointer.update(pointer)
    return blob in (as_blob.hexdigest(), as_pointer.hexdigest())


def _in_lfs(file: _File) -> str:
    """Return where Git LFS has a file's content, or "" if that is not on this machine."""
    git = file.repository
    start = git.run("cat-file", "blob", file.blob)[:200].decode("latin-1")
    if not (pointer := re.match(_POINTER.format("([0-9a-f]{64})", r"\d+"), start)):
        return ""
    home, name = git.path(git.text("rev-parse", "--git-common-dir")), pointer[1]
    storage = git.text("config", "--default", "lfs", "lfs.storage")
    path = os.path.join(home, storage, "objects", name[:2], name[2:4], name)
    return path if os.path.isfile(path) else ""
