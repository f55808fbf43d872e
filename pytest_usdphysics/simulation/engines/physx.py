"""PhysX on the CPU, through NVIDIA's ovphysx."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import newton_usd_schemas  # noqa: F401 - USD must know these before it opens its first stage
import numpy as np
import ovphysx
import ovstage
import warp
from ovphysx.types import SimObjectType, TensorType
from pxr import Gf, Sdf

from ..motion import Array, BuiltBody
from ..outcomes import Contact
from ..overlay import Overlay
from ..specimen import Setup

_BODIES = (SimObjectType.RIGID_BODY, SimObjectType.ARTICULATION_LINK)


class Simulator:
    def __init__(self) -> None:
        began = time.time()
        # ovstage has a USD of its own. It must be told of the schemas before it opens a stage.
        package = metadata.distribution("physx-usd-schemas")
        folders = [
            package.locate_file(f"physx_usd_schemas/{name}/resources")
            for name in ("PhysxSchema", "OmniUsdPhysicsDeformableSchema")
        ]
        folders.append(ovphysx.newton_schema_root())
        ovstage.population.register_usd_schemas(list(map(str, folders)))
        warp.config.log_level = warp.LOG_ERROR
        ovphysx.PhysX.set_cpu_mode(True)
        # One asset is too little work to share out: PhysX is far faster without its threads.
        ovphysx.set_global_config(ovphysx.GlobalConfigKey.NUM_THREADS, 0)
        self._physx = ovphysx.PhysX()
        _unlink_shared_memory(began)
        self._stage: Any = None
        self._poses: Any = None
        self.bodies: Sequence[str] = ()
        self.enlarged: Mapping[str, float] = {}  # it logs an error for a size of 0 instead

    def load(self, overlay: Overlay, setup: Setup) -> None:
        """Reading poses now would make ovphysx take a step of 1 ns, which explodes sound robots."""
        _arrange(overlay, setup)
        self._stage = ovstage.Stage("asset")
        everything = ovstage.PopulationDomain.ALL
        ovstage.population.open_usd(self._stage, overlay.save(), ordinal=1, domains=everything)
        self._stage.advance_write_floor(ordinal=1).wait()
        self._physx.wait_task(self._physx.attach_ovstage(self._stage, read_ordinal=1))

    def step(self, seconds: float) -> Array:
        self._physx.step_sync(seconds)
        if self._poses is None:
            self.bodies = list(self._read(_BODIES, "mass")[0])
            if not self.bodies:
                return np.zeros((0, 7))
            # Tensor bindings are deprecated, but a hundred times faster than a read at each step.
            self._poses = self._physx.create_tensor_binding(
                prim_paths=self.bodies, tensor_type=TensorType.RIGID_BODY_POSE
            )
            self.bodies = self._poses.prim_paths
        poses = np.empty(self._poses.shape, np.float32)
        self._poses.read(poses)
        return poses.astype(float)

    def built_bodies(self) -> dict[str, BuiltBody]:
        masses, centres, inertias, shapes = self._read(
            _BODIES, "mass", "centerOfMassPosition", "inertia", "shapeCount"
        )
        return {
            path: BuiltBody(
                mass=mass.item(),
                centre=centres[path].astype(float),
                inertia=inertias[path].reshape(3, 3).astype(float),
                shapes=shapes[path].item(),
            )
            for path, mass in masses.items()
        }

    def contacts(self) -> list[Contact]:
        names = ("Collider", "OtherCollider", "PointCount", "PointSeparation", "PointImpulse")
        own, other, counts, separations, impulses = self._read(
            [SimObjectType.CONTACT_SENSOR], *(f"contactEvent{name}" for name in names)
        )
        found = []
        for body, gaps in separations.items():
            pairs = zip(self._paths(own[body]), self._paths(other[body]), strict=True)
            of_points = np.repeat(list(pairs), np.ravel(counts[body]), axis=0).tolist()
            pushes = map(any, np.reshape(impulses[body], (-1, 3)))
            for pair, gap, does_push in zip(of_points, np.ravel(gaps), pushes, strict=True):
                if gap < 0 or does_push:  # the others are only near each other
                    found.append(Contact(-float(gap), *pair))
        return found

    def unload(self) -> None:
        if self._poses is not None:
            self._poses.destroy()
        if self._stage is not None:
            if self._physx.is_stage_attached(self._stage):
                self._physx.wait_task(self._physx.detach_ovstage())
            self._stage.destroy()
        self._poses, self._stage, self.bodies = None, None, ()

    def _read(self, kinds: Sequence[Any], *attributes: str) -> list[dict[str, Any]]:
        """Return, for each attribute, its value for each object of these kinds, by path."""
        found: dict[str, dict[str, Any]] = {attribute: {} for attribute in attributes}
        for kind in kinds:
            with self._physx.read_sync(kind, attributes) as result:
                paths_of = functools.cache(result.dictionary.get_path_strings)
                for group in result.groups:
                    # Among bodies, an array holds a PointInstancer's copies, which have no paths.
                    if group.tensors and not (group.is_array and kind in _BODIES):
                        arrays = [tensor.numpy().copy() for tensor in group.tensors]
                        values = arrays if group.is_array else arrays[0]
                        by_path = found[result.dictionary.token_to_string(group.attribute)]
                        by_path.update(zip(paths_of(group.prim_list), values, strict=True))
        return list(found.values())

    def _paths(self, handles: Any) -> list[str]:
        with ovstage.PathDictionary(self._stage) as names:
            return [names.path_to_string(int(each)) if each else "" for each in np.ravel(handles)]


def _unlink_shared_memory(began: float) -> None:
    """PhysX never removes its own. Without a name, that is freed however the process ends."""
    for file in Path("/dev/shm").glob(f"*carb-RString*-{os.getpid()}"):
        file.unlink(missing_ok=True)
    # All of NVIDIA's programs share this one, so it stays if it was there before.
    lock = Path("/dev/shm/sem.carbonite-sharedmemory")
    with contextlib.suppress(OSError):
        if lock.stat().st_mtime >= began:
            lock.unlink()


def _arrange(overlay: Overlay, setup: Setup) -> None:
    if setup.gravity is not None:
        overlay.remove_scene_schemas(("Newton", "Mjc"))  # with any of them, gravity stays as it is
    for scene in map(overlay.editable, overlay.scenes):
        scene.AddAppliedSchema("PhysxSceneAPI")
        scene.CreateAttribute("physxScene:disableSleeping", Sdf.ValueTypeNames.Bool).Set(True)
        if setup.gravity is None:
            continue
        if share := math.hypot(*setup.gravity):
            direction = Gf.Vec3f(*setup.gravity) / share
            overlay.write(scene.GetPath(), "physics:gravityDirection", direction)
        if not math.isclose(share, 1):
            strength = share and share * math.hypot(*overlay.specimen.mechanism.gravity)
            overlay.write(
                scene.GetPath(), "physics:gravityMagnitude", strength / overlay.units.meters
            )
    if not setup.has_contacts:
        overlay.switch_off_contacts()
    if setup.reports_contacts:
        for body in map(overlay.editable, overlay.specimen.dynamic):
            body.AddAppliedSchema("PhysxContactReportAPI")
            # With any other threshold, light contacts are left out.
            body.CreateAttribute("physxContactReport:threshold", Sdf.ValueTypeNames.Float).Set(0)
