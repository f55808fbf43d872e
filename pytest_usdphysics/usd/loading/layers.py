"""The layers of one asset: which files they come from, and what is wrong with them."""

from __future__ import annotations

import os
import re

from pxr import Ar, Sdf, Usd

from ...files import layer_text, outer_file, relative
from ...model.facts import Problem
from ...model.paths import Source
from . import damage
from .survey import Survey, survey

URL = re.compile(r"[A-Za-z][\w+.-]+:/")


class Layers:
    """Follows an asset's layers through every variant selection that is tried."""

    def __init__(self, asset: str, root: str) -> None:
        self.asset, self.root = asset, root
        # Every path whose content or absence decides the scan, and whether USD read it.
        self.files: dict[str, bool] = {asset: False}
        self.trackable = isinstance(Ar.GetUnderlyingResolver(), Ar.DefaultResolver)
        self.relocatable = True  # nothing is found by an absolute path
        self.found_by_chance: set[str] = set()  # bare paths that the working directory has
        self.unsaved: set[str] = set()  # from the rootdir
        self.in_use = Survey()  # of the layers in use, taken together
        self._surveys: dict[str, Survey] = {}
        self._authored: dict[str, dict[str, str]] = {}
        self._silent_problems: dict[str, Problem | None] = {}
        self._texts: dict[str, str] = {}
        self._names: dict[Sdf.Layer, str] = {}

    def survey(self, layer: str) -> Survey:
        if layer not in self._surveys:
            self._surveys[layer] = survey(layer)
        return self._surveys[layer]

    def follow(self, stage: Usd.Stage, *, is_ours: bool) -> list[Problem]:
        """Note the layers in use, and return the damage in them that USD passes over."""
        used = sorted(stage.GetUsedLayers(), key=file_of)
        saved = [layer for layer in used if not layer.anonymous]
        for layer in saved:
            if file_of(layer) not in self._authored:
                self._add(layer, file_of(layer))
        surveys = [self.survey(file_of(layer)) for layer in saved]
        if len(used) - len(saved) > (1 if is_ours else 0):  # our session layer adds nothing
            surveys.append(Survey())
        self.in_use = Survey(*map(any, zip(*surveys, strict=True)))
        problems = dict.fromkeys(self._silent_problems[file_of(layer)] for layer in saved)
        return list(filter(None, problems))

    def track(self, path: str) -> None:
        if URL.match(path):
            self.trackable &= path.split(":")[0].lower() not in Ar.GetRegisteredURISchemes()
        elif os.path.isabs(path):
            self.files.setdefault(os.path.normpath(outer_file(path)), False)

    def authored(self, user: str, path: str) -> str:
        """Return an anchored asset path as the layer `user` spells it."""
        return self._authored.get(user, {}).get(path, path)

    def line_of(self, layer: str, *snippets: str) -> int:
        """Return the line of a text layer that has the first snippet found, or 0."""
        if layer not in self._texts:
            self._texts[layer] = layer_text(layer)
        text = self._texts[layer]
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

    def source(self, spec: Sdf.PrimSpec) -> Source:
        return Source(self.name(spec.layer), str(spec.path))

    def _add(self, layer: Sdf.Layer, path: str) -> None:
        on_disk = outer_file(path)
        self.track(path)
        self.files[os.path.normpath(on_disk)] = True
        if layer.dirty:  # its file tells nothing about it
            self.unsaved.add(self.name(layer))
            self._surveys[path], self._texts[path], self.trackable = Survey(), "", False
        problem = None
        if on_disk.lower().endswith(".usdz"):
            if on_disk not in self._silent_problems:
                self._silent_problems[on_disk] = damage.package_problem(on_disk, self.root)
            problem = self._silent_problems[on_disk]
        if self.survey(path).has_cr_line_ends:
            problem = damage.diagnose(path, self.root)
        self._silent_problems[path] = problem
        spellings = self._authored[path] = {}
        if self.survey(path).has_dependencies:
            for authored in filter(None, layer.GetCompositionAssetDependencies()):
                anchored = layer.ComputeAbsolutePath(authored)
                spellings[anchored] = authored
                self._track_candidates(
                    without_arguments(authored),
                    without_arguments(anchored),
                    os.path.dirname(on_disk),
                )

    def _track_candidates(self, authored: str, anchored: str, folder: str) -> None:
        self.track(anchored)
        if authored.startswith("`"):  # an expression: where it would look is not known
            self.trackable = False
        elif os.path.isabs(authored):
            self.relocatable = False
        elif not authored.startswith(("./", "../")) and not URL.match(authored):
            search_path = os.environ.get("PXR_AR_DEFAULT_SEARCH_PATH", "").split(os.pathsep)
            search_path = list(filter(None, search_path))
            self.relocatable &= not search_path
            self.trackable &= all(map(os.path.isabs, search_path))
            starts = (folder, os.path.dirname(self.asset), *search_path)
            candidates = [os.path.normpath(os.path.join(start, authored)) for start in starts]
            for candidate in candidates:
                self.track(candidate)
            if os.path.isfile(authored) and os.path.abspath(authored) not in candidates:
                self.found_by_chance.add(anchored)


def without_arguments(identifier: str) -> str:
    """Return the path in an identifier, which may go on with arguments for its file format."""
    return identifier.partition(":SDF_FORMAT_ARGS:")[0]


def file_of(layer: Sdf.Layer) -> str:
    path: str = layer.realPath or layer.identifier
    return path
