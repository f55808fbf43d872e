"""One file to one Scan: the authored selection, then the variants."""

from __future__ import annotations

import os
from collections import deque
from typing import Any

from pxr import Sdf, Tf, Usd

from ..files import outer_file, relative
from ..layout import Layout
from ..model import Problem, Scan, Stage, unreadable
from ..scanning.options import Inputs, ScanOptions
from . import damage, variants
from .composition import composition_problems
from .extract import extract, misspelt_bodies
from .layers import Layers, file_of
from .opening import Refused, isolated, open_stage
from .prims import TooMany, walk


def scan_file(path: str, options: ScanOptions, layout: Layout) -> tuple[Scan, Inputs | None]:
    """Return the facts, and what they depend on if that can be tracked."""
    with isolated(path) as warnings:
        scanner = _FileScanner(path, options, layout, warnings)
        try:
            scan = scanner.scan()
        except Refused as refusal:
            scan = unreadable(*refusal.args)
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            # Binary layers are read lazily, so damage can show at any time.
            said = damage.brief(damage.usd_says(error), options.root)
            cause = f"or a file that it uses is damaged (USD says: {said})"
            return unreadable(Problem(scanner.file, cause, damage.RESTORE)), None
    layers = scanner.layers
    inputs = Inputs(layers.files, scanner.ownership, layers.relocatable)
    return scan, inputs if layers.trackable else None


class _FileScanner:
    def __init__(self, path: str, options: ScanOptions, layout: Layout, warnings: Any) -> None:
        self.path, self.options, self.layout, self.warnings = path, options, layout, warnings
        self.file = relative(path, options.root)
        self.layers = Layers(path, options.root)
        self.ownership: set[str] = set()
        self.parts: set[str] = set()

    def scan(self) -> Scan:
        stage, problems = open_stage(self.path, self.options.root, self.layers.survey(self.path))
        authored, sets = self._read(stage)
        problems = list(dict.fromkeys([*problems, *authored.problems]))
        authored = authored._replace(problems=problems)
        tried = self._try_variants(stage, sets, authored.default_prim)
        if tried is None:
            cause = f"has more than {self.options.max_variants:,} variant selections to try"
            cure = "Raise usdphysics_max_variants, or set usdphysics_variants = none."
            return Scan([authored._replace(problems=[*problems, Problem(self.file, cause, cure)])])
        return Scan([authored, *tried], sorted(self.parts))

    def _try_variants(
        self, stage: Usd.Stage, sets: list[variants.VariantSet], default_prim: str
    ) -> list[Stage] | None:
        """Try each choice, and then those that it reveals. Return None past the limit."""
        current = variants.Trial((), frozenset())
        waiting = deque(current.next_trials(sets) if self.options.variants else ())
        tried: list[Stage] = []
        while waiting:
            if len(tried) + len(waiting) > self.options.max_variants:
                return None
            previous, current = current, waiting.popleft()
            variants.select(stage, previous.selection, current.selection)
            facts, sets = self._read(stage)
            tried.append(facts._replace(tag=variants.tag(current.selection, default_prim)))
            waiting += current.next_trials(sets)
        return sorted(tried, key=lambda facts: facts.tag)

    def _read(self, stage: Usd.Stage) -> tuple[Stage, list[variants.VariantSet]]:
        problems = self.layers.follow(stage)
        problems += composition_problems(stage, self.layers)
        limit = self.options.max_objects
        try:
            facts = extract(stage, self.layers, self.options.extras, limit, self.warnings)
        except TooMany as error:
            cause = f"has {error.args[0]:,} bodies and joints, more than the limit of {limit:,}"
            problems.append(Problem(self.file, cause, "Raise usdphysics_max_objects."))
            return Stage(readable=False, problems=problems), []
        sets: list[variants.VariantSet] = []
        warnings: list[str] = []
        if self.layers.in_use.has_variants:
            own = set(stage.GetLayerStack())
            # Up to the limit's number may have been seen already; the rest then exceed it.
            enough = 2 * self.options.max_variants + 1 if self.options.variants else 0
            sets, warnings = variants.find_sets(
                stage, lambda layer: layer in own or self._owns(layer), enough
            )
        if self.layers.in_use.has_misspelling:
            warnings += misspelt_bodies(stage)
        self._note_parts(stage)
        self.warnings.TakeUncoalescedDiagnostics()  # or they pile up, selection by selection
        return facts._replace(problems=problems, warnings=warnings), sets

    def _owns(self, layer: Sdf.Layer) -> bool:
        path = file_of(layer)
        if os.path.normpath(outer_file(path)) == self.path:  # in its package, so checked only here
            return True
        if not self.layout.looks_like_part(path):
            return False
        self.ownership.add(path)
        return self.layout.owner_folder(path) == os.path.dirname(self.path)

    def _note_parts(self, stage: Usd.Stage) -> None:
        """Note the part layers that reach the stage, not just an inactive prim or a class."""
        unseen = {
            layer
            for layer in stage.GetUsedLayers()
            if self.layers.name(layer) not in self.parts
            and self.layout.looks_like_part(file_of(layer))
        }
        reached = unseen.intersection(stage.GetLayerStack())
        for prim in walk(stage.GetPseudoRoot()):
            if len(reached) == len(unseen):
                break
            if prim.HasAuthoredReferences() or prim.HasAuthoredPayloads():
                index = prim.GetPrimIndex()
                nodes = [index.rootNode]
                for node in nodes:
                    nodes += node.children
                    reached.update(unseen.intersection(node.layerStack.layers))
        self.parts.update(map(self.layers.name, reached))
