"""Slips that USD passes over in silence, though they take the file's physics away.

With the bodies their tests vanish too, so the plain cases fail `load`. The rest, from
`read_lost_prims` on, are for the rule `lost-prims`.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pxr import Pcp, Sdf, Tf, Usd, UsdPhysics

from ...files import absolute, outer_file
from ...model.joint_types import BUILT_IN, misspelt
from ...model.paths import nearest
from ...model.stage import Problem, Stage
from ...text import closest, shown, some
from ..walking import composition_nodes, is_on_stage, walk
from .hints import SCHEMAS, meant_schema, meant_schemas, mentions, within_two_edits
from .layers import Layers, file_of, without_arguments
from .opening import has_physics, made_editable, scratch_copy

if TYPE_CHECKING:
    from ..view import StageView

_MOST_FOLDERS = 10_000  # to search for a file that uses a layer


def misspelt_schemas(stage: Usd.Stage, layers: Layers) -> Iterator[Problem]:
    prims: dict[tuple[str, ...], list[Usd.Prim]] = {}  # by the entry, and the schemas that are lost
    for prim in walk(stage.GetPseudoRoot()):
        entries = prim.GetPrimTypeInfo().GetAppliedAPISchemas()
        for entry in entries:
            lost = [schema for schema in meant_schemas(entry) if schema not in entries]
            name = entry.partition(":")[0]
            if lost and (name in SCHEMAS or not _is_installed(name)):
                prims.setdefault((entry, *lost), []).append(prim)
    for (entry, *lost), found in prims.items():
        names = " or ".join(lost)
        cause = f"applies the unknown schema {entry!r}, so there is no {names} at {_some(found)}"
        cure = f"Did you mean {', '.join(map(repr, meant_schemas(entry)))}?"
        yield _at(found[0], f'"{entry}', layers, cause, cure)


def misspelt_joints(joints: Iterable[Usd.Prim], layers: Layers) -> Iterator[Problem]:
    """`joints` are those of a type that USD doesn't know. Most are a vendor's."""
    prims: dict[str, list[Usd.Prim]] = {}
    for prim in joints:
        prims.setdefault(prim.GetTypeName(), []).append(prim)
    for name, found in prims.items():
        if meant := misspelt(name) or within_two_edits(name, BUILT_IN.values()):
            cause = f"uses the unknown type {name}, so there is no joint at {_some(found)}"
            yield _at(found[0], f" {name} ", layers, cause, f"Did you mean {meant}?")


def schemas_as_types(view: StageView) -> Iterator[Problem]:
    prims: dict[str, list[Usd.Prim]] = {}
    for entry in view.physics:
        meant = entry.state == "enabled" and meant_schema(entry.type_name)
        if meant and meant not in view.values(entry.path).schemas:
            prims.setdefault(entry.type_name, []).append(entry.prim)
    for name, found in prims.items():
        meant = meant_schema(name)
        cause = f"uses the unknown type {name}, so there is no {meant} at {_some(found)}"
        cure = f"Give the prim a type of USD, such as Xform, and add {meant!r} to its apiSchemas."
        yield _at(found[0], f" {name} ", view.layers, cause, cure)


def unknown_selections(
    prims: Iterable[Usd.Prim], layers: Layers, earlier: Iterable[Problem]
) -> Iterator[Problem]:
    """Find the selections that select nothing. They only warn if no physics depends on them."""
    incomplete = {path for problem in earlier for path in problem.prims}
    alike: dict[tuple[str, ...], list[Usd.Prim]] = {}
    for prim in prims:
        for written, selected, name in _selecting_nothing(prim.GetVariantSets()):
            defining = (spec for spec in prim.GetPrimStack() if name in spec.variantSets)
            key = written, selected, name, *map(repr, defining)
            alike.setdefault(key, []).append(prim)
    for (written, selected, name, *_), found in alike.items():
        variants = found[0].GetVariantSet(name).GetVariantNames()
        if written == name:
            missing, cure = "variant", f"Select one of its variants: {some(variants, 10)}."
        else:
            missing, cure = "variant set", f"Did you mean {name!r}?"
        is_harmless = (
            selected.lower() == "none"  # off on purpose
            or "" in incomplete  # a layer that did not load may have the variant
            or all(nearest(str(prim.GetPath()), incomplete) for prim in found)
            or not _holds_physics(found[0], name, layers)
        )
        effect = "USD applies none" if is_harmless else "the physics that the set holds is missing"
        cause = (
            f"selects the variant {selected!r} of the set {written!r} at {_some(found)}, "
            f"but there is no such {missing}, so {effect}"
        )
        problem = _at(found[0], f'{written} = "{selected}"', layers, cause, cure)
        yield problem._replace(only_warns=is_harmless)


def _selecting_nothing(sets: Usd.VariantSets) -> Iterator[tuple[str, str, str]]:
    """Yield each such selection's set and variant as written, and the set that it means."""
    names, selections = sets.GetNames(), sets.GetAllVariantSelections()
    for name, selected in sorted(selections.items()):
        if name in names:
            variants = sets.GetVariantSet(name).GetVariantNames()
            if selected and variants and selected not in variants:
                yield name, selected, name
        # A variant may yet reveal the set, so this counts only if its name looks misspelt.
        elif near := closest(name, set(names) - set(selections), 0.8):
            yield name, selected, near


