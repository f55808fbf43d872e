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
from .inputs import InputTracker
from .survey import Survey, survey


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
        self.composed: set[str] = set()  # from the rootdir, as is the next
        self.unsaved: set[str] = set()
        self.in_use = Survey()  # of the layers in use, taken together
        self._surveys: dict[str, Survey] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        self._silent_problems: dict[str, Problem | None] = {}  # by identifier
        self._packages: dict[str, Problem | None] = {}
        self._texts: dict[str, str] = {}
        self._names: dict[Sdf.Layer, str] = {}

    def survey(self, layer: str) -> Survey:
        if layer not in self._surveys:
            self._surveys[layer] = survey(layer)
        return self._surveys[layer]

    def follow(self, stage: Usd.Stage, *, may_edit: bool) -> list[Problem]:
        """Note the layers in use, and return the damage in them that USD passes over."""
        used = sorted(stage.GetUsedLayers(), key=file_of)
        saved = [layer for layer in used if not layer.anonymous]
        for layer in saved:
            if layer.identifier not in self._silent_problems:
                self._add(layer)
        surveys = [self.survey(file_of(layer)) for layer in saved]
        if len(used) - len(saved) > (1 if may_edit else 0):  # our session layer adds nothing
            surveys.append(Survey())
        self.in_use = Survey(*map(any, zip(*surveys, strict=True)))
        problems = dict.fromkeys(self._silent_problems[layer.identifier] for layer in saved)
        return list(filter(None, problems))

    def authored(self, user: str, anchored: str) -> str:
        """Return an asset path as the layer with this identifier spells it."""
        return self._spellings.get((user, anchored), anchored)

    def line_of(self, identifier: str, *snippets: str) -> int:
        """Return the line of a text layer that has the first snippet found, or 0."""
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
        return Source(self.name(spec.layer), str(spec.path))

    def _add(self, layer: Sdf.Layer) -> None:
        path, user = file_of(layer), layer.identifier
        self.inputs.add(path, was_read=True)
        self.composed.add(self.name(layer))
        if layer.dirty:  # its file tells nothing about it
            self.unsaved.add(self.name(layer))
            self._surveys[path], self._texts[user] = Survey(), ""
            self.inputs.is_complete = False
        self._silent_problems[user] = self._silent_problem(path)
        if self.survey(path).has_dependencies:
            for authored in filter(None, layer.GetCompositionAssetDependencies()):
                anchored = layer.ComputeAbsolutePath(authored)
                self._spellings[user, anchored] = authored
                authored, anchored = without_arguments(authored), without_arguments(anchored)
                self.dependencies.append(Dependency(user, authored, anchored))
                self.inputs.add_dependency(authored, anchored, os.path.dirname(outer_file(path)))

    def _silent_problem(self, path: str) -> Problem | None:
        if self.survey(path).has_cr_line_ends:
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
    """The identifier of a layer that USD had to search for is still the bare path."""
    layer = Sdf.Layer.Find(identifier)
    return file_of(layer) if layer else without_arguments(identifier)


def file_of(layer: Sdf.Layer) -> str:
    path: str = layer.realPath or layer.identifier
    return path
