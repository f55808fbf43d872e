"""`usdphysics diff --git`: each asset that differs between a revision and the work tree.

A quick scan of the work tree tells which assets use a changed file. Only those are described, as
they are and as they were. For that, their old files are written to a temporary folder.
"""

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
from ..model.settings import Settings
from ..model.stage import Scan
from ..reports import markdown
from ..rules.load import check_load
from ..snapshots.changes import changes, tag_of
from ..snapshots.description import DESCRIPTION, STAGE, Description, Prims
from ..text import count, indented, printable
from .arguments import checker_for, find_assets
from .git_revision import Revision
from .terminal import Terminal, UsageError

_COUNTED_ROLES = {"body": "bodies", "joint": "joints", "collider": "colliders"}
_UNREAD = "not read whole"
_FACTS = [DESCRIPTION.name]
_CLOSING_BYTES = 100  # kept free in the Markdown, to say what is left out


class _Version(NamedTuple):
    """An asset, as it is or as it was."""

    selections: Mapping[str, Prims]  # by tag; none if the authored one can't be read
    problems: Sequence[str]
    parts: Sequence[str]  # the layers that are checked through it


class _Entry(NamedTuple):
    asset: str
    verdict: str  # "changed", "renamed", "new", "deleted", or _UNREAD
    items: Sequence[str]  # one for each change, with any details indented below it


def diff_git(revision: str, paths: Sequence[str], settings: Settings, out: Terminal) -> int:
    """Return the exit code."""
    root, git = os.getcwd(), Revision(revision)
    with checker_for(settings, out) as checker:
        assets, deleted = _assets(paths or ["."], git, checker)
        has_changed = functools.cache(lambda name: git.has_changed(absolute(name, root)))
        inputs = {relative(path, root): checker.scan(path).input_files for path in assets}
        touched = {
            name: files
            for name, files in inputs.items()
            # An asset that USD breaks down on lists no inputs, so any change could be one of its.
            if not files or any(map(has_changed, files))
        }
        for name in touched:
            checker.start_reading(absolute(name, root), _FACTS)
        old = _read_old({**touched, **dict.fromkeys(deleted, ())}, git, settings, out)
        new = {n: _version(n, checker.scan(absolute(n, root), _FACTS), settings) for n in touched}
    # A deleted part layer is told through the asset that used it.
    parts = {part for version in old.values() for part in version.parts} - new.keys()
    entries = list(_entries({k: v for k, v in old.items() if k not in parts}, new, revision))
    counts = Counter(sorted(entry.verdict for entry in entries))
    for name in sorted(inputs.keys() - {entry.asset for entry in entries}):
        counts["the same" if name in new or git.has(absolute(name, root)) else "not in git"] += 1
    said = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items())
    totals = printable(f"Assets since {revision}: {said or 'none with physics'}")
    for asset, verdict, items in entries:
        out.line(f"{printable(asset)}: {verdict}", "bold")
        out.line(indented("\n".join(items)))
    out.line(totals, "red" if entries else "green")
    if settings.summary:
        try:
            markdown.append(settings.summary, functools.partial(_markdown, entries, totals))
        except OSError as error:
            raise UsageError(f"could not write: {error}") from None
    return 2 if _UNREAD in counts else int(bool(entries))


def _assets(
    paths: Sequence[str], git: Revision, checker: Checker
) -> tuple[Collection[str], list[str]]:
    """Return the assets at these paths, and the names of the deleted USD files that lay there."""
    deleted = [PurePath(file) for file in git.deleted_files() if checker.layout.is_usd(file)]
    with_assets, gone = [], list[str]()
    for path in paths:
        top = os.path.abspath(path)
        below = [
            relative(file, os.getcwd())
            for file in deleted
            if file.is_relative_to(top)
            if not any(name.startswith(".") for name in file.relative_to(top).parts[:-1])
        ]
        gone += below
        if not below or any(map(checker.layout.is_usd, Targets([path]).files_in_folders())):
            with_assets.append(path)
    return find_assets(with_assets, checker), gone


