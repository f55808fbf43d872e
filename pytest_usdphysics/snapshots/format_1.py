"""Snapshots of format 1. They are compared on what they hold, until an update replaces them.

After the header, a line is a kind, a name and `key=value` fields, with those at their defaults left
out. `variant TAG` starts the lines that differ in that selection, where `no` marks what it lacks.
`format_1_reader.py` shows what each field means.

A file's lines and a stage's both become described prims, and are then compared as format 2 is.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ..model.geometry import AXES, Pose, rotation_about
from ..model.stage import Extra
from .description import STAGE, DescribedPrim, Prims, paths_text, rotation_text
from .files import PrimChange, Snapshot, bad_line

_ROTATIONS = ("rot", "rot0", "rot1", "axes")
_KINDS = ("stage", "missing", "body", "joint", "root")
_ZERO, _NO_TURN = "0, 0, 0", "0 degrees"
# Spelt out, so that a value which is rounded to just beside its default is still the same.
_DEFAULTS = {
    "body": {"pos": _ZERO, "rot": _NO_TURN, "scale": "1, 1, 1", "axes": _NO_TURN}
    | dict.fromkeys(("size", "centre", "mean"), _ZERO),
    "joint": {"pos0": _ZERO, "rot0": _NO_TURN, "pos1": _ZERO, "rot1": _NO_TURN},
}

Fields = Mapping[str, str]
Lines = dict[tuple[str, str], Fields | None]  # by kind and name; None for what a variant lacks


class Readings(NamedTuple):
    """A stage as format 1 gives it. It saw a schema that another brings only if USD knew that."""

    without_vendors_schemas: Prims
    with_vendors_schemas: Prims


READINGS = Extra("snapshots.format_1_reader:read", Readings)


def described(lines: Lines) -> dict[str, DescribedPrim]:
    """A root may have the path of a body, so the stage lists the roots."""
    present = {subject: fields for subject, fields in lines.items() if fields is not None}
    roots = paths_text(sorted(name for kind, name in present if kind == "root"))
    present["stage", STAGE] = {**present.get(("stage", STAGE), {}), "roots": roots}
    prims = {}
    for (kind, name), fields in present.items():
        if kind in ("stage", "body", "joint"):
            given = {key: text for key, text in fields.items() if text}
            prims[name] = DescribedPrim(kind, _DEFAULTS.get(kind, {}) | given)
    return prims


def parse(lines: Sequence[str]) -> Snapshot:
    """`lines` are those after the header."""
    sections: dict[str, Lines] = {"": {}}  # by tag
    section = sections[""]
    for number, line in enumerate(lines, 2):
        match list(map(unquote, words := line.split())):
            case []:
                pass
            case ["variant", tag] if tag not in sections:
                section = sections[tag] = {}
            case ["no", kind, name] if len(sections) > 1 and kind in _KINDS:
                section[kind, name] = None
            case [kind, name, *_] if kind in _KINDS and (kind, name) not in section:
                try:
                    section[kind, name] = dict(map(_field, words[2:]))
                except ValueError:
                    raise bad_line(number, line) from None
            case _:
                raise bad_line(number, line)
    missing = [name for each in sections.values() for kind, name in each if kind == "missing"]
    own = sections.pop("")
    authored = described(own)
    variants = {tag: _instead(authored, described(own | each)) for tag, each in sections.items()}
    return Snapshot((), authored, variants, missing, is_format_1=True)


def _field(word: str) -> tuple[str, str]:
    key, text = map(unquote, word.split("="))
    if key not in _ROTATIONS:
        return key, text.replace(",", ", ")
    turn = Pose()
    for axis, angle in zip(AXES, text.split(","), strict=True):  # those of a rotateXYZ
        turn = Pose(rotation=rotation_about(axis, math.radians(float(angle)))) @ turn
    return key, rotation_text(turn.rotation)


def _instead(authored: Prims, variant: Prims) -> Mapping[str, PrimChange]:
    """Return the changes that put all of a variant's prims in the place of the authored ones."""
    changes = dict.fromkeys(authored, PrimChange(""))
    for path, prim in variant.items():
        removed = dict.fromkeys(authored[path].values if path in authored else ())
        changes[path] = PrimChange(prim.role, {**removed, **prim.values})
    return changes
