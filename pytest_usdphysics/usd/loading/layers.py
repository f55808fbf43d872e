"""The layers of one asset: which files they come from, which are damaged, and which are parts."""

import os
import re
from typing import NamedTuple, Protocol

from pxr import Ar, Sdf, Usd

from ...files import absolute, layer_text, outer_file, relative
from ...model.paths import Source
from ...model.request import ScanOptions
from ...model.stage import Problem
from ..walking import composition_nodes, walk
from . import damage
from .hints import Hints, combined, read_hints
from .opening import search_folders

URL = re.compile(r"[A-Za-z][\w+.-]+:/")


class Dependency(NamedTuple):
    """An asset path in a reference, a payload or a sublayer, in any variant."""

    user: str  # the identifier of the layer that has it
    authored: str
    anchored: str  # absolute, unless it is a URL, or a bare path that USD has to search for


class Layers:
    """Follows an asset's layers through every variant selection that is tried."""

    def __init__(self, asset: str, options: ScanOptions) -> None:
        self.asset, self.root, self.front_end = asset, options.root, options.front_end
        self.inputs = InputTracker(asset, options)
        self.dependencies: list[Dependency] = []
        self.composed: set[str] = set()  # the names of all that any selection has used
        self.unsaved: set[str] = set()  # the names of those that differ from their files
        self.hints = Hints()  # about the layers that the present selection uses
        self._hints: dict[str, Hints] = {}  # by file
        self._spellings: dict[tuple[str, str], str] = {}
        self._overlooked_problems: dict[str, Problem | None] = {}  # by identifier
        self._packages: dict[str, Problem | None] = {}
        self._texts: dict[str, str] = {}
        self._names: dict[Sdf.Layer, str] = {}

    def hints_of(self, file: str) -> Hints:
        if file not in self._hints:
            self._hints[file] = read_hints(file)
        return self._hints[file]

    def update(self, stage: Usd.Stage, *, may_edit: bool) -> list[Problem]:
        """Record the layers that the stage uses now. Return the damage that USD overlooks."""
        used = sorted(stage.GetUsedLayers(), key=file_of)
        saved = [layer for layer in used if not layer.anonymous]
        for layer in saved:
            if layer.identifier not in self._overlooked_problems:
                self._add(layer)
        hints = [self.hints_of(file_of(layer)) for layer in saved]
        # A layer in memory may hold anything, unless it is the session layer of our own stage.
        if len(used) - len(saved) > (1 if may_edit else 0):
            hints.append(Hints())
        self.hints = combined(hints)
        problems = dict.fromkeys(self._overlooked_problems[layer.identifier] for layer in saved)
        return list(filter(None, problems))

    def watch(self, stage: Usd.Stage) -> None:
        """Make the scan depend on the layers of a stage that is only looked at in passing."""
        for layer in stage.GetUsedLayers():
            if not layer.anonymous:
                self.inputs.add(file_of(layer), was_read=True)
        if stage.GetCompositionErrors():  # a file that is added later could change what we saw
            self.inputs.is_complete = False

    def authored(self, user: str, anchored: str) -> str:
        """Return an asset path as the layer with this identifier spells it."""
        return self._spellings.get((user, anchored), anchored)

    def line_of(self, identifier: str, *snippets: str) -> int:
        """Return the line of a text layer that has one of the snippets, tried in order, or 0."""
        if identifier not in self._texts:
            self._texts[identifier] = layer_text(path_of(identifier))
        text = self._texts[identifier]
        starts = (start for start in map(text.find, snippets) if start >= 0)
        return next((text.count("\n", 0, start) + 1 for start in starts), 0)

    def name(self, layer: Sdf.Layer) -> str:
        """Return the layer's file, from the rootdir."""
        if not (name := self._names.get(layer)):
            name = self._names[layer] = (
                f"(in memory) {layer.GetDisplayName()}".strip()
                if layer.anonymous
                else relative(file_of(layer), self.root)
            )
        return name

    def name_of(self, identifier: str) -> str:
        layer = Sdf.Layer.Find(identifier)
        return self.name(layer) if layer else relative(without_arguments(identifier), self.root)

    def source(self, spec: Sdf.PrimSpec) -> Source:
        return Source(self.name(spec.layer), spec.path.pathString)

    def _add(self, layer: Sdf.Layer) -> None:
        path, user = file_of(layer), layer.identifier
        self.inputs.add(path, was_read=True)
        self.composed.add(self.name(layer))
        if layer.dirty:  # it was edited in memory, so its file tells nothing about it
            self.unsaved.add(self.name(layer))
            self._hints[path], self._texts[user] = Hints(), ""
            self.inputs.is_complete = False
        self._overlooked_problems[user] = self._overlooked_problem(path)
        if self.hints_of(path).may_have_dependencies:
            for authored in filter(None, layer.GetCompositionAssetDependencies()):
                anchored = layer.ComputeAbsolutePath(authored)
                self._spellings[user, anchored] = authored
                authored, anchored = without_arguments(authored), without_arguments(anchored)
                self.dependencies.append(Dependency(user, authored, anchored))
                self.inputs.add_dependency(authored, anchored, os.path.dirname(outer_file(path)))

    def _overlooked_problem(self, path: str) -> Problem | None:
        if self.hints_of(path).show_damage:
            return damage.diagnose(path, self.root)
        package = outer_file(path)
        if not package.lower().endswith(".usdz"):
            return None
        if package not in self._packages:
            self._packages[package] = damage.package_problem(package, self.root)
        return self._packages[package]


