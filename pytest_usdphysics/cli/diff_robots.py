"""`usdphysics diff OLD NEW`: comparing two robots, each in USD, URDF or MJCF.

`sources` compares their links and joints, in whichever frames and units the files give them.
Between two USD files, the snapshots' description then gives all that this has not covered.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..checking.checker import Checker
from ..files import relative
from ..model import vendors
from ..model.checks import Locator
from ..model.geometry import AXES, Pose, plus, times
from ..model.mechanism import Mechanism
from ..model.parts import Collider
from ..model.paths import after_moves, nearest
from ..model.robot import why_unmeasured
from ..model.settings import Settings
from ..model.stage import Stage
from ..model.tree import Tree
from ..rules.load import check_load, waivers_of
from ..snapshots.changes import tag_of
from ..snapshots.description import (
    DESCRIPTION,
    NEUTRAL_POSE,
    STAGE,
    DescribedPrim,
    Prims,
    numbers_in,
    prim_differences,
    scaled,
    topic_of,
)
from ..sources import reading
from ..sources.changes import Change, RobotChanges
from ..sources.differences import METRES, figures, is_close, is_no_motion
from ..sources.joint_differences import QUANTITIES
from ..sources.mass_differences import KILOGRAMS
from ..text import count, indented, printable, printable_lines, some
from .terminal import Terminal, UsageError

# The keys that the comparison of links and joints stands for.
_OF_MASS = re.compile(
    r"physics:(mass|density|centerOfMass|diagonalInertia|principalAxes)|newton:inertia|\w+MassAPI"
)
_OF_DIRECTIONS = ("physics:axis", "physics:localRot0", "physics:localRot1")
_OF_JOINT = re.compile(
    r"type|physics:(body[01]|localPos[01]|(lower|upper)Limit)|newton:mimic.*"
    r"|physxMimicJoint:\w+:(gearing|offset|referenceJoint)|\w+(Joint|Mimic)API(:\w+)?"
)
_GEOMETRY = ("pose", "shape", "mesh", "points", "xformOp")  # topics that depend on frames and units
# By how much each figure of a collider may differ, if that is more than 1%.
_SLACK = {"area in square metres": 0, "centre in metres": METRES}
_LEAST_LENGTH = 1e-4
_ONLY_IN_USD = "Not compared: colliders, materials, how actuators are commanded, and settings."


class Robot(NamedTuple):
    mechanism: Mechanism
    prims: Prims  # only USD has any


class RobotFile(NamedTuple):
    selections: Mapping[str, Robot]  # by tag; the authored one has ""
    notes: Sequence[str]  # on what was not read
    looks: Sequence[str] = ()  # the tags of the variants that change only how it looks


def read_robot(path: str, checker: Checker, settings: Settings) -> RobotFile:
    """What can't be read whole is neither the same nor different."""
    name = relative(path, os.getcwd())
    if not reading.is_usd(path):
        try:
            mechanism, unread = reading.read_source(path, checker.run)
        except ValueError as error:
            raise UsageError(str(error)) from None
        return RobotFile({"": Robot(mechanism, {})}, unread)
    scan = checker.scan(path)
    selections = {"": _robot_in(scan.authored, name, settings)}
    if not scan.authored.mechanism.bodies:
        raise UsageError(f"{name} has no rigid bodies, so there is no robot to compare")
    notes = ["Not compared: the variants that are not selected."] * bool(scan.skipped_choices)
    for stage in (stage for stage in scan.variants if not stage.is_cosmetic):
        try:
            selections[tag_of(stage)] = _robot_in(stage, name, settings)
        except UsageError as error:
            notes.append(f"Not compared: the variant {tag_of(stage)}, since {error}")
    return RobotFile(selections, notes, [tag_of(s) for s in scan.variants if s.is_cosmetic])


