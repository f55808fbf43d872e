"""The rule `snapshot`: an asset's physics is that in its committed snapshot.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {
-    float physics:mass = 5000
+    float physics:mass = 5
 }
```
"""

import contextlib
import os
from collections.abc import Iterator, Sequence

from ..files import open_layer
from ..model.checks import Cause, Check, CheckId, FileChange, MissingLayers, Tally
from ..model.mechanism import PHYSICS
from ..model.request import Request
from ..model.stage import Problem
from ..rules.rule import Asset, AssetRule
from ..text import option, place, printable, some
from . import files, format_1
from .changes import changes, tag_of
from .description import (
    DESCRIPTION,
    EXPLICIT,
    TOPICS,
    DescribedPrim,
    Description,
    Prims,
    prim_differences,
)
from .files import BadSnapshot, PrimChange, Snapshot, snapshot_path

_ID = CheckId("snapshot")
_UPDATE = "run with --usdphysics-update-snapshots, and commit the result."
_COMBINATIONS = "combinations"  # a topic that is covered only under `variants = all`
_OLD = "of an older kind: --usdphysics-update-snapshots would cover more"
_STATIC = "colliders but no rigid body, and so no snapshot"


class _AssetSnapshot:
    """The test of one asset against its snapshot, of either format, and the update of that."""

    def __init__(self, asset: Asset) -> None:
        self._asset, self._path = asset, snapshot_path(asset.path)
        self._is_update = asset.run.updates_files
        self._name = snapshot_path(asset.name).replace(os.sep, "/")
        self._stages = {
            tag_of(each.stage): each.stage for each in asset.selections if each.stage.readable
        }
        self._now = {tag: DESCRIPTION.of(s) for tag, s in self._stages.items() if not s.is_cosmetic}
        self._has_bodies = any(stage.mechanism.bodies for stage in self._stages.values())
        self._stored: Snapshot | None = None
        self._error: BadSnapshot | None = None
        self._data = b""
        try:
            with open_layer(self._path) as file:
                self._data = file.read()
            number, lines = files.format_and_lines(self._data)
            self._stored = format_1.parse(lines) if number == 1 else files.parse(lines)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._error = BadSnapshot(0, f"can't be read: {error.strerror}")
        except BadSnapshot as error:
            self._error = error

    def check(self) -> Iterator[Check | Tally]:
        if self._has_bodies or self._stored or self._error:
            check = self._obstacle() or (self._update() if self._is_update else self._compare())
            yield check
            if self._stored and not check.detail and self._could_cover_more(self._stored):
                yield Tally(f"snapshot is {_OLD}", f"snapshots are {_OLD}")
        elif any(p.role == "collider" for now in self._now.values() for p in now.prims.values()):
            yield Tally(f"asset has {_STATIC}", f"assets have {_STATIC}")

    def _obstacle(self) -> Check | None:
        """Return the test's outcome if the snapshot can be neither compared nor updated."""
        error, stored = self._error, self._stored
        covers = stored.covers if stored else ()
        if self._is_update and (unknown := sorted({*covers} - {*TOPICS, _COMBINATIONS})):
            cause = f"covers {printable(some(unknown))}, which this release would drop"
            error = BadSnapshot(2, cause, is_newer=True)
        # Another tool's file is replaced only where a snapshot has to take its place, and never
        # by way of a link, which could lead to an asset.
        may_replace = self._has_bodies and not os.path.islink(self._path)
        is_foreign = not (files.has_our_header(self._data) or may_replace)
        if error and (error.is_newer or is_foreign or not self._is_update):
            cure = "Move or delete that file." if is_foreign else f"To replace it, {_UPDATE}"
            cure = "Upgrade pytest-usdphysics." if error.is_newer else cure
            headline = f"{place(self._name, error.line)} {error.cause}"
            return Check(_ID, "fail", [Cause(headline, [cure], location=(self._name, error.line))])
        if failed := self._asset.failed_loads:
            reason = f"its load fails: {failed[0].causes[0].headline}"
            return Check(_ID, "skip", reason=reason, undecided=True)
        if why := next(filter(None, (now.too_large for now in self._now.values())), ""):
            limit = option(self._asset.settings.front_end, "max_objects")
            cure = f"Raise {limit}, or leave out the rule snapshot for this asset."
            return Check(_ID, "fail", [Cause(f"{printable(self._asset.name)} {why}", [cure])])
        return None

    def _compare(self) -> Check:
        if not (stored := self._stored):
            headline = f"There is no snapshot {printable(self._name)}"
            moved = "If the asset was renamed, move its old snapshot there, so that it is compared."
            return Check(_ID, "fail", [Cause(headline, [f"To write it, {_UPDATE} {moved}"])])
        if not (causes := self._changes(stored)):
            return Check(_ID, "pass")
        if not self._has_bodies and not self._has_untried_variants():
            headline = "The asset has lost all its rigid bodies"
            causes.insert(0, Cause(headline, involves=[""], rests_on="subtrees"))
        closing = f"If this is meant, {_UPDATE}"
        causes = [cause._replace(location=(self._name, 0)) for cause in causes]
        failure = Check(_ID, "fail", causes, closing=closing)
        return MissingLayers(self._newly_missing()).excuse(failure)

    def _changes(self, stored: Snapshot) -> list[Cause]:
        tags = ["", *filter(self._was_tried, stored.variants)]
        old = {tag: stored.with_variant(tag) for tag in tags}
        if stored.is_format_1:
            now = {tag: format_1.READINGS.of(self._stages[tag]) for tag in self._covered(())}
            readings = [
                {tag: each.without_vendors_schemas for tag, each in now.items()},
                {tag: each.with_vendors_schemas for tag, each in now.items()},
            ]
        else:  # leave out what only a later release records
            old = {tag: Description(prims).covering(TOPICS) for tag, prims in old.items()}
            readings = [self._covered(stored.covers)]
        # A variant may have come to change only how the asset looks.
        kept = [tag for tag in tags if tag in self._stages]
        return min((changes(old, dict.fromkeys(kept, new[""]) | new) for new in readings), key=len)

    def _update(self) -> Check:
        stored, warnings = self._stored, []
        if not self._has_bodies:
            # They may be in a variant that was not tried, or in a layer that has gone missing.
            is_gone = not (self._has_untried_variants() or (stored and self._newly_missing()))
            return Check(_ID, "pass", detail=FileChange(self._path, None) if is_gone else None)
        if stored and stored.is_format_1:
            if self._has_untried_variants():  # their lines can't be carried into format 2
                untried = f"{printable(self._name)} has variants that this run did not try"
                if not self._changes(stored):
                    cure = "To cover more, update it with those variants, or delete it first."
                    return Check(_ID, "pass", warnings=[f"{untried}, so it is kept. {cure}"])
                warnings.append(f"{untried}. The new snapshot lacks them, until a run does.")
            stored = None
        content = files.render(self._updated(stored or Snapshot((), {}, {})))
        is_same = stored and content == files.render(stored)
        change = None if is_same else FileChange(self._path, content)
        return Check(_ID, "pass", detail=change, warnings=warnings)

    def _updated(self, stored: Snapshot) -> Snapshot:
        """Keep the untried variants, and the stored text of values that are still the same."""
        untried = {tag: each for tag, each in stored.variants.items() if not self._was_tried(tag)}
        more = [_COMBINATIONS] if self._asset.settings.variants == "all" else []
        # The untried variants would lack the values of a topic that is added.
        topics = stored.covers if untried else [*TOPICS, *more]
        missing = {problem.waiver for problem in self._missing_layers() if problem.waiver}
        missing.update(stored.missing if untried else ())
        now = {
            tag: _keeping_text(stored.with_variant(tag), prims)
            for tag, prims in self._covered(topics).items()
        }
        authored = now.pop("")
        variants = {tag: dict(_prim_changes(authored, prims)) for tag, prims in now.items()}
        differing = {tag: changed for tag, changed in variants.items() if changed}
        return Snapshot(topics, authored, {**differing, **untried}, sorted(missing))

    def _covered(self, topics: Sequence[str]) -> dict[str, Prims]:
        """Describe each selection as a snapshot does that covers these topics."""
        return {
            tag: description.covering(topics)
            for tag, description in self._now.items()
            if _COMBINATIONS in topics or not self._stages[tag].is_combination
        }

    def _could_cover_more(self, stored: Snapshot) -> bool:
        everything = {tag: description.prims for tag, description in self._now.items()}
        return stored.is_format_1 or self._covered(stored.covers) != everything

    def _was_tried(self, tag: str) -> bool:
        settings, stored = self._asset.settings, self._stored
        has_combinations = stored and _COMBINATIONS in stored.covers
        if has_combinations and "+" in tag and settings.variants != "all":
            return tag in self._stages  # as a set inside a variant is
        skips = Request(skip_variants=settings.skip_variants).skips
        return settings.variants != "none" and not any(map(skips, tag.split("+")))

    def _has_untried_variants(self) -> bool:
        return bool(self._stored and not all(map(self._was_tried, self._stored.variants)))

    def _missing_layers(self) -> list[Problem]:
        return [each for stage in self._stages.values() for each in stage.problems if each.prims]

    def _newly_missing(self) -> list[Problem]:
        """A layer that was missing when the snapshot was written explains no change."""
        known = self._stored.missing if self._stored else ()
        return [problem for problem in self._missing_layers() if problem.waiver not in known]