def without_arguments(identifier: str) -> str:
    """Return the path in an identifier, which may go on with arguments for its file format."""
    return identifier.partition(":SDF_FORMAT_ARGS:")[0]


def path_of(identifier: str) -> str:
    """Return a layer's file. If USD had to search for it, the identifier is only a bare path."""
    layer = Sdf.Layer.Find(identifier)
    return file_of(layer) if layer else without_arguments(identifier)


def file_of(layer: Sdf.Layer) -> str:
    path: str = layer.realPath or layer.identifier
    return path


class InputTracker:
    """Every path whose content or absence decides a scan, so that the cache can watch them."""

    def __init__(self, asset: str, options: ScanOptions) -> None:
        self._options = options
        self.search_folders = search_folders(options)
        self._asset_folder = os.path.dirname(asset)
        self.files: dict[str, bool] = {asset: False}  # whether USD read each of them
        self.search_results: set[str] = set()  # where a bare path may rightly be found
        # False if the scan depends on something that we can't watch. It is then not cached.
        self.is_complete = isinstance(Ar.GetUnderlyingResolver(), Ar.DefaultResolver)
        self.is_relocatable = True  # nothing is found by an absolute path

    def add(self, path: str, *, was_read: bool = False) -> None:
        if URL.match(path):
            self.is_complete &= path.split(":")[0].lower() not in Ar.GetRegisteredURISchemes()
        elif os.path.isabs(path):
            file = os.path.normpath(outer_file(path))
            self.files[file] = self.files.get(file, False) or was_read

    def add_dependency(self, authored: str, anchored: str, user_folder: str) -> None:
        self.add(anchored)
        if authored.startswith("`"):  # a variable expression, which may lead anywhere
            self.is_complete = False
        elif os.path.isabs(authored) or authored.startswith("/"):
            self.is_relocatable = False
        elif is_bare(authored):
            search_path = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
            search_path = list(filter(None, search_path))
            self.is_relocatable &= not search_path
            self.is_relocatable &= not any(map(os.path.isabs, self._options.search_path))
            self.is_complete &= all(map(os.path.isabs, search_path))
            for start in (user_folder, self._asset_folder, *self.search_folders, *search_path):
                self.search_results.add(os.path.normpath(os.path.join(start, authored)))
                self.add(os.path.join(start, authored))


def is_bare(path: str) -> bool:
    """Tell whether USD searches for a path, rather than take it from its layer's folder."""
    return not (path.startswith(("./", "../", "/", "`")) or URL.match(path) or os.path.isabs(path))


class PartRules(Protocol):
    """Tells parts and their owners by where they lie in the repository; see `Layout`."""

    def looks_like_part(self, path: str) -> bool: ...
    def owner_folder(self, part: str) -> str: ...


class Parts:
    """The part layers of one asset."""

    def __init__(self, layers: Layers, rules: PartRules) -> None:
        self._layers, self._rules = layers, rules
        self.composed: set[str] = set()  # from the rootdir
        self.owners_consulted: set[str] = set()  # the parts whose owner affects the scan

    def is_own(self, layer: Sdf.Layer) -> bool:
        """Tell whether a layer is checked through this asset alone."""
        path, asset = os.path.normpath(outer_file(file_of(layer))), self._layers.asset
        if path == asset:
            return True
        if not self._rules.looks_like_part(path):
            return False
        self.owners_consulted.add(path)
        return self._rules.owner_folder(path) == absolute(os.path.dirname(asset))

    def update(self, stage: Usd.Stage) -> None:
        """Record the part layers that the stage uses, except those of inactive prims or classes."""
        unseen = {
            layer
            for layer in stage.GetUsedLayers()
            if not layer.anonymous
            and self._layers.name(layer) not in self.composed
            and self._rules.looks_like_part(file_of(layer))
        }
        if not unseen:
            return
        reached = unseen.intersection(stage.GetLayerStack())
        for prim in walk(stage.GetPseudoRoot()):
            if len(reached) == len(unseen):
                break
            if prim.HasAuthoredReferences() or prim.HasAuthoredPayloads():
                for node in composition_nodes(prim):
                    reached.update(unseen.intersection(node.layerStack.layers))
        self.composed.update(map(self._layers.name, reached))
