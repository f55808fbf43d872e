"""USD converts no units: not between files, and not from radians. The test `units` is for the
stage. A revolute joint gets a test of its own only if it looks wrong.

```diff
 def Xform "Arm" (prepend apiSchemas = ["PhysicsRigidBodyAPI"]) {}
 def PhysicsRevoluteJoint "Shoulder" {
     rel physics:body1 = </Robot/Arm>
-    float physics:lowerLimit = -1.5708
-    float physics:upperLimit = 1.5708
+    float physics:lowerLimit = -90
+    float physics:upperLimit = 90
 }
```

| Engine | Fails on |
|---|---|
| Any | No `metersPerUnit`, or one that is no length; a `kilogramsPerUnit` that is no mass |
| Any | A referenced file with bodies has other units or another up axis, and no transform for it |
| Any | Limits within ±6.3 degrees that are multiples of 5 degrees when read as radians |
| Newton | A `newton:damping`, which is per degree, equal to `mjc:damping`, which is per radian |
| Newton | A stage that is not in metres |

It warns of jointed bodies that together are under 1 cm or over 100 m across.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON, Engine
from ..model.mechanism import SHAPES, Mechanism, Units
from ..model.parts import Joint
from ..model.paths import Source
from ..model.stage import Extra
from ..text import printable, shown
from .rule import STRICT, Context, StageRule, size_in_words

FULL_TURN = 6.3  # in radians, as people round it
_ROUND_DEGREES = 5
_ROUNDING = {"abs_tol": 0.1, "rel_tol": 6e-4}  # in degrees: 1.57, 3.14 and 6.28 are that far off
_MOST_RESIZING = 8  # a prop may be resized as well, but ten times is another unit
_SMALLEST, _LARGEST = 0.01, 100  # of a mechanism, in metres
_SAME = 1e-4  # relative; a float's 0.01 is not a double's


class PlacedFile(NamedTuple):
    """A referenced file with bodies, whose units or up axis are not the stage's."""

    path: str  # the prim that brings it in
    file: str
    units: Units  # each is 0 or "" where it is not authored
    scales: Sequence[float]  # in the world: of that prim, and of one of the bodies
    is_tilted: bool  # that prim is turned away from the stage's up axis
    is_upside_down: bool  # the file's up axis points down the stage's
    source: Source | None


class Header(NamedTuple):
    """What the root layer says at its top, and the files that say otherwise."""

    file: str
    has_meters_per_unit: bool
    default_prim: str  # as authored, whether or not there is such a prim
    placed_files: Sequence[PlacedFile]


HEADER = Extra("rules.units_reader:read_header", Header)


def check(context: Context) -> Iterator[Check]:
    yield RULE.judge("", _stage_causes(context), warnings=_odd_sizes(context.mechanism))
    for joint in (joint for joint in context.mechanism.working_joints if joint.kind == "revolute"):
        if causes := [*_radians(context, joint), *_damping(context, joint)]:
            yield RULE.judge_joint(joint, causes)


def _stage_causes(context: Context) -> Iterator[Cause]:
    header, units = HEADER.of(context.stage), context.mechanism.units

    def cause(fault: str, advice: str, *harms: Engine) -> Cause:
        headline = f"{printable(header.file)} has {fault}"
        return Cause(headline, [advice], harms=harms, rests_on="a value")

    for fault in units.faults:
        yield cause(fault, "Set it to one unit in metres or kilograms, most often 1.")
    if not header.has_meters_per_unit:
        advice = (
            "USD then assumes centimetres, and PhysX scales gravity to match. If it is modelled in "
            "metres, set `metersPerUnit = 1` at the top of this file: that of a sublayer or a "
            "reference doesn't count."
        )
        yield cause("no metersPerUnit", advice)
    elif not units.faults:
        for placed in header.placed_files:
            file = f"{printable(placed.file)}, placed at {shown(placed.path)},"
            for theirs, ours, advice in _misfits(units, placed):
                headline = f"{file} has {theirs}, but the stage has {ours}"
                yield Cause(headline, [advice], at=placed.source, involves=[placed.path])
        if _differ(units.meters, 1):
            advice = "Newton supports only metres, and reads each unit as 1 m. Export it in metres."
            yield cause(f"a metersPerUnit of {units.meters:g}", advice, NEWTON)


