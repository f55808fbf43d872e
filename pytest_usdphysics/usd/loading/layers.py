"""The layers of one asset: which files they come from, and what is wrong with them."""

from __future__ import annotations

import os
from typing import NamedTuple

from pxr import Sdf, Usd

from ...files import layer_text, outer_file, relative
from ...model.facts import Problem
from ...model.paths import Source
from ...model.request import ScanOptions
from . import damage
from .hints import Hints, combined, read_hints
from .inputs import InputTracker


class Dependency(NamedTuple):
    """An asset path in a reference, a payload or a sublayer, in any variant."""

    user: str  # the identifier of the layer that has it
    authored: str
    anchored: str  # absolute, unless it is a URL, or a bare path that USD has to search for


class Layers:
    """Follows an asset's layers through every variant selection that is tried."""

    def __init__(self, asset: str, options: ScanOptions) -> None:
        self.asset, self.root = asset, options.root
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
        if layer not in self._names:
            self._names[layer] = (
                f"(in memory) {layer.GetDisplayName()}".strip()
                if layer.anonymous
                else relative(file_of(layer), self.root)
            )
        return self._names[layer]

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
        if self.hints_of(path).has_cr_line_ends:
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
