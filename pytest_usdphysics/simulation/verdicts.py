"""The verdicts on the bodies: `load`, `gravity` and `rest`, and what fails any run.

A verdict is a function from recorded motion to its findings. `joint_verdicts` has the other three.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ..model.geometry import Box
from ..model.parts import WORLD, Body, Joint
from ..model.paths import ancestors, nearest
from ..rules.colliders import falling_without_collider, move_collider
from ..rules.one_piece import loose_pieces
from ..text import count, shown, some
from .motion import Array, Motion, angle_between, distance_between
from .outcomes import Amount, Finding, angle, figure, length, named
from .specimen import Specimen

MOST_SPEED = 100.0  # metres a second, in any run

FLOOR_GAP = 0.01
MOST_OPENING = Amount(15, 0.005)
MOST_DRIFT = 0.05
MOST_SINKING = 0.1
MOST_ENLARGEMENT = 0.001
MOST_FALL = 0.005  # of a disabled body, which may only have the gap to the floor to fall through

MOST_SNAP = Amount(5, 0.005)
MOST_MOVEMENT = Amount(5, 0.05)
MOST_LATE_SPEED = Amount(100, 0.25)  # in the second half of the run

_LONGEST_QUOTE = 400
_ERROR = re.compile(r"\W*(error|fatal|coding error|runtime error)\b", re.IGNORECASE)
_PRIM_PATH = re.compile(r"(?:/\w+)+")
# As in "[Error] [omni.physx.plugin] ..., FILE NpFactory.cpp, LINE 683".
_TRIMMINGS = re.compile(r"^(\[[^\]]*\]\s*)+|, FILE \S+, LINE \d+$")


# load: did the engine take the whole asset, without a complaint?


def judge_load(motion: Motion) -> list[Finding]:
    found = _complaints(motion, motion.loading_log)
    if motion.refusal:
        return found
    advice = (
        "It will not move, and what is joined to it may not either. Check that its "
        "physics:simulationOwner names a scene, and that its transform and its mass are valid."
    )
    return found + [
        Finding(f"the body {shown(body)} is left out of the simulation", [body], [advice])
        for body in motion.specimen.dynamic
        if body not in motion.poses
    ]


def _complaints(motion: Motion, log: Iterable[str]) -> list[Finding]:
    """Return the engine's exception and errors in its own words, with the prims that they name."""
    refusal, mechanism = motion.refusal, motion.specimen.mechanism
    said = [("the asset is refused", refusal)] if refusal else []
    said += [("an error is logged", _TRIMMINGS.sub("", line)) for line in log if is_error(line)]
    advice = (
        "Those are the engine's own words. Correct what they name: until then, the engine runs "
        "something other than what the file says, or nothing."
    )
    known = mechanism.bodies.keys() | mechanism.joints.keys()  # a collider stands for its body
    found = []
    for what, words in said:
        prims = filter(None, (nearest(path, known) for path in _PRIM_PATH.findall(words)))
        found.append(Finding(f"{what}: {quoted(words)}", list(dict.fromkeys(prims)), [advice]))
    return sorted(found, key=lambda finding: not finding.prims)  # one with a place helps most


def is_error(line: str) -> bool:
    return bool(_ERROR.match(line))


def quoted(words: str) -> str:
    words = " ".join(words.split())
    return words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}..."


# What fails any run: an error, a pose that is not a number, or an explosion


def breakdown(motion: Motion) -> list[Finding]:
    said = _complaints(motion, motion.log)
    if motion.refusal:
        return said
    step, body = first_too_fast(motion)
    if motion.not_finite:
        lost = [each for each in motion.not_finite if each in motion.specimen.dynamic]
        # NaN spreads to a whole robot at once, so the body that ran away first tells more.
        body = body or (lost or motion.not_finite)[0]
        after = count(motion.steps + 1, "step")
        what = f"the simulation blows up at {shown(body)}: poses are NaN after {after}"
    elif body:
        speed = figure(motion.speeds(body).max())
        what = f"{shown(body)} flies off after {count(step, 'step')}, at up to {speed} m/s"
    else:
        return said
    return [_with_stiffest_drive(motion, Finding(what, [body], tries_cures=True)), *said]


def first_too_fast(motion: Motion) -> tuple[int, str]:
    """Return the first step in which a body is too fast, and that body; or else the last step.

    The very first step doesn't count, as it may only put a body where its joint wants it.
    """
    found = [
        (int(is_too_fast.argmax()) + 2, body)
        for body in motion.tracks
        if (is_too_fast := motion.speeds(body)[1:] > MOST_SPEED).any()
    ]
    return min(found, default=(motion.steps, ""))


