"""The verdicts on single joints: `drives`, `hold` and `range`.

Where one can't be made reliably, it gives the reason as a string in place of a finding.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..model.attributes import EFFORT
from ..model.parts import WORLD, Axis
from ..text import shown, some
from .motion import Array, Motion
from .outcomes import Amount, Contact, Finding, effort, figure, inertia, named, travel
from .specimen import SECONDS, Specimen, within_limits

# These four are shares of a step of `drives`.
LEAST_PREDICTED = 0.7  # a weaker drive is not judged
LEAST_REACHED = 0.5
LEAST_LED = 0.25  # a follower is judged once its leader has come this far
LEAST_FOLLOWED, MOST_FOLLOWED = 0.5, 2.0  # as shares of the follower's due
LEAST_SPEED_LIMIT = 0.2  # radians a second. A lower one is too slow for half a step
FULL_SPEED = 100  # times the speed of a step, which a wheel may be asked for in use

HOLD_SECONDS = 2.0
MOST_SAG = Amount(15, 0.025)
MOST_SWING = Amount(5, 0.01)
LEAST_GIVE = Amount(2.5, 0.005)  # a stiffness that gives this much under the load explains a sag
LEAST_SHARE_OF_FORCE = 0.8  # and so does a load that takes this much of the drive's force

ENOUGH_TRAVEL = Amount(60, 0.5)  # or half of the range
LEAST_IN_LOOP = Amount(5, 0.005)  # a closed loop that allows less is locked
LEAST_TRAVEL = Amount(1, 0.001)  # a joint that moves less is frozen, and its drive limp

_HUGE = 1e20  # stands for an infinite gain, with which nothing can be computed


# drives: does each driven joint follow a small command, and each follower its leader?


def is_tied(specimen: Specimen, axis: Axis) -> bool:
    """Tell whether a loop, a gear, a tendon or another drive has a say in how an axis moves."""
    followers = specimen.followers(axis)
    has_opponent = any(other.has_gains and other.turns != axis.turns for other in followers)
    return axis.is_coupled or has_opponent or is_in_linkage(specimen, axis)


def is_in_linkage(specimen: Specimen, axis: Axis) -> bool:
    """Tell whether an axis is in a closed loop that may well move."""
    return axis.joint in specimen.looped and not _is_welded_shut(specimen, axis)


def _is_welded_shut(specimen: Specimen, axis: Axis) -> bool:
    """Fixed joints between its two bodies make a loop too, but one that can't move at all."""
    joint = specimen.joints[axis.joint]
    return specimen.welds.of(joint.parent) == specimen.welds.of(joint.child)


def predicted_share(specimen: Specimen, axis: Axis, step: float, mass: float, rate: float) -> float:
    """Return the share of a step that a drive should cover in one run, if nothing else moved."""
    drive, engine, goal, dt = specimen.drive(axis), specimen.engine, abs(step), 1 / rate
    per_gain = mass if drive.is_acceleration else 1
    stiffness = min(max(drive.stiffness, 0), _HUGE) * per_gain
    damping = min(max(drive.damping, 0), _HUGE) * per_gain
    friction, spring = specimen.friction(axis), axis.value("stiffness", engine)
    wanted_speed = 0 if stiffness else goal / SECONDS
    # A limit of 0 is a mistake to catch, and so is that of a hinge that can't turn 10 degrees in
    # a run: it was meant in radians. A slow slider is common.
    max_force = drive.max_force if drive.max_force > 0 else math.inf
    speed_limit = axis.value("velocity limit", engine)
    max_speed = speed_limit if speed_limit > 0 and not axis.turns else math.inf
    resistance = mass + dt * max(axis.value("damping", engine), 0)
    position = speed = 0.0
    for _ in range(math.ceil(SECONDS * rate)):
        # An implicit step: the drive's force depends on the speed at the step's end.
        momentum = mass * speed - dt * (friction + spring * position)
        pull = stiffness * (goal - position) + damping * wanted_speed
        unlimited = (momentum + dt * pull) / (resistance + dt * damping + dt**2 * stiffness)
        at_max_force = (momentum + dt * max_force) / resistance
        speed = max(min(unlimited, at_max_force, max_speed), 0)
        position += dt * speed
        if position >= goal:
            return 1.0
    return position / goal


