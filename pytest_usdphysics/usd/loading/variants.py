"""Finding a file's own variant sets, and selecting variants in the session layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pxr import Pcp, Sdf, Usd

from ...model.facts import Choice
from ...text import closest, shown, some
from ..walking import instances_above, node_of, walk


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
) -> tuple[list[VariantSet], list[str]]:
    """Return the sets to try, and warnings about selections that select nothing.

    Each instance of a prototype has sets of its own to try. There may be millions, so no more
    instances are entered once `enough` sets have been found.
    """
    own: list[VariantSet] = []
    warnings: list[str] = []
    prototypes_with_sets: set[Sdf.Path] = set()
    prims = walk(
        stage.GetPseudoRoot(),
        _stays_absent,
        predicate=Usd.PrimAllPrimsPredicate,
        repeat=prototypes_with_sets,
    )
    for prim in prims:
        if prim.IsPseudoRoot() or not prim.HasVariantSets():
            continue
        warnings += _selection_warnings(str(prim.GetPath()), prim.GetVariantSets())
        if sets := list(_own_sets(prim, is_own)):
            own += sets
            instances = instances_above(prim)
            prototypes_with_sets.update(each.GetPrototype().GetPath() for each in instances)
        if len(own) >= enough:
            prototypes_with_sets.clear()
    return own, warnings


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
    if prim.IsActive() and prim.IsDefined() and not prim.IsAbstract():
        return False
    parent = prim.GetParent()
    if not prim.HasVariantSets() or not parent.IsDefined() or parent.IsAbstract():
        return True
    # The opinions of the stage's own layers, outside any variant, outrank every variant's.
    stack = prim.GetStage().GetLayerStack()
    local = [s for s in prim.GetPrimStack() if s.path == prim.GetPath() and s.layer in stack]
    is_class = prim.IsAbstract() and any(spec.specifier == Sdf.SpecifierClass for spec in local)
    return is_class or (not prim.IsActive() and any(spec.HasInfo("active") for spec in local))


def _selection_warnings(path: str, sets: Usd.VariantSets) -> Iterator[str]:
    names, selections = sets.GetNames(), sets.GetAllVariantSelections()
    for name, selected in sorted(selections.items()):
        if name in names:
            variants = sets.GetVariantSet(name).GetVariantNames()
            if selected and variants and selected not in variants:
                yield (
                    f"{shown(path)} selects {name} = {selected!r}, which is no variant of that "
                    f"set, so USD applies none. It has: {some(variants, 10)}."
                )
        # A variant may yet reveal the set, so warn only if its name looks like a misspelling.
        elif near := closest(name, set(names) - set(selections), 0.8):
            yield (
                f"{shown(path)} selects in {name!r}, but has no such variant set. "
                f"Did you mean {near!r}?"
            )
