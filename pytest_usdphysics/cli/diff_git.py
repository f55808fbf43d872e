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
from collections import Counter, defaultdict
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
from ..snapshots.description import DESCRIPTION, STAGE, Description, Prims
from ..text import count, indented, printable, printable_lines
from .arguments import find_assets
from .git_revision import Revision
from .terminal import Terminal, UsageError

_COUNTED_ROLES = {"body": "bodies", "joint": "joints", "collider": "colliders"}
_UNREAD = "not read whole"
_CLOSING_BYTES = 100  # kept free in the Markdown, to say what is left out


class _Version(NamedTuple):
    """An asset, as it is or as it was."""

    selections: Mapping[str, Prims]  # by tag; none if the authored one can't be read
    problems: Sequence[str]
    parts: Sequence[str]  # the layers that are checked through it


class _Entry(NamedTuple):
    asset: str
    verdict: str  # "changed", "renamed", "new", "deleted", or _UNREAD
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
        scans = {relative(path, root): checker.scan(path, [DESCRIPTION.name]) for path in touched}
    new = {name: _version(name, scan, settings) for name, scan in scans.items()}
    parts = {part for version in old.values() for part in version.parts} - new.keys()
    entries = list(_entries({k: v for k, v in old.items() if k not in parts}, new, revision))
    listed = {entry.asset for entry in entries}
    counts = Counter(sorted(entry.verdict for entry in entries))
    others = (path for path in assets if relative(path, root) not in listed)
    counts.update("the same" if p in touched or git.has(p) else "not in git" for p in others)
    said = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
    totals = printable(f"Assets since {revision}: {said or 'none with physics'}")
    _print(entries, totals, out)
    if settings.summary:
        try:
            markdown.append(settings.summary, functools.partial(_markdown, entries, totals))
        except OSError as error:
            raise UsageError(f"could not write: {error}") from None
    return 2 if _UNREAD in counts else int(bool(entries))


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
    """Return those of the assets that the revision has, by name. Each lists the files it uses now.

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
                name = relative(path, os.getcwd())
                versions[name] = _version(name, scan, settings, problems)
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


def _version(asset: str, scan: Scan, settings: Settings, problems: Iterable[str] = ()) -> _Version:
    problems, selections = list(problems), {}
    stages = [scan.authored, *(stage for stage in scan.variants if not stage.is_cosmetic)]
    for number, stage in enumerate(stages):
        load = check_load(stage, asset, settings.allow_missing, stages[:number])
        problems += (cause.headline for cause in load.causes)
        description = DESCRIPTION.of(stage) if stage.readable else Description()
        problems += [f"{asset} {description.too_large}"] if description.too_large else []
        selections[tag_of(stage)] = description.prims
    selections |= {tag_of(stage): selections[""] for stage in scan.variants if stage.is_cosmetic}
    read = {tag: prims for tag, prims in selections.items() if prims and selections[""]}
    return _Version(read, problems, scan.parts)


def _entries(
    old: Mapping[str, _Version], new: Mapping[str, _Version], revision: str
) -> Iterator[_Entry]:
    """Leave out the assets in which no engine could notice a change."""
    renames = _renames(old, new)
    for asset in sorted({*old, *new} - {*renames.values()}):
        before, after = old.get(renames.get(asset, asset)), new.get(asset)
        problems = [
            Cause(printable(f"{when}: {problem}"))
            for when, version in ((f"At {revision}", before), ("Now", after))
            for problem in (version.problems if version else ())
        ]
        verdict, causes = _compared(before, after)
        if asset in renames:
            verdict = "changed" if causes else "renamed"
            causes.insert(0, Cause(printable(f"Its file was {renames[asset]}")))
        if problems:  # what can't be read whole is neither the same nor different
            yield _Entry(asset, _UNREAD, problems + causes)
        elif causes:
            yield _Entry(asset, verdict, causes)


def _compared(old: _Version | None, new: _Version | None) -> tuple[str, list[Cause]]:
    before, after = (version.selections if version else {} for version in (old, new))
    if not (_with_physics(before) or _with_physics(after)):
        return "", []
    if old and new:
        # A variant that had no physics of its own is no loss.
        differing = {tag: prims for tag, prims in before.items() if not tag or prims != before[""]}
        return "changed", changes(differing, after) if before and after else []
    roles = Counter(prim.role for prim in (before or after)[""].values())
    contents = ", ".join(count(roles[role], role, many) for role, many in _COUNTED_ROLES.items())
    return "new" if new else "deleted", [Cause(contents)]


def _with_physics(selections: Mapping[str, Prims]) -> frozenset[str]:
    return frozenset(path for prims in selections.values() for path in prims if path != STAGE)


def _renames(old: Mapping[str, _Version], new: Mapping[str, _Version]) -> dict[str, str]:
    """Return the old name of each new asset that alone has a deleted one's prims or file name."""
    renames: dict[str, str] = {}
    for by_name, by_prims in ((True, True), (False, True), (True, False)):
        groups = defaultdict[object, list[list[str]]](lambda: [[], []])
        taken = (old.keys() & new.keys()).union(renames, renames.values())
        for side, versions in enumerate((old, new)):
            for asset in versions.keys() - taken:
                if prims := _with_physics(versions[asset].selections):
                    key = by_name and os.path.basename(asset), by_prims and prims
                    groups[key][side].append(asset)
        renames |= {now[0]: was[0] for was, now in groups.values() if len(was) == len(now) == 1}
    return renames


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
