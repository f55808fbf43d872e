"""A blueprint from URDF. Only the joints at the top count, since transmissions name them too."""

from __future__ import annotations

import math

from .blueprint import WORLD, Blueprint, Body, Joint, Mimic, Stated
from .geometry import AXES, IDENTITY, Array, pose, turn, unit
from .masses import MassProperties, tensor
from .model import JointType
from .xml_file import Element

_TYPES: dict[str, JointType] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
    "planar": "generic",
    "spherical": "spherical",
}


def read_urdf(top: Element) -> Blueprint:
    for element in top.descendants():
        if element.tag.startswith("xacro:"):
            raise element.unexpanded(f"<{element.tag}>")
    links, elements = _by_name(top, "link"), _by_name(top, "joint")
    if not links:
        raise top.error("is no robot: it has no <link>", "Name the URDF that has the links.")
    world = "world" if "world" in links and not links["world"].all("inertial") else None
    above = _joints_above(links, elements)
    poses = _poses(links, above)
    joints = [
        _joint(element, elements, world)
        for element in elements.values()
        if element.get("type") != "floating"
    ]
    hanging = {joint.child for joint in joints if joint.parent != WORLD}
    jointed = {body for joint in joints for body in (joint.parent, joint.child)}
    return Blueprint(
        format="URDF",
        bodies={name: _body(link, poses[name]) for name, link in links.items() if name != world},
        joints=joints,
        robots={name: top.get("name") for name in links if name in jointed - hanging},
        is_anchoring_open=not world,
    )


def _by_name(top: Element, tag: str) -> dict[str, Element]:
    elements: dict[str, Element] = {}
    for element in top.all(tag):
        name = element.required("name")
        if "${" in name:
            raise element.unexpanded(f'name="{name}"')
        if elements.setdefault(name, element) is not element:
            raise element.error(f"has a second {tag} named {name}", "Rename one of the two.")
    return elements


def _end(joint: Element, tag: str) -> str:
    return joint.first(tag).required("link")


def _joints_above(links: dict[str, Element], joints: dict[str, Element]) -> dict[str, Element]:
    above: dict[str, Element] = {}
    for name, joint in joints.items():
        for end in ("parent", "child"):
            if (link := _end(joint, end)) not in links:
                cause = f"names {link} as the {end} of {name}, but has no such link"
                raise joint.first(end).error(cause, "Correct the name, or add the link.")
        if above.setdefault(link, joint) is not joint:
            cause = f"gives the link {link} a second parent, by the joint {name}"
            raise joint.error(cause, "A URDF is a tree: remove one of the two joints.")
    return above


def _poses(links: dict[str, Element], above: dict[str, Element]) -> dict[str, Array]:
    below: dict[str, list[str]] = {}
    for child, joint in above.items():
        below.setdefault(_end(joint, "parent"), []).append(child)
    poses = {name: IDENTITY for name in links if name not in above}
    queue = list(poses)
    for parent in queue:
        for child in below.get(parent, ()):
            poses[child] = poses[parent] @ _origin(above[child])
            queue.append(child)
    for name in links:
        if name not in poses:
            cause = f"has a loop of joints at or above the link {name}"
            raise above[name].error(cause, "A URDF is a tree: remove one joint of the loop.")
    return poses


def _origin(element: Element) -> Array:
    origin = element.first("origin")
    rotation = AXES
    for axis, angle in zip(AXES, origin.numbers("rpy", (0, 0, 0)), strict=True):
        rotation = turn(axis, angle) @ rotation if angle else rotation
    return pose(origin.numbers("xyz", (0, 0, 0)), rotation)


def _body(link: Element, placement: Array) -> Body:
    name, inertial = link.get("name"), link.first("inertial")
    mass, moments = inertial.first("mass"), inertial.first("inertia")
    inertia = tensor(*(moments.number(f"i{ij}", 0) for ij in ("xx", "yy", "zz", "xy", "xz", "yz")))
    properties = MassProperties(mass.number("value", 0), inertia=inertia).placed(_origin(inertial))
    collisions = link.all("collision")
    unstated = [] if inertia.any() else ["inertia"]
    if collisions and not properties.mass:  # importers then compute it from the shapes
        unstated = ["mass", "centre", "inertia"]
    return Body(
        path=name,
        name=name,
        pose=placement,
        mass=properties,
        places={
            "": link.place,
            "mass": mass.place,
            "centre": inertial.first("origin").place,
            "inertia": moments.place,
        },
        unstated=unstated,
        colliders=[each.get("name", f"{name}/{index}") for index, each in enumerate(collisions)],
    )


def _joint(element: Element, joints: dict[str, Element], world: str | None) -> Joint:
    name, written_type = element.get("name"), element.required("type")
    if written_type not in _TYPES:
        cure = f"Use one of {', '.join(_TYPES)} or floating."
        raise element.error(f"gives the joint {name} the type {written_type}", cure)
    kind = _TYPES[written_type]
    axis, limit, dynamics = map(element.first, ("axis", "limit", "dynamics"))
    direction = unit(axis.numbers("xyz", (1, 0, 0)))
    has_axis = kind in ("revolute", "prismatic")
    if has_axis and not direction.any():
        raise axis.error(f"gives the joint {name} an axis of no length", "Give it a direction.")
    limits = (-math.inf, math.inf)
    if written_type in ("revolute", "prismatic") and element.all("limit"):
        limits = limit.number("lower", 0), limit.number("upper", 0)
    values = {
        key: [Stated(owner.number(key, 0), owner.place)]
        for owner, keys in ((limit, ("effort", "velocity")), (dynamics, ("damping", "friction")))
        for key in keys
        # CAD exporters write a bound of 0 where nobody filled one in.
        if has_axis and owner.get(key) and (owner is dynamics or owner.number(key, 0) > 0)
    }
    parent, child = (_end(element, end) for end in ("parent", "child"))
    tunable = ("effort", "velocity", "damping", "friction", "stiffness", "armature")
    return Joint(
        path=name,
        name=name,
        type=kind,
        parent=WORLD if parent == world else parent,
        child=WORLD if child == world else child,
        on_parent=_origin(element),
        on_child=IDENTITY,
        axis=direction if direction.any() else AXES[0],
        places={
            "": element.place,
            "tree": element.first("parent").place,
            "anchor": element.first("origin").place,
            "axis": axis.place,
            "limits": limit.place,
        },
        limits=limits,
        values=values,
        mimics=[_mimic(mimic, joints) for mimic in element.all("mimic") if has_axis],
        unstated={*tunable, "drive stiffness", "drive damping"} - set(values),
    )


def _mimic(mimic: Element, joints: dict[str, Element]) -> Mimic:
    if (leader := mimic.required("joint")) not in joints:
        raise mimic.error(f"has a <mimic> of {leader}, but no such joint", "Correct the name.")
    if joints[leader].get("type") == "floating":
        raise mimic.error(f"has a <mimic> of the floating joint {leader}", "Name another joint.")
    return Mimic(leader, mimic.number("multiplier", 1), mimic.number("offset", 0), mimic.place)