def _read_old(
    assets: Mapping[str, Iterable[str]], git: Revision, settings: Settings, out: Terminal
) -> dict[str, _Version]:
    """Read those of the assets that the revision has. Each comes with the files that it uses now.

    An old layer may name other files, which only a scan shows. Those are then written too, and the
    asset is read again.
    """
    versions: dict[str, _Version] = {}
    with tempfile.TemporaryDirectory() as folder:
        tree = _OldTree(git, os.path.realpath(folder))
        search_path = tuple(tree.path(relative(each, os.getcwd())) for each in settings.search_path)
        settings = dataclasses.replace(settings, search_path=search_path)
        waiting = sorted(tree.restore(assets))
        tree.restore(file for name in waiting for file in assets[name])
        while waiting:
            with checker_for(settings, out, root=tree.root) as checker:
                for name in waiting:
                    checker.start_reading(tree.path(name), _FACTS)
                scans = {name: checker.scan(tree.path(name), _FACTS) for name in waiting}
            for name, scan in scans.items():
                outside = (tree.path(file) for file in scan.input_files if not tree.holds(file))
                problems = [
                    f"{file} has changed, and is named by an absolute path, which leads to the "
                    "work tree. Make that path relative."
                    for file in filter(git.has_changed, outside)
                ]
                versions[name] = _version(name, scan, settings, problems)
            more = tree.restore(file for scan in scans.values() for file in scan.input_files)
            waiting = [name for name, scan in scans.items() if more.intersection(scan.input_files)]
    return versions


class _OldTree:
    """Files as they were. They have the same names from `root` as from the working directory."""

    def __init__(self, git: Revision, folder: str) -> None:
        self._git, self._scratch = git, os.path.join(folder, "git")
        self._top, self._tried = os.path.join(folder, "old"), set[str]()
        # It lies as deep as the working directory, so that `../` leads where it did.
        self.root = os.path.join(self._top, *PurePath(os.getcwd()).parts[1:])
        os.makedirs(self.root)

    def path(self, name: str) -> str:
        return absolute(name, self.root)

    def holds(self, name: str) -> bool:
        """Only an absolute path in a layer leads out of it."""
        return PurePath(self.path(name)).is_relative_to(self._top)

    def restore(self, names: Iterable[str]) -> set[str]:
        """Return those that the revision has, and that were not here yet."""
        new, here = set(filter(self.holds, {*names} - self._tried)), os.getcwd()
        self._tried |= new
        try:
            return {
                n for n in new if self._git.copy(absolute(n, here), self.path(n), self._scratch)
            }
        except OSError as error:
            raise UsageError(f"could not copy a file of the revision: {error}") from None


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
            printable(f"{when}: {problem}")
            for when, version in ((f"At {revision}", before), ("Now", after))
            for problem in (version.problems if version else ())
        ]
        verdict, items = _compared(before, after)
        if asset in renames:
            verdict = "changed" if items else "renamed"
            items.insert(0, printable(f"Its file was {renames[asset]}"))
        if problems:  # what can't be read whole is neither the same nor different
            yield _Entry(asset, _UNREAD, problems + items)
        elif items:
            yield _Entry(asset, verdict, items)


def _compared(old: _Version | None, new: _Version | None) -> tuple[str, list[str]]:
    before, after = (version.selections if version else {} for version in (old, new))
    if not (_with_physics(before) or _with_physics(after)):
        return "", []
    if old and new:
        # A variant that had no physics of its own is no loss.
        differing = {tag: prims for tag, prims in before.items() if not tag or prims != before[""]}
        causes = changes(differing, after) if before and after else []
        return "changed", ["\n".join([c.headline, *map(indented, c.advice)]) for c in causes]
    roles = Counter(prim.role for prim in (before or after)[""].values())
    contents = ", ".join(count(roles[role], role, many) for role, many in _COUNTED_ROLES.items())
    return "new" if new else "deleted", [contents]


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


def _markdown(entries: Sequence[_Entry], totals: str, room: int) -> str:
    """Each asset gets a like share of the page, so that one huge change can't hide the others."""
    text = f"\n## {markdown.escaped(totals)}\n"
    for done, (asset, verdict, items) in enumerate(entries):
        left = room - len(text.encode()) - _CLOSING_BYTES
        section = f"\n### {markdown.escaped(printable(asset))}: {verdict}\n\n"
        if len(section.encode()) > left:
            return f"{text}\nAnd {count(len(entries) - done, 'more asset')}: see the log.\n"
        share = left // (len(entries) - done) - len(section.encode())
        for told, item in enumerate(items):
            bullets = "  ".join(f"- {markdown.escaped(line)}\n" for line in item.split("\n  "))
            if (share := share - len(bullets.encode())) < 0:
                section += f"- And {len(items) - told:,} more: see the log.\n"
                break
            section += bullets
        text += section
    return text
