"""A temporary layer above an asset, which holds the conditions of a run. The asset is only read."""

import contextlib
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pxr import Ar, Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdUtils

from ..files import outer_file
from ..model.attributes import Quantity
from ..model.engines import PHYSX, Engine
from ..model.mechanism import SHAPES
from ..model.parts import Axis, Drive
from ..model.vendors import attributes_for, attributes_named, instance_in
from ..usd.mechanism import read_open_stage
from ..usd.values import listed_schemas
from .outcomes import Job
from .specimen import FLOOR, Setup, Specimen

_SCENE = "/UsdPhysicsScene"
_FLOOR_GROUP = "/UsdPhysicsFloorGroup"
_EVERYTHING = "/UsdPhysicsEverything"
_PIN = "/UsdPhysicsPin"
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
_RESISTANCES: Sequence[Quantity] = ("friction", "static friction", "damping", "stiffness", "effort")
_ON, _OFF = ("enabled", "on", "true"), ("disabled", "off", "false", "none")


class Overlay:
    stage: Usd.Stage
    specimen: Specimen

    def __init__(self, job: Job, engine: Engine, folder: str) -> None:
        """Open an asset with the engine's own variants. Our own files go into `folder`."""
        self.engine, self._folder, self._numbers = engine, folder, itertools.count()
        self._open_with_variants(job.path)
        if self.stage.GetCompositionErrors() or _names_urls(self.stage):
            folders = Ar.DefaultResolverContext([os.path.dirname(job.path), *job.search_path])
            self._open_with_variants(job.path, Ar.ResolverContext(folders))
            self.stage = self._open_above(self._flat_copy())
        self.scenes = [
            prim.GetPath() for prim in self.stage.Traverse() if prim.IsA(UsdPhysics.Scene)
        ]
        self.read()
        self.units = self.specimen.mechanism.units.usable
        if not self.scenes:
            self.scenes = [UsdPhysics.Scene.Define(self.stage, _SCENE).GetPath()]

    def read(self) -> None:
        """Bring the specimen up to date with the edits."""
        default_prim = self.stage.GetDefaultPrim()
        path = str(default_prim.GetPath()) if default_prim else ""
        self.specimen = Specimen(
            read_open_stage(self.stage, SHAPES, self.engine), self.engine, path
        )

    def scene_rate(self) -> float | None:
        """Return the steps per second that are written on the scene, never a schema's default."""
        rows = [*attributes_for("steps per second"), *attributes_for("time step")]
        for row in sorted(rows, key=lambda row: self.engine not in row.read_by):
            attribute = self.stage.GetPrimAtPath(self.scenes[0]).GetAttribute(row.name)
            value = attribute.Get() if attribute and attribute.HasAuthoredValue() else None
            if isinstance(value, int | float) and 0 < value < math.inf:
                return 1 / value if row.quantity == "time step" else float(value)
        return None

    def save(self) -> str:
        """Write the overlay for an engine that reads files, and return its path."""
        path = self._new_file("usda")  # a new name each time, as the engine may keep the last
        self.stage.GetRootLayer().Export(path)
        return path

    # Editing

    @contextlib.contextmanager
    def temporarily(self) -> Iterator[None]:
        """Undo the edits that are made meanwhile."""
        saved, specimen = Sdf.Layer.CreateAnonymous(), self.specimen
        saved.TransferContent(self.stage.GetRootLayer())
        try:
            yield
        finally:
            self.stage.GetRootLayer().TransferContent(saved)
            self.specimen = specimen

    def editable(self, path: str | Sdf.Path) -> Usd.Prim:
        """USD ignores edits inside an instance, so those around the prim stop being instances."""
        if self.stage.GetPrimAtPath(path).IsInstanceProxy():
            for above in Sdf.Path(path).GetParentPath().GetPrefixes():
                if (prim := self.stage.GetPrimAtPath(above)).IsInstance():
                    prim.SetInstanceable(False)
        return self.stage.GetPrimAtPath(path)

    def write(self, path: str | Sdf.Path, name: str, value: Any) -> None:
        """Set an attribute of the vendors' table, and apply its schema."""
        row, prim = attributes_named(name)[0], self.editable(path)
        if row.schema.endswith("API") and row.api(instance_in(name)) not in listed_schemas(prim):
            prim.AddAppliedSchema(row.api(instance_in(name)))
        prim.CreateAttribute(name, Sdf.ValueTypeNames.Find(row.type_name), custom=False).Set(value)

    def write_axis(self, axis: Axis, name: str, number: float) -> None:
        """Set a number that is given in SI units. A "*" in its name stands for the axis."""
        name = name.replace("*", axis.name)
        self.write(axis.joint, name, float(number) / self.units_in_si(axis, name))

    def units_in_si(self, axis: Axis, name: str) -> float:
        return self.units.factor(attributes_named(name)[0].unit, turns=axis.turns)

    def remove(self, path: str | Sdf.Path, name: str) -> None:
        """Take away an attribute's value, unless that is absent, zero or false already."""
        attribute = self.stage.GetPrimAtPath(path).GetAttribute(name)
        if attribute and attribute.HasAuthoredValue() and attribute.Get() not in (False, (0, 0, 0)):
            self.block(path, name)

    def block(self, path: str | Sdf.Path, name: str) -> None:
        self.editable(path).GetAttribute(name).Block()

    def filter_pairs(self, path: str, others: Iterable[str]) -> None:
        pairs = UsdPhysics.FilteredPairsAPI.Apply(self.editable(path)).CreateFilteredPairsRel()
        pairs.SetTargets(list(dict.fromkeys([*pairs.GetTargets(), *map(Sdf.Path, others)])))

    def remove_scene_schemas(self, prefixes: tuple[str, ...]) -> None:
        for scene in map(self.editable, self.scenes):
            for schema in listed_schemas(scene):
                if schema.startswith(prefixes):
                    scene.RemoveAppliedSchema(schema)

    def switch_off_contacts(self) -> None:
        """Put all colliders in a group that filters itself. Disabled, they would have no mass."""
        for group in self._collision_groups():
            self.editable(group.GetPath()).SetActive(False)
        for scene in self.scenes:
            self.remove(scene, "physxScene:invertCollisionGroupFilter")
        group = UsdPhysics.CollisionGroup.Define(self.stage, _EVERYTHING)
        tops = [prim.GetPath() for prim in self.stage.GetPseudoRoot().GetChildren()]
        group.GetCollidersCollectionAPI().CreateIncludesRel().SetTargets(tops)
        group.CreateFilteredGroupsRel().AddTarget(_EVERYTHING)

    # The conditions of a run

    def arrange(self, setup: Setup) -> None:
        """Write all of a setup but its gravity and contacts, which each engine sets in its way."""
        mechanism = self.specimen.mechanism
        for body in self.specimen.dynamic:
            self.remove(body, "physics:startsAsleep")
            if setup.is_still:
                self.remove(body, "physics:velocity")
                self.remove(body, "physics:angularVelocity")
        for axis in self.specimen.axes:
            self._arrange_axis(axis, setup)
        for number, base in enumerate(setup.pinned):
            self._pin(base, f"{_PIN}{number}")
        for body in setup.muted:
            self.filter_pairs(body, [*self.specimen.near(body), *mechanism.static_prims])
        if setup.floor is not None:
            self._add_floor(setup.floor)

    def _arrange_axis(self, axis: Axis, setup: Setup) -> None:
        if setup.is_still:
            self.remove(axis.joint, f"state:{axis.name}:physics:velocity")
        if axis in setup.starts:
            self.write_axis(axis, "state:*:physics:position", setup.starts[axis])
        if axis in setup.limits:
            names = self.specimen.mechanism.joints[axis.joint].limit_names(axis)
            for name, limit in zip(names, setup.limits[axis], strict=True):
                self.write_axis(axis, name, limit)
        if not setup.has_speed_limits:
            self._block_values(axis, ["velocity limit"])
        if axis in setup.test_drives:
            self._replace_drive(axis, setup.test_drives[axis])
        elif axis in setup.targets:
            self._aim(axis, *setup.targets[axis])

    def _replace_drive(self, axis: Axis, drive: Drive) -> None:
        self._block_values(axis, _RESISTANCES)
        for actuator in self.specimen.joints[axis.joint].actuators:
            self.editable(actuator).SetActive(False)
        if axis.drive or drive.has_gains:
            self.write_axis(axis, "drive:*:physics:stiffness", drive.stiffness)
            self.write_axis(axis, "drive:*:physics:damping", drive.damping)
            self.write(axis.joint, f"drive:{axis.name}:physics:type", "force")
            self.block(axis.joint, f"drive:{axis.name}:physics:maxForce")
            self._aim(axis, drive.target_position, drive.target_velocity)

    def _aim(self, axis: Axis, position: float, speed: float) -> None:
        self.write_axis(axis, "drive:*:physics:targetPosition", position)
        self.write_axis(axis, "drive:*:physics:targetVelocity", speed)

    def _block_values(self, axis: Axis, quantities: Iterable[Quantity]) -> None:
        for stated in (each for name in quantities for each in axis.values.get(name, ())):
            if self.stage.GetPrimAtPath(axis.joint).HasAttribute(stated.attribute or "none"):
                self.block(axis.joint, stated.attribute)

    def _pin(self, body: str, path: str) -> None:
        position, rotation = self.specimen.mechanism.pose_of(body)
        joint = UsdPhysics.FixedJoint.Define(self.stage, path)
        joint.CreateBody1Rel().AddTarget(body)
        joint.CreateLocalPos0Attr(Gf.Vec3f(*position) / self.units.meters)
        joint.CreateLocalRot0Attr(Gf.Quatf(*rotation))

    def _add_floor(self, height: float) -> None:
        up = self.specimen.up
        plane = UsdGeom.Plane.Define(self.stage, FLOOR)
        plane.CreateAxisAttr("XYZ"[up])
        plane.AddTranslateOp().Set(Gf.Vec3d.Axis(up) * height / self.units.meters)
        collision = UsdPhysics.CollisionAPI.Apply(plane.GetPrim())
        if len(self.scenes) > 1:
            collision.CreateSimulationOwnerRel().SetTargets(self.scenes)
        # A group that collides only with the groups that it lists must list the floor's. PhysX
        # takes that from the scene, for all groups at once, and ignores a group's own flag.
        scene = self.stage.GetPrimAtPath(self.scenes[0])
        all_are_inverted = scene.GetAttribute("physxScene:invertCollisionGroupFilter").Get()
        for group in self._collision_groups():
            is_inverted = group.GetInvertFilteredGroupsAttr().Get()
            if all_are_inverted if self.engine == PHYSX else is_inverted:
                floors = UsdPhysics.CollisionGroup.Define(self.stage, _FLOOR_GROUP)
                floors.GetCollidersCollectionAPI().CreateIncludesRel().AddTarget(FLOOR)
                group = UsdPhysics.CollisionGroup(self.editable(group.GetPath()))
                group.CreateFilteredGroupsRel().AddTarget(_FLOOR_GROUP)

    def _collision_groups(self) -> list[UsdPhysics.CollisionGroup]:
        prims = self.stage.Traverse(Usd.TraverseInstanceProxies())
        return [UsdPhysics.CollisionGroup(p) for p in prims if p.IsA(UsdPhysics.CollisionGroup)]

    # Opening

    def _open_with_variants(self, path: str, context: Any = None) -> None:
        self.stage = self._open_above(path, context)
        as_authored = set(map(str, self.stage.GetCompositionErrors()))
        self.variants = _choose_variants(self.stage, self.engine)
        # What is missing only because of that choice.
        self.broken_arcs = sorted(set(map(str, self.stage.GetCompositionErrors())) - as_authored)
        layers = [each for each in self.stage.GetUsedLayers() if each != self.stage.GetRootLayer()]
        self.files = [outer_file(layer.realPath) for layer in layers if layer.realPath]

    def _open_above(self, path: str, context: Any = None) -> Usd.Stage:
        below = Sdf.Layer.FindOrOpen(path)
        if not below:
            raise FileNotFoundError(path)
        layer = Sdf.Layer.CreateNew(self._new_file("usda"))
        for key in filter(below.pseudoRoot.HasInfo, _STAGE_METADATA):
            layer.pseudoRoot.SetInfo(key, below.pseudoRoot.GetInfo(key))
        layer.subLayerPaths.append(below.identifier)
        return Usd.Stage.Open(layer, context) if context else Usd.Stage.Open(layer)

    def _flat_copy(self) -> str:
        """Compose the asset into one file, in which there is nothing left to look for.

        An engine with a USD of its own doesn't know our search path, and it would try to download
        a layer or a texture that has a URL.
        """
        copy = self.stage.Flatten()
        UsdUtils.ModifyAssetPaths(copy, lambda path: "" if _URL.search(path) else path)
        file = self._new_file("usdc")
        copy.Export(file)
        return file

    def _new_file(self, extension: str) -> str:
        return os.path.join(self._folder, f"overlay{next(self._numbers)}.{extension}")


