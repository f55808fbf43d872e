"""Variants that change only how things look, and so leave every physics fact as it is.

Reading a stage visits all its prims, so a prop with hundreds of colours would cost hundreds of
readings. Only what is listed here counts as cosmetic: in doubt, a variant is read.
"""

import functools
from collections.abc import Collection

from pxr import Sdf, Tf, Usd

from ...model.stage import Choice
from ...model.vendors import NAMESPACES
from ..walking import composition_nodes, walk
from .variants import select

_HARMLESS_FIELDS = {"specifier", "typeName", "apiSchemas", "customData", "documentation", "comment"}
_SHADING_TYPES = ("Material", "Shader", "NodeGraph", "Scope", "GeomSubset")
_SHADING_PROPERTIES = ("inputs:", "outputs:", "info:", "ui:", "primvars:display", "primvars:st")


class CosmeticVariants:
    """Use it while the stage has its authored selection."""

    def __init__(self, stage: Usd.Stage, joint_targets: Collection[str]) -> None:
        self._stage, self._joint_targets = stage, joint_targets
        self._harmless_variants: dict[tuple[str, str, str], bool] = {}
        self._local_sets: dict[tuple[str, str], bool] = {}

    def is_cosmetic(self, choice: Choice) -> bool:
        """Both the chosen variant and the authored one, which it replaces, must be harmless."""
        prim = self._stage.GetPrimAtPath(choice.prim)
        if not (prim and prim.IsActive()) or choice.instances or prim.IsInstance():
            return False
        variants = prim.GetVariantSet(choice.set_name)
        return (
            variants.HasAuthoredVariant(choice.variant)
            and self._variant_is_harmless(choice)
            and self._variant_is_harmless(choice._replace(variant=variants.GetVariantSelection()))
            and self._changes_only_its_prim(choice)
        )

    def _variant_is_harmless(self, choice: Choice) -> bool:
        key = choice.prim, choice.set_name, choice.variant
        if choice.variant and key not in self._harmless_variants:
            prim = self._stage.GetPrimAtPath(choice.prim)
            specs = [
                layer.GetPrimAtPath(node.path.AppendVariantSelection(*key[1:]))
                for node in composition_nodes(prim)
                for layer in node.layerStack.layers
            ]
            self._harmless_variants[key] = all(
                self._spec_is_harmless(spec, prim.GetPath()) for spec in specs if spec
            )
        return self._harmless_variants.get(key, True)

    def _spec_is_harmless(self, spec: Sdf.PrimSpec, path: Sdf.Path) -> bool:
        """A spec may restyle a prim that exists without it, or define a material of its own."""
        schemas = spec.GetInfo("apiSchemas")
        changed_schemas = {*schemas.GetAddedOrExplicitItems(), *schemas.deletedItems}
        if (
            not set(spec.ListInfoKeys()) <= _HARMLESS_FIELDS
            or spec.variantSets
            or schemas.isExplicit
            or changed_schemas - {"MaterialBindingAPI"}
            or (changed_schemas and self._has_physics_materials)
        ):
            return False
        is_variant = spec.path.IsPrimVariantSelectionPath()
        prim = self._stage.GetPrimAtPath(path)
        if not spec.typeName and (is_variant or spec.specifier == Sdf.SpecifierOver):
            is_allowed = bool(prim) and prim.IsDefined()
        else:
            is_allowed = not is_variant and self._defines_a_shading_prim(spec, path)
        return (
            is_allowed
            and all(self._property_is_harmless(each.name, prim) for each in spec.properties)
            and all(self._spec_is_harmless(c, path.AppendChild(c.name)) for c in spec.nameChildren)
        )

    def _defines_a_shading_prim(self, spec: Sdf.PrimSpec, path: Sdf.Path) -> bool:
        """Nothing outside the variant set may add to that prim, or depend on it."""
        prim = self._stage.GetPrimAtPath(path)
        others = [s for s in prim.GetPrimStack() if s != spec] if prim else []
        return (
            spec.specifier == Sdf.SpecifierDef
            and spec.typeName in _SHADING_TYPES
            and all(_differ_in_variant_alone(spec, other) for other in others)
            and str(path) not in self._joint_targets
            and not self._has_physics_materials
        )

    def _property_is_harmless(self, name: str, prim: Usd.Prim) -> bool:
        if name.startswith("material:binding"):
            return not (_binds_for_physics(name) or self._has_physics_materials)
        if name.startswith(_SHADING_PROPERTIES):
            return True
        # Any other is harmless only if it is the asset's own invention: it has no namespace, and
        # no schema has it. We can't know that of a vendor's type, whose schema may be absent.
        if ":" in name or name == "xformOpOrder":
            return False
        return not prim or not (
            _has_vendors_type(prim) or name in prim.GetPrimDefinition().GetPropertyNames()
        )

    @functools.cached_property
    def _has_physics_materials(self) -> bool:
        """If so, any binding may matter: a collider that has none for physics uses any other."""
        prims = walk(self._stage.GetPseudoRoot(), predicate=Usd.PrimAllPrimsPredicate)
        return any(map(_is_or_binds_a_physics_material, prims))

    def _changes_only_its_prim(self, choice: Choice) -> bool:
        """A prim that inherits or references this one would get the selection too, so ask USD."""
        key = choice.prim, choice.set_name
        if key not in self._local_sets:
            changed: list[Sdf.Path] = []
            listener = Tf.Notice.Register(
                Usd.Notice.ObjectsChanged,
                lambda notice, _: changed.extend(notice.GetResyncedPaths()),
                self._stage,
            )
            Sdf.CreatePrimInLayer(self._stage.GetSessionLayer(), choice.prim)
            changed.clear()
            select(self._stage, (), [choice])
            select(self._stage, [choice], ())
            listener.Revoke()
            self._local_sets[key] = all(path.HasPrefix(choice.prim) for path in changed)
        return self._local_sets[key]


def _binds_for_physics(name: str) -> bool:
    return name.startswith(("material:binding:physics", "material:binding:collection:physics:"))


def _is_or_binds_a_physics_material(prim: Usd.Prim) -> bool:
    names = prim.GetAuthoredPropertyNames()
    if prim.GetTypeName() == "Material" and any(name.startswith(NAMESPACES) for name in names):
        return True
    schemas = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
    return any(s.endswith("MaterialAPI") for s in schemas) or any(map(_binds_for_physics, names))


def _has_vendors_type(prim: Usd.Prim) -> bool:
    name = prim.GetTypeName()
    return bool(name) and (name.startswith("Physx") or not Usd.SchemaRegistry.IsConcrete(name))


def _differ_in_variant_alone(one: Sdf.PrimSpec, other: Sdf.PrimSpec) -> bool:
    """Tell whether two specs lie at one place in two variants of the same set."""

    def without_variant(spec: Sdf.PrimSpec) -> tuple[Sdf.Layer, str, str]:
        before, _, after = str(spec.path).rpartition("=")
        return spec.layer, before, after.partition("}")[2]

    return without_variant(one) == without_variant(other)