def _odd_sizes(mechanism: Mechanism) -> Iterator[str]:
    for piece in mechanism.pieces if not mechanism.units.faults else ():
        box = mechanism.box_in_world(piece.parents) if len(piece.parents) > 1 else None
        if box and box.diagonal > 0 and not _SMALLEST <= box.diagonal <= _LARGEST:
            yield (
                f"The mechanism at {shown(piece.base)} is {size_in_words(box.diagonal)} across. If "
                "that is wrong, check its scales and the file's metersPerUnit."
            )


def _misfits(units: Units, placed: PlacedFile) -> Iterator[tuple[str, str, str]]:
    """Yield what the file has, what the stage has, and the advice."""
    meters, kilograms, up_axis = placed.units
    ratio, scale = meters / units.meters, placed.scales[0] or 1
    if ratio > 0 and _differ(ratio, 1) and not any(_converts(s, ratio) for s in placed.scales):
        times, size = (ratio / scale, "small") if scale < ratio else (scale / ratio, "large")
        advice = (
            f"In both engines its bodies are {times:g} times too {size}. Export it in the stage's "
            f"units, or scale that prim by {ratio:g}. If its metersPerUnit is wrong, correct that."
        )
        yield f"a metersPerUnit of {meters:g}", f"{units.meters:g}", advice
    if kilograms and _differ(kilograms, units.kilograms):
        advice = "Both engines read its masses in the stage's unit. Export it in that unit."
        yield f"a kilogramsPerUnit of {kilograms:g}", f"{units.kilograms:g}", advice
    if up_axis not in ("", units.up_axis) and (placed.is_upside_down or not placed.is_tilted):
        posture = "stands on its head" if placed.is_upside_down else "lies on its side"
        advice = (
            f"In both engines it {posture}. Give that prim a rotation of "
            f"{90 if up_axis == 'Y' else -90} degrees about X, or export it with the same axis."
        )
        yield f"the upAxis {printable(up_axis)}", printable(units.up_axis), advice


def _differ(one: float, other: float) -> bool:
    return not math.isclose(one, other, rel_tol=_SAME)


def _converts(scale: float, ratio: float) -> bool:
    """Tell whether a scale is like the one that converts the units, and more so than like none."""
    most = math.log(_MOST_RESIZING)
    return scale > 0 and abs(math.log(scale) - math.log(ratio)) < min(abs(math.log(scale)), most)


def _radians(context: Context, joint: Joint) -> Iterator[Cause]:
    low, high = limits = context.in_file_units(joint.axes[0], *joint.limits)
    if not (-FULL_TURN <= low < high <= FULL_TURN):
        return
    degrees = [_ROUND_DEGREES * round(math.degrees(end) / _ROUND_DEGREES) for end in limits]
    names, edits = joint.limit_names(joint.axes[0]), []
    for name, end, whole in zip(names, limits, degrees, strict=True):
        if not math.isclose(math.degrees(end), whole, **_ROUNDING) or (end and not whole):
            return
        edits += context.setting(joint, name, "float", float(whole)) if whole else []
    headline = f"The limits of {shown(joint.path)}, {low:g} and {high:g}, look like radians"
    advice = (
        f"USD's angles are in degrees, so in both engines it can turn by only {high - low:.3g} "
        f"degrees. Converted, they are {degrees[0]} and {degrees[1]}. Check its drive too."
    )
    fixes = [Fix("degrees", "convert its angles to degrees", edits, prims=[joint.path])]
    yield context.wrong_value(joint, names[0], headline, advice, kind="radians", fixes=fixes)


def _damping(context: Context, joint: Joint) -> Iterator[Cause]:
    name = "newton:damping"
    damping = context.mechanism.written(joint, name, 0.0)
    if damping and not _differ(damping, context.mechanism.written(joint, "mjc:damping", 0.0)):
        headline = f"{shown(joint.path)} has {damping:g} for both {name} and mjc:damping"
        advice = (
            "The first is per degree and the second per radian, so Newton damps the joint 57 times "
            f"too hard. Set {name} to {math.radians(damping):.6g}."
        )
        yield context.wrong_value(joint, name, headline, advice, kind="damping", harms=(NEWTON,))


RULE = StageRule(
    name="units", sets=STRICT, needs=(*SHAPES, HEADER.name), needs_bodies=True, check=check
)