def _robot_in(stage: Stage, name: str, settings: Settings) -> Robot:
    if (load := check_load(stage, name, settings.allow_missing)).verdict == "fail":
        waive = " See --allow-missing and --search-path." if waivers_of(load).suggested else ""
        raise UsageError(f"{some([cause.headline for cause in load.causes], most=3)}.{waive}")
    if why := why_unmeasured(stage.mechanism):
        raise UsageError(f"{name}: {why}")
    if (description := DESCRIPTION.of(stage)).too_large:
        raise UsageError(f"{name} {description.too_large}. Raise --max-objects.")
    return Robot(stage.mechanism, description.prims)


def print_differences(old: RobotFile, new: RobotFile, locator: Locator, out: Terminal) -> int:
    """Return the exit code. A variant tells only of what the authored selection doesn't."""
    changes, renamed, notes = _compared(old.selections[""], new.selections[""], locator)
    told, lone = {*changes, *renamed}, []
    for tag in sorted({*old.selections, *new.selections} - {""}):
        one, other = (f.selections.get("" if tag in f.looks else tag) for f in (old, new))
        if one and other:
            more, more_renamed, _ = _compared(one, other, locator)
            changes += [(f"{c[0]} (with {tag})", *c[1:]) for c in more if c not in told]
            renamed += [f"{each} (with {tag})" for each in more_renamed if each not in told]
        else:
            lone.append(tag)
    notes += [f"Not compared: variants in one file only: {some(lone)}."] if lone else []
    for headline, *details in changes:
        out.line(printable(headline), "bold")
        for text in filter(None, details):
            out.line(indented(printable_lines(text)))
    for sentence in (*renamed, *dict.fromkeys([*old.notes, *new.notes, *notes])):
        out.line(printable(sentence), "yellow")
    if not changes and not renamed:
        tree = Tree(new.selections[""].mechanism)
        parts = count(len(tree.bodies), "link"), count(len(tree.joints), "joint")
        out.line(f"The same: {' and '.join(parts)}", "green")
        return 0
    totals = [count(len(changes), "change") + " of behaviour", count(len(renamed), "new name")]
    out.line(", ".join(totals), "red")
    return 1


def _compared(
    old: Robot, new: Robot, locator: Locator
) -> tuple[list[Change], list[str], list[str]]:
    """Return the changes of behaviour, the renames and the notes."""
    robot = RobotChanges(old.mechanism, new.mechanism)
    changes, renames, notes = [*robot.changes(locator)], [*robot.renames()], [*robot.notes()]
    if not (old.prims and new.prims):
        return changes, renames, [*notes, _ONLY_IN_USD]
    others = _OtherValues(old, new, robot)
    changes += others.changes()
    if paths := some(list(others.rough)):
        notes.append(f"Not compared in detail, since their frames or units differ: {paths}.")
    if changes and old.prims == new.prims and old is not new:
        # NaN is unlike itself. Where all is written alike, what that causes is no change.
        of_nan, _, notes_of_nan = _compared(old, old, locator)
        headlines = [change[0] for change in of_nan]
        changes = [change for change in changes if change[0] not in headlines]
        notes = [note for note in notes if note not in notes_of_nan]
        notes += [f"Not a number in both files: {some(headlines)}."] if headlines else []
    return changes, renames, notes


