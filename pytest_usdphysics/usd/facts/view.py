"""One composed stage, and what the readers of its facts share."""

from __future__ import annotations

import functools
from typing import Any

from pxr import Usd

from ...model.facts import BODY_API, COLLISION_API
from ..loading.layers import Layers
from .prims import find_physics, is_collider
from .search import Search
from .shapes import Shapes
from .transforms import Transforms
from .values import ValueLog, Values


class StageView:
    def __init__(
        self,
        stage: Usd.Stage,
        layers: Layers,
        shapes: Shapes,
        diagnostics: Any,
        limit: int,
        *,
        may_edit: bool,
    ) -> None:
        """`diagnostics` catches USD's warnings. `may_edit` is false for a stage of the user's."""
        self.stage, self.layers, self.diagnostics = stage, layers, diagnostics
        self.shapes, self.limit, self.may_edit = shapes, limit, may_edit
        self.physics = find_physics(
            stage, limit, may_edit=may_edit, may_include_schemas=layers.hints.may_include_schemas
        )
        self.value_log = ValueLog()
        self.transforms = Transforms(stage, layers, self.value_log)
        self._by_path = {entry.path: entry for entry in self.physics}
        self._values: dict[str, Values] = {}

    def prim(self, path: str) -> Usd.Prim:
        entry = self._by_path.get(path)
        return entry.prim if entry else self.stage.GetPrimAtPath(path)

    def type_name(self, path: str) -> str:
        entry = self._by_path.get(path)
        return entry.type_name if entry else self.stage.GetPrimAtPath(path).GetTypeName()

    @functools.cached_property
    def collider_search(self) -> Search:
        def weigh(prim: Usd.Prim) -> int | None:
            return 1 if is_collider(prim) else None

        # `hasAPI` misses a collider that comes with a vendor's schema, unless that is installed.
        can_narrow = self.may_edit and not self.layers.hints.may_include_schemas
        return Search(self.stage, f"//{{hasAPI:{COLLISION_API}}}" if can_narrow else "", weigh)

    def values(self, path: str, api: str = "") -> Values:
        """Its `source` is the spec that applies `api`, or for a body, the one that makes it so."""
        if path not in self._values:
            entry = self._by_path.get(path)
            api = BODY_API if entry and entry.is_body else api
            self._values[path] = Values(self.prim(path), path, api, self.layers, self.value_log)
        return self._values[path]
