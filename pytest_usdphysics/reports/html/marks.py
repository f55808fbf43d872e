"""How each kind of fault is marked. A check's data tells the kind, not its rule's name."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...model.checks import Check, EndPoses, LooseBodies, Misfit
from ...model.geometry import AXES, NO_TURN, Pose, normalised, rotation_about
from ...model.parts import Joint
from ...model.paths import is_within, name_of, nearest, parent_of
from ...model.tree import Tree
from ...text import count, some
from .scene import Array, Scene, Solid, centre_of, is_finite, length, moved, size_of

# What is further away than this many times the robot's size would shrink the robot to a dot.
_REACH = 2.5
_LEAST_MOVE = 0.01  # of the robot's size; a body that moved less would only blur its own outline
_MOST_IN_DETAIL = 20  # of one fault's prims. The others are only hatched or circled.


class Arrow(NamedTuple):
    start: Array
    end: Array
    label: str  # its true length
    is_shortened: bool = False


class Mark(NamedTuple):
    words: str  # for the legend
    target: Array  # where the mark's number points
    bodies: Sequence[str]  # those concerned
    # Each with its style: "fault" is hatched, a "ghost" is where a shape ends up, and "missed" is
    # what is drawn of a body whose colliders lie elsewhere.
    solids: Sequence[tuple[str, Solid]] = ()
    symbols: Sequence[tuple[str, Array]] = ()  # each by its id in page.html, with its position
    arrow: Arrow | None = None
    frames: Sequence[Array] = ()
    is_end_pose: bool = False

    @property
    def points(self) -> Array:
        shown = [*(solid.points for _, solid in self.solids), *(at for _, at in self.symbols)]
        return np.vstack([self.target, *shown, *(self.arrow or ())[:2]])

    def adding(self, style: str, solids: Iterable[Solid]) -> Mark:
        return self._replace(solids=[*self.solids, *((style, solid) for solid in solids)])


class Marker:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._mechanism, self._tree = scene, scene.mechanism, Tree(scene.mechanism)

    def mark(self, checks: Sequence[Check]) -> Mark | None:
        """Mark all the prims that have one fault. Return None if it lies in no one place."""
        plain = (self._loose, self._prim)
        detailed = (self._frames, self._centre_of_mass, self._misfit, *plain)
        marks: dict[str, Mark] = {}  # by subject, as several rules may fail on one
        for check in checks:
            kinds = detailed if len(marks) < _MOST_IN_DETAIL else plain
            found = (kind(check) for kind in (kinds if marks else (self._end_pose, *kinds)))
            if check.id.subject not in marks and (mark := next(filter(None, found), None)):
                marks[check.id.subject] = mark
        if not marks:
            return None
        first, *_ = every = list(marks.values())
        more = sum(subject.startswith("/") for subject in list(marks)[1:])
        return first._replace(
            words=first.words + (f" The same fault is marked on {more:,} more." if more else ""),
            solids=[solid for mark in every for solid in mark.solids],
            symbols=[symbol for mark in every for symbol in mark.symbols],
        )

    def _end_pose(self, check: Check) -> Mark | None:
        scene = self._scene
        end_poses = check.detail.poses if isinstance(check.detail, EndPoses) else {}
        if not (bodies := [body for body in end_poses if body in scene.poses]):
            return None
        size, lost = size_of(scene.points_of(bodies)), []
        reach = _REACH * size or math.inf
        ghosts: list[Solid] = []
        moves: list[tuple[float, str, Array, Array]] = []
        for body in bodies:
            numbers, meters = end_poses[body], self._mechanism.units.usable.meters
            pose = Pose([n * meters for n in numbers[:3]], normalised(numbers[3:]))
            motion = (pose @ self._mechanism.pose_of(body).inverse()).matrix()
            before = scene.points_of([body])
            after = moved(before, motion)
            if not is_finite(after):
                lost.append(body)
            elif np.abs(after - before).max() > _LEAST_MOVE * size:
                start, end = centre_of(before), centre_of(after)
                moves.append((math.dist(start, end), body, start, end))
                if math.dist(start, end) <= reach:
                    ghosts += (solid.moved(motion) for solid in scene.solids_of([body]))
        words = ["The dashed outline shows where the engine left what moved."] if ghosts else []
        if lost:
            words.append(f"The engine gave no finite pose for {_names(lost)}.")
        if not moves:
            return self._hatched(" ".join(words), lost) if lost else None
        _, body, start, end = max(moves, key=lambda move: move[0])
        arrow = self._arrow(start, end, reach)
        words.append(f"{name_of(body)} moved furthest: {arrow.label}.")
        mark = self._prim(check) or self._hatched("", lost or [body])
        text = " ".join([mark.words, *words]).strip()
        return mark.adding("ghost", ghosts)._replace(words=text, arrow=arrow, is_end_pose=True)

    def _loose(self, check: Check) -> Mark | None:
        paths = check.detail.paths if isinstance(check.detail, LooseBodies) else ()
        loose = [body for body in paths if body in self._scene.poses]
        if not loose:
            return None
        # What is jointed to a loose body falls with it, unless other joints hold them all.
        pieces = [self._mechanism.piece_of(body) for body in loose]
        attached = [b for piece in pieces if piece.base in loose for b in piece.parents]
        bodies = list(dict.fromkeys([*loose, *attached]))
        others = len(bodies) - len(loose)
        words = f"{_names(loose)} {'is' if len(loose) == 1 else 'are'} loose"
        words += f", with {count(others, 'attached body', 'attached bodies')}" if others else ""
        return self._hatched(f"{words} (hatched).", bodies)

    def _frames(self, check: Check) -> Mark | None:
        scene = self._scene
        placed = scene.joints.get(check.id.subject)
        if not (placed and _is_about(check, "physics:localPos", "physics:localRot")):
            return None
        joint, (frame0, frame1) = placed.joint, placed.frames
        if frame0 is None or frame1 is None or not self._mechanism.can_measure(joint):
            return None
        offset = self._mechanism.offset(joint)
        if not ((gap := joint.gap(offset)).distance > 1e-6 or gap.angle > 1e-5):
            return None  # they meet, but for rounding
        motion = frame0 @ _allowed_part(joint, offset).matrix() @ np.linalg.inv(frame1)
        # The side that is further from the robot's base is drawn as the one that moves.
        body, other = joint.end1.body, joint.end0.body
        if not body or (other and self._tree.parent(other) == body):
            body, frame0, frame1, motion = other, frame1, frame0, np.linalg.inv(motion)
        if not (body and is_finite(motion)):
            return None
        arrow = self._arrow(frame1[:3, 3], (motion @ frame1)[:3, 3], self._reach([body]))
        words = f"The frames of {name_of(joint.path)} miss, so {name_of(body)} (hatched) would snap"
        mark = self._hatched("", [body])._replace(target=frame1[:3, 3], arrow=arrow)
        if arrow.is_shortened:
            return mark._replace(words=f"{words} along the arrow.", frames=[frame1])
        moving = scene.solids_of(self._tree.hanging_from(body))
        mark = mark.adding("ghost", (solid.moved(motion) for solid in moving))
        return mark._replace(words=f"{words} to the dashed outline.", frames=[frame0, frame1])

    def _centre_of_mass(self, check: Check) -> Mark | None:
        scene, body = self._scene, check.id.subject
        if not (body in scene.poses and _is_about(check, "physics:centerOfMass")):
            return None
        middle, part = centre_of(scene.points_of([body])), self._mechanism.bodies[body]
        masses = [part.mass, *(collider.mass for collider in part.colliders)]
        centres = filter(
            is_finite, (np.array(part.pose.moved(m.centre)) for m in masses if m.centre)
        )
        centre = max(centres, key=lambda point: math.dist(point, middle), default=None)
        if centre is None:
            return None
        arrow = self._arrow(middle, centre, self._reach([body]))
        words = f"The centre of mass of {name_of(body)} (hatched) is {arrow.label} from its middle."
        return self._hatched(words, [body])._replace(arrow=arrow, symbols=[("mass", arrow.end)])

    def _misfit(self, check: Check) -> Mark | None:
        body = check.detail.body if isinstance(check.detail, Misfit) else None
        if not (drawn := [solid for solid in self._scene.missed if solid.shape.body == body]):
            return None
        body = drawn[0].shape.body
        words = f"The colliders of {name_of(body)} (hatched) miss what is drawn of it (pale)."
        return self._hatched(words, [body]).adding("missed", drawn)

    def _prim(self, check: Check) -> Mark | None:
        scene = self._scene
        for path in filter(None, (check.id.subject, *(p.path for p in check.places.values()))):
            name = name_of(path)
            if placed := scene.joints.get(path):
                at, bodies = placed.position, placed.joint.bodies
                return Mark(f"The joint {name} (circled).", at, bodies, symbols=[("ring", at)])
            if path in scene.poses:
                return self._hatched(f"The body {name} (hatched).", [path])
            solids = [solid for solid in scene.solids if is_within(solid.shape.path, path)]
            if 0 < len(solids) < len(scene.solids):
                middle = centre_of(np.vstack([solid.points for solid in solids]))
                return Mark(f"{name} (hatched).", middle, []).adding("fault", solids)
            if body := nearest(parent_of(path), scene.poses):
                return self._hatched(f"{name}, in the body {name_of(body)} (hatched).", [body])
        return None

    def _hatched(self, words: str, bodies: Sequence[str]) -> Mark:
        scene = self._scene
        middle, solids = centre_of(scene.points_of(bodies[:1])), scene.solids_of(bodies)
        if solids:
            return Mark(words, middle, bodies).adding("fault", solids)
        return Mark(words.replace("(hatched)", "(circled)"), middle, bodies, [], [("ring", middle)])

    def _reach(self, bodies: Sequence[str]) -> float:
        robot = {*bodies, *self._mechanism.piece_of(bodies[0]).parents}
        return _REACH * size_of(self._scene.points_of(robot)) or math.inf

    def _arrow(self, start: Array, end: Array, reach: float) -> Arrow:
        distance = math.dist(start, end)
        label = length(distance)
        if distance <= reach:
            return Arrow(start, end, label)
        return Arrow(start, start + (end - start) * reach / distance / 3, label, is_shortened=True)


def _allowed_part(joint: Joint, offset: Pose) -> Pose:
    """Of how a joint's second frame differs from its first, keep what lies on the free axes."""
    sliding = [axis.direction for axis in joint.free_axes if not axis.turns]
    turning = [axis.direction for axis in joint.free_axes if axis.turns]
    position = [offset.position[axis] if axis in sliding else 0.0 for axis in range(3)]
    if len(turning) == 1:
        return Pose(position, rotation_about(AXES[turning[0]], offset.turn(turning[0]).twist))
    return Pose(position, offset.rotation if turning else NO_TURN)


def _is_about(check: Check, *attributes: str) -> bool:
    return any(cause.attribute.startswith(attributes) for cause in check.causes)


def _names(paths: Sequence[str]) -> str:
    return some([name_of(path) for path in paths], most=3)