def _holds_physics(prim: Usd.Prim, set_name: str, layers: Layers) -> bool:
    """Try each variant, and see whether it brings physics that the prim lacks now."""
    copy = scratch_copy(prim.GetStage())
    prim = made_editable(copy, prim.GetPath())

    def physics() -> set[tuple[str, ...]]:
        return {
            (str(each.GetPath()), *each.GetPrimTypeInfo().GetAppliedAPISchemas(), *values)
            for each in walk(prim, predicate=Usd.PrimAllPrimsPredicate)
            if (values := _physics_values(each)) or has_physics(each)
        }

    before, variants = physics(), prim.GetVariantSet(set_name)
    for variant in variants.GetVariantNames():
        variants.SetVariantSelection(variant)
        layers.watch(copy)
        if physics() - before:
            return True
    return False


def _physics_values(prim: Usd.Prim) -> list[str]:
    return [
        f"{each.GetName()} {each.Get() if isinstance(each, Usd.Attribute) else ''}"
        for each in prim.GetAuthoredProperties()
        if "physics:" in each.GetName()
    ]


def dead_default_prim(stage: Usd.Stage, layers: Layers, is_whole: bool) -> Iterator[Problem]:
    """Call this for a stage without bodies. `is_whole` is false if a layer did not load."""
    top = _top_prim(stage)
    if not top or is_on_stage(top):
        return
    if top.IsActive():
        state, word = ("a `class`", "class") if top.IsAbstract() else ("only an `over`", "over")
        snippet = " ".join(filter(None, [word, top.GetTypeName(), f'"{top.GetName()}"']))
        cure, is_on_purpose = f"Write `def` in place of `{word}`.", False
        revived = top
    else:
        state, snippet, cure = "inactive", "active =", "Remove `active = false`."
        deciding = next(spec for spec in top.GetPrimStack() if spec.HasInfo("active"))
        is_on_purpose = deciding.path.ContainsPrimVariantSelection()
        copy = scratch_copy(stage)  # USD composes nothing below an inactive prim
        revived = copy.GetPrimAtPath(top.GetPath())
        revived.SetActive(True)
        layers.watch(copy)
    below = walk(revived, predicate=Usd.PrimIsActive)
    bodies = (prim for prim in below if prim.HasAPI(UsdPhysics.RigidBodyAPI))
    if not any(_is_written_whole(prim, top.GetPath()) for prim in bodies):
        return
    # A file that references an `over` or a class brings it to life, and is checked itself.
    is_harmless = is_on_purpose or not is_whole or (top.IsActive() and _is_used(stage, layers))
    role = "defaultPrim" if stage.GetDefaultPrim() else "only top prim"
    cause = f"has no rigid body to check: its {role} {_some([top])} is {state}"
    cure = "Its bodies are checked only where a file brings them in." if is_harmless else cure
    yield _at(top, snippet, layers, cause, cure)._replace(only_warns=is_harmless)


def _top_prim(stage: Usd.Stage) -> Usd.Prim | None:
    """Return the defaultPrim, or else the only prim at the top of the asset's own layers."""
    own = stage.GetLayerStack(includeSessionLayers=False)
    tops = {spec.path for layer in own for spec in layer.rootPrims}
    return stage.GetDefaultPrim() or (stage.GetPrimAtPath(*tops) if len(tops) == 1 else None)


def _is_written_whole(prim: Usd.Prim, top: Sdf.Path) -> bool:
    """Most `over`s only add to a prim that another layer is to define.

    But the `top` one, with a type or with a prim defined in it, lacks nothing but its `def`.
    """
    if prim.GetSpecifier() == Sdf.SpecifierDef:
        return True
    inside = (child.GetSpecifier() for child in prim.GetAllChildren())
    return prim.GetPath() == top and bool(prim.GetTypeName() or Sdf.SpecifierDef in inside)


