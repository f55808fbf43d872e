"""A mechanism from URDF, read as ROS's own parser reads it."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NoReturn
from xml.parsers import expat

from ..model.geometry import AXES, ORIGIN, MassProperties, Pose, normalised, rotation_about, tensor
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Body, Collider, Joint, Kind, Mass, Mimic, Root, as_bound
from ..model.paths import Source
from ..text import count
from .source_file import UNKNOWN_SIZES, SourceError, SourceFile, make_collider, make_joint, sentence

_KINDS: dict[str, Kind] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
    "planar": "generic",
    "spherical": "spherical",
}
_VALUES = {  # the tag and the attribute that give each quantity
    "effort": ("limit", "effort"),
    "velocity limit": ("limit", "velocity"),
    "damping": ("dynamics", "damping"),
    "friction": ("dynamics", "friction"),
}
_NEVER_STATED = ("stiffness", "armature", "drive stiffness", "drive damping")
_PLACES = {  # the tags that stand for USD's attributes
    "physics:mass": ("inertial", "mass"),
    "physics:centerOfMass": ("inertial", "origin"),
    "physics:diagonalInertia": ("inertial", "inertia"),
    "physics:body0": ("parent",),
    "physics:localPos0": ("origin",),
    "physics:localRot0": ("axis",),
    "physics:lowerLimit": ("limit",),
}


class _Element:
    """An element of the XML that knows its line."""

    def __init__(self, tag: str, attributes: dict[str, str], source: Source) -> None:
        self.tag, self.attributes, self.source = tag, attributes, source
        self.children: list[_Element] = []

    def all(self, *tags: str) -> list[_Element]:
        return [child for child in self.children if child.tag in tags]

    def first(self, tag: str) -> _Element:
        """Return an empty element if there is none, whose values are then their defaults."""
        return next(iter(self.all(tag)), None) or _Element(tag, {}, self.source)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def required(self, name: str) -> str:
        if not self.get(name):
            raise self.error(f"has a <{self.tag}> without `{name}`", "Add it.")
        return self.get(name)

    def number(self, name: str, fallback: float = 0.0) -> float:
        return self.numbers(name, [fallback])[0]

    def numbers(self, name: str, fallback: Sequence[float]) -> Sequence[float]:
        """Expect as many as in `fallback`."""
        if not (words := self.get(name).split()):
            return fallback
        try:
            numbers = list(map(float, words))
        except ValueError:
            numbers = []
        is_sound = all(math.isfinite(n) or (self.tag == "limit" and math.isinf(n)) for n in numbers)
        if not is_sound or len(numbers) != len(fallback):
            written = f'{name}="{self.get(name)[:80]}"'
            if "${" in written or "$(" in written:
                raise self.unexpanded(written)
            cure = f"Write {count(len(fallback), 'number')} there, with points for decimals."
            raise self.error(f"has {written} in a <{self.tag}>", cure)
        return numbers

    def error(self, cause: str, cure: str) -> SourceError:
        return SourceError(self.source, cause, cure)

    def unexpanded(self, evidence: str) -> SourceError:
        return self.error(
            f"is xacro that has not been expanded: it has {evidence}",
            "Run `xacrodoc FILE -o robot.urdf`, and use the file that it writes. That needs no "
            "ROS: pip install xacrodoc",
        )


def read_urdf(data: bytes, file: str) -> SourceFile:
    """Only the joints at the top count, since transmissions name them too."""
    top = _parse(data, file)
    if top.tag != "robot":
        cure = "Name a URDF, which starts with <robot>, or an MJCF, which starts with <mujoco>."
        raise top.error(f"is no robot: its top element is <{top.tag}>", cure)
    _refuse_xacro(top)
    unread = list(_ignore_early_quaternions(top))[:1]
    links, elements = _by_name(top, "link"), _by_name(top, "joint")
    if not links:
        raise top.error("is no robot: it has no <link>", "Name the URDF that has the links.")
    world = "world" if "world" in links and not links["world"].all("inertial") else None
    poses = _poses(links, elements)
    bodies = {name: _body(link, poses[name]) for name, link in links.items() if name != world}
    joints = {
        name: _joint(element, elements, world)
        for name, element in elements.items()
        if element.get("type") != "floating"
    }
    hanging = {joint.child for joint in joints.values() if joint.parent != WORLD}
    bases = [name for name in bodies if name not in hanging]
    for base in () if world else bases:
        bodies[base] = bodies[base]._replace(unstated=[*bodies[base].unstated, "anchoring"])
    origins: dict[str, dict[str, Source]] = {}
    for name, element in (*links.items(), *elements.items()):  # a joint may have a link's name
        for attribute, tags in _PLACES.items():
            if element.all(tags[0]):
                found = functools.reduce(_Element.first, tags, element)
                origins.setdefault(name, {})[attribute] = found.source
    mechanism = Mechanism(
        bodies,
        joints,
        roots=[Root(base) for base in bases],
        format="URDF",
        robot_names=dict.fromkeys(bases, top.get("name")),
        origins=origins,
        gravity=(0.0, 0.0, -9.81),
        static_colliders=(),
    )
    return SourceFile(mechanism, unread)


def _parse(data: bytes, file: str) -> _Element:
    """ElementTree keeps no lines, and refuses the undeclared prefixes of old Gazebo tags."""
    parser = expat.ParserCreate()
    open_elements = [_Element("", {}, Source(file, ""))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = _Element(tag, attributes, Source(file, "", parser.CurrentLineNumber))
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(*_: object) -> NoReturn:
        at = Source(file, "", parser.CurrentLineNumber)
        cure = "Entities can expand without bound, so they are not read. Write the values out."
        raise SourceError(at, "declares an XML entity", cure)

    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse_entity
    parser.EndElementHandler = lambda _tag: open_elements.pop()
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        cause = f"is not well-formed XML: {expat.ErrorString(error.code)}"
        cure = (
            "Correct it there. XML allows no -- in a comment, and nothing before <?xml. If the "
            "line looks right, save the file as UTF-8."
        )
        raise SourceError(Source(file, "", error.lineno), cause, cure) from None
    except SourceError:
        raise
    except (LookupError, ValueError) as error:
        cause = f"declares an encoding that can't be read: {error}"
        cure = "Save it as UTF-8, and declare that."
        raise SourceError(Source(file, "", 1), cause, cure) from None
    return open_elements[0].children[0]


def _refuse_xacro(top: _Element) -> None:
    """Refuse a xacro tag only where it could stand for a link, a joint or one of their values."""
    links = top.all("link")
    masses = [link.first("inertial") if link.all("inertial") else link for link in links]
    for element in (child for each in (top, *masses, *top.all("joint")) for child in each.children):
        prefix, _, tag = element.tag.partition(":")
        if prefix == "xacro" and tag not in ("arg", "macro", "property"):  # those only define
            raise element.unexpanded(f"<{element.tag}>")


def _ignore_early_quaternions(top: _Element) -> Iterator[str]:
    """Before version 1.1 an origin has no quaternion, and ROS passes over one."""
    elements = [top] if top.get("version") in ("", "1.0") else []
    for element in elements:
        elements += element.children
        if element.attributes.pop("quat_xyzw", None):
            words = 'has a quat_xyzw, which ROS and we ignore unless <robot> has version="1.1"'
            yield sentence(element.source, words)


def _by_name(top: _Element, tag: str) -> dict[str, _Element]:
    elements: dict[str, _Element] = {}
    for element in top.all(tag):
        name = element.required("name")
        if "${" in name:
            raise element.unexpanded(f'name="{name}"')
        if elements.setdefault(name, element) is not element:
            raise element.error(f"has a second {tag} named {name}", "Rename one of the two.")
    return elements


def _end(joint: _Element, tag: str) -> str:
    return joint.first(tag).required("link")


def _poses(links: dict[str, _Element], joints: dict[str, _Element]) -> dict[str, Pose]:
    """Place each link with all joints at zero, and refuse what is no tree."""
    above: dict[str, _Element] = {}
    below: dict[str, list[str]] = {name: [] for name in links}
    for name, joint in joints.items():
        for end in ("parent", "child"):
            if (link := _end(joint, end)) not in links:
                cause = f"names {link} as the {end} of {name}, but has no such link"
                raise joint.first(end).error(cause, "Correct the name, or add the link.")
        if above.setdefault(link, joint) is not joint:
            cause = f"gives the link {link} a second parent, by the joint {name}"
            raise joint.error(cause, "A URDF is a tree: remove one of the two joints.")
        below[_end(joint, "parent")].append(link)
    poses = {name: Pose() for name in links if name not in above}
    queue = list(poses)
    for parent in queue:
        poses |= {child: poses[parent] @ _origin(above[child]) for child in below[parent]}
        queue += below[parent]
    if in_loop := next((name for name in links if name not in poses), None):
        cause = f"has a loop of joints at or above the link {in_loop}"
        raise above[in_loop].error(cause, "A URDF is a tree: remove one joint of the loop.")
    return poses


def _origin(element: _Element) -> Pose:
    origin = element.first("origin")
    if origin.get("quat_xyzw") and origin.get("rpy"):
        raise origin.error("has an <origin> with both rpy and quat_xyzw", "Remove one of them.")
    *vector, real = origin.numbers("quat_xyzw", (0.0, 0.0, 0.0, 1.0))
    turned = Pose(ORIGIN, normalised((real, *vector)) if any(vector) else Pose().rotation)
    for axis, angle in zip(AXES, origin.numbers("rpy", ORIGIN), strict=True):
        turned = Pose(ORIGIN, rotation_about(axis, angle)) @ turned
    return Pose(origin.numbers("xyz", ORIGIN), turned.rotation)


def _body(link: _Element, pose: Pose) -> Body:
    name, inertial, collisions = link.get("name"), link.first("inertial"), link.all("collision")
    mass = inertial.first("mass").number("value")
    inertia = inertial.first("inertia")
    moments = [inertia.number(key) for key in ("ixx", "iyy", "izz", "ixy", "ixz", "iyz")]
    unstated = [] if any(moments) else ["inertia"]
    if collisions and not mass:  # importers then compute it from the shapes
        unstated = ["mass", "centre", "inertia"]
    return Body(
        name,
        source=link.source,
        name=name,
        pose=pose,
        mass=Mass(),
        colliders=[
            _collider(each.get("name") or f"{name}/{index}", each, pose)
            for index, each in enumerate(collisions)
        ],
        masses={"": MassProperties(mass, ORIGIN, tensor(*moments)).placed(_origin(inertial))},
        unstated=unstated,
    )


def _collider(path: str, collision: _Element, body: Pose) -> Collider:
    for shape in collision.first("geometry").all("box", "sphere", "cylinder", "capsule"):
        # Shapes are not compared, so a bad one is no reason to refuse the file.
        with contextlib.suppress(SourceError):
            radius, length = shape.number("radius"), shape.number("length")
            halves = [radius, radius, radius if shape.tag == "sphere" else length / 2]
            if shape.tag == "box":
                halves = [size / 2 for size in shape.numbers("size", ORIGIN)]
            return make_collider(path, shape.tag, halves, _origin(collision), body)
    return make_collider(path, "mesh", UNKNOWN_SIZES, Pose(), body)


def _joint(element: _Element, joints: dict[str, _Element], world: str | None) -> Joint:
    name, written_type = element.get("name"), element.required("type")
    if not (kind := _KINDS.get(written_type)):
        cure = f"Use one of {', '.join(_KINDS)} or floating."
        raise element.error(f"gives the joint {name} the type {written_type}", cure)
    axis, limit = element.first("axis"), element.first("limit")
    direction, has_axis = axis.numbers("xyz", AXES[0]), kind in ("revolute", "prismatic")
    if has_axis and not any(direction):
        raise axis.error(f"gives the joint {name} an axis of no length", "Give it a direction.")
    limits = (-math.inf, math.inf)
    if written_type in ("revolute", "prismatic") and element.all("limit"):
        limits = limit.number("lower"), limit.number("upper")
    values = {}
    for quantity, (tag, key) in _VALUES.items() if has_axis else ():
        owner = element.first(tag)
        # CAD exporters write a bound of 0 where nobody filled one in.
        if owner.get(key) and (tag == "dynamics" or owner.number(key) > 0):
            values[quantity] = as_bound(owner.number(key)), owner.source
    parent, child = (_end(element, end) for end in ("parent", "child"))
    ends = (WORLD if parent == world else parent), (WORLD if child == world else child)
    frames, direction = (_origin(element), Pose()), direction if any(direction) else AXES[0]
    return make_joint(name, kind, ends, frames, element.source, direction, limits, values)._replace(
        mimics=[_mimic(mimic, joints) for mimic in element.all("mimic") if has_axis],
        unstated=[quantity for quantity in (*_VALUES, *_NEVER_STATED) if quantity not in values],
    )


def _mimic(mimic: _Element, joints: dict[str, _Element]) -> Mimic:
    if (leader := mimic.required("joint")) not in joints:
        raise mimic.error(f"has a <mimic> of {leader}, but no such joint", "Correct the name.")
    if joints[leader].get("type") == "floating":
        raise mimic.error(f"has a <mimic> of the floating joint {leader}", "Name another joint.")
    return Mimic(leader, mimic.number("multiplier", 1), mimic.number("offset"), mimic.source)
