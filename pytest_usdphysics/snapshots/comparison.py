"""The rule `snapshot`: comparing an asset with its snapshot, and updating that."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from ..files import open_layer
from ..model.checks import Cause, Check, CheckId, FileChange
from ..model.facts import Problem, Stage
from ..model.report import SelectionReport
from ..model.request import Request
from ..model.settings import Settings
from ..rules.shared.missing_layers import MissingLayers
from ..text import place, printable
from . import snapshot_file
from .describing import describe
from .fields import Fields, Mechanics, Snapshot, Subject, Writer
from .snapshot_file import BadSnapshot, line_of, snapshot_path

_ID = CheckId("snapshot")
_UPDATE = "run with --usdphysics-update-snapshots, and commit the result."


class AssetSnapshot:
    """An asset's mechanism as it is now, beside the snapshot that is stored for it."""

    def __init__(
        self, path: str, asset: str, judgements: Sequence[SelectionReport], policy: Settings
    ) -> None:
        self._path, self._name = snapshot_path(path), snapshot_path(asset).replace(os.sep, "/")
        self._policy = policy
        self._failed_loads = [each.load for each in judgements if each.load.verdict == "fail"]
        self._stages = [
            each.stage
            for each in judgements
            if each.stage.readable and not each.stage.is_combination
        ]
        self._has_bodies = any(stage.bodies for stage in self._stages)
        self._writer = Writer(judgements[0].stage.meters_per_unit)
        self._stored: Snapshot | None = None
        self._error: BadSnapshot | None = None
        self._is_ours = False
        self._paths: dict[Subject, str] = {}
        try:
            with open_layer(self._path) as file:
                data = file.read()
            self._is_ours = snapshot_file.is_ours(data)
            self._stored = snapshot_file.parse(data)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._error = BadSnapshot(0, f"can't be read: {error.strerror}")
        except BadSnapshot as error:
            self._error = error

    def check(self, *, updating: bool) -> Check | None:
        """Return None if there is nothing to test."""
        if not (self._has_bodies or self._stored or self._error):
            return None
        is_foreign = not (self._is_ours or self._has_bodies)  # and no snapshot would replace it
        if self._error and (self._error.is_newer or is_foreign or not updating):
            cure = "Move or delete that file." if is_foreign else f"To replace it, {_UPDATE}"
            cure = "Upgrade pytest-usdphysics." if self._error.is_newer else cure
            headline = f"{place(self._name, self._error.line)} {self._error.cause}"
            return self._failure([Cause(headline, [cure])], self._error.line)
        if self._failed_loads:
            why = self._failed_loads[0].causes[0].headline
            return Check(_ID, "skip", reason=f"its load fails: {why}", undecided=True)
        if updating:
            return Check(_ID, "pass", change=self._update())
        if not self._stored:
            headline = f"There is no snapshot {printable(self._name)}"
            return self._failure([Cause(headline, [f"To write it, {_UPDATE}"])])
        if not (causes := list(self._changes(self._stored, self._now()))):
            return Check(_ID, "pass")
        failure = self._failure(causes)._replace(closing=f"If this is meant, {_UPDATE}")
        return MissingLayers(self._missing_since(self._stored)).excuse(failure)

    def _update(self) -> FileChange | None:
        if not self._has_bodies:
            return None if self._bodies_may_be_out_of_sight() else FileChange(self._path, None)
        now = self._now()
        if self._stored:
            now = self._keeping_what_is_the_same(self._stored, now)
        return None if now == self._stored else FileChange(self._path, snapshot_file.render(now))

    def _bodies_may_be_out_of_sight(self) -> bool:
        """They may be in a variant that was not tried, or in a layer that has gone missing."""
        stored = self._stored
        if not stored:
            return False
        return not all(map(self._was_tried, stored.variants)) or bool(self._missing_since(stored))

    def _failure(self, causes: Sequence[Cause], line: int = 0) -> Check:
        location = (self._name, line) if self._stored or self._error else None
        return Check(_ID, "fail", causes=causes, location=location)

    def _now(self) -> Snapshot:
        authored, *variants = self._stages
        snapshot = Snapshot(self._describe(authored), {})
        for stage in (stage for stage in variants if not stage.is_cosmetic):
            mechanics = self._describe(stage)
            changes = {
                subject: mechanics.get(subject)
                for subject in {**snapshot.authored, **mechanics}
                if self._differs(snapshot.authored.get(subject), mechanics.get(subject))
            }
            if changes:
                snapshot.variants["+".join(sorted(stage.selection))] = changes
        return snapshot

    def _describe(self, stage: Stage) -> Mechanics:
        mechanics, paths = describe(stage)
        self._paths.update(paths)
        waived = (Subject("missing", p.waiver) for p in stage.problems if p.prims and p.waiver)
        return {**mechanics, **{subject: {} for subject in waived}}

    def _differs(self, old: Fields | None, new: Fields | None) -> bool:
        if old is None or new is None:
            return old is not new
        return bool(self._writer.changed_fields(old, new))

    def _was_tried(self, tag: str) -> bool:
        skips = Request(skip_variants=self._policy.skip_variants).skips
        return self._policy.variants != "none" and not any(map(skips, tag.split("+")))

    def _changes(self, stored: Snapshot, now: Snapshot) -> Iterator[Cause]:
        if not self._has_bodies and any(subject.kind == "body" for subject in stored.authored):
            yield Cause(
                "The asset has lost all its rigid bodies", involves=[""], rests_on="subtrees"
            )
        subjects = {**stored.authored, **now.authored}
        yield from self._changes_in(subjects, stored.authored, now.authored, "")
        for tag in sorted(filter(self._was_tried, {*stored.variants, *now.variants})):
            old, new = stored.variants.get(tag, {}), now.variants.get(tag, {})
            before, after = {**stored.authored, **old}, {**now.authored, **new}
            yield from self._changes_in({**old, **new}, before, after, f" with {printable(tag)}")

    def _changes_in(
        self,
        subjects: Mapping[Subject, object],
        before: Mapping[Subject, Fields | None],
        after: Mapping[Subject, Fields | None],
        variant: str,
    ) -> Iterator[Cause]:
        for subject in sorted(subjects):
            old, new = before.get(subject), after.get(subject)
            if subject.kind == "missing" or not self._differs(old, new):
                continue
            if old is None or new is None:
                what = "is new" if old is None else "is gone"
            else:
                what = "has changed: " + "; ".join(
                    f"{key} {old.get(key, 'none')} -> {new.get(key, 'none')}"
                    for key in self._writer.changed_fields(old, new)
                )
            name = "" if subject.kind == "stage" else f" <{subject.name}>"
            diff = [
                f"{s} {line_of(subject, f)}" for s, f in (("-", old), ("+", new)) if f is not None
            ]
            yield Cause(
                printable(f"The {subject.kind}{name}{variant} {what}"),
                ["\n".join(diff)],
                rests_on="subtrees",
                involves=[self._paths.get(subject) or subject.name.partition("/...")[0]],
            )

    def _missing_since(self, stored: Snapshot) -> list[Problem]:
        """A layer that was missing when the snapshot was made explains no change."""
        known = {*stored.authored, *(s for changes in stored.variants.values() for s in changes)}
        problems = (problem for stage in self._stages for problem in stage.problems)
        return [p for p in problems if p.prims and Subject("missing", p.waiver) not in known]

    def _keeping_what_is_the_same(self, stored: Snapshot, now: Snapshot) -> Snapshot:
        """Keep lines that differ only by rounding, and the variants that were not tried."""
        for subject, old in stored.authored.items():
            if not self._differs(old, now.authored.get(subject)):
                now.authored[subject] = old
        for tag, old_changes in stored.variants.items():
            if not self._was_tried(tag):
                now.variants[tag] = old_changes
            for subject, new in now.variants.get(tag, {}).items():
                if subject in old_changes and not self._differs(old_changes[subject], new):
                    now.variants[tag][subject] = old_changes[subject]
        return now


def remove_if_orphaned(path: str) -> bool:
    """Remove a file if it is our snapshot of an asset that is gone."""
    folder, name = os.path.split(path)
    asset = os.path.join(os.path.dirname(folder), name.removesuffix(snapshot_file.SUFFIX))
    if snapshot_path(asset) != path or os.path.lexists(asset):
        return False
    with open_layer(path) as file:
        is_ours = snapshot_file.is_ours(file.read(100))
    if is_ours:
        remove_snapshot(path)
    return is_ours


def remove_snapshot(path: str) -> None:
    os.unlink(path)
    with contextlib.suppress(OSError):  # unless it holds others
        os.rmdir(os.path.dirname(path))