def read_lost_prims(view: StageView, _facts: Stage) -> list[Problem]:
    """A problem's `prims` has the prim at which something is lost, or else the empty sublayer."""
    stage, layers = view.stage, view.layers
    hidden = [
        entry.prim
        for entry in view.physics
        if entry.state == "over" and (entry.is_body or entry.joint_kind)
        if _is_written_whole(entry.prim, _first_over(entry.prim).GetPath())
    ]
    prims = walk(stage.GetPseudoRoot()) if hidden or layers.hints.may_have_dependencies else ()
    arcs = [(prim, node) for prim in prims for node in _arcs_of(prim)]
    return [
        *_empty_layers(stage, layers),
        *_empty_arcs(arcs, layers),
        *_below_overs(hidden, {_site(node) for _, node in arcs}, layers),
    ]


def _empty_layers(stage: Usd.Stage, layers: Layers) -> Iterator[Problem]:
    def is_empty(layer: Sdf.Layer) -> bool:
        # Omniverse keeps its render settings in a layer without prims, as customLayerData.
        return not (layer.rootPrims or layer.subLayerPaths or layer.customLayerData)

    cure = "Restore what it held from version control, or else"
    if is_empty(stage.GetRootLayer()) and not _is_used(stage, layers):
        yield Problem(layers.name(stage.GetRootLayer()), "has no prims", f"{cure} delete it.")
    for user in sorted(stage.GetUsedLayers(), key=file_of):
        for path in filter(None, user.subLayerPaths) if not user.anonymous else ():
            if (layer := Sdf.Layer.FindRelativeToLayer(user, path)) and is_empty(layer):
                cause = f"has the sublayer {layers.name(layer)}, which has no prims"
                line = layers.line_of(user.identifier, f"@{path}@")
                advice = f"{cure} take it out of subLayers."
                yield Problem(layers.name(user), cause, advice, line, prims=[layers.name(layer)])


def _empty_arcs(arcs: Iterable[tuple[Usd.Prim, Any]], layers: Layers) -> Iterator[Problem]:
    known: dict[tuple[str, Sdf.Path], bool] = {}
    for prim, node in arcs:
        is_to_file = node.arcType in (Pcp.ArcTypeReference, Pcp.ArcTypePayload)
        if not is_to_file or node.layerStack == node.parent.layerStack:
            continue
        if _site(node) not in known:
            known[_site(node)] = _brings_something(node)
        file = layers.name(node.layerStack.identifier.rootLayer)
        # Isaac Sim's importer writes an empty NAME_sensor.usd for every robot.
        if not known[_site(node)] and "_sensor." not in os.path.basename(file):
            kind = "payload" if node.arcType == Pcp.ArcTypePayload else "reference"
            cause = f"gives {_some([prim])} a {kind} to {file}, which brings nothing"
            cure = f"Restore that file from version control, or else remove the {kind}."
            problem = _at(prim, f"{os.path.basename(file)}@", layers, cause, cure)
            yield problem._replace(prims=[str(prim.GetPath())])


def _brings_something(node: Any) -> bool:
    specs = filter(None, (layer.GetPrimAtPath(node.path) for layer in node.layerStack.layers))
    return any(
        spec.typeName not in ("", "Xform", "Scope")
        or spec.nameChildren
        or spec.properties
        or spec.variantSets
        or spec.HasInfo("apiSchemas")
        for spec in specs
    ) or any(map(_brings_something, node.children))


def _below_overs(
    hidden: Iterable[Usd.Prim], sources: Iterable[tuple[str, Sdf.Path]], layers: Layers
) -> Iterator[Problem]:
    """An `over` is also the usual home of what is only there to be referenced or copied."""
    below: dict[Usd.Prim, list[Usd.Prim]] = {}
    for prim in hidden:
        if not any(map(_is_whole_instancer, _from_the_top(prim))):
            below.setdefault(_first_over(prim), []).append(prim)
    libraries = {(stack, above) for stack, path in sources for above in path.GetPrefixes()}
    for over, prims in below.items():
        stage = over.GetStage()
        if over == _top_prim(stage) or libraries & set(map(_site, composition_nodes(over))):
            continue  # the top prim is a matter for `load`
        if over.GetPath().IsRootPrimPath() and _is_used(stage, layers):
            continue
        cause = f"has {_some([over])} only as an `over`, so no engine sees {_some(prims)}"
        cure = (
            "If it is to add to a prim of another layer, give it the name that this has now, also "
            "in the joints' targets. Otherwise write `def` in place of `over`."
        )
        snippet = " ".join(filter(None, ["over", over.GetTypeName(), f'"{over.GetName()}"']))
        yield _at(over, snippet, layers, cause, cure)._replace(prims=[str(over.GetPath())])


