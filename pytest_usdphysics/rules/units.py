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

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON
from ..model.mechanism import SHAPES, Units
from ..model.parts import Joint
from ..model.paths import Source
from ..model.stage import Extra
from ..text import printable, shown
from .rule import STRICT, Context, StageRule

_FULL_TURN = 6.3  # in radians, as people round it
_ROUND_DEGREES = 5
_ROUNDING = {"abs_tol": 0.1, "rel_tol": 6e-4}  # in degrees: 1.57, 3.14 and 6.28 are that far off
_MOST_RESIZING = 8  # a prop may be resized as well, but ten times is another unit
_USUAL_SIZES = (0.01, 100)  # of a mechanism, in metres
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
    yield RULE.judge("", _stage_causes(context), {}, {}, _odd_sizes(context))
    for joint in context.mechanism.working_joints:
        if joint.kind != "revolute":
            continue
        if causes := [*_radians(context, joint), *_damping(context, joint)]:
            yield RULE.judge(joint.path, causes, {"joint": joint}, {"joint": joint.path})


def _stage_causes(context: Context) -> Iterator[Cause]:
    header, units = HEADER.of(context.stage), context.mechanism.units
    file = printable(header.file)
    for fault in units.faults:
        cure = (
            "Set it to the size of one unit in metres or kilograms, most often 1, at the top of "
            "the file."
        )
        yield Cause(f"{file} has {fault}", [cure], rests_on="a value")
    if not header.has_meters_per_unit:
        yield Cause(
            f"{file} has no metersPerUnit",
            [
                "USD then takes a unit for 1 cm, and PhysX scales gravity to match. If it is "
                "modelled in metres, set `metersPerUnit = 1` in this file's own metadata: that "
                "of a sublayer or a reference doesn't count."
            ],
            rests_on="a value",
        )
    elif not units.faults:
        for placed in header.placed_files:
            yield from _misfits(units, placed)
        if _differ(units.meters, 1):
            yield Cause(
                f"{file} has a metersPerUnit of {units.meters:g}",
                ["Newton supports only metres, and takes each unit for one. Export it in metres."],
                harms=(NEWTON,),
                rests_on="a value",
            )


def _odd_sizes(context: Context) -> Iterator[str]:
    mechanism = context.mechanism
    for piece in mechanism.pieces if not mechanism.units.faults else ():
        box = mechanism.box_in_world(piece.parents) if len(piece.parents) > 1 else None
        if box and box.diagonal > 0 and not _USUAL_SIZES[0] <= box.diagonal <= _USUAL_SIZES[1]:
            yield (
                f"The mechanism at {shown(piece.base)} is {box.diagonal:.3g} m across. If it "
                f"should not be, check the metersPerUnit of {mechanism.units.meters:g}, and its "
                "scales."
            )


def _misfits(units: Units, placed: PlacedFile) -> Iterator[Cause]:
    def cause(theirs: str, ours: str, advice: str) -> Cause:
        file = f"{printable(placed.file)}, placed at {shown(placed.path)},"
        headline = f"{file} has {theirs}, but the stage {ours}"
        return Cause(headline, [advice], at=placed.source, involves=[placed.path])

    ratio = placed.units.meters / units.meters
    if ratio > 0 and _differ(ratio, 1) and not any(_converts(s, ratio) for s in placed.scales):
        scale = placed.scales[0] or 1
        size = f"{scale / ratio:g} times too large"
        if scale < ratio:
            size = f"{ratio / scale:g} times too small"
        yield cause(
            f"a metersPerUnit of {placed.units.meters:g}",
            f"{units.meters:g}",
            f"In both engines its bodies are {size}. Export it in the stage's units, or scale that "
            f"prim by {ratio:g}. If its metersPerUnit is wrong, correct that.",
        )
    if placed.units.kilograms and _differ(placed.units.kilograms, units.kilograms):
        yield cause(
            f"a kilogramsPerUnit of {placed.units.kilograms:g}",
            f"{units.kilograms:g}",
            "Both engines read its masses in the stage's unit. Export it in that unit.",
        )
    is_upright = placed.is_tilted and not placed.is_upside_down
    if placed.units.up_axis and placed.units.up_axis != units.up_axis and not is_upright:
        posture = "stands on its head" if placed.is_upside_down else "lies on its side"
        angle = 90 if placed.units.up_axis == "Y" else -90
        yield cause(
            f"the upAxis {printable(placed.units.up_axis)}",
            printable(units.up_axis),
            f"In both engines it {posture}. Give that prim a rotation of {angle} degrees about X, "
            "or export the file with the stage's up axis.",
        )


def _differ(one: float, other: float) -> bool:
    return not math.isclose(one, other, rel_tol=_SAME)


def _converts(scale: float, ratio: float) -> bool:
    """Tell whether a scale is like the one that converts the units, and more so than like none."""
    most = math.log(_MOST_RESIZING)
    return scale > 0 and abs(math.log(scale) - math.log(ratio)) < min(abs(math.log(scale)), most)


def _radians(context: Context, joint: Joint) -> Iterator[Cause]:
    low, high = limit = context.limits(joint.axes[0])
    if not (-_FULL_TURN <= low < high <= _FULL_TURN):
        return
    degrees = [_ROUND_DEGREES * round(math.degrees(end) / _ROUND_DEGREES) for end in limit]
    for end, whole in zip(limit, degrees, strict=True):
        if not math.isclose(math.degrees(end), whole, **_ROUNDING) or (end and not whole):
            return
    edits = [
        edit
        for name, whole in zip(("lowerLimit", "upperLimit"), degrees, strict=True)
        if whole
        for edit in context.setting(joint, f"physics:{name}", "float", float(whole))
    ]
    yield context.bad_value(
        joint,
        "physics:lowerLimit",
        f"The limits of {shown(joint.path)}, {low:g} and {high:g}, look like radians",
        f"USD's angles are in degrees, so in both engines it can turn by only "
        f"{high - low:.3g} degrees. As radians they are {degrees[0]} and {degrees[1]}. "
        "Check its drive's target and gains too.",
        kind="radians",
        fixes=[Fix("degrees", "convert its angles to degrees", edits, prims=[joint.path])],
        rests_on="a value",
    )


def _damping(context: Context, joint: Joint) -> Iterator[Cause]:
    newton, mujoco = (
        context.mechanism.written(joint, f"{vendor}:damping", 0.0) for vendor in ("newton", "mjc")
    )
    if newton and not _differ(newton, mujoco):
        yield context.bad_value(
            joint,
            "newton:damping",
            f"{shown(joint.path)} has {newton:g} for both newton:damping and mjc:damping",
            "The first is per degree and the second per radian, so Newton damps the joint 57 times "
            f"too hard. Set newton:damping to {math.radians(mujoco):.6g}.",
            kind="damping per radian",
            harms=(NEWTON,),
            rests_on="a value",
        )


RULE = StageRule(
    name="units",
    one_test_per="stage, and revolute joint that looks wrong",
    sets=STRICT,
    needs=(*SHAPES, HEADER.name),
    needs_bodies=True,
    simready="UN.002, UN.004",
    check=check,
)
