"""An asset beside its snapshot of format 2: what has changed, and what an update stores."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from ..model.checks import Cause
from ..model.description import DEFAULTS, NAMESPACES, TOPICS, DescribedPrim, topic_of
from ..model.differences import prim_differences
from ..model.facts import Stage
from ..text import printable
from .changes import changes_between
from .format_2 import PrimChange, Prims, Snapshot


def tag_of(stage: Stage) -> str:
    return "+".join(sorted(stage.selection))


def _missing_files(stages: Sequence[Stage]) -> set[str]:
    return {p.waiver for stage in stages for p in stage.problems if p.prims and p.waiver}


def changes(
    stored: Snapshot, stages: Sequence[Stage], was_tried: Callable[[str], bool]
) -> list[Cause]:
    """`stages` are the asset's selections, the authored one first."""
    now = {tag_of(stage): stage for stage in stages}

    def changes_with(tag: str) -> tuple[list[Cause], list[Cause]]:
        old, new = stored.with_variant(tag), now[tag].description.prims
        return changes_between(_covered(old, TOPICS), _covered(new, stored.covers))

    changed, renamed = changes_with("")
    told = {cause.headline for cause in (*changed, *renamed)}
    for tag in sorted(filter(was_tried, {*stored.variants, *now} - {""})):
        if tag not in now:
            changed.append(Cause(f"The variant {printable(tag)} is gone", involves=[""]))
        elif tag in stored.variants or not now[tag].is_cosmetic:
            for causes, more in zip((changed, renamed), changes_with(tag), strict=True):
                causes += (
                    cause._replace(headline=f"{cause.headline} (with {printable(tag)})")
                    for cause in more
                    if cause.headline not in told
                )
    return changed + renamed


def _covered(prims: Prims, topics: Collection[str]) -> Prims:
    """Leave out the values of other topics, and the prims that have no others."""
    keys = {key for prim in prims.values() for key in prim.values}
    if not (uncovered := {key for key in keys if topic_of(key) not in topics}):
        return prims
    covered = {}
    for path, prim in prims.items():
        values = {key: text for key, text in prim.values.items() if key not in uncovered}
        own = [key for key in prim.values if topic_of(key) in NAMESPACES]
        if not own or not uncovered.issuperset(own):
            covered[path] = prim._replace(values=values)
    return covered


def updated(
    stored: Snapshot | None, stages: Sequence[Stage], was_tried: Callable[[str], bool]
) -> Snapshot:
    """Keep the stored text of values that differ only by rounding, and the untried variants."""
    stored = stored or Snapshot((), {}, {})
    first, *variants = stages
    authored = _keeping_text(stored.authored, first.description.prims)
    snapshot = Snapshot(list(TOPICS), authored, {}, sorted(_missing_files(stages)))
    for stage in (stage for stage in variants if not stage.is_cosmetic):
        prims = _keeping_text(stored.with_variant(tag_of(stage)), stage.description.prims)
        if changed := dict(_prim_changes(authored, prims)):
            snapshot.variants[tag_of(stage)] = changed
    if untried := {tag: each for tag, each in stored.variants.items() if not was_tried(tag)}:
        snapshot.variants.update(untried)
        snapshot.missing = sorted({*snapshot.missing, *stored.missing})
    return snapshot


def _keeping_text(stored: Prims, now: Prims) -> Prims:
    prims = dict(now)
    for path in stored.keys() & now.keys():
        old, new = stored[path], now[path]
        differing = {difference.key for difference in prim_differences(path, old, new)}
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
        values: Mapping[str, str | None] = {
            key: None if after == DEFAULTS.get(key) else after
            for _, key, _, after in prim_differences(path, old, new)
        }
        if values or old.role != new.role:
            yield path, PrimChange(new.role, values)
