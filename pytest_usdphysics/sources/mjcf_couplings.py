"""What MJCF says of joints outside its tree of bodies: actuators and equalities."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from ..model.robot_facts import Actuator
from ..text import place
from .actuators import actuated
from .blueprint import WORLD, Joint, Mimic, Stated
from .geometry import AXES, IDENTITY, Array, inverse, pose
from .mjcf_file import MjcfFile
from .xml_file import Element

_SERVOS = ("position", "velocity", "intvelocity")
_ACTUATORS = ("general", "motor", *_SERVOS)


def unread(element: Element, what: str) -> str:
    return f"{place(element.place.file, element.place.line)} has {what}, which is not read"


def with_actuators(file: MjcfFile, joints: dict[str, Joint]) -> Iterator[str]:
    """Give the joints their efforts and gains, and yield what is not read."""
    by_joint: dict[str, list[Element]] = {}
    for element in file.section("actuator"):
        name = element.get("joint") or element.get("jointinparent")
        if element.tag not in _ACTUATORS:
            yield unread(element, f"a <{element.tag}> actuator")
        elif name in joints:
            by_joint.setdefault(name, []).append(element)
            layers = (*file.defaults(element, "", *_ACTUATORS), element)
            if any(layer.get("dampratio") for layer in layers):
                yield unread(element, "an actuator's damping as a ratio")
        else:
            yield unread(element, "an actuator on a tendon, a site or a free body")
    for name, elements in by_joint.items():
        joint = joints[name]
        values = dict(joint.values)
        actuators = [_actuator(file, element) for element in elements]
        for kind, stated in actuated(actuators, elements[0].place).items():
            values[kind] = [min([stated, *values.get(kind, ())])]  # the joint may cap the effort
        joints[name] = joint._replace(values=values, unstated={*joint.unstated} - set(values))


def _actuator(file: MjcfFile, element: Element) -> Actuator:
    """A class has one default for all kinds of actuator, which each shortcut changes in turn."""
    gain, bias = 1.0, [0.0, 0.0, 0.0]
    attributes: dict[str, str] = {}
    for layer in (*file.defaults(element, "", *_ACTUATORS), element):
        attributes |= layer.attributes
        if layer.tag == "general":
            gain = layer.numbers("gainprm", [gain] + [0] * 9, least=1)[0]
            bias = layer.numbers("biasprm", bias + [0] * 7, least=1)[:3]
            continue
        attributes["biastype"] = "affine" if layer.tag in _SERVOS else "none"
        if layer.tag == "motor":
            gain = 1.0
        elif layer.tag == "velocity":
            gain = layer.number("kv", gain)
            bias = [0.0, 0.0, -gain]
        else:
            gain = layer.number("kp", gain)
            bias = [bias[0], -gain, -layer.number("kv", -bias[2])]
    merged = Element(element.tag, attributes, element.place)
    kinds = [merged.get(name, "none") for name in ("gaintype", "biastype", "dyntype")]
    return Actuator(
        gear=merged.numbers("gear", [1] + [0] * 5, least=1)[0],
        force=max(map(abs, file.range_of(merged, "force"))),
        control=max(map(abs, file.range_of(merged, "ctrl"))),
        gain=gain,
        bias=bias if kinds[1] == "affine" else (),
        is_direct=set(kinds) <= {"none", "fixed"},
        source=None,
    )


def joint_values(file: MjcfFile, joint: Element) -> dict[str, list[Stated]]:
    names = {"damping": "damping", "stiffness": "stiffness", "friction": "frictionloss"}
    numbers = {kind: joint.numbers(name, (0, 0, 0), least=1)[0] for kind, name in names.items()}
    numbers["armature"] = joint.number("armature", 0)
    numbers["effort"] = file.range_of(joint, "actuatorfrc")[1]
    return {kind: [Stated(n, joint.place)] for kind, n in numbers.items() if n != math.inf}


def with_equalities(
    file: MjcfFile,
    joints: dict[str, Joint],
    poses: Mapping[str, Array],
    sites: Mapping[str, tuple[str, Array]],
) -> Iterator[str]:
    """Add the mimics and the joints that close loops, and yield what is not read."""
    for number, written in enumerate(file.section("equality")):
        layers = (*file.defaults(written, "", "equality"), written)
        attributes = {key: value for each in layers for key, value in each.attributes.items()}
        element = Element(written.tag, attributes, written.place)
        if element.get("active") == "false":
            continue
        if element.tag in ("connect", "weld"):
            name = element.get("name", f"{element.tag}_{number}")
            joints[f"equality/{name}"] = _loop_joint(element, name, poses, sites)
        elif element.tag != "joint" or not element.get("joint2"):
            yield unread(element, f"a <{element.tag}> equality")
        elif any(element.numbers("polycoef", [0] * 5, least=1)[2:]):
            yield unread(element, "a <joint> equality that is not linear")
            follower = joints[_named(element, "joint1", joints)]
            joints[follower.path] = follower._replace(unstated={*follower.unstated, "mimic"})
        else:
            follower, leader = (joints[_named(element, f"joint{n}", joints)] for n in (1, 2))
            offset, multiplier, *_ = element.numbers("polycoef", (0, 1, 0, 0, 0), least=1)
            offset += follower.reference - multiplier * leader.reference
            mimic = Mimic(leader.path, multiplier, offset, element.place)
            joints[follower.path] = follower._replace(mimics=[mimic])


def _named(element: Element, attribute: str, known: Mapping[str, object]) -> str:
    if (name := element.required(attribute)) not in known:
        cause = f"names {name} as the {attribute} of a <{element.tag}>, but has no such element"
        raise element.error(cause, "Correct the name.")
    return name


def _loop_joint(
    element: Element, name: str, poses: Mapping[str, Array], sites: Mapping[str, tuple[str, Array]]
) -> Joint:
    if element.get("site1"):
        (child, on_child), (parent, on_parent) = (
            sites[_named(element, f"site{n}", sites)] for n in (1, 2)
        )
    else:
        child, parent = (
            WORLD if element.get(end, "world") == "world" else _named(element, end, poses)
            for end in ("body1", "body2")
        )
        on_child = pose(element.numbers("anchor", (0, 0, 0)))
        on_parent = inverse(poses.get(parent, IDENTITY)) @ poses.get(child, IDENTITY) @ on_child
    if parent == child:
        raise element.error(f"has a <{element.tag}> between a body and itself", "Remove it.")
    return Joint(
        path=f"equality/{name}",
        name=name,
        type="fixed" if element.tag == "weld" else "spherical",
        parent=parent,
        child=child,
        on_parent=on_parent,
        on_child=on_child,
        axis=AXES[0],
        places={"": element.place},
        is_excluded=True,
    )