def _with_stiffest_drive(motion: Motion, finding: Finding) -> Finding:
    """Name the drive that needs the highest rate, if the run's rate is below that."""
    needs = []
    for axis in motion.specimen.axes:
        drive, engine = motion.specimen.drive(axis), motion.specimen.engine
        if drive.stiffness > 1e30:
            advice = f"The drive of {named(axis)} has an infinite stiffness. Give it the real one."
            prims = [*finding.prims, axis.joint]
            return finding._replace(prims=prims, advice=[advice], tries_cures=False)
        if engine.has_explicit_drives and drive.stiffness > 0:
            damping = drive.damping + axis.value("damping", engine)
            rate = least_stable_rate(drive.stiffness, damping, motion.inertia_with_armature(axis))
            needs += [(rate, axis)] if rate > motion.rate else []
    if not needs:
        return finding
    rate, axis = max(needs, key=lambda need: need[0])
    others = f" The same goes for {count(len(needs) - 1, 'other drive')}." if needs[1:] else ""
    advice = (
        f"The drive of {named(axis)} is too stiff for {figure(motion.rate)} steps a second: with "
        f"the inertia that it carries, it needs at least {figure(math.ceil(rate))}, and more to "
        f"stop shaking.{others}"
    )
    return finding._replace(prims=[*finding.prims, axis.joint], advice=[advice])


def least_stable_rate(stiffness: float, damping: float, inertia: float) -> float:
    """Return the rate that an explicit drive needs, from k dt^2 < 4 I + 2 c dt."""
    damping = min(max(damping, 0), 1e20)
    return stiffness / (damping + math.sqrt(damping**2 + 4 * inertia * stiffness))


# gravity: do the joints hold, do the parts stay on, and does the floor carry the asset?


def strays(specimen: Specimen) -> dict[str, str]:
    """For each free group that is not joined to the body or robot that it is part of, that body."""
    robots, found = loose_pieces(specimen.mechanism), {}
    for group in specimen.free_groups:
        hosts = (above for above in ancestors(group[0]) if above not in group)
        host = next((each for each in hosts if each in specimen.tree.joints_above), None)
        if host := host or next(filter(None, map(robots.get, group)), None):
            found[group[0]] = host
    return found


def floor_for(specimen: Specimen) -> float | None:
    """Return the height of a floor just below the bodies, or None if nothing would stand on it."""
    if len(strays(specimen)) == len(specimen.free_groups):
        return None
    heights = []
    for body in specimen.mechanism.bodies.values():
        points = [point for shape in body.drawn for point in shape.box.corners]
        points += [point for _, corners in _boxes(body) for point in corners.tolist()]
        heights += [body.pose.moved(point)[specimen.up] for point in points]
    return min(filter(math.isfinite, heights), default=0.0) - FLOOR_GAP


def judge_gravity(motion: Motion) -> list[Finding]:
    loose = strays(motion.specimen)
    standing = [group for group in motion.specimen.free_groups if group[0] not in loose]
    # A body without a shape may explain why its group sinks.
    fallen = list(_without_shapes(motion)) or [f for g in standing for f in _sunk(motion, g)]
    misbuilt = [*_not_disabled(motion), *_enlarged(motion)]
    return [*_open_joints(motion), *_drifted(motion, loose), *fallen, *misbuilt]


def has_stretched_a_loop(motion: Motion) -> bool:
    """Loops give, so a strong drive moves even a locked one, by pulling it apart."""
    specimen = motion.specimen
    gaps = (motion.gaps(specimen.joints[joint.path]) for joint in specimen.tree.loops)
    return any(np.abs(gap - gap[0]).max() > MOST_OPENING.metres for gap in gaps)