def _keeping_text(stored: Prims, now: Prims) -> Prims:
    prims = dict(now)
    for path in stored.keys() & now.keys():
        old, new = stored[path], now[path]
        differing = {difference.key for difference in prim_differences(path, old, new)}
        differing |= {key for key, text in new.values.items() if text.endswith(EXPLICIT)}
        values = {
            key: text
            for key in {**new.values, **old.values}
            if (text := (new if key in differing else old).values.get(key)) is not None
        }
        prims[path] = new._replace(values=values)
    return prims


def _prim_changes(authored: Prims, variant: Prims) -> Iterator[tuple[str, PrimChange]]:
    for path in sorted({*authored, *variant}):
        if path not in variant:
            yield path, PrimChange("")
            continue
        old, new = authored.get(path, DescribedPrim("", {})), variant[path]
        values = {key: after for _, key, _, after in prim_differences(path, old, new)}
        if values or old.role != new.role:
            yield path, PrimChange(new.role, values)


def _needs_of(asset: str) -> list[str]:
    with contextlib.suppress(OSError, BadSnapshot), open_layer(snapshot_path(asset)) as file:
        if files.format_and_lines(file.readline())[0] == 1:
            return [*PHYSICS, format_1.READINGS.name]
    return []


RULE = AssetRule(
    name="snapshot",
    sets=(),
    needs=(DESCRIPTION.name,),
    needs_of=_needs_of,
    needs_file=True,
    instead_of_listing="--usdphysics-update-snapshots",
    check=lambda asset: _AssetSnapshot(asset).check(),
)