def is_weak(motion: Motion, axis: Axis, step: float) -> bool:
    """Tell whether a drive's own figures promise too little of a step to judge it by that."""
    mass = motion.inertia_with_armature(axis)
    return predicted_share(motion.specimen, axis, step, mass, motion.rate) < LEAST_PREDICTED


def is_throttled(specimen: Specimen, axis: Axis) -> bool:
    return axis.turns and axis.value("velocity limit", specimen.engine) < LEAST_SPEED_LIMIT


def reached(motion: Motion, axis: Axis, step: float) -> float:
    """Return the largest share of its step that an axis covered at any moment."""
    start = within_limits(axis, motion.start(axis))
    return float(((motion.positions(axis) - start) / step).max())


def fell_short(motion: Motion, axis: Axis, step: float) -> Finding:
    specimen, moved = motion.specimen, max(reached(motion, axis, step), 0) * abs(step)
    what = (
        f"the drive of {named(axis)} moves it only {travel(axis, moved)} of the "
        f"{travel(axis, abs(step))} that it is asked for"
    )
    speed_limit, contacts = axis.value("velocity limit", specimen.engine), blockers(motion, axis)
    if specimen.drive(axis).max_force <= 0:
        why = "But its maxForce is not above 0. Give it the actuator's force, or remove the value."
    elif speed_limit <= 0:
        why = "But its speed limit is not above 0. Give it the actuator's speed, or remove it."
    elif is_throttled(specimen, axis):
        limit = travel(axis, speed_limit)
        why = f"But its speed limit is {limit} a second. Was that meant in radians?"
    elif specimen.joints[axis.joint].kind == "spherical":
        why = "But engines ignore a drive on a spherical joint. Use a PhysicsJoint with limits."
    else:
        why = f"But {_touching(contacts[0])}." if contacts else _why_frozen(specimen, axis)
        advice = f"Its gains should do that within {SECONDS} s. {why}"
        return Finding(what, [axis.joint], [advice], tries_cures=True, contacts=contacts)
    return Finding(what, [axis.joint], [f"Its gains should do that within {SECONDS} s. {why}"])


def followed(motion: Motion, steps: Mapping[Axis, float]) -> dict[Axis, tuple[float, float]]:
    """Return how far each follower moved, and how far it should have, where that can be told."""

    def moved(axis: Axis) -> float:
        return float(motion.positions(axis)[-1] - within_limits(axis, motion.start(axis)))

    specimen = motion.specimen
    return {
        axis: (moved(axis), moved(leader) * ratio)
        for axis, (leader, ratio) in specimen.leaders.items()
        if specimen.due(axis, steps) and moved(leader) / specimen.due(leader, steps) > LEAST_LED
    }


def judge_followers(motion: Motion, steps: Mapping[Axis, float]) -> Iterator[Finding]:
    for axis, (moved, expected) in followed(motion, steps).items():
        if not LEAST_FOLLOWED <= moved / expected <= MOST_FOLLOWED:
            yield Finding(
                f"the follower {named(axis)} moves {travel(axis, moved)}, where its leader's "
                f"motion calls for {travel(axis, expected)}",
                [axis.joint, motion.specimen.leaders[axis][0].joint],
                [_why_not_led(motion, axis, expected)],
                tries_cures=True,
            )


def _why_not_led(motion: Motion, axis: Axis, due: float) -> str:
    goal, joint = motion.start(axis) + due, motion.specimen.joints[axis.joint]
    if goal != within_limits(axis, goal):
        return "Its limits leave no room in that direction. Check them, and the coupling's sign."
    if len({mimic.multiplier for mimic in joint.mimics}) > 1:
        return "Its couplings disagree. PhysX's gearing is the negative of Newton's coefficient."
    return f"The engine does not hold it to its {joint.mimics[0].schema}."


# hold: can each position drive hold its links against gravity?


