"""USD's values as the text of a description, which is the same however a file is saved."""

import functools
import hashlib
import json
from collections.abc import Iterator
from typing import Any

from pxr import Gf, Sdf, Usd

from ..usd.values import plain
from .description import numbers_text, rotation_text, rounded_text

_MOST_NUMBERS = 128  # a longer value is given by a digest
_MOST_CHARACTERS = 100  # and so is a longer string
_USUAL_TYPES = ("float", "float3", "quatf", "bool", "token")  # the others are named
_QUATERNIONS = (Gf.Quatf, Gf.Quatd, Gf.Quath)


def value_text(value: Any) -> str:
    if isinstance(value, float):
        return numbers_text([value])
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, _QUATERNIONS):
        return rotation_text(plain(value))
    if isinstance(value, Sdf.AssetPath):
        return value_text(value.path)
    if isinstance(value, str) or not hasattr(value, "__len__"):
        text = json.dumps(str(value))
        return text if len(text) <= _MOST_CHARACTERS else _digest(text, "a long text")
    items = [value[index] for index in range(len(value))]  # iterating over Gf's types is slow
    if all(isinstance(item, float) for item in items):
        return _shortened(numbers_text(items), len(items)) or "empty"
    return _shortened(", ".join(map(value_text, items)), len(items))


def default_text(attribute: Usd.Attribute, decimals: int | None = None) -> str:
    """Return the authored value, or "". With `decimals`, a position is rounded to them.

    USD's parser passes over a value of the wrong type, on to the weaker layers. So the strongest
    value of each type is given, as in "3 (double) over 2".
    """
    texts: dict[str, str] = {}
    for spec in attribute.GetPropertyStack():
        if not isinstance(spec, Sdf.AttributeSpec):
            continue
        try:
            value = spec.default
        except UnicodeDecodeError as error:
            value = error.object.decode("latin-1")
        if isinstance(value, Sdf.ValueBlock):
            break
        if value is not None and (note := _type_note(str(spec.typeName))) not in texts:
            if decimals is not None and isinstance(value, Gf.Vec3f | Gf.Vec3d):
                texts[note] = rounded_text(plain(value), decimals) + note
            else:
                texts[note] = value_text(value) + note
    return " over ".join(texts.values())


def animation_texts(attribute: Usd.Attribute) -> Iterator[tuple[str, str]]:
    """Yield how a value changes over time, with the ending of the key for that."""
    if times := attribute.GetTimeSamples():
        samples = (f"{time:.9g}: {value_text(attribute.Get(time))}" for time in times)
        yield ".timeSamples", _shortened("; ".join(samples), len(times))
    elif attribute.HasSpline():
        knots = attribute.GetSpline().GetKnots().values()
        samples = (f"{knot.GetTime():.9g}: {value_text(knot.GetValue())}" for knot in knots)
        yield ".spline", "; ".join(samples) or "empty"


@functools.lru_cache(maxsize=256)
def _type_note(type_name: str) -> str:
    """A point3f and a vector3f are both a float3 to whoever reads them."""
    found = Sdf.ValueTypeNames.Find(type_name)
    name = str(Sdf.GetValueTypeNameForValue(found.defaultValue)) if found.role else type_name
    return "" if name in _USUAL_TYPES else f" ({name})"


def _shortened(text: str, items: int) -> str:
    is_long = text.count(",") + text.count(";") >= _MOST_NUMBERS
    return _digest(text, f"{items} items") if is_long else text


def _digest(text: str, what: str) -> str:
    return f'{what} with the digest "{hashlib.sha256(text.encode()).hexdigest()[:12]}"'
