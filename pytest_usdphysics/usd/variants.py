"""Finding a file's own variant sets, and selecting variants in the session layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pxr import Sdf, Usd

from ..text import closest, short, some
from .prims import walk


class Choice(NamedTuple):
    prim: str
    set_name: str
    variant: str
    instances: Sequence[str]  # those above the prim, which would ignore a selection inside them


class VariantSet(NamedTuple):
    prim: str
    name: str
    others: Sequence[Choice]
    definitions: frozenset[tuple[str, ...]]  # prim, name, layer and spec of each


class Trial(NamedTuple):
    selection: Sequence[Choice]
    seen: frozenset[tuple[str, ...]]  # the definitions that were in view before the last choice

    def next_trials(self, sets: Sequence[VariantSet]) -> Iterator[Trial]:
        """Extend the selection by each choice in the sets that it reveals.

        A set is new if one of its definitions is: two variants may each nest a "size".
        """
        chosen = {(choice.prim, choice.set_name) for choice in self.selection}
        seen = self.seen.union(*(each.definitions for each in sets))
        for each in sets:
            if (each.prim, each.name) not in chosen and not each.definitions <= self.seen:
                yield from (Trial([*self.selection, choice], seen) for choice in each.others)


def find_sets(
    stage: Usd.Stage, is_own: Callable[[Sdf.Layer], bool], enough: int
) -> tuple[list[VariantSet], list[str]]:
    """Return the sets to try, and warnings about selections that select nothing.

    Each instance's sets are its own, so instances are expanded until there are `enough` sets.
    """
    own: list[VariantSet] = []
    warnings: list[str] = []
    with_sets: set[Sdf.Path] = set()
    root = stage.GetPseudoRoot()
    for prim in walk(root, _stays_absent, predicate=Usd.PrimAllPrimsPredicate, repeat=with_sets):
        if prim.IsPseudoRoot() or not prim.HasVariantSets():
            continue
        path, sets, specs = str(prim.GetPath()), prim.GetVariantSets(), prim.GetPrimStack()
        warnings += _selection_warnings(path, sets)
        for name in sorted(sets.GetNames()):
            defining = [spec for spec in specs if name in spec.variantSets]
            variants = sets.GetVariantSet(name)
            others = sorted(set(variants.GetVariantNames()) - {variants.GetVariantSelection()})
            if others and (prim.GetParent() == root or any(is_own(s.layer) for s in defining)):
                instances = _instances_above(prim)
                with_sets.update(instance.GetPrototype().GetPath() for instance in instances)
                above = [str(instance.GetPath()) for instance in instances]
                choices = [Choice(path, name, variant, above) for variant in others]
                places = ((path, name, spec.layer.identifier, str(spec.path)) for spec in defining)
                own.append(VariantSet(path, name, choices, frozenset(places)))
        if len(own) >= enough:
            with_sets.clear()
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


def tag(selection: Sequence[Choice], default_prim: str) -> str:
    names = (
        f"{'' if prim == default_prim else prim + ':'}{set_name}:{variant}"
        for prim, set_name, variant, _ in selection
    )
    return "+".join(names).replace("|", ".7c.")  # a "|" would be a pipe to the shell


def _stays_absent(prim: Usd.Prim) -> bool:
    """Tell whether a prim is no part of the stage, whichever of its own variants is selected."""
    if prim.IsAbstract():
        return True
    if prim.IsActive() and prim.IsDefined():
        return False
    if not prim.HasVariantSets() or not prim.GetParent().IsDefined():
        return True
    variants = [
        variant.primSpec
        for spec in prim.GetPrimStack()
        for variant_set in spec.variantSets.values()
        for variant in variant_set.variantList
    ]
    if not prim.IsActive():
        return not any(spec.HasInfo("active") for spec in variants)
    arcs = ("references", "payload", "variantSetNames")  # these may bring a `def` to an `over`
    return not any(spec.HasInfo(arc) for spec in variants for arc in arcs)


def _instances_above(prim: Usd.Prim) -> list[Usd.Prim]:
    instances = []
    while prim.IsInstanceProxy():
        prim = prim.GetParent()
        if prim.IsInstance():
            instances.append(prim)
    return instances


def _selection_warnings(path: str, sets: Usd.VariantSets) -> Iterator[str]:
    names, selections = sets.GetNames(), sets.GetAllVariantSelections()
    for name, selected in sorted(selections.items()):
        if name in names:
            variants = sets.GetVariantSet(name).GetVariantNames()
            if selected and variants and selected not in variants:
                yield (
                    f"<{short(path)}> selects {name} = {selected!r}, which is no variant of that "
                    f"set, so USD applies none. It has: {some(variants, 10)}."
                )
        # Selecting in an absent set is fine, since a variant may reveal it; a near miss isn't.
        elif near := closest(name, set(names) - set(selections), 0.8):
            yield f"<{short(path)}> selects in {name!r}, which is no set. Did you mean {near!r}?"
