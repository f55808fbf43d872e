"""Snapshots of format 1. They are compared on what they hold, until an update replaces them.

After the header, a line is a kind, a name and `key=value` fields, with those at their defaults left
out. `variant TAG` starts the lines that differ in that selection, where `no` marks what it lacks.
Numbers are in the stage's units. `format_1_reader.py` shows what each field means.

Stored files hold the results of exactly these formulas, so they must not change.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..model.checks import Cause
from ..model.stage import Extra, Stage
from ..text import printable
from .files import bad_line

_KINDS = ("stage", "missing", "body", "joint", "root")
_LENGTHS = ("pos", "pos0", "pos1", "com", "size", "centre", "mean", "colliderCom")
_ROTATIONS = ("rot", "rot0", "rot1", "axes")
_FINEST_LENGTH = 1e-4  # in metres
_DIGITS = 5
_SAME_NUMBER = 1.5e-4  # a little over the last of those digits
_SAME_ROTATION = 0.03  # in degrees; each of the three angles is rounded to 0.01
_ENDLESS = 1e15  # exporters write such forces for "no limit"

Subject = tuple[str, str]  # a line's kind and name
Fields = Mapping[str, str]  # a field at its default is left out
Lines = dict[Subject, Fields | None]  # None for what a variant lacks


class Snapshot(NamedTuple):
    authored: Lines
    variants: dict[str, Lines]  # what each changes

    @property
    def missing(self) -> list[str]:
        """The files that were missing, and waived, when it was written."""
        sections = [self.authored, *self.variants.values()]
        return [name for lines in sections for kind, name in lines if kind == "missing"]


class Line(NamedTuple):
    kind: str
    name: str
    path: str
    fields: Fields


class Readings(NamedTuple):
    """A stage as format 1 gives it. It saw a schema that another brings only if USD knew that."""

    meters_per_unit: float
    without_vendors_schemas: Sequence[Line]
    with_vendors_schemas: Sequence[Line] | None = None  # if that is different


READINGS = Extra("snapshots.format_1_reader:read", Readings)


def parse(lines: Sequence[str]) -> Snapshot:
    """`lines` are those after the header."""
    snapshot = Snapshot({}, {})
    section = snapshot.authored
    for number, line in enumerate(lines, 2):
        match list(map(unquote, words := line.split())):
            case []:
                pass
            case ["variant", tag] if tag not in snapshot.variants:
                section = snapshot.variants[tag] = {}
            case ["no", kind, name] if snapshot.variants and kind in _KINDS:
                section[kind, name] = None
            case [kind, name, *_] if kind in _KINDS and (kind, name) not in section:
                pairs = [word.split("=") for word in words[2:]]
                if any(len(pair) != 2 for pair in pairs):
                    raise bad_line(number, line)
                section[kind, name] = {unquote(key): unquote(text) for key, text in pairs}
            case _:
                raise bad_line(number, line)
    return snapshot


def changes(stored: Snapshot, tags: Sequence[str], stages: Mapping[str, Stage]) -> list[Cause]:
    """`tags` are those of the stored selections that were tried. The authored one has ""."""
    now = {tag: READINGS.of(stage) for tag, stage in stages.items()}
    writer = Writer(now[""].meters_per_unit)
    plain = {tag: each.without_vendors_schemas for tag, each in now.items()}
    installed = {tag: each.with_vendors_schemas or plain[tag] for tag, each in now.items()}
    return min((list(_changes(stored, tags, each, writer)) for each in (plain, installed)), key=len)


def _changes(
    stored: Snapshot, tags: Sequence[str], now: Mapping[str, Sequence[Line]], writer: Writer
) -> Iterator[Cause]:
    def differs(old: Fields | None, new: Fields | None) -> bool:
        if old is None or new is None:
            return old is not new
        return bool(writer.changed_fields(old, new))

    paths = {(each.kind, each.name): each.path for lines in now.values() for each in lines}
    fields = {tag: {(each.kind, each.name): each.fields for each in now[tag]} for tag in now}
    authored = fields[""]
    for tag in sorted({*tags, *now}):
        section, after = stored.variants.get(tag, {}), fields.get(tag, authored)
        before = {**stored.authored, **section}
        for subject in sorted({*before, *authored, *after}):
            (kind, name), old, new = subject, before.get(subject), after.get(subject)
            is_told = tag and subject not in section and not differs(authored.get(subject), new)
            if kind == "missing" or is_told or not differs(old, new):
                continue
            if old is None or new is None:
                what = "is new" if old is None else "is gone"
            else:
                what = "has changed: " + "; ".join(
                    f"{key} {old.get(key, 'none')} -> {new.get(key, 'none')}"
                    for key in writer.changed_fields(old, new)
                )
            who = "stage" if kind == "stage" else f"{kind} <{name}>"
            yield Cause(
                printable(f"The {who} with {tag} {what}" if tag else f"The {who} {what}"),
                rests_on="subtrees",
                involves=[paths.get(subject, name.partition("/...")[0])],
            )


class Writer:
    """How numbers are written, and when two of them are the same."""

    def __init__(self, meters_per_unit: float) -> None:
        is_valid = 0 < meters_per_unit < math.inf
        self._decimals = round(-math.log10(_FINEST_LENGTH / meters_per_unit)) if is_valid else 4

    def numbers(self, *values: float) -> str:
        """What is next to nothing, or tiny and a billionth of the largest, is rounding noise."""
        noise = max([1e-12, *(abs(value) * 1e-9 for value in values if math.isfinite(value))])
        noise = min(noise, 1e-6)
        return ",".join("0" if abs(value) < noise else f"{value:.{_DIGITS}g}" for value in values)

    def unless_zero(self, *values: float) -> str:
        text = self.numbers(*values)
        return text if text.strip("0,") else ""

    def unless_endless(self, value: float) -> str:
        return "" if value >= _ENDLESS else self.numbers(value)

    def lengths(self, values: Sequence[float]) -> str:
        return ",".join(f"{round(value, self._decimals) + 0.0:.12g}" for value in values)

    def offset(self, values: Sequence[float]) -> str:
        text = self.lengths(values)
        return "" if text == "0,0,0" else text

    def rotation(self, quaternion: Sequence[float]) -> str:
        """Write the angles of a rotateXYZ, which reviewers can picture."""
        angles = (round(angle, 2) + 0.0 for angle in _angles(quaternion))
        text = ",".join(f"{180 if angle == -180 else angle:g}" for angle in angles)
        return "" if text == "0,0,0" else text

    def changed_fields(self, old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
        """Rounding may fall either way, so numbers that differ in the last digit are the same."""
        keys = dict.fromkeys([*new, *old])
        return [key for key in keys if not self._is_same(key, old.get(key), new.get(key))]

    def _is_same(self, key: str, old: str | None, new: str | None) -> bool:
        if old == new:
            return True
        is_spatial = key in _ROTATIONS or (key in _LENGTHS and key not in ("com", "colliderCom"))
        default = "0,0,0" if is_spatial else "1,1,1" if key == "scale" else "absent"
        try:
            before, after = ([*map(float, (text or default).split(","))] for text in (old, new))
            pairs = list(zip(before, after, strict=True))
            if key in _ROTATIONS:
                return _degrees_between(before, after) <= _SAME_ROTATION
        except ValueError:  # not numbers, or not as many
            return False
        if key in _LENGTHS:
            return all(abs(a - b) <= 1.5 * 10**-self._decimals for a, b in pairs)
        return all(math.isclose(a, b, rel_tol=_SAME_NUMBER) for a, b in pairs)


def _angles(quaternion: Sequence[float]) -> list[float]:
    length = math.hypot(*quaternion) or 1
    w, x, y, z = (part / length for part in quaternion)
    sin_y = 2 * (w * y - z * x)
    sin_x, cos_x = 2 * (w * x + y * z), 1 - 2 * (x * x + y * y)  # both times the cosine of Y
    cos_y = math.hypot(sin_x, cos_x)
    if cos_y < 1e-4:  # X and Z turn about the same axis then, so give it all to X
        radians = [
            2 * math.atan2(x if w >= 0 else -x, abs(w)),
            math.copysign(math.pi / 2, sin_y),
            0,
        ]
    else:
        about_z = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        radians = [math.atan2(sin_x, cos_x), math.atan2(sin_y, cos_y), about_z]
    return list(map(math.degrees, radians))


def _quaternion(angles: Sequence[float]) -> list[float]:
    halves = [math.radians(angle) / 2 for angle in angles]
    (cx, cy, cz), (sx, sy, sz) = map(math.cos, halves), map(math.sin, halves)
    return [
        cx * cy * cz + sx * sy * sz,
        sx * cy * cz - cx * sy * sz,
        cx * sy * cz + sx * cy * sz,
        cx * cy * sz - sx * sy * cz,
    ]


def _degrees_between(one: Sequence[float], other: Sequence[float]) -> float:
    dot = abs(sum(a * b for a, b in zip(_quaternion(one), _quaternion(other), strict=True)))
    return math.degrees(2 * math.acos(min(dot, 1)))