class _OtherValues:
    """What differs between two USD files beyond links and joints: colliders, materials, tuning."""

    def __init__(self, old: Robot, new: Robot, robot: RobotChanges) -> None:
        self._old, self._new, self._robot, self._pairing = old, new, robot, robot.pairing
        self._old_colliders, self._new_colliders = (_colliders(f.mechanism) for f in (old, new))
        self._new_joints = {joint.path: joint for joint in robot.pairing.new.tree.joints}
        units = zip(old.mechanism.units[:2], new.mechanism.units[:2], strict=True)
        self._has_same_units = all(is_close(was, now, share=1e-5) for was, now in units)
        tops = [f.prims[STAGE].values.get("stage:defaultPrim", "").strip("<>") for f in (old, new)]
        # An old prim moves with the link or the top prim above it.
        self._moved = {tops[0]: tops[1]} if all(tops) else {}
        self._moved |= {**robot.pairing.bodies, **robot.pairing.joints}
        sizes = {len(each.bodies) for each in (robot.pairing.old, robot.pairing.new)}
        self._are_links_merged = sizes != {len(robot.pairing.bodies)}
        if self._are_links_merged:
            self._follow_merged_colliders()
        self.rough: dict[str, None] = {}  # prims with values that `changes` could not compare

    def changes(self) -> Iterator[Change]:
        partners = {path: self._follow(path) for path in self._old.prims if path != STAGE}
        for was, now in partners.items():
            if now in self._new.prims:
                yield from self._of_prim(was, now)
        gone = [was for was, now in partners.items() if now not in self._new.prims]
        added = sorted(self._new.prims.keys() - {STAGE, *partners.values()})
        excess = Counter(self._old.prims[path].role for path in gone)
        excess.subtract(self._new.prims[path].role for path in added)
        for what, paths, prims, assembly in (
            ("removed", gone, self._old.prims, self._pairing.old),
            ("added", added, self._new.prims, self._pairing.new),
        ):
            covered = {*assembly.bodies, *(joint.path for joint in assembly.tree.joints)}
            for path in (path for path in paths if path not in covered):
                role = prims[path].role
                # A merged link's other prims are only elsewhere, unless one file has fewer.
                if role == "collider" or excess[role] or not self._are_links_merged:
                    yield (f"{role} {path}: {what}",)

    def _follow(self, path: str) -> str:
        return after_moves(path, self._moved)

    def _follow_merged_colliders(self) -> None:
        """Such a collider has another path, and is known by its size and place."""
        followed = {path: self._follow(path) for path in self._old_colliders}
        spare = sorted(self._new_colliders.keys() - followed.values())
        for was in (was for was, now in followed.items() if now not in self._new_colliders):
            if now := next((each for each in spare if not any(self._of_figures(was, each))), ""):
                self._moved[was] = now
                spare.remove(now)

    def _frame(self, was: str, now: str) -> Pose:
        """Return the frame of the link of an old prim, as the link of a new prim sees it."""
        one, other = nearest(was, self._pairing.old.bodies), nearest(now, self._pairing.new.bodies)
        # Only a joint can show that a link has another frame. Without one, its shapes have moved.
        return self._robot.frame(one, other) if self._old.mechanism.is_jointed(one) else Pose()

    def _has_same_frame(self, was: str, now: str) -> bool:
        return is_no_motion(self._frame(was, now))

    def _of_prim(self, was: str, now: str) -> Iterator[Change]:
        written, new = self._old.prims[was], self._new.prims[now]
        old = written.with_targets(self._follow)
        if not self._has_same_units:
            turns = new.values["type"] != "PhysicsPrismaticJoint"
            values = {key: self._in_new_units(key, text, turns) for key, text in old.values.items()}
            old = DescribedPrim(old.role, values)
        is_alike = self._has_same_units and self._has_same_frame(was, now)
        for _, key, _, after in prim_differences(now, old, new):
            topic, absent = topic_of(key), NEUTRAL_POSE.get(key, "none")
            if self._is_covered(key, was, now):
                continue
            if is_alike or topic not in _GEOMETRY:
                before = written.values.get(key)
                yield f"{now}: {key}", f"- {before or absent}", f"+ {after or absent}"
            elif topic not in ("pose", "shape") or new.role in ("shape", "instancer"):
                self.rough[now] = None
        if not is_alike and was in self._old_colliders and now in self._new_colliders:
            yield from self._of_figures(was, now)

    def _is_covered(self, key: str, was: str, now: str) -> bool:
        """Tell whether the comparison of links and joints stands for a value."""
        if was in self._pairing.bodies:
            if _OF_MASS.fullmatch(key):
                return self._covers_mass(was, now)
            return key in ("type", "pose:position", "pose:rotation")
        if was not in self._pairing.joints:
            return False
        if key in _OF_DIRECTIONS:
            return self._covers_directions(was, now)
        is_compared = any(row.quantity in QUANTITIES for row in vendors.attributes_named(key))
        if is_compared or key.startswith("limit:"):
            return self._new_joints[now].type_name in (
                "PhysicsRevoluteJoint",
                "PhysicsPrismaticJoint",
            )
        return bool(_OF_JOINT.fullmatch(key))

    def _covers_mass(self, was: str, now: str) -> bool:
        """The comparison passes over a gram, which a converter may give a link without mass."""
        links = self._old.mechanism.bodies[was], self._new.mechanism.bodies[now]
        one, other = (link.mass_in().mass for link in links)
        is_missed = abs(one - other) <= KILOGRAMS and (one <= KILOGRAMS or not is_close(one, other))
        return not is_missed or self._are_links_merged or not self._has_same_frame(was, now)

    def _covers_directions(self, was: str, now: str) -> bool:
        """The comparison knows only the place of a joint with several axes.

        And if a joint's frame is turned on a link whose mass is alike all round, it takes that for
        another frame of the link. But such a link is still saved where it was.
        """
        old, new = self._old.mechanism, self._new.mechanism
        pairs = zip(old.joints[was].ends, new.joints[now].ends, strict=True)
        links = [(one.body, other.body) for one, other in pairs]
        reframed = [pair for pair in links if not self._has_same_frame(*pair)]
        has_several_axes = len(self._new_joints[now].axes) > 1
        if all(self._follow(one) == other for one, other in links) and all(
            is_no_motion(old.pose_of(one).inverse() @ new.pose_of(other)) for one, other in reframed
        ):
            return not (has_several_axes or reframed)
        if has_several_axes:
            self.rough[now] = None
        return True

    def _in_new_units(self, key: str, text: str, turns: bool) -> str:
        if not (rows := vendors.attributes_named(key)):
            return text
        turns = turns and not vendors.instance_in(key).startswith(("trans", "linear", "distance"))
        was, now = (
            each.mechanism.units.factor(rows[0].unit, turns=turns)
            for each in (self._old, self._new)
        )
        return scaled(text, was / now)

    def _of_figures(self, was: str, now: str) -> Iterator[Change]:
        """Compare a collider by figures that hold in any units and frames. One change will do."""
        old = _figures(self._old, self._old_colliders[was], self._frame(was, now))
        new = _figures(self._new, self._new_colliders[now], Pose())
        boxes = _own_box(self._old.prims.get(was)), _own_box(self._new.prims.get(now))
        # A mesh whose points are saved in the link's new frame has another box.
        is_rewritten = boxes[0] != boxes[1] and not self._has_same_frame(was, now)
        for name in ["area in square metres"] if is_rewritten else old:
            pairs = zip(old[name], new[name], strict=True)
            slack = _SLACK.get(name, _LEAST_LENGTH)
            if not all(is_close(one, other, slack) for one, other in pairs):
                yield f"{now}: {name}", f"- {figures(old[name])}", f"+ {figures(new[name])}"
                return


