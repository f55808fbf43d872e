"""From a blueprint to the public model."""

from __future__ import annotations

import numpy as np

from . import blueprint as plans
from .blueprint import WORLD, Blueprint
from .geometry import IDENTITY, Array
from .joint_order import joint_orders
from .masses import lumped
from .model import Joint, Link, Robot, Vector
from .tree import Groups, Tree


def bodies_by_robot(blueprint: Blueprint, tree: Tree) -> dict[str, list[str]]:
    """Return each robot's bodies in the tree's order, by its base."""
    groups = Groups()
    for joint in blueprint.joints:
        if WORLD not in (joint.parent, joint.child):
            groups.join(joint.parent, joint.child)
    members: dict[str, list[str]] = {}
    for body in tree.bodies:
        members.setdefault(groups.of(body), []).append(body)
    return {base: members[groups.of(base)] for base in blueprint.robots}


def build_robots(blueprint: Blueprint) -> list[Robot]:
    tree = Tree(blueprint)
    return [
        _Builder(blueprint, tree, bodies).robot(blueprint.robots[base])
        for base, bodies in bodies_by_robot(blueprint, tree).items()
    ]


class _Builder:
    def __init__(self, blueprint: Blueprint, tree: Tree, paths: list[str]) -> None:
        self._blueprint, self._tree, self._paths = blueprint, tree, paths
        self._bodies = {path: blueprint.bodies[path] for path in paths}
        self._masses = {path: body.mass.placed(body.pose) for path, body in self._bodies.items()}
        self._links = tuple(map(self._link, paths))
        self._index = {path: index for index, path in enumerate(paths)}
        # For the subtree of each body: its links, its mass, and its mass times its centre.
        self._counts = dict.fromkeys(paths, 1)
        self._loads = {p: m.mass * np.append(m.centre, 1) for p, m in self._masses.items()}
        for path in reversed(paths):
            if parent := tree.parent(path):
                self._counts[parent] += self._counts[path]
                self._loads[parent] += self._loads[path]

    def robot(self, name: str) -> Robot:
        tree = self._tree
        in_tree = [joint for path in self._paths for joint in tree.joints_above[path]]
        loops = [joint for joint in tree.loops if joint.child in self._bodies]
        joints = {plan.path: self._joint(plan, carries=True) for plan in in_tree}
        joints |= {plan.path: self._joint(plan, carries=False) for plan in loops}
        for plan in (*in_tree, *loops):
            if plan.mimics:  # set last, since a leader may come after its follower
                object.__setattr__(joints[plan.path], "leader", joints.get(plan.mimics[0].leader))
        whole = lumped(self._masses.values())
        return Robot(
            name=name,
            links=self._links,
            joints=tuple(joint for joint in joints.values() if joint.type != "fixed"),
            fixed_joints=tuple(joint for joint in joints.values() if joint.type == "fixed"),
            mass=whole.mass,
            centre_of_mass=_vector(whole.centre),
            is_anchored=any(joint.parent is None for joint in joints.values())
            or any(body.is_kinematic for body in self._bodies.values()),
            _orders={
                engine: tuple(joint.name for joint in order)
                for engine, order in joint_orders(self._blueprint, tree, self._paths).items()
            },
        )

    def _link(self, path: str) -> Link:
        body, mass = self._bodies[path], self._masses[path]
        x, y, z = map(_vector, mass.inertia)
        return Link(
            name=body.name,
            path=path,
            mass=mass.mass,
            centre_of_mass=_vector(mass.centre),
            inertia=(x, y, z),
            colliders=tuple(body.colliders),
            is_mass_authored="mass" not in body.unstated,
        )

    def _joint(self, plan: plans.Joint, *, carries: bool) -> Joint:
        def least(kind: str) -> float:
            return min(each.number for each in plan.stated(kind))

        def most(kind: str) -> float:
            return max(each.number for each in plan.stated(kind))

        parent = self._bodies.get(plan.parent)
        frame = (parent.pose if parent else IDENTITY) @ plan.on_parent
        anchor, axis = frame[:3, 3], frame[:3, :3] @ plan.axis
        first = self._index[plan.child]
        return Joint(
            name=plan.name,
            path=plan.path,
            type=plan.type,
            parent=self._links[self._index[plan.parent]] if parent else None,
            child=self._links[first],
            anchor=_vector(anchor),
            axis=_vector(axis),
            limits=plan.limits,
            effort=least("effort"),
            velocity=least("velocity"),
            stiffness=most("drive stiffness") + most("stiffness"),
            damping=most("drive damping") + most("damping"),
            armature=most("armature"),
            gravity_torque=self._load(plan, anchor, axis) if carries else 0.0,
            leader=None,
            _links=self._links,
            _carried=slice(first, first + self._counts[plan.child] if carries else first),
        )

    def _load(self, plan: plans.Joint, anchor: Array, axis: Array) -> float:
        gravity, load = self._blueprint.gravity, self._loads[plan.child]
        if plan.type == "prismatic":
            return float(load[3] * gravity @ axis)
        return float(np.cross(load[:3] - load[3] * anchor, gravity) @ axis)


def _vector(array: Array) -> Vector:
    x, y, z = (array + 0.0).tolist()  # adding 0 turns -0 into 0
    return x, y, z
