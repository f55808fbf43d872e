"""Does each driven joint follow a small command, and each follower its leader?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...model.rig import Axis
from ..commands import due, leader_of, within_limits
from ..drive_model import carried_inertia, predicted_share
from ..figures import figure, named, travel
from ..motion import Motion
from ..outcomes import Finding

# These three are shares of a step.
LEAST_PREDICTED = 0.7  # a weaker drive is not judged
LEAST_REACHED = 0.5
LEAST_LED = 0.25  # a follower is judged once its leader has come this far
LEAST_FOLLOWED, MOST_FOLLOWED = 0.5, 2.0  # as shares of the follower's due


def can_judge(motion: Motion, axis: Axis, step: float) -> bool:
    """Tell whether a drive's own figures promise most of the step, with nothing to oppose it."""
    rig = motion.rig
    has_opponent = any(
        other.has_gains and other.turns != axis.turns and leader_of(rig, other) == axis
        for other in rig.axes
    )
    inertia = None if axis.is_coupled or has_opponent else carried_inertia(motion, axis)
    return (
        inertia is not None and predicted_share(axis, step, inertia, motion.rate) >= LEAST_PREDICTED
    )


def reached(motion: Motion, axis: Axis, step: float) -> float:
    """Return the largest share of its step that an axis covered at any moment."""
    start = within_limits(axis, motion.start(axis))
    return float(((motion.positions(axis) - start) / step).max())


def fell_short(motion: Motion, axis: Axis, step: float, share: float) -> Finding:
    return Finding(
        f"the drive of {named(axis)} moves it only {travel(axis, max(share, 0) * abs(step))} of "
        f"the {travel(axis, abs(step))} that it is asked for",
        [axis.joint],
        [f"Its gains should do that within {figure(motion.seconds)} s. {_why_stuck(motion, axis)}"],
        wants_clues=True,
    )


def followed(motion: Motion, steps: Mapping[Axis, float]) -> dict[Axis, tuple[float, float]]:
    """Return how far each follower moved, and how far it should have, where that can be told."""

    def moved(axis: Axis) -> float:
        return float(motion.positions(axis)[-1] - within_limits(axis, motion.start(axis)))

    found = {}
    for axis in motion.rig.axes:
        leader = leader_of(motion.rig, axis)
        if not (leader and axis.leader and due(motion.rig, axis, steps)):
            continue
        if moved(leader) / due(motion.rig, leader, steps) > LEAST_LED:
            found[axis] = moved(axis), moved(leader) * axis.leader.ratio
    return found


def judge_followers(followers: Mapping[Axis, tuple[float, float]]) -> Iterator[Finding]:
    for axis, (moved, expected) in followers.items():
        assert axis.leader
        if not LEAST_FOLLOWED <= moved / expected <= MOST_FOLLOWED:
            yield Finding(
                f"the follower {named(axis)} moves {travel(axis, moved)}, where its leader's "
                f"motion calls for {travel(axis, expected)}",
                [axis.joint, axis.leader.joint],
                [
                    "Check that its limits leave room in that direction, that both joints are in "
                    "one articulation, and the sign: PhysX's gearing is the negative of Newton's "
                    "coefficient."
                ],
                wants_clues=True,
            )


def _why_stuck(motion: Motion, axis: Axis) -> str:
    assert axis.drive
    joint = motion.rig.joint_at[axis.joint]
    if axis.drive.max_force <= 0:
        return "But its maxForce is not above 0. Give it the actuator's force, or remove the value."
    if axis.speed_limit <= 0:
        return "But its speed limit is not above 0. Give it the actuator's speed, or remove it."
    if axis.turns and axis.speed_limit < 0.2:  # too slow for half a step
        limit = travel(axis, axis.speed_limit)
        return f"But its speed limit is {limit} a second. Was that meant in radians?"
    if joint.type_name == "PhysicsSphericalJoint":
        return "But engines ignore a drive on a spherical joint. Use a PhysicsJoint with limits."
    return (
        "Something holds it: a collider in the way, a mimic joint that disagrees with it, or an "
        "engine that has welded it, as may happen to a joint to the world, to an axis without "
        "PhysicsLimitAPI, or with a huge damping."
    )
