"""A mechanism from the model that MuJoCo has compiled. Its arrays go by each element's number."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDisableBit, mjtEq, mjtGeom, mjtJoint, mjtObj, mjtTrn, mjtWrap

from ..model.geometry import Box, MassProperties, Pose, tensor
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Actuator, Body, Collider, Joint, Kind, Mass, Mimic, Root, actuated
from ..model.paths import Source
from .mjcf_compiler import Xml, compile_mjcf
from .source_file import (
    UNKNOWN_BOX,
    SourceError,
    SourceFile,
    make_collider,
    make_joint,
    sentence,
    simple_box,
)

# The arrays hold plain numbers, which `in` doesn't find among MuJoCo's enums.
_KINDS: dict[int, Kind] = {
    int(mjtJoint.mjJNT_HINGE): "revolute",
    int(mjtJoint.mjJNT_SLIDE): "prismatic",
    int(mjtJoint.mjJNT_BALL): "spherical",
}
_ON_JOINTS = (int(mjtTrn.mjTRN_JOINT), int(mjtTrn.mjTRN_JOINTINPARENT))
_PLAIN_BIASES = (int(mjtBias.mjBIAS_NONE), int(mjtBias.mjBIAS_AFFINE))
_LOOPS = (int(mjtEq.mjEQ_CONNECT), int(mjtEq.mjEQ_WELD))
_FROM_ACTUATORS = ("effort", "drive stiffness", "drive damping")


def read_mjcf(xml: Xml) -> SourceFile:
    spec, model = compile_mjcf(xml)
    if model.nbody == 1:
        cure = "Name the MJCF file that has the bodies."
        raise SourceError(xml.place(""), "is no robot: it has no <body>", cure)
    return _Reader(spec, model, xml).read()


class _Reader:
    def __init__(self, spec: Any, model: Any, xml: Xml) -> None:
        self._spec, self._model, self._xml = spec, model, xml
        # The elements as they are written, by their numbers in the model.
        self._bodies, self._joints, self._actuators = (
            sorted(elements, key=lambda element: element.id)
            for elements in (spec.bodies, spec.joints, spec.actuators)
        )
        self._names = [WORLD, *(b.name or f"unnamed body {b.id}" for b in self._bodies[1:])]
        self._joint_names = [j.name or f"unnamed joint {j.id + 1}" for j in self._joints]
        self._unread: dict[str, Source] = {}  # the first of each feature
        self._moved_by: dict[int, list[int]] = {}  # the actuators of a joint, or of its tendon
        self._maybe_moved: set[int] = set()  # joints that an actuator pulls at from elsewhere
        self._in_tendons = set(model.wrap_objid[model.wrap_type == int(mjtWrap.mjWRAP_JOINT)])

    def read(self) -> SourceFile:
        model, poses = self._model, [Pose()]
        for actuator in self._actuators:
            self._follow(actuator)
        bodies: dict[str, Body] = {}
        joints: dict[str, Joint] = {}
        origins = {}
        for element in self._bodies[1:]:
            number, name, at = element.id, self._names[element.id], self._place(element)
            local = _pose(model.body_pos[number], model.body_quat[number])
            poses.append(poses[model.body_parentid[number]] @ local)
            bodies[name] = self._body(element, poses[number])
            masses = ("physics:mass", "physics:centerOfMass", "physics:diagonalInertia")
            origins[name] = dict.fromkeys(masses, self._xml.place_of_mass(element))
            for joint in self._joints_above(element, local):
                joints[joint.path] = joint
                origins.setdefault(joint.path, {})["physics:localPos0"] = at
                origins[joint.path]["physics:body0"] = at
        for equality in self._spec.equalities:
            if model.eq_active0[equality.id]:
                self._add_equality(equality, joints)
        self._note_other_features()
        is_off = model.opt.disableflags & int(mjtDisableBit.mjDSBL_GRAVITY)
        gravity = [0.0, 0.0, 0.0] if is_off else model.opt.gravity.tolist()
        tops = np.flatnonzero(model.body_parentid == 0)[1:]
        # A body that is only part of the scenery, or only free, is no robot.
        jointed = {
            end for j in joints.values() if j.moves or j.parent for end in (j.parent, j.child)
        }
        robots = [self._names[top] for top in tops if self._names[top] in jointed]
        mechanism = Mechanism(
            bodies,
            joints,
            roots=[Root(base) for base in robots],
            format="MJCF",
            robot_names=dict.fromkeys(robots, self._spec.modelname),
            origins=origins,
            gravity=gravity,
            has_gravity=any(gravity),
            static_colliders=(),
        )
        words = "has {}, which UsdPhysics can't express, so it is left out"
        unread = [sentence(at, words.format(what)) for what, at in self._unread.items()]
        return SourceFile(mechanism, unread)

    def _place(self, element: Any) -> Source:
        return self._xml.place(element.info)

    def _note(self, what: str, element: Any) -> None:
        self._unread.setdefault(what, self._place(element))

    def _note_other_features(self) -> None:
        model = self._model
        for body in (body for body in self._bodies if body.gravcomp):
            self._note("gravity compensation", body)
        forces = (model.tendon_stiffness, model.tendon_damping, model.tendon_frictionloss)
        for tendon in self._spec.tendons:
            if model.tendon_limited[tendon.id] or any(each[tendon.id] for each in forces):
                self._note("a tendon with a spring, damping, friction or limits", tendon)
        for flex in self._spec.flexes:
            self._note("a soft body", flex)
        if model.opt.density or model.opt.viscosity:
            self._unread["a fluid around the bodies"] = self._xml.place("")

    # Bodies

    def _body(self, element: Any, pose: Pose) -> Body:
        model, number, name = self._model, element.id, self._names[element.id]
        principal = _pose(model.body_ipos[number], model.body_iquat[number])
        moments = tensor(*model.body_inertia[number].tolist())
        mass = MassProperties(model.body_mass[number].item(), inertia=moments).placed(principal)
        first = model.body_geomadr[number]
        geoms = range(first, first + model.body_geomnum[number])
        is_stated = not geoms or (element.explicitinertial and mass.mass == element.mass)
        return Body(
            name,
            kinematic=bool(element.mocap),
            source=self._place(element),
            name=name,
            pose=pose,
            mass=Mass(),
            colliders=[
                self._collider(geom, model.geom(geom).name or f"{name}/{geom - first}", pose)
                for geom in geoms
                if model.geom_contype[geom] or model.geom_conaffinity[geom]
            ],
            masses={"": mass._replace(centre=principal.position)},  # its axes may be unknown
            unstated=() if is_stated else ("mass", "centre", "inertia"),
        )

    def _collider(self, geom: int, path: str, body: Pose) -> Collider:
        model = self._model
        shape = mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        pose, (x, y, z) = _pose(model.geom_pos[geom], model.geom_quat[geom]), model.geom_size[geom]
        if any(map(math.isnan, pose.position)):
            return Collider(path, box=UNKNOWN_BOX, world_box=UNKNOWN_BOX)
        if shape == "mesh":
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return make_collider(path, functools.partial(_box_around, points), pose, body)
        halves = {"sphere": (x, x, x), "capsule": (x, x, y), "cylinder": (x, x, y)}
        sizes = list(map(float, halves.get(shape, (x, y, z))))
        return make_collider(path, functools.partial(simple_box, shape, sizes), pose, body)

    # Joints

    def _joints_above(self, body: Any, local: Pose) -> Iterator[Joint]:
        """`local` is the body's pose on its parent. A free joint gives no joint here."""
        model, name = self._model, self._names[body.id]
        ends = self._names[model.body_parentid[body.id]], name
        first, count = model.body_jntadr[body.id], model.body_jntnum[body.id]
        if not count:
            weld = make_joint(f"{name}/weld", "fixed", ends, (local, Pose()), self._place(body))
            yield weld._replace(name=f"{name}_weld")
        for number in range(first, first + count):
            if kind := _KINDS.get(model.jnt_type[number]):
                on_child = Pose(model.jnt_pos[number].tolist())
                yield self._joint(number, kind, ends, (local @ on_child, on_child))

    def _joint(
        self, number: int, kind: Kind, ends: tuple[str, str], frames: tuple[Pose, Pose]
    ) -> Joint:
        model, values = self._model, self._values(number)
        unknown = [key for key, (value, _) in values.items() if math.isnan(value)]  # from a mesh
        unstated = ["velocity limit", *unknown, *(k for k in _FROM_ACTUATORS if k not in values)]
        if number in self._maybe_moved:
            unstated.append("drive")
        if kind == "spherical":  # each actuator pushes about one axis of the three
            unstated.append("effort")
        limits = model.jnt_range[number].tolist()
        joint = make_joint(
            self._joint_names[number],
            kind,
            ends,
            frames,
            self._place(self._joints[number]),
            model.jnt_axis[number].tolist(),
            limits if model.jnt_limited[number] else (-math.inf, math.inf),
            values,
            reference=0.0 if kind == "spherical" else self._reference(number),
            is_coupled=number in self._in_tendons,
        )
        actuators = [self._actuators[each] for each in self._moved_by.get(number, ())]
        names = [actuator.name or f"unnamed actuator {actuator.id + 1}" for actuator in actuators]
        return joint._replace(actuators=names, unstated=unstated)

    def _reference(self, joint: int) -> float:
        return float(self._model.qpos0[self._model.jnt_qposadr[joint]])

    def _values(self, joint: int) -> dict[str, tuple[float, Source]]:
        model, dof = self._model, self._model.jnt_dofadr[joint]
        direct = [
            a for a in self._moved_by.get(joint, ()) if model.actuator_trntype[a] in _ON_JOINTS
        ]
        actuators = [self._actuator(each) for each in direct]
        gears = np.square([actuator.gear for actuator in actuators])
        from_actuators = actuated(actuators)
        if damping := gears @ model.actuator_damping[direct]:
            from_actuators["drive damping"] = from_actuators.get("drive damping", 0.0) + damping
        own = {
            "damping": model.dof_damping[dof],
            "stiffness": model.jnt_stiffness[joint],
            "friction": model.dof_frictionloss[dof],
            "armature": model.dof_armature[dof] + gears @ model.actuator_armature[direct],
        }
        cap = _bound(model.jnt_actfrclimited, model.jnt_actfrcrange, joint)
        if cap < from_actuators.get("effort", math.inf):
            own["effort"] = cap
        at = self._place(self._joints[joint])
        at_actuator = self._place(self._actuators[direct[0]]) if direct else at
        return {
            **{key: (float(number), at_actuator) for key, number in from_actuators.items()},
            **{key: (float(number), at) for key, number in own.items()},
        }

    # Actuators and equalities

    def _actuator(self, number: int) -> Actuator:
        """One actuator may have several controls and outputs. The first of each counts."""
        model = self._model
        bias = model.actuator_biastype[number]
        return Actuator(
            gear=model.actuator_gear[model.actuator_outadr[number], 0],
            force=_bound(model.actuator_forcelimited, model.actuator_forcerange, number),
            control=_bound(
                model.actuator_ctrllimited, model.actuator_ctrlrange, model.actuator_ctrladr[number]
            ),
            gain=model.actuator_gainprm[number, 0],
            bias=model.actuator_biasprm[number].tolist() if bias == mjtBias.mjBIAS_AFFINE else (),
            is_direct=not (
                bias or model.actuator_gaintype[number] or model.actuator_dyntype[number]
            ),
        )

    def _follow(self, actuator: Any) -> None:
        """Find the joints that an actuator moves."""
        model, number = self._model, actuator.id
        way, target = model.actuator_trntype[number], model.actuator_trnid[number, 0]
        wraps = range(0)
        if way == mjtTrn.mjTRN_TENDON:
            first = model.tendon_adr[target]
            wraps = range(first, first + model.tendon_num[target])
        if way in _ON_JOINTS:
            joints = [target]
        else:
            joints = [
                model.wrap_objid[w] for w in wraps if model.wrap_type[w] == mjtWrap.mjWRAP_JOINT
            ]
        for joint in joints:
            self._moved_by.setdefault(joint, []).append(number)
        if not joints:
            self._note("an actuator on a site, a body or a tendon through space", actuator)
            # It moves the joints across which it has leverage, and that depends on the pose.
            sites = [
                model.wrap_objid[w] for w in wraps if model.wrap_type[w] == mjtWrap.mjWRAP_SITE
            ]
            if way != mjtTrn.mjTRN_BODY:  # that is adhesion, which moves no joint
                self._maybe_moved |= self._joints_between(sites)
        elif model.actuator_biastype[number] not in _PLAIN_BIASES:
            self._note("a muscle, or another actuator with a model of its own", actuator)

    def _joints_between(self, sites: list[int]) -> set[int]:
        """Return the joints that carry some of the sites, but not all. With no sites, any may."""
        model, carrying = self._model, []
        for body in model.site_bodyid[sites]:
            chain = [body]
            while chain[-1]:
                chain.append(model.body_parentid[chain[-1]])
            carrying.append(set(np.flatnonzero(np.isin(model.jnt_bodyid, chain)).tolist()))
        return set.union(*carrying) - set.intersection(*carrying) if sites else {*range(model.njnt)}

    def _add_equality(self, equality: Any, joints: dict[str, Joint]) -> None:
        """A tie between two joints is a mimic, and one between two bodies closes a loop."""
        model, number = self._model, equality.id
        kind, data = model.eq_type[number], model.eq_data[number].tolist()
        one, other = model.eq_obj1id[number], model.eq_obj2id[number]
        if kind in _LOOPS:
            loop = self._loop(equality, is_weld=kind == mjtEq.mjEQ_WELD)
            joints[loop.path] = loop
        elif kind == mjtEq.mjEQ_TENDON:
            self._note("an equality of tendons", equality)
        elif kind == mjtEq.mjEQ_JOINT:
            follower = joints[self._joint_names[one]]
            if other < 0 or any(data[2:5]):
                self._note("a joint equality that is not linear, or has no joint2", equality)
                joints[follower.path] = follower._replace(unstated=[*follower.unstated, "mimic"])
                return
            offset = data[0] + self._reference(one) - data[1] * self._reference(other)
            mimic = Mimic(self._joint_names[other], data[1], offset, self._place(equality))
            joints[follower.path] = follower._replace(mimics=[*follower.mimics, mimic])

    def _loop(self, equality: Any, *, is_weld: bool) -> Joint:
        model, number = self._model, equality.id
        data, ends = model.eq_data[number], [model.eq_obj2id[number], model.eq_obj1id[number]]
        if model.eq_objtype[number] == mjtObj.mjOBJ_SITE:
            first, second = (_pose(model.site_pos[end], model.site_quat[end]) for end in ends)
            ends = model.site_bodyid[ends]
        elif is_weld:
            first, second = Pose(data[:3].tolist()), _pose(data[3:6], data[6:10])
        else:
            first, second = Pose(data[3:6].tolist()), Pose(data[:3].tolist())
        name = equality.name or f"{'weld' if is_weld else 'connect'}_{number}"
        return make_joint(
            f"equality/{name}",
            "fixed" if is_weld else "spherical",
            (self._names[ends[0]], self._names[ends[1]]),
            (first, second),
            self._place(equality),
        )._replace(name=name, excluded=True)


def _pose(position: Any, rotation: Any) -> Pose:
    return Pose(position.tolist(), rotation.tolist())


def _bound(is_limited: Any, ranges: Any, number: int) -> float:
    return float(abs(ranges[number]).max()) if number >= 0 and is_limited[number] else math.inf


def _box_around(points: Any, pose: Pose) -> Box:
    placed = points @ pose.matrix()[:3, :3].T + pose.position
    return Box(placed.min(axis=0).tolist(), placed.max(axis=0).tolist())
