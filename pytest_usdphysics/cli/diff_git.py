"""`usdphysics diff --git`: each asset that differs between a revision and the work tree.

A quick scan of the work tree tells which assets use a changed file. Only those are described, as
they are and as they were. For that, their old files are written to a temporary folder.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from ..checking.checker import Checker
from ..checking.targets import Targets
from ..files import absolute, relative
from ..model.checks import Cause
from ..model.settings import Settings
from ..model.stage import Scan
from ..reports import markdown
from ..rules.load import check_load
from ..snapshots.changes import changes, tag_of
from ..snapshots.description import DESCRIPTION, Prims
from ..text import count, indented, printable, printable_lines
from .arguments import find_assets
from .git_revision import Revision
from .terminal import Terminal, UsageError

_COUNTED_ROLES = {"body": "bodies", "joint": "joints", "collider": "colliders"}
_CLOSING_BYTES = 100  # kept free in the Markdown, to say what is left out


class _Version(NamedTuple):
    """An asset, as it is or as it was."""

    scan: Scan
    problems: Sequence[str] = ()  # beyond those of `load`


class _Entry(NamedTuple):
    asset: str
    verdict: str  # "changed", "new", "deleted", or "not read whole"
    causes: Sequence[Cause]


def diff_git(revision: str, paths: Sequence[str], settings: Settings, out: Terminal) -> int:
    """Return the exit code."""
    root, git = os.getcwd(), Revision(revision)
    with contextlib.closing(_checker(root, settings, out)) as checker:
        deleted = list(filter(checker.layout.is_usd, git.deleted_files()))
        assets, deleted = _assets(paths or ["."], deleted, checker)
        has_changed = functools.cache(git.has_changed)
        inputs = {path: _inputs(checker.scan(path), root) for path in assets}
        touched = {
            path: files
            for path, files in inputs.items()
            # An asset that USD breaks down on lists no inputs, so any change could be one of its.
            if not files or any(map(has_changed, files))
        }
        for path in touched:
            checker.start_reading(path, [DESCRIPTION.name])
        old = _read_old({**touched, **dict.fromkeys(deleted, ())}, git, settings, out)
        new = {path: _Version(checker.scan(path, [DESCRIPTION.name])) for path in touched}
    parts = {absolute(part, root) for version in old.values() for part in version.scan.parts}
    entries = [
        entry
        for path in sorted({*touched, *(path for path in deleted if path not in parts)})
        if (entry := _entry(relative(path, root), old.get(path), new.get(path), revision, settings))
    ]
    same = len({relative(path, root) for path in assets} - {entry.asset for entry in entries})
    totals = _totals(entries, revision, same)
    _print(entries, totals, out)
    if settings.summary:
        try:
            markdown.append(settings.summary, functools.partial(_markdown, entries, totals))
        except OSError as error:
            raise UsageError(f"could not write: {error}") from None
    return 2 if any(entry.verdict == "not read whole" for entry in entries) else int(bool(entries))


def _checker(root: str, settings: Settings, out: Terminal) -> Checker:
    return Checker(root, settings, lambda _: settings, show_progress=out.progress.show)


def _assets(
    paths: Sequence[str], deleted: Sequence[str], checker: Checker
) -> tuple[Collection[str], list[str]]:
    """Return the assets at these paths, and those of the deleted files that lay there."""
    with_assets, gone = [], list[str]()
    for path in paths:
        top = PurePath(os.path.abspath(path))
        below = [
            file
            for file in map(PurePath, deleted)
            if file.is_relative_to(top)
            if not any(name.startswith(".") for name in file.relative_to(top).parts[:-1])
        ]
        gone += map(str, below)
        files = Targets([path]).files_in_folders()
        if not below or any(map(checker.layout.is_usd, files)):
            with_assets.append(path)
    return find_assets(with_assets, checker), gone


def _inputs(scan: Scan, root: str) -> list[str]:
    return [absolute(name, root) for name in scan.input_files]


def _read_old(
    assets: Mapping[str, Iterable[str]], git: Revision, settings: Settings, out: Terminal
) -> dict[str, _Version]:
    """`assets` give the files that each is likely to need. Those that are new are left out.

    An old layer may name files that no asset uses now, which only a scan shows. Those are then
    written too, and the asset is read again.
    """
    versions: dict[str, _Version] = {}
    with tempfile.TemporaryDirectory() as folder:
        copies = _Copies(git, folder)
        root = copies.path_of(os.getcwd())
        search_path = tuple(map(copies.path_of, settings.search_path))
        settings = dataclasses.replace(settings, search_path=search_path)
        waiting = [path for path in assets if copies.add(path)]
        for path in waiting:
            for file in assets[path]:
                copies.add(file)
        os.makedirs(root, exist_ok=True)
        while waiting:
            written = set(copies.written)
            with contextlib.closing(_checker(root, settings, out)) as checker:
                for path in waiting:
                    checker.start_reading(copies.path_of(path), [DESCRIPTION.name])
                scans = [checker.scan(copies.path_of(p), [DESCRIPTION.name]) for p in waiting]
            incomplete = []
            for path, scan in zip(waiting, scans, strict=True):
                files = {file: copies.original_of(file) for file in _inputs(scan, root)}
                if {each for each in files.values() if each and copies.add(each)} - written:
                    incomplete.append(path)
                in_work_tree = (file for file in files if not files[file])
                problems = [
                    f"{file} has changed, and is named by an absolute path, which leads to the "
                    "work tree. Make that path relative."
                    for file in filter(git.has_changed, in_work_tree)
                ]
                versions[path] = _Version(scan, problems)
            waiting = incomplete
    return versions


class _Copies:
    """Files as they were. Each lies at its whole path, so that `../` leads where it did."""

    def __init__(self, git: Revision, folder: str) -> None:
        self._git, self._scratch = git, os.path.join(folder, "git")
        self._top = os.path.join(os.path.realpath(folder), "old")
        self._drive = PurePath(os.getcwd()).anchor
        self._tried: set[str] = set()
        self.written: set[str] = set()

    def path_of(self, path: str) -> str:
        """Only an absolute path leads to another drive, so there is no copy of that."""
        whole = PurePath(path)
        return os.path.join(self._top, *whole.parts[1:]) if whole.anchor == self._drive else path

    def original_of(self, copy: str) -> str:
        """Return "" for a file that is no copy."""
        is_copy = PurePath(copy).is_relative_to(self._top)
        return os.path.join(self._drive, os.path.relpath(copy, self._top)) if is_copy else ""

    def add(self, path: str) -> bool:
        """Tell whether the revision has the file."""
        if path not in self._tried and (copy := self.path_of(path)) != path:
            self._tried.add(path)
            try:
                if self._git.copy(path, copy, self._scratch):
                    self.written.add(path)
            except OSError as error:
                raise UsageError(f"could not make a copy of {path}: {error}") from None
        return path in self.written


def _entry(
    asset: str, old: _Version | None, new: _Version | None, revision: str, settings: Settings
) -> _Entry | None:
    """Return None if no engine could tell the two apart."""
    problems = [
        Cause(printable(f"{when}: {problem}"))
        for when, version in ((f"At {revision}", old), ("Now", new))
        if version
        for problem in _problems(asset, version, settings)
    ]
    before, after = (_selections(version.scan) if version else {} for version in (old, new))
    verdict, causes = "changed", list[Cause]()
    # A description always has the stage's own values, which alone are no physics.
    if any(len(prims) > 1 for prims in (*before.values(), *after.values())):
        if before and after:
            differing = {tag: p for tag, p in before.items() if not tag or p != before[""]}
            causes = changes(differing, after)
        elif not (old and new):
            verdict, causes = "new" if new else "deleted", [_contents((before or after)[""])]
    if problems:  # what can't be read whole is neither the same nor different
        return _Entry(asset, "not read whole", problems + causes)
    return _Entry(asset, verdict, causes) if causes else None


def _problems(asset: str, version: _Version, settings: Settings) -> Iterator[str]:
    yield from version.problems
    stages = [version.scan.authored, *(s for s in version.scan.variants if not s.is_cosmetic)]
    for number, stage in enumerate(stages):
        load = check_load(stage, asset, settings.allow_missing, stages[:number])
        yield from (cause.headline for cause in load.causes)
        if stage.readable and (too_large := DESCRIPTION.of(stage).too_large):
            yield f"{asset} {too_large}"


def _selections(scan: Scan) -> dict[str, Prims]:
    """Describe each selection that could be read, by its tag. Without the authored one, none."""
    stages = {tag_of(s): s for s in (scan.authored, *scan.variants) if s.readable}
    own = {tag: DESCRIPTION.of(s).prims for tag, s in stages.items() if not s.is_cosmetic}
    return {tag: own.get(tag, own[""]) for tag in stages} if own.get("") else {}


def _contents(prims: Prims) -> Cause:
    roles = Counter(prim.role for prim in prims.values())
    return Cause(", ".join(count(roles[role], role, many) for role, many in _COUNTED_ROLES.items()))


def _totals(entries: Sequence[_Entry], revision: str, same: int) -> str:
    verdicts = Counter(entry.verdict for entry in entries)
    said = [f"{number:,} {verdict}" for verdict, number in sorted(verdicts.items())]
    if same:
        said.append(f"{same:,} the same")
    return printable(f"Assets since {revision}: {', '.join(said) or 'none with physics'}")


def _print(entries: Sequence[_Entry], totals: str, out: Terminal) -> None:
    for asset, verdict, causes in entries:
        out.line(f"{printable(asset)}: {verdict}", "bold")
        for cause in causes:
            out.line(indented(cause.headline))
            for details in cause.advice:
                out.line(indented(indented(printable_lines(details))))
    out.line(totals, "red" if entries else "green")


def _markdown(entries: Sequence[_Entry], totals: str, room: int) -> str:
    """Each asset gets a like share of the page, so that one huge change can't hide the others."""
    text = f"\n## {markdown.escaped(totals)}\n"
    for done, (asset, verdict, causes) in enumerate(entries):
        left = room - len(text.encode()) - _CLOSING_BYTES
        section = f"\n### {markdown.escaped(printable(asset))}: {verdict}\n\n"
        if len(section.encode()) > left:
            return f"{text}\nAnd {count(len(entries) - done, 'more asset')}: see the log.\n"
        share = left // (len(entries) - done) - len(section.encode())
        for told, cause in enumerate(causes):
            details = (line for each in cause.advice for line in each.split("\n"))
            item = f"- {markdown.escaped(cause.headline)}\n"
            item += "".join(f"  - {markdown.escaped(line)}\n" for line in details)
            if (share := share - len(item.encode())) < 0:
                section += f"- And {len(causes) - told:,} more: see the log.\n"
                break
            section += item
        text += section
    return text
