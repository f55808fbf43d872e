"""The bodies and joints of a stage, as far as it takes to measure their motion in an engine.

Everything is in metres, kilograms, seconds and radians, whatever the stage's own units are.
A pose is a 4 x 4 matrix without scale, which takes a column vector into the world.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
WORLD = ""  # stands for all that doesn't move: the world itself, static and kinematic bodies


class Drive(NamedTuple):
    stiffness: float = 0.0
    damping: float = 0.0
    max_force: float = math.inf
    is_acceleration: bool = False  # its gains give an acceleration, whatever the load


class Leader(NamedTuple):
    joint: str
    ratio: float  # the follower moves this many times as far as its leader


class Axis(NamedTuple):
    """One way in which a joint can move."""

    joint: str
    name: str  # as PhysicsDriveAPI has it: angular, linear, rotX, transX and so on
    direction: int  # 0, 1 or 2, for X, Y or Z of the joint's frame
    low: float = -math.inf
    high: float = math.inf
    drive: Drive | None = None
    state: float | None = None  # the position that PhysicsJointStateAPI starts it at
    leader: Leader | None = None
    is_coupled: bool = False  # a gear, a rack or a tendon ties it to other joints
    armature: float = 0.0
    friction: float = 0.0
    drag: float = 0.0  # the joint's own damping, apart from the drive's
    spring: float = 0.0  # and its own stiffness
    speed_limit: float = math.inf

    @property
    def turns(self) -> bool:
        return self.name.startswith(("angular", "rot"))

    @property
    def has_gains(self) -> bool:
        return self.drive is not None and max(self.drive.stiffness, self.drive.damping) > 0


class Joint(NamedTuple):
    path: str
    type_name: str
    bodies: tuple[str, str]  # those that carry its two frames, kinematic ones too
    frames: tuple[Array, Array]  # in the world, as authored
    axes: Sequence[Axis] = ()
    can_break: bool = False


class Collider(NamedTuple):
    path: str
    body: str
    corners: Array  # 2 x 2 x 2 points in the world, of a tight box around it


@dataclasses.dataclass(frozen=True)
class Rig:
    poses: Mapping[str, Array]  # of each enabled body, as authored
    kinematic: frozenset[str] = frozenset()
    joints: Sequence[Joint] = ()
    roots: Sequence[str] = ()  # the prims with PhysicsArticulationRootAPI
    colliders: Sequence[Collider] = ()
    up: int = 2  # 1 for Y, 2 for Z

    @functools.cached_property
    def dynamic(self) -> list[str]:
        return [body for body in self.poses if body not in self.kinematic]

    @functools.cached_property
    def axes(self) -> list[Axis]:
        return [axis for joint in self.joints for axis in joint.axes]

    @functools.cached_property
    def joint_at(self) -> dict[str, Joint]:
        return {joint.path: joint for joint in self.joints}

    @functools.cached_property
    def holding_joints(self) -> list[Joint]:
        """The joints whose two frames must stay together, but for their own axes.

        MuJoCo stacks several joints between two bodies, and each allows what the others lock.
        """
        between = Counter(frozenset(self.ends(joint)) for joint in self.joints)
        return [
            joint
            for joint in self.joints
            if joint.type_name != "PhysicsDistanceJoint"
            and not (joint.axes and between[frozenset(self.ends(joint))] > 1)
        ]

    def ends(self, joint: Joint) -> list[str]:
        """Return the two dynamic bodies that a joint ties, or WORLD in place of either."""
        return [WORLD if body in self.kinematic else body for body in joint.bodies]

    def joined_to(self, start: str, without: str = "") -> set[str]:
        """Return a body and all that joints tie it to, were the joint `without` cut."""
        found, waiting = {start}, [start]
        while waiting:
            for joint, neighbour in self._neighbours[waiting.pop()]:
                if joint != without and neighbour not in found:
                    found.add(neighbour)
                    waiting.append(neighbour)
        return found

    @functools.cached_property
    def _neighbours(self) -> dict[str, list[tuple[str, str]]]:
        neighbours = defaultdict(list)
        for joint in self.joints:
            first, second = self.ends(joint)
            neighbours[first].append((joint.path, second))
            neighbours[second].append((joint.path, first))
        return neighbours
