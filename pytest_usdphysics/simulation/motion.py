"""Measuring a recording. Joints are measured from the bodies' poses, the same for every engine."""

from __future__ import annotations

import functools
import math

import numpy as np

from ..model.rig import Array, Axis, Joint, Rig
from .recording import Recording

_SAME_POSITION = 1e-4  # in metres or radians


def angle_between(first: Array, second: Array) -> Array:
    """Return the angle of the turn from one pose to another, for each of many."""
    chord = np.linalg.norm((first - second)[..., :3, :3], axis=(-2, -1))
    angle: Array = 2 * np.arcsin(np.minimum(chord / math.sqrt(8), 1))
    return angle


def distance_between(first: Array, second: Array) -> Array:
    distance: Array = np.linalg.norm((first - second)[..., :3, 3], axis=-1)
    return distance


class Motion:
    def __init__(self, rig: Rig, recording: Recording) -> None:
        self.rig, self.recording, self.rate = rig, recording, recording.rate
        self.steps = max(map(len, recording.poses.values()), default=1) - 1
        self.seconds = self.steps / self.rate
        self._offsets: dict[str, Array] = {}

    @functools.cached_property
    def tracks(self) -> dict[str, Array]:
        """By body: its pose at the start, and then after each step."""
        tracks = dict(self.recording.poses)
        if self.steps and any(map(self._starts_from_state, self.rig.axes)):
            # The authored poses are not where it starts. One step later is the best that is known.
            return {body: track[[1, *range(1, len(track))]] for body, track in tracks.items()}
        return tracks

    def carried(self, body: str) -> Array:
        """Return, for each moment, the matrix that moves what is authored on a body along."""
        if body not in self.tracks:
            return np.broadcast_to(np.identity(4), (self.steps + 1, 4, 4))
        return self.tracks[body] @ np.linalg.inv(self.rig.poses[body])

    def speeds(self, body: str) -> Array:
        track = self.tracks[body]
        return distance_between(track[:-1], track[1:]) * self.rate

    def spins(self, body: str) -> Array:
        track = self.tracks[body]
        return angle_between(track[:-1], track[1:]) * self.rate

    def offsets(self, joint: Joint) -> Array:
        """Return a joint's second frame as its first sees it: as authored, then at each moment."""
        if joint.path not in self._offsets:
            first, second = (
                np.concatenate([[frame], self.carried(body) @ frame])
                for body, frame in zip(joint.bodies, joint.frames, strict=True)
            )
            self._offsets[joint.path] = np.linalg.inv(first) @ second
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
        if axis.state is not None and self._starts_from_state(axis):
            return axis.state
        joint = self.rig.joint_at[axis.joint]
        moment = 1 if self.recording.knows_start else 0
        position = float(_coordinates(axis, self.offsets(joint)[moment]))
        if not axis.turns:
            return position
        # Poses don't tell 270 degrees from -90. The joint's state does, or else its limits.
        if axis.state is not None:
            return position + math.tau * round((axis.state - position) / math.tau)
        other_way = position - math.copysign(math.tau, position)
        fits = [axis.low <= angle <= axis.high for angle in (position, other_way)]
        return other_way if fits == [False, True] and abs(position) > _SAME_POSITION else position

    def positions(self, axis: Axis) -> Array:
        """Return where an axis is after each step."""
        positions = _coordinates(axis, self.offsets(self.rig.joint_at[axis.joint])[2:])
        return np.unwrap([self.start(axis), *positions])[1:] if axis.turns else positions

    def _starts_from_state(self, axis: Axis) -> bool:
        """An engine that can't tell its start obeys PhysicsJointStateAPI over the transforms."""
        if self.recording.knows_start or axis.state is None:
            return False
        first, second = self.rig.joint_at[axis.joint].frames
        authored = _coordinates(axis, np.linalg.inv(first) @ second)
        return bool(abs(axis.state - authored) > _SAME_POSITION)


def _coordinates(axis: Axis, offsets: Array) -> Array:
    """Return how far each offset lies along an axis, or is turned about it."""
    if not axis.turns:
        return offsets[..., axis.direction, 3]
    u, v = (axis.direction + 1) % 3, (axis.direction + 2) % 3
    angles: Array = np.arctan2(
        offsets[..., v, u] - offsets[..., u, v], offsets[..., u, u] + offsets[..., v, v]
    )
    return angles
