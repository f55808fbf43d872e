"""A file's own variant sets, and which selections of them to try. Trying one may reveal more sets.

`variants = each` tries every choice alone, and after it every choice in the sets that it reveals.
`variants = all` tries those same selections first, and then the other combinations.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pxr import Pcp, Sdf, Usd

from ...model.request import Request
from ...model.stage import Choice, in_order_of_sets
from ..walking import instances_above, is_on_stage, node_of, walk


class Definition(NamedTuple):
    """One of the specs that define a variant set. Two variants may each nest a set "size"."""

    prim: str
    set_name: str
    layer: str
    spec: str


class VariantSet(NamedTuple):
    prim: str
    name: str
    other_choices: Sequence[Choice]  # all but the one that is selected
    definitions: frozenset[Definition]
    is_in_a_variant: bool  # of another set, so a choice in that set may hide this one


def find_sets(
    stage: Usd.Stage, is_own: Callable[[Sdf.Layer], bool], enough: int
) -> tuple[list[VariantSet], list[Usd.Prim]]:
    """Return the sets to try, and all the prims that have sets.

    Each instance of a prototype has sets of its own to try. There may be millions, so no more
    instances are entered once `enough` sets have been found.
    """
    own: list[VariantSet] = []
    prims_with_sets: list[Usd.Prim] = []
    prototypes_with_sets: set[Sdf.Path] = set()
    prims = walk(
        stage.GetPseudoRoot(),
        _stays_absent,
        predicate=Usd.PrimAllPrimsPredicate,
        repeat=prototypes_with_sets,
    )
    for prim in prims:
        if not prim.HasVariantSets() or prim.IsPseudoRoot():
            continue
        prims_with_sets.append(prim)
        if sets := list(_own_sets(prim, is_own)):
            own += sets
            instances = instances_above(prim)
            prototypes_with_sets.update(each.GetPrototype().GetPath() for each in instances)
        if len(own) >= enough:
            prototypes_with_sets.clear()
    return own, prims_with_sets


def select(stage: Usd.Stage, before: Sequence[Choice], after: Sequence[Choice]) -> None:
    """Swap one selection for another, recomposing only the prims that they name."""
    session = stage.GetSessionLayer()
    with Sdf.ChangeBlock():
        for choice in before:
            del session.GetPrimAtPath(choice.prim).variantSelections[choice.set_name]
            for instance in choice.instances:
                session.GetPrimAtPath(instance).ClearInstanceable()
        for choice in after:
            spec = Sdf.CreatePrimInLayer(session, choice.prim)
            spec.variantSelections[choice.set_name] = choice.variant
            for instance in choice.instances:
                session.GetPrimAtPath(instance).instanceable = False


def are_in_effect(stage: Usd.Stage, choices: Sequence[Choice]) -> bool:
    """Tell whether each choice still has its set, now that all of them are selected."""
    return all(
        (prim := stage.GetPrimAtPath(choice.prim))
        and choice.variant in prim.GetVariantSet(choice.set_name).GetVariantNames()
        for choice in choices
    )


def _own_sets(prim: Usd.Prim, is_own: Callable[[Sdf.Layer], bool]) -> Iterator[VariantSet]:
    path, sets, specs = str(prim.GetPath()), prim.GetVariantSets(), prim.GetPrimStack()
    instances = [str(instance.GetPath()) for instance in instances_above(prim)]
    label_start = "" if prim == prim.GetStage().GetDefaultPrim() else f"{path}:"
    for name in sorted(sets.GetNames()):
        defining = [spec for spec in specs if name in spec.variantSets]
        if not (prim.GetParent().IsPseudoRoot() or any(is_own(spec.layer) for spec in defining)):
            continue
        variants = sets.GetVariantSet(name)
        choices = [
            Choice(
                label=f"{label_start}{name}:{variant}".replace("|", ".7c."),  # safe in a shell
                prim=path,
                set_name=name,
                variant=variant,
                instances=instances,
            )
            for variant in sorted(set(variants.GetVariantNames()))
            if variant != variants.GetVariantSelection()
        ]
        definitions = frozenset(
            Definition(path, name, spec.layer.identifier, str(spec.path)) for spec in defining
        )
        if choices:
            yield VariantSet(path, name, choices, definitions, _come_by_variants(prim, defining))


def _come_by_variants(prim: Usd.Prim, specs: Sequence[Sdf.PrimSpec]) -> bool:
    def comes_by_variant(node: Any) -> bool:
        return bool(node) and (node.arcType == Pcp.ArcTypeVariant or comes_by_variant(node.parent))

    return all(comes_by_variant(node_of(prim, spec)) for spec in specs)


def _stays_absent(prim: Usd.Prim) -> bool:
    """Tell whether a prim is sure to be no part of the stage, whatever its own sets select.

    A variant can activate or define a prim in many ways, so the answer is yes only if the cause
    of its absence is stronger than any variant.
    """
    if is_on_stage(prim):
        return False
    parent = prim.GetParent()
    if not prim.HasVariantSets() or not parent.IsDefined() or parent.IsAbstract():
        return True
    # The opinions of the stage's own layers, outside any variant, outrank every variant's.
    stack = prim.GetStage().GetLayerStack()
    local = [s for s in prim.GetPrimStack() if s.path == prim.GetPath() and s.layer in stack]
    is_class = prim.IsAbstract() and any(spec.specifier == Sdf.SpecifierClass for spec in local)
    return is_class or (not prim.IsActive() and any(spec.HasInfo("active") for spec in local))


class TooManySelections(Exception):
    pass


class Selection(NamedTuple):
    choices: Sequence[Choice] = ()  # where it differs from the authored selection
    known_sets: frozenset[Definition] = frozenset()  # those found before its last choice was made
    is_combination: bool = False  # only `variants = all` tries it

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(choice.label for choice in self.choices)


class SelectionQueue:
    """After trying a selection, give it to `add_successors` with the sets that its stage has."""

    def __init__(self, request: Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._combines = request.variants == "all"
        self._waiting: deque[Selection] = deque()
        # These wait until the others are done: one of them may yet prove to be one of the others,
        # and must then have the test ids that it has under `variants = each`.
        self._combinations: dict[frozenset[str], Selection] = {}
        self._queued: set[frozenset[str]] = set()
        self._tried = 0
        self.skipped: set[str] = set()  # the labels of the choices that the request leaves out

    def __iter__(self) -> Iterator[Selection]:
        while self._waiting or self._combinations:
            if self._waiting:
                yield self._waiting.popleft()
            else:
                yield self._combinations.pop(next(iter(self._combinations)))

    def add_successors(self, tried: Selection, sets: Sequence[VariantSet]) -> None:
        """Queue the selections that have one choice more than this one."""
        if self._request.variants == "none":
            return
        self._tried += bool(tried.choices)
        if self._combines and not tried.choices:
            self._refuse_over_limit(self._fewest_combinations(sets))
        chosen = {(choice.prim, choice.set_name) for choice in tried.choices}
        known = tried.known_sets.union(*(each.definitions for each in sets))
        for each in sets:
            is_revealed = not each.definitions <= tried.known_sets
            if (each.prim, each.name) not in chosen and (is_revealed or self._combines):
                is_combination = tried.is_combination or not is_revealed
                for choice in self._wanted(each):
                    self._add(Selection([*tried.choices, choice], known, is_combination))
        # Combinations count only once tried, since one choice may hide the set of another.
        self._refuse_over_limit(self._tried + len(self._waiting))

    def take_cosmetic(
        self, is_cosmetic: Callable[[Choice], bool], authored_sets: Sequence[VariantSet]
    ) -> Iterator[Selection]:
        """Remove the selections that change no facts, so that they needn't be read."""
        others = []
        for selection in self:
            if all(map(is_cosmetic, selection.choices)):
                yield selection
                self.add_successors(selection, authored_sets)  # it leaves the sets as they are
            else:
                others.append(selection)
        self._waiting.extend(each for each in others if not each.is_combination)
        self._combinations.update({each.labels: each for each in others if each.is_combination})

    def _wanted(self, variant_set: VariantSet) -> list[Choice]:
        choices = variant_set.other_choices
        self.skipped.update(c.label for c in choices if self._request.skips(c.label))
        return [choice for choice in choices if choice.label not in self.skipped]

    def _add(self, selection: Selection) -> None:
        labels = selection.labels
        if not selection.is_combination:
            self._combinations.pop(labels, None)
            self._waiting.append(selection)
        elif labels not in self._queued:
            choices = in_order_of_sets(selection.choices)
            self._combinations[labels] = selection._replace(choices=choices)
        self._queued.add(labels)

    def _fewest_combinations(self, sets: Sequence[VariantSet]) -> int:
        """Sets that lie in no variant all combine. The others are each tried at least alone."""
        independent = math.prod(len(self._wanted(s)) + 1 for s in sets if not s.is_in_a_variant)
        return independent - 1 + sum(len(self._wanted(s)) for s in sets if s.is_in_a_variant)

    def _refuse_over_limit(self, selections: int) -> None:
        if selections > self._limit:
            raise TooManySelections
