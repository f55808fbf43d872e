"""PhysX on the CPU, through NVIDIA's ovphysx."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import newton_usd_schemas  # noqa: F401 - USD must know these before it opens its first stage
import numpy as np
import ovphysx
import ovstage
import warp
from ovphysx.types import SimObjectType, TensorType

from ...model.rig import Array
from ...usd.simulated.overlay import Overlay
from ..simulator import BuiltBody, Overlap

_BODIES = (SimObjectType.RIGID_BODY, SimObjectType.ARTICULATION_LINK)


class Simulator:
    has_explicit_drives = False

    def __init__(self) -> None:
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
        self._stage: Any = None
        self._poses: Any = None
        self.bodies: Sequence[str] = ()

    def load(self, overlay: Overlay, *, finds_overlaps: bool = False) -> None:
        """Reading poses now would make ovphysx take a step of 1 ns, which explodes sound robots."""
        if not overlay.has_gravity:
            overlay.remove_scene_schemas(("Newton", "Mjc"))  # with any of them, gravity stays on
        if finds_overlaps:
            overlay.apply_schema("PhysxContactReportAPI", overlay.rig.dynamic)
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

    def joint_order(self) -> list[str]:
        rows = self._read([SimObjectType.ARTICULATION], "dofJointPath")[0].values()
        return list(dict.fromkeys(path for row in rows for path in self._paths(row) if path))

    def overlaps(self) -> list[Overlap]:
        names = ("Collider", "OtherCollider", "PointCount", "PointSeparation")
        own, other, counts, separations = self._read(
            [SimObjectType.CONTACT_SENSOR], *(f"contactEvent{name}" for name in names)
        )
        found = []
        for body, gaps in separations.items():
            by_pair = np.split(gaps, np.cumsum(counts[body])[:-1])
            pairs = zip(by_pair, self._paths(own[body]), self._paths(other[body]), strict=True)
            found += [Overlap(-float(gap.min(initial=0)), a, b) for gap, a, b in pairs]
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
