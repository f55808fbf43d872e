"""What is read from a file, as plain data: a Stage for each selection of variants."""

from collections.abc import Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from .codec import decode
from .mechanism import Mechanism
from .paths import Source

T = TypeVar("T")


class UnjoinedPair(NamedTuple):
    """What it takes to explain and mend a pair that no standard joint connects."""

    home: Source  # the prim spec that a new joint belongs in
    joint_name: str  # a free name there
    targets: Sequence[str]  # the two bodies, as that layer calls them
    position: Sequence[float]  # localPos0 and localRot0; empty when a body is sheared
    rotation: Sequence[float]
    parent_collides: bool  # it has a collider of its own
    instance: str  # the instance that one of the two lies in
    without_transform: Sequence[str]  # those of the two that are not Xformable
    skeleton: str  # one that lies near, and may have been taken for physics joints


class Problem(NamedTuple):
    """Why a file, or a part of its stage, can't be checked."""

    file: str
    cause: str  # continues a sentence that starts with the file
    cure: str
    line: int = 0
    used_by: str = ""
    used_at: int = 0  # a line of used_by
    uses: int = 1
    waiver: str = ""  # what usdphysics_allow_missing has to match
    only_warns: bool = False
    prims: Sequence[str] = ()  # where the stage lacks something for it; "" for anywhere


class Choice(NamedTuple):
    """One variant of one set."""

    label: str  # as test ids give it
    prim: str
    set_name: str
    variant: str
    instances: Sequence[str] = ()  # those above the prim, which would ignore a selection in them


class Stage(NamedTuple):
    """A file composed with one selection of variants."""

    choices: Sequence[Choice] = ()  # where it differs from the authored selection
    is_combination: bool = False  # only `variants = all` tries it
    is_cosmetic: bool = False  # it changes only appearance, so the authored mechanism holds
    readable: bool = True
    problems: Sequence[Problem] = ()
    default_prim: str = ""
    mechanism: Mechanism = Mechanism()
    extras: Mapping[str, str] = {}  # see Extra; as JSON, by name
    unjoined: Mapping[str, UnjoinedPair] = {}  # by the child's path
    counts: tuple[int, int] | None = None  # stands in for a mechanism that is left out

    @property
    def selection(self) -> tuple[str, ...]:
        return tuple(choice.label for choice in self.choices)

    def count_bodies_and_joints(self) -> tuple[int, int]:
        joints = self.mechanism.joints.values()
        return self.counts or (len(self.mechanism.bodies), sum(joint.on_stage for joint in joints))

    def only_counted_if_flat(self) -> "Stage":
        """Leave out a mechanism without a nested pair, which is most of what a cached run loads.

        It has to be read all the same: a binary layer shows its damage only then.
        """
        if self.mechanism.pairs:
            return self
        return self._replace(mechanism=Mechanism(), counts=self.count_bodies_and_joints())


class Extra(Generic[T]):
    """Something that only one feature needs from a stage, and reads with its own code.

    `name` is the reader, from the top of the package, such as "snapshots.describing:describe". It
    is called with the StageView and the Stage, in the process that has the stage open, and only if
    the rule's `needs` list that name. It returns a `kind`, which is cached with the scan.
    """

    def __init__(self, name: str, kind: type[T]) -> None:
        self.name, self._kind = name, kind

    def of(self, stage: Stage) -> T:
        """Each call decodes it anew."""
        return decode(self._kind, stage.extras[self.name].encode())


class Scan(NamedTuple):
    """All that is read from one asset."""

    authored: Stage
    variants: Sequence[Stage] = ()
    skipped_choices: Sequence[str] = ()  # by usdphysics_skip_variants
    layers: Sequence[str] = ()  # all that any selection composes
    unsaved_layers: Sequence[str] = ()  # those that differ in this process from their files
    parts: Sequence[str] = ()  # composed layers that match usdphysics_parts
    input_files: Sequence[str] = ()  # every file whose content or absence decided this scan

    def variant_stages(self) -> list[Stage]:
        """Return the variants, each with its mechanism."""
        return [
            self.authored._replace(
                choices=s.choices, is_combination=s.is_combination, is_cosmetic=True
            )
            if s.is_cosmetic
            else s
            for s in self.variants
        ]


def in_order_of_sets(choices: Sequence[Choice]) -> list[Choice]:
    return sorted(choices, key=lambda choice: (choice.prim, choice.set_name))


def unreadable(*problems: Problem) -> Scan:
    return Scan(Stage(readable=False, problems=problems))
