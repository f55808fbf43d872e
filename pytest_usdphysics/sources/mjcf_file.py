"""What an MJCF element means once includes, default classes and compiler options are applied."""

from __future__ import annotations

import math
import os

import numpy as np

from ..files import absolute
from .geometry import AXES, Array, from_quaternion, pose, turn, turn_onto, unit
from .xml_file import Element, XmlFiles

_ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")


class MjcfFile:
    def __init__(self, top: Element, files: XmlFiles) -> None:
        _expand_includes(top, files)
        self.top = top
        self.compiler, self.option = self._merged("compiler"), self._merged("option")
        self.radians = 1.0 if self.compiler.get("angle") == "radian" else math.radians(1)
        self._classes = _default_classes(top)

    def section(self, tag: str) -> list[Element]:
        """Return what is in all the sections of one name."""
        return [child for section in self.top.all(tag) for child in section.children]

    def defaults(self, element: Element, inherited: str, *tags: str) -> list[Element]:
        """Return what the element's class and the classes above it say, the weakest first."""
        name = element.get("class", inherited or "main")
        if name not in self._classes:
            raise element.error(f"uses the class {name}, but doesn't define it", "Add a <default>.")
        return [each for each in self._classes[name] if each.tag in tags]

    def completed(self, element: Element, inherited: str) -> Element:
        """Return the element with the values of its class."""
        attributes: dict[str, str] = {}
        for layer in (*self.defaults(element, inherited, element.tag), element):
            if any(name in layer.attributes for name in _ORIENTATIONS[1:]):
                attributes = {k: v for k, v in attributes.items() if k not in _ORIENTATIONS}
            sizes = layer.get("size").split()
            sizes += attributes.get("size", "").split()[len(sizes) :]
            attributes |= {**layer.attributes, "size": " ".join(sizes)}
        return Element(element.tag, attributes, element.place)

    def range_of(self, element: Element, prefix: str = "") -> tuple[float, float]:
        low, high = element.numbers(f"{prefix}range", (0, 0))
        limited = element.get(f"{prefix}limited", "auto")
        is_limited = limited == "true" or (limited == "auto" and low < high)
        return (low, high) if is_limited else (-math.inf, math.inf)

    def placement(self, element: Element) -> Array:
        return pose(element.numbers("pos", (0, 0, 0)), self._rotation(element))

    def _rotation(self, element: Element) -> Array:
        if element.get("axisangle"):
            *axis, angle = element.numbers("axisangle", (0, 0, 1, 0))
            return turn(axis, angle * self.radians)
        if element.get("euler"):
            return self._euler(element.numbers("euler", (0, 0, 0)))
        if element.get("xyaxes"):
            x, y = np.reshape(element.numbers("xyaxes", (1, 0, 0, 0, 1, 0)), (2, 3))
            z = unit(np.cross(x, y))
            return np.column_stack([unit(x), np.cross(z, unit(x)), z])
        if element.get("zaxis"):
            return turn_onto(element.numbers("zaxis", (0, 0, 1)))
        return from_quaternion(element.numbers("quat", (1, 0, 0, 0)))

    def _euler(self, angles: list[float]) -> Array:
        """A small letter turns about the moving axis, and a capital about the fixed one."""
        sequence, rotation = self.compiler.get("eulerseq", "xyz"), AXES
        if len(sequence) != 3 or not set(sequence) <= set("xyzXYZ"):
            raise self.compiler.error(f'has eulerseq="{sequence}"', "Write three of x, y and z.")
        for letter, angle in zip(sequence, angles, strict=True):
            step = turn(AXES["xyz".index(letter.lower())], angle * self.radians)
            rotation = rotation @ step if letter.islower() else step @ rotation
        return rotation

    def _merged(self, tag: str) -> Element:
        attributes = {k: v for each in self.top.all(tag) for k, v in each.attributes.items()}
        return Element(tag, attributes, self.top.first(tag).place)


def _expand_includes(top: Element, files: XmlFiles) -> None:
    """MuJoCo takes each file once, which also rules out a cycle."""
    main = absolute(top.place.file, files.root)
    seen = {os.path.realpath(main)}

    def included(include: Element) -> list[Element]:
        name = include.required("file")
        beside = (main, absolute(include.place.file, files.root))
        paths = [absolute(name, os.path.dirname(each)) for each in beside]
        path = next(filter(os.path.exists, paths), "")
        if not path:
            raise include.error(f"includes {name}, which does not exist", "Correct the path.")
        if os.path.realpath(path) in seen:
            raise include.error(f"includes {name} a second time, or in a cycle", "Remove it.")
        seen.add(os.path.realpath(path))
        return files.read(path).children

    elements = [top]
    for element in elements:
        waiting, element.children = element.children[::-1], []
        while waiting:
            child = waiting.pop()
            if child.tag == "include":
                waiting += included(child)[::-1]
            else:
                element.children.append(child)
        elements += element.children


def _default_classes(top: Element) -> dict[str, list[Element]]:
    classes: dict[str, list[Element]] = {"main": []}
    queue = [(default, "main") for default in top.all("default")]
    for default, above in queue:
        name = default.get("class", "main")
        own = [child for child in default.children if child.tag != "default"]
        classes[name] = [*classes[above], *own]
        if default in top.children:  # the top class is the main one, whatever it is called
            classes["main"] = classes[name]
        queue += ((nested, name) for nested in default.all("default"))
    return classes
