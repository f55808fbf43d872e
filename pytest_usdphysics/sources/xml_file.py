"""XML as elements that know their file and line."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NoReturn
from xml.parsers import expat

from ..files import open_layer, relative
from ..text import count, place, printable
from .blueprint import Place

MOST_BYTES = 20_000_000  # of a file, with all that it includes


class SourceError(ValueError):
    """A URDF or MJCF file can't be read."""

    def __init__(self, at: Place, cause: str, cure: str) -> None:
        """`cause` continues a sentence that starts with the file."""
        self.at, self.cure = at, cure
        self.headline = printable(f"{place(at.file, at.line)} {cause}")
        super().__init__(f"{self.headline}. {cure}")


class Element:
    __slots__ = ("attributes", "children", "place", "tag")

    def __init__(self, tag: str, attributes: dict[str, str], place: Place) -> None:
        self.tag, self.attributes, self.place = tag, attributes, place
        self.children: list[Element] = []

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def first(self, tag: str) -> Element:
        """Return an empty element if there is none, whose values are then their defaults."""
        return next(iter(self.all(tag)), None) or Element(tag, {}, self.place)

    def descendants(self) -> Iterator[Element]:
        stack = self.children[::-1]
        while stack:
            yield (element := stack.pop())
            stack += element.children[::-1]

    def get(self, name: str, fallback: str = "") -> str:
        return self.attributes.get(name, fallback)

    def required(self, name: str) -> str:
        if not self.get(name):
            raise self.error(f"has a <{self.tag}> without `{name}`", "Add it.")
        return self.get(name)

    def number(self, name: str, fallback: float) -> float:
        return self.numbers(name, [fallback])[0]

    def numbers(self, name: str, fallback: Sequence[float], least: int = 0) -> list[float]:
        """Expect as many as in `fallback`, or at `least` so many; the rest are the fallback's."""
        if not (words := self.get(name).split()):
            return list(fallback)
        try:
            numbers = list(map(float, words))
        except ValueError:
            numbers = []
        may_be_infinite = name in ("lower", "upper", "effort", "velocity") or "range" in name
        is_sound = all(math.isfinite(n) or (may_be_infinite and math.isinf(n)) for n in numbers)
        if not (is_sound and (least or len(fallback)) <= len(numbers) <= len(fallback)):
            written = f'{name}="{self.get(name)[:80]}"'
            if "${" in written or "$(" in written:
                raise self.unexpanded(written)
            cure = f"Write {count(len(fallback), 'number')} there, with points for decimals."
            raise self.error(f"has {written} in a <{self.tag}>", cure)
        return [*numbers, *fallback[len(numbers) :]]

    def error(self, cause: str, cure: str) -> SourceError:
        return SourceError(self.place, cause, cure)

    def unexpanded(self, evidence: str) -> SourceError:
        return self.error(
            f"is xacro that has not been expanded: it has {evidence}",
            "Run `xacro FILE -o robot.urdf`, and use the file that it writes.",
        )


class XmlFiles:
    """Reads one file and those that it includes, up to MOST_BYTES in all."""

    def __init__(self, root: str) -> None:
        self.root, self._bytes_left = root, MOST_BYTES

    def read(self, path: str) -> Element:
        name = relative(path, self.root)
        try:
            with open_layer(path) as file:
                data = file.read(self._bytes_left + 1)
        except FileNotFoundError:
            raise SourceError(Place(name), "does not exist", "Correct the path.") from None
        except OSError as error:
            cause = f"can't be read: {error.strerror}"
            raise SourceError(Place(name), cause, "Check the path and its permissions.") from None
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            cause = f"takes the source past the limit of {MOST_BYTES // 1_000_000} MB"
            raise SourceError(Place(name), cause, "Keep meshes in files of their own.")
        if data.startswith(b"version https://git-lfs"):
            raise SourceError(Place(name), "is a Git LFS pointer", "Run `git lfs pull`.")
        return _parse(data, name)


def _parse(data: bytes, name: str) -> Element:
    """ElementTree keeps no lines, and refuses the undeclared prefixes of old Gazebo tags."""
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, Place(name))]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, Place(name, parser.CurrentLineNumber))
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(*_: object) -> NoReturn:
        cure = "Entities can expand without bound, so they are not read. Write the values out."
        raise SourceError(Place(name, parser.CurrentLineNumber), "declares an XML entity", cure)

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
        raise SourceError(Place(name, error.lineno), cause, cure) from None
    except SourceError:
        raise
    except (LookupError, ValueError) as error:
        cause = f"declares an encoding that can't be read: {error}"
        raise SourceError(Place(name, 1), cause, "Save it as UTF-8, and declare that.") from None
    return open_elements[0].children[0]
