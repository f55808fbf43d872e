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
from collections.abc import Iterator

from ..model.checks import Cause, Check
from ..model.edits import Fix
from ..model.engines import NEWTON
from ..model.facts import Joint
from ..model.optional_facts import PlacedFile, bounds_of
from ..text import printable, shown
from .shared.context import Context
from .shared.frame_gaps import invalid_units
from .shared.rule import STRICT, StageRule

_FULL_TURN = 6.3  # in radians, as people round it
_ROUND_DEGREES = 5
_ROUNDING = {"abs_tol": 0.1, "rel_tol": 6e-4}  # in degrees: 1.57, 3.14 and 6.28 are that far off
_MOST_RESIZING = 8  # a prop may be resized as well, but ten times is another unit
_USUAL_SIZES = (0.01, 100)  # of a mechanism, in metres
_SAME = 1e-4  # relative; a float's 0.01 is not a double's


def check(context: Context) -> Iterator[Check]:
    yield RULE.judge("", _stage_causes(context), {}, {}, _odd_sizes(context))
    for joint in context.mechanism.working_joints:
        if joint.kind != "revolute":
            continue
        if causes := [*_radians(context, joint), *_damping(context, joint)]:
            yield RULE.judge(joint.path, causes, {"joint": joint}, {"joint": joint.path})


def _stage_causes(context: Context) -> Iterator[Cause]:
    units = context.stage.units
    if not 0 < units.kilograms_per_unit < math.inf:
        yield Cause(
            f"{printable(units.file)} has a kilogramsPerUnit of {units.kilograms_per_unit:g}, "
            "which is no mass",
            ["Set it to the mass of one unit in kilograms, most often 1, at the top of the file."],
            rests_on="a value",
        )
    elif not units.has_meters_per_unit:
        yield Cause(
            f"{printable(units.file)} has no metersPerUnit",
            [
                "USD then takes a unit for 1 cm, and PhysX scales gravity to match. If it is "
                "modelled in metres, set `metersPerUnit = 1` in this file's own metadata: that "
                "of a sublayer or a reference doesn't count."
            ],
            rests_on="a value",
        )
    elif invalid := invalid_units(context):
        yield from invalid
    else:
        for placed in units.placed_files:
            yield from _misfits(context, placed)
        if _differ(meters := context.stage.meters_per_unit, 1):
            yield Cause(
                f"{printable(units.file)} has a metersPerUnit of {meters:g}",
                ["Newton supports only metres, and takes each unit for one. Export it in metres."],
                harms=(NEWTON,),
                rests_on="a value",
            )


def _odd_sizes(context: Context) -> Iterator[str]:
    stage, mechanism = context.stage, context.mechanism
    pieces = {piece.base: piece for piece in map(mechanism.piece_of, mechanism.neighbours)}
    for base, piece in pieces.items():
        colliders = (collider for body in piece.parents for collider in stage.colliders[body])
        box = bounds_of(colliders, in_world=True)
        meters = math.hypot(*box.size) * stage.meters_per_unit if box else 0
        if meters > 0 and not _USUAL_SIZES[0] <= meters <= _USUAL_SIZES[1]:
            yield (
                f"The mechanism at {shown(base)} is {meters:.3g} m across. If it should not be, "
                f"check the metersPerUnit of {stage.meters_per_unit:g}, and its scales."
            )


def _misfits(context: Context, placed: PlacedFile) -> Iterator[Cause]:
    units, meters = context.stage.units, context.stage.meters_per_unit

    def cause(theirs: str, ours: str, advice: str) -> Cause:
        file = f"{printable(placed.file)}, placed at {shown(placed.path)},"
        headline = f"{file} has {theirs}, but the stage {ours}"
        return Cause(headline, [advice], at=placed.source, involves=[placed.path])

    ratio = placed.meters_per_unit / meters
    if ratio > 0 and _differ(ratio, 1) and not any(_converts(s, ratio) for s in placed.scales):
        scale = placed.scales[0] or 1
        size = f"{scale / ratio:g} times too large"
        if scale < ratio:
            size = f"{ratio / scale:g} times too small"
        yield cause(
            f"a metersPerUnit of {placed.meters_per_unit:g}",
            f"{meters:g}",
            f"In both engines its bodies are {size}. Export it in the stage's units, or scale that "
            f"prim by {ratio:g}. If its metersPerUnit is wrong, correct that.",
        )
    if placed.kilograms_per_unit and _differ(placed.kilograms_per_unit, units.kilograms_per_unit):
        yield cause(
            f"a kilogramsPerUnit of {placed.kilograms_per_unit:g}",
            f"{units.kilograms_per_unit:g}",
            "Both engines read its masses in the stage's unit. Export it in that unit.",
        )
    is_upright = placed.is_tilted and not placed.is_upside_down
    if placed.up_axis and placed.up_axis != units.up_axis and not is_upright:
        posture = "stands on its head" if placed.is_upside_down else "lies on its side"
        angle = 90 if placed.up_axis == "Y" else -90
        yield cause(
            f"the upAxis {printable(placed.up_axis)}",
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
    (limit,) = context.stage.motions[joint.path].limits.values()
    if not (-_FULL_TURN <= limit.low < limit.high <= _FULL_TURN):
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
        f"The limits of {shown(joint.path)}, {limit.low:g} and {limit.high:g}, look like radians",
        f"USD's angles are in degrees, so in both engines it can turn by only "
        f"{limit.high - limit.low:.3g} degrees. As radians they are {degrees[0]} and {degrees[1]}. "
        "Check its drive's target and gains too.",
        fixes=[Fix("degrees", "convert its angles to degrees", edits, prims=[joint.path])],
        rests_on="a value",
    )


def _damping(context: Context, joint: Joint) -> Iterator[Cause]:
    newton, mujoco = context.stage.units.dampings.get(joint.path, (0.0, 0.0))
    if newton and not _differ(newton, mujoco):
        yield context.bad_value(
            joint,
            "newton:damping",
            f"{shown(joint.path)} has {newton:g} for both newton:damping and mjc:damping",
            "The first is per degree and the second per radian, so Newton damps the joint 57 times "
            f"too hard. Set newton:damping to {math.radians(mujoco):.6g}.",
            harms=(NEWTON,),
            rests_on="a value",
        )


RULE = StageRule(
    name="units",
    one_test_per="stage, and revolute joint that looks wrong",
    sets=STRICT,
    needs=("units", "motions", "colliders"),
    needs_bodies=True,
    simready="UN.002, UN.004",
    check=check,
)
