"""Variants that change only how things look, and so leave every fact as it is.

Reading a stage visits all its prims, so a prop with hundreds of colours would cost hundreds of
readings. Only what is listed here is harmless: in doubt, a variant is read.
"""

from __future__ import annotations

import functools
from collections.abc import Collection

from pxr import Sdf, Tf, Usd, UsdPhysics

from ...model.facts import Choice
from ..walking import composition_nodes, walk
from .variants import select

_HARMLESS_FIELDS = {"specifier", "typeName", "apiSchemas", "customData", "documentation", "comment"}
_SHADING_TYPES = ("Material", "Shader", "NodeGraph", "Scope", "GeomSubset")
_SHADING_PROPERTIES = ("inputs:", "outputs:", "info:", "ui:", "primvars:display", "primvars:st")


class Looks:
    """Judges the choices of a stage that has its authored selection."""

    def __init__(self, stage: Usd.Stage, joint_targets: Collection[str]) -> None:
        self._stage, self._joint_targets = stage, joint_targets
        self._harmless: dict[tuple[str, str, str], bool] = {}
        self._contained: dict[tuple[str, str], bool] = {}

    def is_only_a_look(self, choice: Choice) -> bool:
        prim = self._stage.GetPrimAtPath(choice.prim)
        if not (prim and prim.IsActive()) or choice.instances or prim.IsInstance():
            return False
        variants = prim.GetVariantSet(choice.set_name)
        return (
            variants.HasAuthoredVariant(choice.variant)
            and self._is_harmless(choice)
            and self._is_harmless(choice._replace(variant=variants.GetVariantSelection()))
            and self._stays_in_its_prim(choice)
        )

    def _is_harmless(self, choice: Choice) -> bool:
        key = choice.prim, choice.set_name, choice.variant
        if choice.variant and key not in self._harmless:
            prim = self._stage.GetPrimAtPath(choice.prim)
            specs = [
                layer.GetPrimAtPath(node.path.AppendVariantSelection(*key[1:]))
                for node in composition_nodes(prim)
                for layer in node.layerStack.layers
            ]
            self._harmless[key] = all(self._spec_is_harmless(s, prim.GetPath()) for s in specs if s)
        return self._harmless.get(key, True)

    def _spec_is_harmless(self, spec: Sdf.PrimSpec, path: Sdf.Path) -> bool:
        """A spec may touch up a prim that is there anyway, or bring a material of its own."""
        schemas = spec.GetInfo("apiSchemas")
        changed_schemas = {*schemas.GetAddedOrExplicitItems(), *schemas.deletedItems}
        if (
            not set(spec.ListInfoKeys()) <= _HARMLESS_FIELDS
            or spec.variantSets
            or schemas.isExplicit
            or changed_schemas - {"MaterialBindingAPI"}
            or (changed_schemas and self._has_densities)
        ):
            return False
        is_variant = spec.path.IsPrimVariantSelectionPath()
        prim = self._stage.GetPrimAtPath(path)
        if not spec.typeName and (is_variant or spec.specifier == Sdf.SpecifierOver):
            keeps_the_prim = bool(prim) and prim.IsDefined()
        else:
            keeps_the_prim = not is_variant and self._is_a_material(spec, path)
        return (
            keeps_the_prim
            and all(self._property_is_harmless(each.name, prim) for each in spec.properties)
            and all(self._spec_is_harmless(c, path.AppendChild(c.name)) for c in spec.nameChildren)
        )

    def _is_a_material(self, spec: Sdf.PrimSpec, path: Sdf.Path) -> bool:
        """Tell whether a spec makes a shading prim, which nothing outside its set speaks of."""
        prim = self._stage.GetPrimAtPath(path)
        others = [s for s in prim.GetPrimStack() if s != spec] if prim else []
        return (
            spec.specifier == Sdf.SpecifierDef
            and spec.typeName in _SHADING_TYPES
            and all(_differ_in_variant_alone(spec, other) for other in others)
            and str(path) not in self._joint_targets
            and not self._has_densities
        )

    def _property_is_harmless(self, name: str, prim: Usd.Prim) -> bool:
        if name.startswith("material:binding"):
            return not self._has_densities
        if name.startswith(_SHADING_PROPERTIES):
            return True
        # What is left is harmless if it is the asset's own invention: no schema has it.
        is_of_a_schema = bool(prim) and name in prim.GetPrimDefinition().GetPropertyNames()
        return not (":" in name or name == "xformOpOrder" or is_of_a_schema)

    @functools.cached_property
    def _has_densities(self) -> bool:
        """Then the binding of any material may decide what a collider weighs."""
        prims = walk(self._stage.GetPseudoRoot(), predicate=Usd.PrimAllPrimsPredicate)
        materials = (prim for prim in prims if prim.HasAPI(UsdPhysics.MaterialAPI))
        return any(prim.GetAttribute("physics:density").Get() for prim in materials)

    def _stays_in_its_prim(self, choice: Choice) -> bool:
        """A prim that inherits or references this one would get the selection too: ask USD."""
        key = choice.prim, choice.set_name
        if key not in self._contained:
            paths: list[Sdf.Path] = []
            listener = Tf.Notice.Register(
                Usd.Notice.ObjectsChanged,
                lambda notice, _: paths.extend(notice.GetResyncedPaths()),
                self._stage,
            )
            Sdf.CreatePrimInLayer(self._stage.GetSessionLayer(), choice.prim)
            paths.clear()
            select(self._stage, (), [choice])
            select(self._stage, [choice], ())
            listener.Revoke()
            self._contained[key] = all(path.HasPrefix(choice.prim) for path in paths)
        return self._contained[key]


def _differ_in_variant_alone(one: Sdf.PrimSpec, other: Sdf.PrimSpec) -> bool:
    """Tell whether two specs lie at one place in two variants of the same set."""

    def without_variant(spec: Sdf.PrimSpec) -> tuple[Sdf.Layer, str, str]:
        before, _, after = str(spec.path).rpartition("=")
        return spec.layer, before, after.partition("}")[2]

    return without_variant(one) == without_variant(other)
