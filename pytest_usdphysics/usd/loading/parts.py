"""The part layers of one asset."""

from __future__ import annotations

import os
from typing import Protocol

from pxr import Sdf, Usd

from ...files import os_path, outer_file
from ..walking import composition_nodes, walk
from .layers import Layers, file_of


class PartRules(Protocol):
    """Tells parts and their owners by where they lie in the repository; see `Layout`."""

    def looks_like_part(self, path: str) -> bool: ...
    def owner_folder(self, part: str) -> str: ...


class Parts:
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
        return self._rules.owner_folder(path) == os_path(os.path.dirname(asset))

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
