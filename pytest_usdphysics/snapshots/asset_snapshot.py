"""The test of one asset against its snapshot, of either format, and the update of that."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..files import open_layer
from ..model.checks import Cause, Check, CheckId, FileChange, MissingLayers, Remark
from ..model.description import TOPICS
from ..model.facts import Problem
from ..model.request import Request
from ..rules.shared.asset import Asset
from ..text import place, printable, some
from . import comparing, files, format_2
from .files import BadSnapshot, snapshot_path
from .format_1 import comparing as comparing_format_1
from .format_1 import fields as format_1
from .format_1.reading import parse as parse_format_1

_ID = CheckId("snapshot")
_UPDATE = "run with --usdphysics-update-snapshots, and commit the result."
_OLD = "of an older kind: --usdphysics-update-snapshots would cover more"
_STATIC = "colliders but no rigid body, and so no snapshot"


class AssetSnapshot:
    def __init__(self, asset: Asset) -> None:
        self._asset, self._path = asset, snapshot_path(asset.path)
        self._name = snapshot_path(asset.name).replace(os.sep, "/")
        stages = (selection.stage for selection in asset.selections)
        self._stages = [stage for stage in stages if stage.readable and not stage.is_combination]
        self._has_bodies = any(stage.bodies for stage in self._stages)
        self._stored: format_1.Snapshot | format_2.Snapshot | None = None
        self._error: BadSnapshot | None = None
        self._data = b""
        try:
            with open_layer(self._path) as file:
                self._data = file.read()
            number, lines = files.format_and_lines(self._data)
            self._stored = parse_format_1(lines) if number == 1 else format_2.parse(lines)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._error = BadSnapshot(0, f"can't be read: {error.strerror}")
        except BadSnapshot as error:
            self._error = error

    def check(self) -> Iterator[Check | Remark]:
        if self._has_bodies or self._stored or self._error:
            check = self._obstacle() or (self._update() if self._is_update else self._compare())
            yield check
            if self._stored and not check.detail and not self._covers_all(self._stored):
                yield Remark(f"snapshot is {_OLD}", f"snapshots are {_OLD}")
        elif any(p.role == "collider" for s in self._stages for p in s.description.prims.values()):
            yield Remark(f"asset has {_STATIC}", f"assets have {_STATIC}")

    @property
    def _is_update(self) -> bool:
        return self._asset.run.updates_files

    def _obstacle(self) -> Check | None:
        """Return the test's outcome if the snapshot can be neither compared nor updated."""
        error, stored = self._error, self._stored
        covers = stored.covers if isinstance(stored, format_2.Snapshot) else ()
        if self._is_update and (unknown := [topic for topic in covers if topic not in TOPICS]):
            cause = f"covers {printable(some(unknown))}, which this release would drop"
            error = BadSnapshot(2, cause, is_newer=True)
        # Another tool's file is replaced only where a snapshot has to take its place.
        is_foreign = not (files.has_our_header(self._data) or self._has_bodies)
        if error and (error.is_newer or is_foreign or not self._is_update):
            cure = "Move or delete that file." if is_foreign else f"To replace it, {_UPDATE}"
            cure = "Upgrade pytest-usdphysics." if error.is_newer else cure
            headline = f"{place(self._name, error.line)} {error.cause}"
            return Check(_ID, "fail", [Cause(headline, [cure], location=(self._name, error.line))])
        if failed := self._asset.failed_loads:
            reason = f"its load fails: {failed[0].causes[0].headline}"
            return Check(_ID, "skip", reason=reason, undecided=True)
        if why := next(filter(None, (s.description.too_large for s in self._stages)), ""):
            cure = "Raise usdphysics_max_objects, or leave out the rule snapshot for this asset."
            return Check(_ID, "fail", [Cause(f"{printable(self._asset.name)} {why}", [cure])])
        return None

    def _compare(self) -> Check:
        if not (stored := self._stored):
            headline = f"There is no snapshot {printable(self._name)}"
            return Check(_ID, "fail", [Cause(headline, [f"To write it, {_UPDATE}"])])
        if not (causes := self._changes(stored)):
            return Check(_ID, "pass")
        if not self._has_bodies and not self._has_untried_variants():
            headline = "The asset has lost all its rigid bodies"
            causes.insert(0, Cause(headline, involves=[""], rests_on="subtrees"))
        closing = f"If this is meant, {_UPDATE}"
        causes = [cause._replace(location=(self._name, 0)) for cause in causes]
        failure = Check(_ID, "fail", causes, closing=closing)
        return MissingLayers(self._newly_missing()).excuse(failure)

    def _changes(self, stored: format_1.Snapshot | format_2.Snapshot) -> list[Cause]:
        if isinstance(stored, format_1.Snapshot):
            return comparing_format_1.changes(stored, self._stages, self._was_tried)
        return comparing.changes(stored, self._stages, self._was_tried)

    def _update(self) -> Check:
        stored, warnings = self._stored, []
        if not self._has_bodies:
            # They may be in a variant that was not tried, or in a layer that has gone missing.
            is_gone = not (self._has_untried_variants() or (stored and self._newly_missing()))
            return Check(_ID, "pass", detail=FileChange(self._path, None) if is_gone else None)
        if isinstance(stored, format_1.Snapshot):
            if self._has_untried_variants():  # their lines can't be carried into format 2
                untried = f"{printable(self._name)} has variants that this run did not try"
                if not self._changes(stored):
                    cure = "To cover more, update it with those variants, or delete it first."
                    return Check(_ID, "pass", warnings=[f"{untried}, so it is kept. {cure}"])
                warnings.append(f"{untried}. The new snapshot lacks them, until a run does.")
            stored = None
        now = comparing.updated(stored, self._stages, self._was_tried)
        content = format_2.render(now)
        is_same = stored and self._covers_all(stored) and content == format_2.render(stored)
        change = None if is_same else FileChange(self._path, content)
        return Check(_ID, "pass", detail=change, warnings=warnings)

    @staticmethod
    def _covers_all(stored: format_1.Snapshot | format_2.Snapshot) -> bool:
        return isinstance(stored, format_2.Snapshot) and set(stored.covers) >= set(TOPICS)

    def _was_tried(self, tag: str) -> bool:
        settings = self._asset.settings
        skips = Request(skip_variants=settings.skip_variants).skips
        return settings.variants != "none" and not any(map(skips, tag.split("+")))

    def _has_untried_variants(self) -> bool:
        return bool(self._stored and not all(map(self._was_tried, self._stored.variants)))

    def _newly_missing(self) -> list[Problem]:
        """A layer that was missing when the snapshot was written explains no change."""
        known = self._stored.missing if self._stored else ()
        problems = (problem for stage in self._stages for problem in stage.problems)
        return [problem for problem in problems if problem.prims and problem.waiver not in known]
