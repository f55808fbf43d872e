"""A mechanism from the model that MuJoCo has compiled. Its arrays go by each element's number."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from mujoco import mjtBias, mjtDisableBit, mjtEq, mjtGeom, mjtJoint, mjtObj, mjtTrn, mjtWrap

from ..model.geometry import Box, MassProperties, Pose, tensor
from ..model.mechanism import Mechanism
from ..model.parts import (
    WORLD,
    Actuator,
    Body,
    Collider,
    Joint,
    Kind,
    Mass,
    Mimic,
    Root,
    actuated,
    as_bound,
)
from ..model.paths import Source
from .mjcf_compiler import Xml, compile_mjcf
from .source_file import UNNAMED, SourceError, SourceFile, make_collider, make_joint, sentence

# The arrays hold plain numbers, which `in` doesn't find among MuJoCo's enums.
_KINDS: dict[int, Kind] = {
    int(mjtJoint.mjJNT_HINGE): "revolute",
    int(mjtJoint.mjJNT_SLIDE): "prismatic",
    int(mjtJoint.mjJNT_BALL): "spherical",
}
_ON_JOINTS = (int(mjtTrn.mjTRN_JOINT), int(mjtTrn.mjTRN_JOINTINPARENT))
_ON_SITES = (int(mjtTrn.mjTRN_SITE), int(mjtTrn.mjTRN_SLIDERCRANK))
_PLAIN_BIASES = (int(mjtBias.mjBIAS_NONE), int(mjtBias.mjBIAS_AFFINE))
_LOOPS = (int(mjtEq.mjEQ_CONNECT), int(mjtEq.mjEQ_WELD))
_FROM_ACTUATORS = ("effort", "drive stiffness", "drive damping")
_MASS_ATTRIBUTES = ("physics:mass", "physics:centerOfMass", "physics:diagonalInertia")
_PLACING_ATTRIBUTES = ("physics:body0", "physics:localPos0")  # in MJCF, the <body> gives these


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
        self._names = [WORLD, *(b.name or f"{UNNAMED} {b.id}" for b in self._bodies[1:])]
        self._joint_names = [j.name or f"unnamed joint {j.id + 1}" for j in self._joints]
        self._unread: dict[str, Source] = {}  # the first of each feature
        self._moved_by: dict[int, list[int]] = {}  # the actuators of a joint, or of its tendon
        self._maybe_moved: set[int] = set()  # joints that an actuator pulls at from elsewhere
        self._tendons_of: dict[int, list[str]] = {}
        for tendon in range(model.ntendon):
            for joint in self._along(tendon, mjtWrap.mjWRAP_JOINT):
                self._tendons_of.setdefault(joint, []).append(f"MuJoCo:{tendon}")

    def read(self) -> SourceFile:
        model, poses = self._model, [Pose()]
        for actuator in self._actuators:
            self._follow(actuator)
        bodies: dict[str, Body] = {}
        joints: dict[str, Joint] = {}
        origins: dict[str, dict[str, Source]] = {}  # a joint may have the name of a body
        for element in self._bodies[1:]:
            number, name, at = element.id, self._names[element.id], self._place(element)
            local = _pose(model.body_pos[number], model.body_quat[number])
            poses.append(poses[model.body_parentid[number]] @ local)
            bodies[name] = self._body(element, poses[number])
            of_mass = dict.fromkeys(_MASS_ATTRIBUTES, self._xml.place_of_mass(element))
            origins.setdefault(name, {}).update(of_mass)
            for joint in self._joints_above(element, local):
                joints[joint.path] = joint
                origins.setdefault(joint.path, {}).update(dict.fromkeys(_PLACING_ATTRIBUTES, at))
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
        if np.isnan([model.body_mass.sum(), model.body_ipos.sum(), model.dof_damping.sum()]).any():
            for file, at in list(self._xml.absent_meshes.items())[:1]:
                words = (
                    f"names the mesh {file}, which is missing or a Git LFS pointer, so a mass or"
                )
                unread.append(sentence(at, f"{words} springdamper that depends on it is unknown"))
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
        for joint in self._joints:
            dof = model.jnt_dofadr[joint.id]
            if model.dof_dampingpoly[dof].any() or model.jnt_stiffnesspoly[joint.id].any():
                self._note("a spring or damping that is not linear", joint)
            has_forces = model.dof_damping[dof] or model.jnt_stiffness[joint.id]
            if joint.type == mjtJoint.mjJNT_FREE and (has_forces or joint.id in self._moved_by):
                self._note("a free joint with a spring, damping or an actuator", joint)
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
        pose = _pose(model.geom_pos[geom], model.geom_quat[geom])
        x, y, z = model.geom_size[geom].tolist()
        if shape == "mesh":
            mesh = model.geom_dataid[geom]
            points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            box, world_box = _box_around(points, pose), _box_around(points, body @ pose)
            return Collider(path, "Mesh", box=box, world_box=world_box)
        halves = {"sphere": (x, x, x), "capsule": (x, x, y), "cylinder": (x, x, y)}
        return make_collider(path, shape, halves.get(shape, (x, y, z)), pose, body)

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
            coupled_by=self._tendons_of.get(number, ()),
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

    def _along(self, tendon: int, kind: mjtWrap) -> list[int]:
        """Return the joints, or the sites, that a tendon runs along."""
        model, first = self._model, self._model.tendon_adr[tendon]
        wraps = range(first, first + model.tendon_num[tendon])
        return [int(model.wrap_objid[each]) for each in wraps if model.wrap_type[each] == kind]

    def _follow(self, actuator: Any) -> None:
        """Find the joints that an actuator moves."""
        model, number = self._model, actuator.id
        way, targets = model.actuator_trntype[number], model.actuator_trnid[number].tolist()
        joints, ends = targets[:1] if way in _ON_JOINTS else [], []
        if way == mjtTrn.mjTRN_TENDON:
            joints = self._along(targets[0], mjtWrap.mjWRAP_JOINT)
            ends = model.site_bodyid[self._along(targets[0], mjtWrap.mjWRAP_SITE)].tolist()
        elif way in _ON_SITES:  # without a second site, it pushes against the world
            ends = [model.site_bodyid[site] if site >= 0 else 0 for site in targets]
        for joint in joints:
            self._moved_by.setdefault(joint, []).append(number)
        if not joints:
            self._note("an actuator on a site, a body or a tendon through space", actuator)
            if way != mjtTrn.mjTRN_BODY:  # that is adhesion, which moves no joint
                # It moves the joints across which it has leverage, and that depends on the pose.
                self._maybe_moved |= self._joints_between(ends) if ends else {*range(model.njnt)}
        elif model.actuator_biastype[number] not in _PLAIN_BIASES:
            self._note("a muscle, or another actuator with a model of its own", actuator)

    def _joints_between(self, bodies: list[int]) -> set[int]:
        """Return the joints that carry some of the bodies, but not all."""
        model, carrying = self._model, []
        for body in bodies:
            chain = [body]
            while chain[-1]:
                chain.append(model.body_parentid[chain[-1]])
            carrying.append(set(np.flatnonzero(np.isin(model.jnt_bodyid, chain)).tolist()))
        return set.union(*carrying) - set.intersection(*carrying)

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
    is_bounded = number >= 0 and is_limited[number]
    return as_bound(float(abs(ranges[number]).max())) if is_bounded else math.inf


def _box_around(points: Any, pose: Pose) -> Box:
    placed = points @ pose.matrix()[:3, :3].T + pose.position
    return Box(placed.min(axis=0).tolist(), placed.max(axis=0).tolist())
