"""A temporary layer above an asset, which holds the conditions of a run. The asset is only read."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence

from pxr import Ar, Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdUtils

from ...model.engines import Engine
from ...model.rig import Axis
from ...model.vendors import attributes_for
from .axes import applied_schemas, number
from .reading import all_bounds, read_rig

FLOOR = "/UsdPhysicsFloor"
_SCENE = "/UsdPhysicsScene"
_FLOOR_GAP = 0.01
# These count only in a stage's root layer, which the overlay becomes.
_STAGE_METADATA = (
    "defaultPrim",
    "upAxis",
    "metersPerUnit",
    "kilogramsPerUnit",
    "timeCodesPerSecond",
    "expressionVariables",
)
_URL = re.compile(r"\w\w:/")  # one letter would be a drive on Windows
_VELOCITIES = ("physics:velocity", "physics:angularVelocity")


class Overlay:
    def __init__(self, asset: str, folder: str, search_path: Sequence[str] = ()) -> None:
        """Open an asset. Our own files go into `folder`."""
        self._folder, self._numbers = folder, itertools.count()
        self.stage = self._open_above(asset)
        if self.stage.GetCompositionErrors() or _names_urls(self.stage):
            self.stage = self._open_above(self._flat_copy(asset, search_path))
        self.metres: float = UsdGeom.GetStageMetersPerUnit(self.stage)
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(self.stage)
        self.rig = read_rig(self.stage)
        self.has_gravity = True
        self._scenes = [prim for prim in self.stage.Traverse() if prim.IsA(UsdPhysics.Scene)]
        if not self._scenes:
            self._scenes = [UsdPhysics.Scene.Define(self.stage, _SCENE).GetPrim()]

    def scene_rate(self, engine: Engine) -> float | None:
        """Return the steps per second that are written on the scene, never a schema's default."""
        rows = [*attributes_for("steps per second"), *attributes_for("time step")]
        for row in sorted(rows, key=lambda row: engine not in row.read_by):
            value = number(self._scenes[0], row.name)
            if 0 < value < math.inf and self._scenes[0].GetAttribute(row.name).HasAuthoredValue():
                return 1 / value if row.quantity == "time step" else value
        return None

    def add_floor(self) -> float:
        """Put a plane just below the bodies, and return its height in metres."""
        boxes = all_bounds()
        up, heights = self.rig.up, []
        for body in self.rig.poses:
            box = boxes.ComputeWorldBound(self.stage.GetPrimAtPath(body)).ComputeAlignedRange()
            heights += [] if box.IsEmpty() else [box.GetMin()[up] * self.metres]
        # An `extent` in the file may be out of date, so the colliders are measured as well.
        heights += [each.corners[..., up].min() for each in self.rig.colliders]
        height = float(min(filter(math.isfinite, heights), default=0.0)) - _FLOOR_GAP
        plane = UsdGeom.Plane.Define(self.stage, FLOOR)
        plane.CreateAxisAttr("XYZ"[up])
        plane.AddTranslateOp().Set(Gf.Vec3d.Axis(up) * height / self.metres)
        collision = UsdPhysics.CollisionAPI.Apply(plane.GetPrim())
        if len(self._scenes) > 1:
            collision.CreateSimulationOwnerRel().SetTargets([s.GetPath() for s in self._scenes])
        return height

    def remove_floor(self) -> None:
        self.stage.RemovePrim(FLOOR)

    def switch_off_gravity(self) -> None:
        self.has_gravity = False
        for scene in self._scenes:
            UsdPhysics.Scene(scene).CreateGravityMagnitudeAttr(0.0)

    def remove_scene_schemas(self, prefixes: tuple[str, ...]) -> None:
        for scene in self._scenes:
            for schema in applied_schemas(scene):
                if schema.startswith(prefixes):
                    scene.RemoveAppliedSchema(schema)

    def remove_velocities(self) -> None:
        """Let every body and joint start at rest."""
        wanted = [(body, name, Gf.Vec3f(0)) for body in self.rig.poses for name in _VELOCITIES]
        wanted += [(a.joint, f"state:{a.name}:physics:velocity", 0.0) for a in self.rig.axes]
        for path, name, zero in wanted:
            if self.stage.GetPrimAtPath(path).GetAttribute(name).Get() not in (None, zero):
                self._editable(path).GetAttribute(name).Set(zero)

    def aim_drives(self, targets: Mapping[Axis, tuple[float, float]]) -> None:
        """Give drives a position and a speed to aim at."""
        for axis, (position, speed) in targets.items():
            if axis.drive:
                drive = UsdPhysics.DriveAPI(self._editable(axis.joint), axis.name)
                per_unit = math.degrees(1) if axis.turns else 1 / self.metres
                drive.CreateTargetPositionAttr(float(position * per_unit))
                drive.CreateTargetVelocityAttr(float(speed * per_unit))

    def apply_schema(self, schema: str, paths: Iterable[str]) -> None:
        for path in paths:
            self._editable(path).AddAppliedSchema(schema)

    def save(self) -> str:
        """Write the overlay for an engine that reads files, and return its path."""
        path = self._new_file("usda")  # a new name each time, as the engine may keep the last
        self.stage.GetRootLayer().Export(path)
        return path

    def _editable(self, path: str) -> Usd.Prim:
        """USD ignores edits inside an instance, so those around the prim stop being instances."""
        if self.stage.GetPrimAtPath(path).IsInstanceProxy():
            for above in Sdf.Path(path).GetParentPath().GetPrefixes():
                if (prim := self.stage.GetPrimAtPath(above)).IsInstance():
                    prim.SetInstanceable(False)
        return self.stage.GetPrimAtPath(path)

    def _open_above(self, path: str) -> Usd.Stage:
        below = Sdf.Layer.FindOrOpen(path)
        if not below:
            raise FileNotFoundError(path)
        layer = Sdf.Layer.CreateNew(self._new_file("usda"))
        for key in filter(below.pseudoRoot.HasInfo, _STAGE_METADATA):
            layer.pseudoRoot.SetInfo(key, below.pseudoRoot.GetInfo(key))
        layer.subLayerPaths.append(below.identifier)
        return Usd.Stage.Open(layer)

    def _flat_copy(self, asset: str, search_path: Sequence[str]) -> str:
        """Compose the asset into one file, in which there is nothing left to look for.

        An engine with a USD of its own doesn't know our search path, and it would try to download
        a layer or a texture that has a URL.
        """
        context = Ar.DefaultResolverContext([os.path.dirname(asset), *search_path])
        copy = Usd.Stage.Open(asset, Ar.ResolverContext(context)).Flatten()
        UsdUtils.ModifyAssetPaths(copy, lambda path: "" if _URL.search(path) else path)
        file = self._new_file("usdc")
        copy.Export(file)
        return file

    def _new_file(self, extension: str) -> str:
        return os.path.join(self._folder, f"overlay{next(self._numbers)}.{extension}")


def _names_urls(stage: Usd.Stage) -> bool:
    files = [layer.identifier for layer in stage.GetUsedLayers() if not layer.anonymous]
    named = (UsdUtils.ExtractExternalReferences(file) for file in files)
    return any(_URL.search(path) for lists in named for paths in lists for path in paths)