def sags(motion: Motion, axis: Axis) -> Array:
    """Return how far an axis is from its target after each step."""
    target, _ = motion.setup.targets[axis]
    return motion.positions(axis) - target


def sag_and_swing(sags: Array) -> tuple[float, float]:
    """Return the mean of a run's second half, and the spread of its last quarter."""
    return abs(float(sags[len(sags) // 2 :].mean())), float(np.ptp(sags[len(sags) * 3 // 4 :]))


def has_fallen_to_limit(motion: Motion, axis: Axis) -> bool:
    """In a narrow range, a limit catches a joint before it has sagged far."""
    end = motion.positions(axis)[-1]
    is_at_limit = min(end - axis.low, axis.high - end) < LEAST_TRAVEL.on(axis)
    return bool(is_at_limit and abs(sags(motion, axis)[-1]) > LEAST_GIVE.on(axis))


def may_not_hold(motion: Motion, axis: Axis) -> bool:
    sag, swing = sag_and_swing(sags(motion, axis))
    is_off = sag > MOST_SAG.on(axis) or swing > MOST_SWING.on(axis)
    return is_off or has_fallen_to_limit(motion, axis)


def will_hold(motion: Motion, axis: Axis) -> bool:
    """Tell whether an axis has settled: it would hold even if its drift kept speeding up."""
    late = sags(motion, axis)[motion.steps // 2 :]
    drift = float(np.ptp(late)) * (HOLD_SECONDS / motion.seconds) ** 2
    return drift < MOST_SWING.on(axis) and abs(late[-1]) + drift < MOST_SAG.on(axis)


def judge_hold(motion: Motion, weightless: Motion, axis: Axis) -> Finding | str | None:
    """Judge what gravity adds to the motion, as the same run without gravity shows it."""
    specimen, drive = motion.specimen, motion.specimen.drive(axis)
    sag, swing = sag_and_swing(sags(motion, axis) - sags(weightless, axis))
    load = _most_load(motion, axis)
    stiffness = drive.stiffness * (motion.inertia(axis) if drive.is_acceleration else 1)
    is_limp = load > MOST_SAG.on(axis) * stiffness
    would_fall_on = (is_limp or load > drive.max_force) and has_fallen_to_limit(motion, axis)
    if sag > MOST_SAG.on(axis):
        does = f"sags {travel(axis, sag)}"
    elif swing > MOST_SWING.on(axis):
        does = f"keeps swinging by {travel(axis, swing)}"
    elif sag > LEAST_GIVE.on(axis) and would_fall_on:
        does = f"falls {travel(axis, sag)} to its limit"
    else:
        return None
    if math.isinf(drive.max_force):
        spring = "but its drive may be meant as a spring. Give it a maxForce to have it judged"
        return f"{named(axis)} {does}, {spring}"
    if is_tied(specimen, axis):
        return f"{named(axis)} {does}, but it shares its load with other joints"

    whys = []
    if load >= LEAST_SHARE_OF_FORCE * drive.max_force:
        needed = 2 * load / specimen.mechanism.units.factor(EFFORT, turns=axis.turns)
        whys.append(
            f"Its drive may give only {effort(axis, drive.max_force)}. For twice the load, raise "
            f"{_force_limit(specimen, axis)} to {_rounded(needed)}."
        )
    if is_limp or (not whys and load >= LEAST_GIVE.on(axis) * stiffness):
        attribute = f"drive:{axis.name}:physics:stiffness"
        written = specimen.mechanism.written(specimen.joints[axis.joint], attribute, 0.0)
        needed = written * load / LEAST_GIVE.on(axis) / stiffness
        whys.append(
            f"The stiffness of its drive, {figure(written)}, balances that only "
            f"{travel(axis, load / stiffness)} from the target. To stay within "
            f"{travel(axis, LEAST_GIVE.on(axis))}, raise its {attribute} to {_rounded(needed)}, "
            "and its damping with it."
        )
    if not whys:
        return f"{named(axis)} {does}, but the load of gravity doesn't explain that"
    target, _ = motion.setup.targets[axis]
    loads = f"Gravity loads it with {effort(axis, load)}."
    return Finding(
        f"{named(axis)} {does} under gravity, when its drive should hold it at "
        f"{travel(axis, target)}",
        [axis.joint, specimen.child(axis)],
        [" ".join([loads, *whys]), "Or else check the links' masses."],
    )


def _rounded(number: float) -> str:
    return f"{float(f'{number:.3g}'):g}"


def _force_limit(specimen: Specimen, axis: Axis) -> str:
    """Name what sets the lowest limit to a drive's force."""
    lowest = min(axis.stated("effort", specimen.engine), key=lambda each: each.number, default=None)
    name = lowest.attribute if lowest else f"drive:{axis.name}:physics:maxForce"
    return f"its {name.removesuffix(':max')}" if name else "the force range of its actuator"


def _most_load(motion: Motion, axis: Axis) -> float:
    """The load changes as the links sink, so take the most at the start and a few later moments."""
    carriers = {axis: 1.0, **motion.specimen.followers(axis)}
    return max(
        abs(sum(ratio * motion.load(each, step) for each, ratio in carriers.items()))
        for step in (0, *range(motion.steps, motion.steps // 2, -max(motion.steps // 8, 1)))
    )


# range: does each joint move over its range, and each weak drive at all?


class Sweep(NamedTuple):
    """How far a joint got in one try, of one run or of one in each direction."""

    low: float
    high: float
    contacts: Sequence[Contact] = ()  # that stopped it

    def further(self, motion: Motion, axis: Axis, goal: float) -> Sweep:
        """Add a run, in which the axis was driven to `goal`."""
        positions = motion.positions(axis).clip(axis.low, axis.high)
        is_stopped = abs(positions[-1] - goal) > 2 * LEAST_TRAVEL.on(axis)
        return Sweep(
            min(self.low, float(positions.min())),
            max(self.high, float(positions.max())),
            [*self.contacts, *(blockers(motion, axis) if is_stopped else ())],
        )

    @property
    def covered(self) -> float:
        return self.high - self.low

    def is_enough(self, axis: Axis) -> bool:
        if axis.is_endless:  # it is swept only to see if its loop is locked
            return self.covered >= LEAST_IN_LOOP.on(axis)
        # From the middle, a joint that reaches one limit has covered half, but for rounding.
        return self.covered >= min(0.49 * (axis.high - axis.low), ENOUGH_TRAVEL.on(axis))


def blockers(motion: Motion, axis: Axis) -> list[Contact]:
    """Return the contacts at the end of a run that can stop an axis or its followers."""
    specimen = motion.specimen
    moving = [axis, *specimen.followers(axis)]
    if axis.joint in specimen.looped:
        moving += [other for other in specimen.axes if other.joint in specimen.looped]
    sides = [set(specimen.side(each)) for each in moving]
    return [
        contact
        for contact in motion.last_contacts
        for one, other in [map(specimen.body_of, (contact.first, contact.second))]
        if any((one in side) != (other in side) for side in sides)
    ]


def judge_sweep(specimen: Specimen, axis: Axis, best: Sweep) -> Finding | str:
    """Judge a joint that did not cover enough of its range, even in its best try."""
    only = f"only between {travel(axis, best.low)} and {travel(axis, best.high)}"
    moves = f"moves {only}" if best.covered >= LEAST_TRAVEL.on(axis) else "does not move"
    though = f"its limits are {travel(axis, axis.low)} and {travel(axis, axis.high)}"
    if axis.is_endless:
        though = "it has a drive, and no limit in its way"
    what = f"{named(axis)} {moves}, though {though}"
    if best.contacts:
        own = {*specimen.side(axis), *_near_ancestors(specimen, axis)}
        for contact in best.contacts:
            if not {specimen.body_of(contact.first), specimen.body_of(contact.second)} <= own:
                return f"{what}; but that may be meant, as {_touching(contact)}"
        contacts = list({contact[1:]: contact for contact in best.contacts}.values())
        advice = f"It is stopped where {some([*map(_touching, contacts)], 3)}."
        return Finding(what, [axis.joint], [advice], tries_cures=True, contacts=contacts)
    if not axis.has_gains:
        return f"{what}; but it has no drive, and nothing touches it"
    if axis.joint in specimen.looped and best.covered >= LEAST_IN_LOOP.on(axis):
        return f"{what}; but that may be all that its closed loop allows"
    return Finding(what, [axis.joint], [_why_frozen(specimen, axis)])


def _near_ancestors(specimen: Specimen, axis: Axis) -> set[str]:
    """Return the links within two moving joints above an axis, and those welded to them."""
    found: set[str] = set()
    body = specimen.tree.parent(specimen.child(axis))
    for _ in range(2):
        welded = specimen.mechanism.welded_to(body).parents if body else {}
        found.update(welded)
        while body and body in welded:
            body = specimen.tree.parent(body)
    return found


def _touching(contact: Contact) -> str:
    return f"{shown(contact.first)} touches {shown(contact.second)}"


def _why_frozen(specimen: Specimen, axis: Axis) -> str:
    """Say what the file shows of a joint that stops with nothing in its way."""
    joint = specimen.joints[axis.joint]
    if idle := [end.idle_body for end in joint.ends if end.fault == "disabled"]:
        return f"Its body {shown(idle[0])} is disabled. Set its physics:rigidBodyEnabled to true."
    if _is_welded_shut(specimen, axis):
        return "Fixed joints also hold its two bodies together. Remove one, or this joint's drive."
    if axis.joint in specimen.looped and specimen.tree.loops:
        closing = some([shown(each.path) for each in specimen.tree.loops], 3)
        return f"It is part of a closed loop that leaves it no room. Loops are closed by {closing}."
    if followers := specimen.followers(axis):
        names = some([*map(named, followers)], 3)
        return f"Nothing touches it, but it can move only together with {names}."
    if joint.type_name == "PhysicsJoint" and not axis.has_limit_api:
        return f"The engine locks an axis without limits. Apply PhysicsLimitAPI:{axis.name}."
    if WORLD in (joint.parent, joint.child):
        return (
            "The engine may take a joint to the world as the weld that fixes the base. Add a base "
            "link that is fixed to the world, and joint this body to that."
        )
    return "Nothing touches it."


def has_moved(motion: Motion, axis: Axis, step: float) -> bool:
    return reached(motion, axis, step) >= min(LEAST_TRAVEL.on(axis) / abs(step), LEAST_REACHED)


def judge_limp(motion: Motion, axis: Axis, step: float) -> Finding | str | None:
    """Judge a weak drive that has not moved its joint in either direction."""
    drive, friction = motion.specimen.drive(axis), motion.specimen.friction(axis)
    pull = (drive.stiffness or drive.damping / SECONDS) * abs(step)
    what = f"the drive of {named(axis)} does not move it in {figure(motion.seconds)} s, either way"
    if drive.stiffness <= 0 and max(pull, friction) < drive.max_force:
        # That is how a joint without a motor gets its damping, and a wheel may only need speed.
        is_frozen = friction > FULL_SPEED * pull
        return f"{what}, against its friction; but it may be no motor" if is_frozen else None
    if math.isinf(drive.max_force) and not friction:
        return f"{what}, but without a maxForce it may be meant as a soft spring"
    if drive.max_force <= max(pull, friction):
        limit = _force_limit(motion.specimen, axis)
        why = f"With {limit}, it may give only {effort(axis, drive.max_force)}"
    else:
        name = f"drive:{axis.name}:physics:stiffness"
        why = f"Over {travel(axis, abs(step))}, its {name} gives {effort(axis, pull)}"
    against = inertia(axis, motion.inertia_with_armature(axis))
    if friction:
        against += f" and the joint's friction of {effort(axis, friction)}"
    if damping := axis.value("damping", motion.specimen.engine) + drive.damping:
        against += f", with a damping of {effort(axis, damping)} s/{'rad' if axis.turns else 'm'}"
    return Finding(what, [axis.joint], [f"{why}, to move {against}."])
