"""One composed stage, and what the readers of its facts share."""

from __future__ import annotations

import functools
from typing import Any

from pxr import Gf, Usd

from ...model.engines import PHYSX, Engine
from ...model.mechanism import Units
from ...model.parts import BODY_API, COLLISION_API
from ..loading.layers import Layers
from .prims import OTHER_TYPES, PhysicsPrim, find_physics, is_collider
from .search import Search
from .shapes import Shapes
from .transforms import Transforms
from .values import ValueLog, Values, stage_number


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
        engine: Engine | None = None,
    ) -> None:
        """`diagnostics` catches USD's warnings. `may_edit` is false for a stage of the user's.

        With an `engine`, values that the engines read differently are read as that one does.
        """
        self.stage, self.layers, self.diagnostics = stage, layers, diagnostics
        self.shapes, self.limit, self.may_edit = shapes, limit, may_edit
        self.physics = find_physics(
            stage, limit, may_edit=may_edit, may_include_schemas=layers.hints.may_include_schemas
        )
        self.engine = engine
        self.units = Units(
            meters=stage_number(stage, "metersPerUnit", 0.01),
            kilograms=stage_number(stage, "kilogramsPerUnit", 1.0),
            up_axis=str(stage.GetMetadata("upAxis")),
        )
        self.meters = self.units.usable.meters
        self.value_log = ValueLog(self.units, converts=engine == PHYSX)
        self.transforms = Transforms(stage, layers, self.value_log)
        self._by_path = {entry.path: entry for entry in self.physics}
        self._into_bodies: dict[str, Gf.Matrix4d] = {}
        self._values: dict[str, Values] = {}

    def prim(self, path: str) -> Usd.Prim:
        entry = self._by_path.get(path)
        return entry.prim if entry else self.stage.GetPrimAtPath(path)

    def type_name(self, path: str) -> str:
        entry = self._by_path.get(path)
        return entry.type_name if entry else self.stage.GetPrimAtPath(path).GetTypeName()

    def of_type(self, type_name: str) -> list[Values]:
        """Return the scenes, the actuators or others of `prims.OTHER_TYPES`, sorted by path."""
        return [self.values(entry.path) for entry in self._others if entry.type_name == type_name]

    def into_body(self, prim: Usd.Prim, body: str) -> Gf.Matrix4d:
        """Return what takes a prim's points into a body's frame, or the world's, and to metres."""
        if body not in self._into_bodies:
            unplaced = self.transforms.placement(body).without_scale().GetInverse()
            self._into_bodies[body] = unplaced * Gf.Matrix4d().SetScale(self.meters)
        return self.transforms.matrix(prim) * self._into_bodies[body]

    @functools.cached_property
    def _others(self) -> list[PhysicsPrim]:
        return [e for e in self.physics if e.type_name in OTHER_TYPES and e.state == "enabled"]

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
