"""What happened in one run. Joints are measured from the bodies' poses, the same for every engine.

A pose is a 4 x 4 matrix here, so that numpy can work on all the moments of a run at once.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.geometry import MassProperties, Pose, Tensor, Vector, combined, dot
from ..model.parts import Axis, Joint
from .outcomes import Contact
from .specimen import Setup, Specimen

Array = NDArray[np.float64]

_SAME_POSITION = 1e-4  # in metres or radians
_TINY = 1e-12  # stands for no inertia


def angle_between(first: Array, second: Array) -> Array:
    """Return the angle of the turn from one pose to another, for each of many."""
    chord = np.linalg.norm((first - second)[..., :3, :3], axis=(-2, -1))
    angle: Array = 2 * np.arcsin(np.minimum(chord / math.sqrt(8), 1))
    return angle


def distance_between(first: Array, second: Array) -> Array:
    distance: Array = np.linalg.norm((first - second)[..., :3, 3], axis=-1)
    return distance


class BuiltBody(NamedTuple):
    """What the engine made of a body."""

    mass: float
    centre: Vector  # of mass, in the body's frame without its scale
    inertia: Tensor  # about that centre, along the body's axes
    shapes: int  # that collide

    @property
    def properties(self) -> MassProperties:
        return MassProperties(self.mass, self.centre, self.inertia)


@dataclasses.dataclass(eq=False)
class Motion:
    """Its figures are in metres, kilograms and seconds."""

    specimen: Specimen
    setup: Setup
    rate: float  # steps per second
    # By body: a row for the start, and one after each step: x, y, z and a quaternion w, x, y, z.
    poses: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    knows_start: bool = False  # if not, the first row only repeats the second
    not_finite: Sequence[str] = ()  # bodies whose pose became NaN, in the step after the last
    refusal: str = ""  # the exception with which the engine gave up
    loading_log: Sequence[str] = ()  # up to the end of the first step
    running_log: Sequence[str] = ()
    bodies: Mapping[str, BuiltBody] = dataclasses.field(default_factory=dict)
    # By collider: how much further its shape reaches, if the engine has replaced one of its sizes.
    enlarged: Mapping[str, float] = dataclasses.field(default_factory=dict)
    # These two are there if the setup `reports_contacts`. The deepest contact is first.
    first_contacts: Sequence[Contact] = ()
    last_contacts: Sequence[Contact] = ()

    def __post_init__(self) -> None:
        self.log = [*self.loading_log, *self.running_log]
        self.steps = max(map(len, self.poses.values()), default=1) - 1
        self.seconds = self.steps / self.rate
        self._offsets: dict[str, Array] = {}
        self._carried: dict[int | None, dict[str, MassProperties]] = {}

    # Bodies

    @functools.cached_property
    def tracks(self) -> dict[str, Array]:
        """By simulated body: its pose at the start, and then after each step."""
        bodies = self.specimen.mechanism.bodies
        tracks = {body: _matrices(rows) for body, rows in self.poses.items() if body in bodies}
        # If joints' states move the bodies first, one step later is the best that is known.
        if not (self.knows_start or any(map(self._starts_from_state, self.specimen.axes))):
            for body, track in tracks.items():
                track[0] = bodies[body].pose.matrix()
        return tracks

    def track(self, body: str) -> Array:
        """Return the poses of any body. The world and what is not simulated stay where they are."""
        if body in self.tracks:
            return self.tracks[body]
        authored = self.specimen.mechanism.pose_of(body).matrix()
        return np.broadcast_to(authored, (self.steps + 1, 4, 4))

    def speeds(self, body: str) -> Array:
        track = self.tracks[body]
        return distance_between(track[:-1], track[1:]) * self.rate

    def spins(self, body: str) -> Array:
        track = self.tracks[body]
        return angle_between(track[:-1], track[1:]) * self.rate

    def drift(self, body: str, host: str) -> float:
        """Return the furthest that a body gets from where it started, as another sees it."""
        seen = np.linalg.inv(self.track(host)) @ self.track(body)
        return float(distance_between(seen, seen[0]).max())

    # Joints

    def offsets(self, joint: Joint) -> Array:
        """Return a joint's second frame as its first sees it: as authored, then at each moment."""
        if joint.path not in self._offsets:
            ends = zip(joint.ends, joint.frames, strict=True)
            first, second = (self.track(end.body) @ frame.matrix() for end, frame in ends)
            authored = self.specimen.mechanism.offset(joint).matrix()
            self._offsets[joint.path] = np.concatenate([[authored], np.linalg.inv(first) @ second])
        return self._offsets[joint.path]

    def gaps(self, joint: Joint) -> Array:
        """Return how the offsets are apart, in the directions in which the joint doesn't slide."""
        gaps = self.offsets(joint)[:, :3, 3].copy()
        gaps[:, [axis.direction for axis in joint.axes if not axis.turns]] = 0
        return gaps

    def twists(self, joint: Joint) -> Array:
        """Return how far the offsets are turned in ways that the joint doesn't allow."""
        offsets = self.offsets(joint)
        free = [axis.direction for axis in joint.axes if axis.turns]
        if not free:
            return angle_between(offsets, np.identity(4))
        if len(free) == 1:
            tilts: Array = np.arccos(offsets[:, free[0], free[0]].clip(-1, 1))
            return tilts
        return np.zeros(len(offsets))

    def start(self, axis: Axis) -> float:
        """Return the position that the engine started an axis at."""
        state = self.setup.starts.get(axis, axis.start)
        if state is not None and self._starts_from_state(axis):
            return state
        offsets = self.offsets(self.specimen.joints[axis.joint])
        position = float(_coordinates(axis, offsets[1 if self.knows_start else 0]))
        if not (axis.turns and math.isfinite(position)):
            return position
        # Poses don't tell 270 degrees from -90. The joint's state does, or else its limits.
        if state is not None and math.isfinite(state):
            return position + math.tau * round((state - position) / math.tau)
        other_way = position - math.copysign(math.tau, position)
        fits = [axis.low <= angle <= axis.high for angle in (position, other_way)]
        return other_way if fits == [False, True] and abs(position) > _SAME_POSITION else position

    def positions(self, axis: Axis) -> Array:
        """Return where an axis is after each step."""
        positions = _coordinates(axis, self.offsets(self.specimen.joints[axis.joint])[2:])
        return np.unwrap([self.start(axis), *positions])[1:] if axis.turns else positions

    def _starts_from_state(self, axis: Axis) -> bool:
        """An engine that can't tell its start obeys PhysicsJointStateAPI over the transforms."""
        state = self.setup.starts.get(axis, axis.start)
        if self.knows_start or state is None:
            return False
        authored = self.specimen.mechanism.offset(self.specimen.joints[axis.joint]).matrix()
        return bool(abs(state - _coordinates(axis, authored)) > _SAME_POSITION)

    # Masses, as the engine built them

    def carried(self, body: str, step: int | None = None) -> MassProperties:
        """Add up a body and all that hangs from it, in the world: at a step, or as authored."""
        if step not in self._carried:
            tree, totals = self.specimen.tree, self._carried.setdefault(step, {})
            for each in reversed(tree.bodies):
                built = self.bodies.get(each)
                own = [built.properties.placed(self._pose(each, step))] if built else []
                totals[each] = combined([*own, *map(totals.__getitem__, tree.children[each])])
        return self._carried[step][body]

    def inertia(self, axis: Axis) -> float:
        """Return the inertia that an axis carries as authored, or for a slider the mass."""
        carried = self.carried(self.specimen.child(axis))
        if not axis.turns:
            return max(carried.mass, _TINY)
        frame = self.specimen.mechanism.frames_in_world(self.specimen.joints[axis.joint])[1]
        direction = frame.axis(axis.direction)
        rows = carried.inertia_about(frame.position)
        return max(dot([dot(row, direction) for row in rows], direction), _TINY)

    def inertia_with_armature(self, axis: Axis) -> float:
        return self.inertia(axis) + max(axis.value("armature", self.specimen.engine), 0)

    def load(self, axis: Axis, step: int) -> float:
        """Return the torque or force with which gravity pushes an axis towards its upper limit."""
        joint, child = self.specimen.joints[axis.joint], self.specimen.child(axis)
        frame = self._pose(joint.parent, step) @ joint.frames[0]
        line = frame.position, frame.axis(axis.direction)
        gravity = self.specimen.mechanism.gravity
        load = self.carried(child, step).load(gravity, *line, turns=axis.turns)
        return load if child == joint.child else -load

    def _pose(self, body: str, step: int | None) -> Pose:
        if step is None or body not in self.poses:
            return self.specimen.mechanism.pose_of(body)
        row = self.poses[body][step].tolist()
        return Pose(row[:3], row[3:])


def _matrices(rows: Array) -> Array:
    """Convert poses from rows of x, y, z and a quaternion w, x, y, z."""
    w, vector = rows[:, 3, None, None], rows[:, None, 4:]
    twice = 2 * np.cross(vector, np.identity(3))  # as Pose.turned does, for the three axes
    matrices = np.tile(np.identity(4), (len(rows), 1, 1))
    matrices[:, :3, :3] += (w * twice + np.cross(vector, twice)).swapaxes(1, 2)
    matrices[:, :3, 3] = rows[:, :3]
    return matrices


def _coordinates(axis: Axis, offsets: Array) -> Array:
    """Return how far each offset lies along an axis, or is turned about it."""
    if not axis.turns:
        return offsets[..., axis.direction, 3]
    u, v = (axis.direction + 1) % 3, (axis.direction + 2) % 3
    angles: Array = np.arctan2(
        offsets[..., v, u] - offsets[..., u, v], offsets[..., u, u] + offsets[..., v, v]
    )
    return angles
