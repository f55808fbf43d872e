"""What has changed since a snapshot of format 1, in what that format holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from ...model.checks import Cause
from ...model.facts import COLLISION_API, MASS_API, MESH_COLLISION_API, ROOT_API, Stage
from ...model.optional_facts import Collider, Mass
from ...text import printable
from .describing import describe
from .fields import Fields, Snapshot, Subject, Writer


def changes(
    stored: Snapshot, stages: Sequence[Stage], was_tried: Callable[[str], bool]
) -> list[Cause]:
    """Format 1 saw the schemas that others bring only in part, and only where USD knew them."""
    readings = (
        _Comparison([_as_format_1_saw(stage, is_installed) for stage in stages])
        for is_installed in (False, True)
    )
    return min((list(reading.changes(stored, was_tried)) for reading in readings), key=len)


def _as_format_1_saw(stage: Stage, is_installed: bool) -> Stage:
    def lists(path: str, api: str) -> bool:
        prim = stage.description.prims.get(path)
        return not prim or api in prim.values

    def mass(path: str, values: Mass) -> Mass:
        return values._replace(is_applied=values.is_applied and lists(path, MASS_API))

    def collider(each: Collider) -> Collider:
        has_mesh_api = each.has_mesh_api and lists(each.path, MESH_COLLISION_API)
        return each._replace(mass=mass(each.path, each.mass), has_mesh_api=has_mesh_api)

    return stage._replace(
        roots=[root for root in stage.roots if is_installed or lists(root.path, ROOT_API)],
        masses={path: mass(path, values) for path, values in stage.masses.items()},
        colliders={
            body: [collider(c) for c in colliders if is_installed or lists(c.path, COLLISION_API)]
            for body, colliders in stage.colliders.items()
        },
    )


class _Comparison:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self._writer = Writer(stages[0].meters_per_unit)
        self._paths: dict[Subject, str] = {}
        self._authored = self._describe(stages[0])
        self._variants = {
            "+".join(sorted(stage.selection)): self._describe(stage)
            for stage in stages[1:]
            if not stage.is_cosmetic
        }

    def changes(self, stored: Snapshot, was_tried: Callable[[str], bool]) -> Iterator[Cause]:
        subjects = {*stored.authored, *self._authored}
        yield from self._changes_in(subjects, stored.authored, self._authored, "")
        for tag in sorted(filter(was_tried, {*stored.variants, *self._variants})):
            old, after = stored.variants.get(tag, {}), self._variants.get(tag, self._authored)
            subjects = {
                subject
                for subject in {*old, *self._authored, *after}
                if subject in old or self._differs(self._authored.get(subject), after.get(subject))
            }
            before = {**stored.authored, **old}
            yield from self._changes_in(subjects, before, after, f" with {printable(tag)}")

    def _describe(self, stage: Stage) -> dict[Subject, Fields]:
        mechanics, paths = describe(stage)
        self._paths.update(paths)
        return mechanics

    def _differs(self, old: Fields | None, new: Fields | None) -> bool:
        if old is None or new is None:
            return old is not new
        return bool(self._writer.changed_fields(old, new))

    def _changes_in(
        self,
        subjects: set[Subject],
        before: Mapping[Subject, Fields | None],
        after: Mapping[Subject, Fields],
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
            yield Cause(
                printable(f"The {subject.kind}{name}{variant} {what}"),
                rests_on="subtrees",
                involves=[self._paths.get(subject) or subject.name.partition("/...")[0]],
            )
