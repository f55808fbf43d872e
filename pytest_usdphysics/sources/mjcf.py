"""A blueprint from MJCF."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .blueprint import WORLD, Blueprint, Body, Joint
from .geometry import AXES, IDENTITY, Array, pose, unit
from .mjcf_couplings import joint_values, unread, with_actuators, with_equalities
from .mjcf_file import MjcfFile
from .mjcf_masses import Placed, body_mass
from .model import JointType
from .tree import Groups
from .xml_file import Element, XmlFiles

_TYPES: dict[str, JointType] = {"hinge": "revolute", "slide": "prismatic", "ball": "spherical"}
_MAKE_BODIES = ("replicate", "attach", "composite", "flexcomp")
_UNREAD_SECTIONS = ("tendon", "deformable", "extension")


class _Inside(NamedTuple):
    """An element in a body, once the <frame> elements around it are taken away."""

    element: Element
    frame: Array
    default_class: str


def read_mjcf(top: Element, files: XmlFiles) -> Blueprint:
    file = MjcfFile(top, files)
    if file.compiler.get("coordinate") == "global":
        cure = "MuJoCo itself no longer reads that. Save the model again with MuJoCo 2.3.3."
        raise file.compiler.error('has coordinate="global"', cure)
    reader = _Reader(file)
    bodies, joints = reader.bodies, reader.joints
    if not bodies:
        raise top.error("is no robot: it has no <body>", "Name the MJCF file that has the bodies.")
    poses = {path: body.pose for path, body in bodies.items()}
    sections = [each for each in top.all(*_UNREAD_SECTIONS) if each.children]
    notes = [unread(section, f"a <{section.tag}> section") for section in sections]
    notes += with_actuators(file, joints)
    notes += with_equalities(file, joints, poses, reader.sites)
    if (total := file.compiler.number("settotalmass", 0)) > 0:
        factor = total / (sum(body.mass.mass for body in bodies.values()) or total)
        for path, body in bodies.items():
            unstated = {*body.unstated, "mass", "inertia"}
            bodies[path] = body._replace(mass=body.mass.scaled(factor), unstated=unstated)
    gravity = np.array(file.option.numbers("gravity", (0, 0, 0)))
    blueprint = Blueprint(
        format="MJCF",
        bodies=bodies,
        joints=list(joints.values()),
        robots=dict.fromkeys(_bases(bodies, joints), top.get("model", "MuJoCo Model")),
        unread=notes,
    )
    return blueprint._replace(gravity=gravity) if gravity.any() else blueprint


def _bases(bodies: dict[str, Body], joints: dict[str, Joint]) -> list[str]:
    """A body that is only part of the scenery, or only free, is no robot."""
    groups, jointed = Groups(), set()
    for joint in joints.values():
        if WORLD not in (joint.parent, joint.child):
            groups.join(joint.parent, joint.child)
        if joint.moves or joint.parent != WORLD:
            jointed |= {joint.parent, joint.child}
    bases: dict[str, str] = {}
    for path in bodies:
        if path in jointed:
            bases.setdefault(groups.of(path), path)
    return list(bases.values())


class _Reader:
    def __init__(self, file: MjcfFile) -> None:
        self._file = file
        self.bodies: dict[str, Body] = {}
        self.joints: dict[str, Joint] = {}
        self.sites: dict[str, tuple[str, Array]] = {}
        world = Element("worldbody", {}, file.top.place)
        world.children = file.section("worldbody")
        stack = self._children(WORLD, list(self._contents(world, "")))
        while stack:
            stack += self._add_body(*stack.pop())

    def _contents(self, body: Element, default_class: str) -> Iterator[_Inside]:
        stack = [_Inside(child, IDENTITY, default_class) for child in reversed(body.children)]
        while stack:
            element, frame, inherited = inside = stack.pop()
            if element.tag in _MAKE_BODIES:
                cause = f"has a <{element.tag}>, which makes bodies in a way that is not read"
                raise element.error(cause, "Have MuJoCo write them out, with mj_saveLastXML.")
            if element.tag != "frame":
                yield inside
                continue
            frame = frame @ self._file.placement(element)
            inherited = element.get("childclass", inherited)
            stack += (_Inside(child, frame, inherited) for child in reversed(element.children))

    def _children(self, path: str, contents: list[_Inside]) -> list[tuple[str, _Inside]]:
        """Note a body's sites, and return the bodies in it, the last one first."""
        for site, frame in self._placed(contents, "site"):
            self.sites[site.get("name")] = path, frame @ self._file.placement(site)
        return [(path, inside) for inside in reversed(contents) if inside.element.tag == "body"]

    def _placed(self, contents: list[_Inside], *tags: str) -> list[Placed]:
        return [
            (self._file.completed(element, inherited), frame)
            for element, frame, inherited in contents
            if element.tag in tags
        ]

    def _add_body(self, parent: str, inside: _Inside) -> list[tuple[str, _Inside]]:
        element, frame, inherited = inside
        name = element.get("name") or f"unnamed body {len(self.bodies) + 1}"
        if name in self.bodies:
            raise element.error(f"has a second body named {name}", "Rename one of the two.")
        contents = list(self._contents(element, element.get("childclass", inherited)))
        local = frame @ self._file.placement(element)
        inertial = next(iter(self._placed(contents, "inertial")), None)
        geoms = self._placed(contents, "geom")
        mass, unstated = body_mass(self._file, inertial, geoms)
        at = inertial[0].place if inertial else element.place
        self.bodies[name] = Body(
            path=name,
            name=name,
            pose=self.bodies[parent].pose @ local if parent else local,
            mass=mass,
            places={"": element.place, "mass": at, "centre": at, "inertia": at},
            unstated=unstated,
            colliders=[
                geom.get("name", f"{name}/{index}")
                for index, (geom, _) in enumerate(geoms)
                if geom.number("contype", 1) or geom.number("conaffinity", 1)
            ],
            is_kinematic=element.get("mocap") == "true",
        )
        joints = self._placed(contents, "joint", "freejoint")
        weld = Joint(
            f"{name}/weld", f"{name}_weld", "fixed", parent, name, local, IDENTITY, AXES[0],
            places={"": element.place},
        )  # fmt: skip
        if not joints:
            self.joints[weld.path] = weld
        for joint, joint_frame in joints:
            if joint.tag == "joint" and joint.get("type") != "free":
                self._add_joint(joint, joint_frame, weld)
        return self._children(name, contents)

    def _add_joint(self, element: Element, frame: Array, weld: Joint) -> None:
        """`weld` is the joint that the body would have if it didn't move."""
        name = element.get("name") or f"unnamed joint {len(self.joints) + 1}"
        if name in self.joints:
            raise element.error(f"has a second joint named {name}", "Rename one of the two.")
        if not (kind := _TYPES.get(element.get("type", "hinge"))):
            cause = f"gives the joint {name} the type {element.get('type')}"
            raise element.error(cause, f"Use one of {', '.join(_TYPES)} or free.")
        on_child = frame @ pose(element.numbers("pos", (0, 0, 0)))
        to_si = 1.0 if kind == "prismatic" else self._file.radians
        low, high = self._file.range_of(element)
        values = joint_values(self._file, element) if kind != "spherical" else {}
        self.joints[name] = weld._replace(
            path=name,
            name=name,
            type=kind,
            on_parent=weld.on_parent @ on_child,
            on_child=on_child,
            axis=unit(element.numbers("axis", (0, 0, 1))),
            places={"": element.place, "tree": weld.places[""], "anchor": weld.places[""]},
            limits=((-high if kind == "spherical" else low) * to_si, high * to_si),
            reference=0.0 if kind == "spherical" else element.number("ref", 0) * to_si,
            values=values,
            unstated={"velocity", "effort", "drive stiffness", "drive damping"} - set(values),
        )
