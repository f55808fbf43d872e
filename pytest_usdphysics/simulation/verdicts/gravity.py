"""Under gravity, do the joints hold, do the parts stay on, and does the floor carry the asset?"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...model.rig import Collider
from ...text import shown
from ..figures import angle, figure, length
from ..groups import Groups
from ..motion import Motion, distance_between
from ..outcomes import Finding

MOST_OPENING, MOST_TWIST = 0.005, math.radians(15)
MOST_DRIFT = 0.05
MOST_SINKING = 0.1


def judge_gravity(motion: Motion, groups: Groups, floor: float) -> list[Finding]:
    """`floor` is its height. There is one if any group is standing."""
    fallen = [found for group in groups.standing for found in _sunk(motion, group, floor)]
    return [*_open_joints(motion), *_drifted(motion, groups.strays), *fallen]


def _open_joints(motion: Motion) -> Iterator[Finding]:
    last_quarter = slice(-max(motion.steps // 4, 1), None)  # a joint may give for a moment
    for joint in motion.rig.holding_joints:
        gaps, twists = motion.gaps(joint), motion.twists(joint)
        # Frames that missed as authored may be pulled together or left alone. Neither is a fault.
        openings = np.linalg.norm([gaps, gaps - gaps[0]], axis=-1).min(axis=0)
        opening = float(np.median(openings[last_quarter]))
        twist = float(np.median(twists[last_quarter]) - twists[0])
        if opening > MOST_OPENING:
            what = f"the joint {shown(joint.path)} opens by {length(opening)} under gravity"
        elif twist > MOST_TWIST:
            what = f"the joint {shown(joint.path)} is bent by {angle(twist)} under gravity"
        else:
            continue
        advice = (
            "Only the joints in an articulation's tree are rigid. Others stretch, most of all "
            "between a light body and a heavy one. Put it in an articulation that is switched on, "
            "or bring the masses closer together."
        )
        breaks = "It may have broken: check that its breakForce and breakTorque bear the weight."
        advices = [breaks, advice] if joint.can_break else [advice]
        yield Finding(what, [joint.path, *filter(None, joint.bodies)], advices)


def _drifted(motion: Motion, strays: dict[str, str]) -> Iterator[Finding]:
    for body, host in strays.items():
        seen_from_host = np.linalg.inv(motion.carried(host)) @ motion.tracks[body]
        drift = distance_between(seen_from_host, seen_from_host[0]).max()
        if drift > MOST_DRIFT:
            yield Finding(
                f"{shown(body)} comes {length(drift)} away from {shown(host)} "
                f"in {figure(motion.seconds)} s",
                [body, host],
                [
                    "No joint holds it. Add one, or remove its PhysicsRigidBodyAPI to make it part "
                    "of the body above. If it is meant to be loose, move it out of the other prim."
                ],
            )


def _sunk(motion: Motion, group: list[str], floor: float) -> Iterator[Finding]:
    members = set(group)
    colliders = [each for each in motion.rig.colliders if each.body in members]
    if not colliders:
        return
    bottoms, drops = zip(*(_bottom_and_drop(motion, each) for each in colliders), strict=True)
    # A robot that only slumps has some collider that has hardly dropped.
    if floor - min(bottoms) > MOST_SINKING and min(drops) > MOST_SINKING:
        lowest = colliders[int(np.argmin(bottoms))]
        if motion.recording.bodies[lowest.body].shapes:
            advice = "Check its collision groups and filters, and that it is not flat or open."
        else:
            advice = (
                "The engine made no shape of it. Use a Cube, Sphere, Capsule, Cylinder, Cone or "
                "Mesh, and give it a size above 0."
            )
        yield Finding(
            f"{shown(lowest.body)} falls through the floor: its collider {shown(lowest.path)} "
            f"ends {length(floor - min(bottoms))} below it",
            [lowest.body],
            [advice],
        )


def _bottom_and_drop(motion: Motion, collider: Collider) -> tuple[float, float]:
    """Return a height that some of the collider ends at or below, and how far its centre fell."""
    ends = motion.carried(collider.body)[[0, -1], motion.rig.up]
    before, after = (collider.corners @ row[:3] + row[3] for row in ends)
    # A shape touches every face of its box, so it reaches below each face's highest corner.
    faces = [after.take(side, axis).max() for axis in range(3) for side in range(2)]
    return float(min(after.mean(), *faces)), float(before.mean() - after.mean())