def _open_joints(motion: Motion) -> Iterator[Finding]:
    last_quarter = slice(-max(motion.steps // 4, 1), None)  # a joint may give for a moment
    for joint in motion.specimen.holding_joints:
        gaps, twists = motion.gaps(joint), motion.twists(joint)
        # Frames that missed as authored may be pulled together or left alone. Neither is a fault.
        openings = np.linalg.norm([gaps, gaps - gaps[0]], axis=-1).min(axis=0)
        opening = float(np.median(openings[last_quarter]))
        twist = float(np.median(twists[last_quarter]) - twists[0])
        if opening > MOST_OPENING.metres:
            does, amount, share_at_start = "opens", length(opening), openings[1] / opening
        elif twist > MOST_OPENING.radians:
            does, amount, share_at_start = "is bent", angle(twist), (twists[1] - twists[0]) / twist
        else:
            continue
        if len(joint.bodies) == 1 and motion.knows_start and share_at_start > 0.9:
            yield _misplaced(joint, amount)
            continue
        what = f"the joint {shown(joint.path)} {does} by {amount} under gravity"
        advice = [
            "Only the joints in an articulation's tree are rigid. Others stretch, most of all "
            "between a light body and a heavy one. Put it in an articulation that is switched on, "
            "or bring the masses closer together."
        ]
        if min(joint.breaks.values(), default=math.inf) < math.inf:
            advice.insert(
                0, "It may have broken: check that its breakForce and breakTorque bear the weight."
            )
        yield Finding(what, [joint.path, *joint.bodies], advice, tries_cures=True)


def _misplaced(anchor: Joint, amount: str) -> Finding:
    side = 1 if anchor.end0.body else 0
    advice = (
        f"The engine puts the body at the joint's frame in the world, which doesn't move with the "
        f"robot's prim. Set its physics:localPos{side} and physics:localRot{side} to where the "
        "body is now."
    )
    what = f"the joint {shown(anchor.path)} holds its body {amount} from where the file puts it"
    return Finding(what, [anchor.path, *anchor.bodies], [advice])


def _drifted(motion: Motion, strays: dict[str, str]) -> Iterator[Finding]:
    for body, host in strays.items():
        if (drift := motion.drift(body, host)) > MOST_DRIFT:
            what = f"{shown(body)} moves {length(drift)} away from {shown(host)}"
            advice = (
                "No enabled joint holds it. Add one between it and a link of the robot. If it is "
                "meant to be loose, move it out of the robot's prim."
            )
            if host in ancestors(body):
                advice = (
                    "No enabled joint holds it. Add one, or remove its PhysicsRigidBodyAPI to make "
                    "it part of the body above. If it is meant to be loose, move it out of that."
                )
            yield Finding(f"{what} within {figure(motion.seconds)} s", [body, host], [advice])


def _not_disabled(motion: Motion) -> Iterator[Finding]:
    """A disabled body should be part of the body above it, or else stand still."""
    specimen = motion.specimen
    for path in motion.tracks:
        host = specimen.body_of(path)
        if host != path and (drift := motion.drift(path, host)) > MOST_FALL:
            away = f" away from {shown(host)}" if host != WORLD else ""
            advice = (
                "This engine ignores physics:rigidBodyEnabled. Remove the prim's "
                "PhysicsRigidBodyAPI instead."
            )
            what = f"the disabled body {shown(path)} moves {length(drift)}{away}"
            yield Finding(what, [path], [advice], "physics:rigidBodyEnabled")


def _enlarged(motion: Motion) -> Iterator[Finding]:
    advice = (
        "One of its sizes is 0, and the engine takes another of them instead. Give it a size "
        "above 0 in every direction. A Capsule with a height of 0 is better written as a Sphere."
    )
    for collider, by in motion.enlarged.items():
        if by > MOST_ENLARGEMENT and (body := motion.specimen.body_of(collider)):
            what = f"the collider {shown(collider)} reaches {length(by)} further than it should"
            yield Finding(what, [body], [advice])


def _without_shapes(motion: Motion) -> Iterator[Finding]:
    mechanism = motion.specimen.mechanism
    for group in falling_without_collider(mechanism, motion.specimen.default_prim):
        what = shown(group.base) if len(group.parents) == 1 else f"the robot at {shown(group.base)}"
        advice = "Give it a shape with PhysicsCollisionAPI, or anchor it with a joint to the world."
        yield Finding(
            f"{what} has no collider, so it falls through the floor", [group.base], [advice]
        )
    for path, built in motion.bodies.items():
        body = mechanism.bodies.get(path)
        lost = [each for each in body.colliders if each.enabled] if body and body.enabled else []
        if built.shapes or not lost:
            continue
        names = some([shown(collider.path) for collider in lost], 3)
        what = f"{shown(path)} collides with nothing, since the engine makes no shape of {names}"
        if groups := [collider for collider in lost if collider.bare_shapes]:
            advice = (
                "PhysicsCollisionAPI is on a prim above the shapes, and not on the shapes "
                "themselves. Isaac Sim may differ: its own parser looks for shapes below."
            )
            fix = move_collider(groups[0])._replace(prims=[collider.path for collider in groups])
            yield Finding(what, [path], [advice], fixes=[fix])
        else:
            advice = (
                "Use a Cube, Sphere, Capsule, Cylinder or Cone with a size, or a Mesh with faces."
            )
            yield Finding(what, [path], [advice])


def unsupported(specimen: Specimen) -> list[str]:
    """Return the bases of the free groups that are drawn, but that no floor can carry."""
    mechanism = specimen.mechanism
    return [
        group[0]
        for group in specimen.free_groups
        if any(mechanism.bodies[body].drawn for body in group) and not mechanism.box_in_world(group)
    ]


def _sunk(motion: Motion, group: Sequence[str]) -> Iterator[Finding]:
    floor, ends = motion.setup.floor, []
    for body in group:
        ups = motion.track(body)[[0, -1], motion.specimen.up]
        for collider, corners in _boxes(motion.specimen.mechanism.bodies[body]):
            before, after = (ups[:, :3] @ corners.T + ups[:, 3:]).reshape(-1, 2, 2, 2)
            # A shape touches every face of its box, so it reaches below each one's highest corner.
            faces = [after.take(side, axis).max() for axis in range(3) for side in range(2)]
            ends.append((min(after.mean(), *faces), before.mean() - after.mean(), body, collider))
    if floor is None or not ends:
        return
    bottom, _, body, lowest = min(ends)
    # A robot that only slumps has some collider that has hardly dropped.
    if floor - bottom > MOST_SINKING and all(drop > MOST_SINKING for _, drop, *_ in ends):
        yield Finding(
            f"{shown(body)} falls through the floor: its collider {shown(lowest)} ends "
            f"{length(floor - bottom)} below it",
            [body],
            ["The engine has a shape for this body. Check that the collider is not flat or open."],
        )


def _boxes(body: Body) -> Iterator[tuple[str, Array]]:
    """Yield each collider with the corners of its tightest box, in the body's frame."""
    for collider in body.colliders:
        if collider.enabled and collider.box:
            corner, *edges = np.array(collider.edges)
            yield collider.path, np.array(Box((0, 0, 0), (1, 1, 1)).corners) @ edges + corner


# rest: with no gravity, and the drives holding the starting pose, does everything stay still?


def judge_rest(motion: Motion) -> list[Finding]:
    return list(_snaps(motion)) or _unrest(motion)


def _snaps(motion: Motion) -> Iterator[Finding]:
    for joint in motion.specimen.holding_joints:
        gaps, twists = np.linalg.norm(motion.gaps(joint), axis=1), motion.twists(joint)
        if gaps[0] - gaps[-1] > MOST_SNAP.metres:
            amount = length(gaps[0] - gaps[-1])
        elif twists[0] - twists[-1] > MOST_SNAP.radians:
            amount = angle(twists[0] - twists[-1])
        else:
            continue
        yield Finding(
            f"the joint {shown(joint.path)} snaps its bodies together by {amount} at the start",
            [joint.path, *joint.bodies],
            [
                "Its two frames don't meet in the authored pose. Correct its localPos and "
                "localRot, or the bodies' transforms. The rule joint-frames gives the values."
            ],
            "physics:localPos0",
        )


def _unrest(motion: Motion) -> list[Finding]:
    """Return one finding, on the body that is furthest over a limit: the others move with it."""
    late = slice(motion.steps // 2, None)
    found = []
    for body, track in motion.tracks.items():
        measures: list[tuple[str, Array, float, Callable[[float], str]]] = [
            ("moves {}", distance_between(track, track[0]), MOST_MOVEMENT.metres, length),
            ("turns {}", angle_between(track, track[0]), MOST_MOVEMENT.radians, angle),
            ("shakes at {} a second", motion.speeds(body)[late], MOST_LATE_SPEED.metres, length),
            ("shakes at {} a second", motion.spins(body)[late], MOST_LATE_SPEED.radians, angle),
        ]
        for words, amounts, limit, written in measures:
            if (most := float(amounts.max(initial=0))) > limit:
                found.append((most / limit, body, words.format(written(most))))
                break
    if not found:
        return []
    _, body, does = max(found)
    what = f"{shown(body)} {does} by itself, with gravity off"
    return [_with_stiffest_drive(motion, Finding(what, [body], tries_cures=True))]
