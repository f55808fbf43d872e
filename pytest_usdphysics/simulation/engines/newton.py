"""Newton with its MuJoCo solver, on the CPU."""

import collections
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mujoco
import newton
import newton_usd_schemas  # noqa: F401 - USD must know these before it opens its first stage
import numpy as np
import warp

from ...model.engines import NEWTON
from ..motion import Array, BuiltBody
from ..outcomes import Contact, Job
from ..overlay import Overlay
from ..specimen import Setup

_NUMBER_OF_SIZES = {
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): 2,
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): 2,
    int(mujoco.mjtGeom.mjGEOM_BOX): 3,
}


class Simulator:
    def __init__(self) -> None:
        warp.config.log_level = warp.LOG_WARNING
        warp.set_device("cpu")
        mujoco.set_mju_user_warning(lambda text: print("Warning:", text))  # or it writes a file
        self._model: Any = None
        self._solver: Any = None
        self.bodies: Sequence[str] = ()
        self.enlarged: Mapping[str, float] = {}
        self._compile()

    def _compile(self) -> None:
        """Newton compiles its code when it first needs it. No asset's time limit should pay."""
        with tempfile.TemporaryDirectory(dir=".") as folder:
            sample = Overlay(Job(str(Path(__file__).with_name("warm_up.usda"))), NEWTON, folder)
            sample.arrange(Setup(floor=-2))
            self.load(sample, Setup())
            self.step(1 / 240)
            self.unload()

    def load(self, overlay: Overlay, setup: Setup) -> Array:
        builder = newton.ModelBuilder()
        newton.solvers.SolverMuJoCo.register_custom_attributes(builder)
        resolvers = [  # in the order of Isaac Lab. The first that finds a value gives it.
            newton.usd.SchemaResolverNewton(),
            newton.usd.SchemaResolverPhysx(),
            newton.usd.SchemaResolverMjc(),
        ]
        builder.add_usd(overlay.stage, schema_resolvers=resolvers, apply_up_axis_from_stage=True)
        model = self._model = builder.finalize()
        if setup.gravity is not None:
            strength = np.linalg.norm(model.gravity.numpy()[0])
            model.set_gravity(tuple(np.multiply(setup.gravity, strength)))
        sizes = model.shape_scale.numpy().copy()
        self._solver = newton.solvers.SolverMuJoCo(model, use_mujoco_cpu=True)
        self.enlarged = self._enlarged(sizes)
        # Left to itself, MuJoCo hides a blow-up by starting again from the first pose.
        self._solver.mj_model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        if not setup.has_contacts:
            self._solver.mj_model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self._now, self._next, self._control = model.state(), model.state(), model.control()
        # Newton starts from the positions of the joints, and not from the bodies' transforms.
        newton.eval_fk(model, model.joint_q, model.joint_qd, self._now)
        self.bodies = list(model.body_label)
        return self._poses()

    def _enlarged(self, sizes: Array) -> dict[str, float]:
        """MuJoCo takes no size of 0, so Newton gives it another of the shape's sizes instead."""
        built, found = self._solver.mj_model, {}
        for geom, shape in enumerate(self._solver.mjc_geom_to_newton_shape.numpy()[0]):
            if used := _NUMBER_OF_SIZES.get(int(built.geom_type[geom])):
                added = (built.geom_size[geom] - np.abs(sizes[shape]))[:used]
                found[self._model.shape_label[shape]] = float(added.max())
        return found

    def step(self, seconds: float) -> Array:
        self._solver.step(self._now, self._next, self._control, None, seconds)
        self._now, self._next = self._next, self._now
        return self._poses()

    def built_bodies(self) -> dict[str, BuiltBody]:
        model = self._model
        collides = model.shape_flags.numpy() & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0
        shapes = collections.Counter(model.shape_body.numpy()[collides].tolist())
        masses, centres, inertias = (
            values.numpy().astype(float)
            for values in (model.body_mass, model.body_com, model.body_inertia)
        )
        return {
            path: BuiltBody(float(masses[row]), centres[row], inertias[row], shapes[row])
            for row, path in enumerate(self.bodies)
        }

    def contacts(self) -> list[Contact]:
        shapes, paths = self._solver.mjc_geom_to_newton_shape.numpy()[0], self._model.shape_label
        return [
            Contact(-float(contact.dist), *(paths[shapes[geom]] for geom in contact.geom))
            for contact in self._solver.mj_data.contact
            if contact.efc_address >= 0  # the others are only near each other
        ]

    def unload(self) -> None:
        self._model, self._solver, self.bodies = None, None, ()

    def _poses(self) -> Array:
        poses: Array = self._now.body_q.numpy().astype(float)
        return poses
