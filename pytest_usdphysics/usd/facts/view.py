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
from .values import Notes, Values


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
        """`diagnostics` catches USD's warnings. A stage that is not ours is never edited."""
        self.stage, self.layers, self.diagnostics = stage, layers, diagnostics
        self.shapes, self.limit, self.may_edit = shapes, limit, may_edit
        self.physics = find_physics(stage, limit, may_edit)
        self.notes = Notes()
        self.transforms = Transforms(stage, layers, self.notes)
        self._by_path = {entry.path: entry for entry in self.physics}
        self._values: dict[str, Values] = {}

    def prim(self, path: str) -> Usd.Prim:
        entry = self._by_path.get(path)
        return entry.prim if entry else self.stage.GetPrimAtPath(path)

    @functools.cached_property
    def collider_search(self) -> Search:
        def weigh(prim: Usd.Prim) -> int | None:
            return 1 if is_collider(prim) else None

        return Search(self.stage, f"//{{hasAPI:{COLLISION_API}}}" if self.may_edit else "", weigh)

    def values(self, path: str, api: str = "") -> Values:
        """`api` is the schema whose place the prim's source should give, unless it is a body."""
        if path not in self._values:
            entry = self._by_path.get(path)
            api = BODY_API if entry and entry.is_body else api
            self._values[path] = Values(self.prim(path), path, api, self.layers, self.notes)
        return self._values[path]