def _from_the_top(prim: Usd.Prim) -> Iterator[Usd.Prim]:
    return map(prim.GetStage().GetPrimAtPath, prim.GetPath().GetPrefixes())


def _first_over(prim: Usd.Prim) -> Usd.Prim:
    return next(each for each in _from_the_top(prim) if not each.IsDefined())


def _is_whole_instancer(prim: Usd.Prim) -> bool:
    """If an instancer names a prototype that doesn't exist, one of those below it is lost."""
    if not prim.GetTypeName().endswith("Instancer"):
        return False
    prototypes = prim.GetRelationship("prototypes")
    return all(map(prim.GetStage().GetPrimAtPath, prototypes.GetTargets() if prototypes else ()))


def _arcs_of(prim: Usd.Prim) -> list[Any]:
    """Return the nodes of the references, payloads and the like that start at this prim."""
    has_arcs = prim.HasAuthoredReferences() or prim.HasAuthoredPayloads()
    if not (has_arcs or prim.HasAuthoredInherits() or prim.HasAuthoredSpecializes()):
        return []
    return [
        node
        for node in composition_nodes(prim)[1:]
        if node.arcType != Pcp.ArcTypeVariant and not node.IsDueToAncestor()
    ]


def _site(node: Any) -> tuple[str, Sdf.Path]:
    return node.layerStack.identifier.rootLayer.identifier, node.path.StripAllVariantSelections()


def _is_used(stage: Usd.Stage, layers: Layers) -> bool:
    """Tell whether another file below the rootdir names the stage's file as a layer."""
    if stage.GetRootLayer().anonymous:
        return False
    path = absolute(outer_file(file_of(stage.GetRootLayer())))
    for other in _usd_files_around(path, absolute(layers.root)):
        is_suspect = other != path and mentions(other, os.path.basename(path))
        if is_suspect and _names_layer(other, path, layers):
            layers.inputs.add(other, was_read=True)
            return True
    layers.inputs.is_complete = False  # any new file could change the answer
    return False


def _usd_files_around(path: str, root: str) -> Iterator[str]:
    """Yield the USD files below the root, those of the nearest folders first."""
    tops = [os.path.dirname(path)]
    while tops[-1].startswith(root + os.sep):
        tops.append(os.path.dirname(tops[-1]))
    folders = itertools.chain.from_iterable(map(os.walk, tops))
    for folder, below, names in itertools.islice(folders, _MOST_FOLDERS):
        below[:] = [b for b in sorted(below) if b[0] != "." and os.path.join(folder, b) not in tops]
        for name in sorted(names):
            if name.lower().endswith((".usd", ".usda", ".usdc")):
                yield os.path.join(folder, name)


def _names_layer(user: str, path: str, layers: Layers) -> bool:
    try:
        layer = Sdf.Layer.OpenAsAnonymous(user)
    except (Tf.ErrorException, UnicodeError):
        return False  # its own `load` test tells why
    folders = [os.path.dirname(user), *layers.inputs.search_folders]
    return any(
        os.path.realpath(os.path.join(folder, without_arguments(named))) == os.path.realpath(path)
        for named in (layer.GetCompositionAssetDependencies() if layer else ())
        for folder in folders
    )


def _is_installed(schema: str) -> bool:
    return not Usd.SchemaRegistry.GetTypeFromSchemaTypeName(schema).isUnknown


def _some(prims: list[Usd.Prim]) -> str:
    return some([shown(str(prim.GetPath())) for prim in prims])


def _at(prim: Usd.Prim, snippet: str, layers: Layers, cause: str, cure: str) -> Problem:
    """Place a problem in the strongest of the prim's text layers that has the snippet."""
    stack = [spec.layer for spec in prim.GetPrimStack()]
    lines = ((layer, layers.line_of(layer.identifier, snippet)) for layer in stack)
    layer, line = next((found for found in lines if found[1]), (stack[0], 0))
    return Problem(layers.name(layer), cause, cure, line)