def _colliders(mechanism: Mechanism) -> Mapping[str, Collider]:
    on_bodies = (collider for body in mechanism.bodies.values() for collider in body.colliders)
    return {each.path: each for each in (*on_bodies, *mechanism.static_colliders) if each.box}


def _own_box(prim: DescribedPrim | None) -> list[str | None]:
    return [prim.values.get(key) for key in ("mesh:low", "mesh:high")] if prim else []


def _figures(robot: Robot, collider: Collider, frame: Pose) -> dict[str, Sequence[float]]:
    """`frame` is that of the collider's link."""
    assert collider.box
    centre, *edges = collider.edges or (collider.box.low, *map(times, AXES, collider.box.size))
    for edge in edges:
        centre = plus(centre, times(edge, 0.5))
    values = robot.prims.get(collider.path, DescribedPrim("", {})).values
    scale = abs(math.prod(numbers_in(values.get("pose:scale", "1")))) ** (1 / 3)
    area = (
        sum(numbers_in(values.get("mesh:area", ""))) * (scale * robot.mechanism.units.meters) ** 2
    )
    # These don't change when a ball is turned, or a cylinder about its axis.
    reaches = [math.hypot(*parts) for parts in zip(*map(frame.turned, edges), strict=True)]
    return {
        "size in metres": sorted(math.hypot(*edge) for edge in edges),
        "area in square metres": [area],
        "centre in metres": frame.moved(centre),
        "reach along each axis, in metres": reaches,
    }