def _choose_variants(stage: Usd.Stage, engine: Engine) -> list[str]:
    """Select the variants that are meant for an engine, and name those that were not selected."""
    chosen = []
    waiting = list(stage.GetPseudoRoot().GetChildren())
    for prim in waiting:  # from the top, since a variant may bring prims that have variants too
        sets = prim.GetVariantSets()
        names = sets.GetNames() if prim.HasVariantSets() else []
        for name in names:
            variants = sets.GetVariantSet(name)
            wanted = _wanted_variants(name, names, variants.GetVariantSelection(), engine)
            offered = {variant.lower(): variant for variant in variants.GetVariantNames()}
            choice = next((offered[each] for each in wanted if each in offered), None)
            if choice and choice != variants.GetVariantSelection():
                variants.SetVariantSelection(choice)
                chosen.append(f"{name} = {choice}")
        waiting += prim.GetChildren()
    return list(dict.fromkeys(chosen))


def _wanted_variants(name: str, names: list[str], authored: str, engine: Engine) -> Sequence[str]:
    """Return the variants of a set that suit an engine, in lower case, the best first."""
    if name.lower() == "physics":
        return () if authored.lower() in _OFF else engine.variants  # it is off on purpose
    own = next((each for each in engine.variant_sets if each in map(str.lower, names)), None)
    if own and name.lower() in ("physx", "newton", "mujoco"):
        return _ON if name.lower() == own else _OFF
    return ()


def _names_urls(stage: Usd.Stage) -> bool:
    files = [layer.identifier for layer in stage.GetUsedLayers() if not layer.anonymous]
    named = (UsdUtils.ExtractExternalReferences(file) for file in files)
    return any(_URL.search(path) for lists in named for paths in lists for path in paths)
