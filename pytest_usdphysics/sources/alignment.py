"""Laying the old robot over the new one, piece by piece.

An alignment is the pose that takes a piece from the old robot's world to the new one's. A piece
inherits its parent's, unless another explains more. So one wrong joint is one difference, and not
another on every link below it. The links' own frames are only a hint, since a converter may choose
them freely.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .assembly import Line
from .blueprint import WORLD, Joint
from .differences import METRES, RADIANS
from .geometry import Array, angle_between, angle_of, inverse, length, moved, pose, turn_onto, unit
from .lumps import LumpPair, lump_pairs
from .pairing import Pairing

_MOST_TRIES = 4  # so that a link with a thousand joints takes no quadratic time


class JointPair(NamedTuple):
    old: Joint
    new: Joint
    old_line: Line
    new_line: Line

    def gaps(self, alignment: Array) -> tuple[float, float]:
        """Return a distance and an angle. A hinge is a line, a slider a direction."""
        old, new = self.old_line.placed(alignment), self.new_line
        types = {self.old.type, self.new.type}
        if types <= {"revolute", "prismatic"}:
            offsets = (new.nearest(old.point) - old.point, old.nearest(new.point) - new.point)
            distance = min(map(length, offsets)) if types == {"revolute"} else 0.0
            return distance, angle_between(old.direction, new.direction)
        is_point = len(types) == 1 and "fixed" not in types
        return length(new.point - old.point) if is_point else 0.0, 0.0

    def fits(self, alignment: Array) -> bool:
        return is_small(*self.gaps(alignment))

    def shift(self, one: Array, other: Array) -> tuple[float, float]:
        """Return the distance, at this joint, and the angle between two alignments."""
        point = self.old_line.point
        return length(moved(one, point) - moved(other, point)), angle_of(inverse(one) @ other)


def is_small(distance: float, angle: float) -> bool:
    return distance <= METRES and angle <= RADIANS


class Alignments(dict[str, Array]):
    """The alignment of each paired piece, by the old piece."""

    def __init__(self, pairing: Pairing) -> None:
        super().__init__()
        self._pairing = pairing
        pieces = [piece for piece in pairing.old.pieces if piece in pairing.pieces]
        self.lumps = {piece: lump_pairs(pairing, piece) for piece in pieces}
        self.joints = {  # those that join the same pieces in both robots
            old.path: JointPair(old, new, pairing.old.lines[old.path], pairing.new.lines[new.path])
            for old, new in pairing.joint_pairs()
            if pairing.joins_the_same(old, new)
        }
        self._below: dict[str, list[JointPair]] = {piece: [] for piece in pieces}
        self._above: dict[str, JointPair] = {}
        for joint in self.joints.values():
            parent, child = pairing.old.ends(joint.old)
            self._below[parent].append(joint)
            if any(joint.old is each for each in pairing.old.joints_above(child)):
                self._above.setdefault(child, joint)
        for piece in pieces:
            self[piece] = self._of_child(piece) if piece in self._above else self._of_base(piece)

    def _of_base(self, piece: str) -> Array:
        """Trust the frames, or the world, as long as they explain the base itself."""
        trusted = [*self._by_frames(piece), self._by_gravity()]
        best = min(trusted, key=lambda alignment: self._faults(piece, alignment))
        # Anything can be fitted to a lone joint, so a fit would hide a fault of that joint.
        can_tell = any(len(lump.compared) > 1 for lump in self.lumps[piece])
        can_tell |= len(self._below[piece]) > 1
        if len(trusted) == 1 or (can_tell and self._misfits(piece, best)):
            fits = sorted(self._by_fitting(piece), key=lambda fit: self._strain(piece, fit))
            return min([best, *fits], key=lambda alignment: self._faults(piece, alignment))
        return best

    def _of_child(self, piece: str) -> Array:
        joint = self._above[piece]
        inherited = self[self._pairing.old.piece_of[joint.old.parent]]
        by_frames = list(self._by_frames(piece))
        # Starting afresh from the link's frame keeps rounding from adding up along a chain.
        near = [each for each in by_frames[:1] if is_small(*joint.shift(inherited, each))]
        for alignment in (*near, inherited):
            if not self._faults(piece, alignment):
                return alignment

        # To leave the parent's alignment is a fault of the joint, unless that has one anyway.
        # In a tie the link's own frame wins against the parent's alignment, and a fit loses.
        price = 1 if joint.fits(inherited) else 0
        priced = [(each, 0.0) for each in (*near, inherited)]
        priced += [(each, price / 2) for each in by_frames]
        priced += [(each, price) for each in self._by_fitting(piece)]
        return min(priced, key=lambda pair: self._faults(piece, pair[0]) + pair[1])[0]

    def _misfits(self, piece: str, alignment: Array) -> int:
        joints = sum(not joint.fits(alignment) for joint in self._below[piece])
        return joints + self._misplaced_masses(piece, alignment)

    def _faults(self, piece: str, alignment: Array) -> int:
        """Count what we would report. A joint is also at fault if its child is out of place."""
        return self._misplaced_masses(piece, alignment) + sum(
            not joint.fits(alignment)
            or any(self._misfits(child, alignment) for child in self._children([joint]))
            for joint in self._below[piece]
        )

    def _misplaced_masses(self, piece: str, alignment: Array) -> int:
        return sum(k != "mass" for lump in self.lumps[piece] for k in lump.differing(alignment))

    def _strain(self, piece: str, fit: Array) -> int:
        """Count what a fit doesn't meet exactly. A fault pulls it aside, if only a little."""
        group = [piece, *self._children(self._below[piece])]
        lumps = [lump for each in group for lump in self.lumps[each] if "centre" in lump.compared]
        gaps = [(length(moved(fit, a.whole.centre) - b.whole.centre), 0.0) for a, b, _ in lumps]
        gaps += [joint.gaps(fit) for each in group for joint in self._below[each]]
        return sum(not is_small(distance * 20, angle * 20) for distance, angle in gaps)

    def _children(self, joints: Sequence[JointPair]) -> list[str]:
        children = ((self._pairing.old.piece_of[joint.old.child], joint) for joint in joints)
        return [child for child, joint in children if self._above.get(child) is joint]

    def _by_frames(self, piece: str) -> Iterator[Array]:
        pairing = self._pairing
        for body in pairing.old.pieces[piece]:
            partner = pairing.bodies.get(body, WORLD)
            if partner and pairing.new.piece_of[partner] == pairing.pieces[piece]:
                yield pairing.new.poses[partner] @ inverse(pairing.old.poses[body])

    def _by_gravity(self) -> Array:
        """The two worlds are the same, but for which way is up."""
        old, new = (unit(-a.blueprint.gravity) for a in (self._pairing.old, self._pairing.new))
        return pose(rotation=turn_onto(new) @ turn_onto(old).T)

    def _by_fitting(self, piece: str) -> Iterator[Array]:
        """Fit the piece with its children, alone, and each child alone: any may hold the fault."""
        children = self._children(self._below[piece])
        for group in ([piece, *children], [piece], *([child] for child in children[:_MOST_TRIES])):
            lumps = [lump for each in group for lump in self.lumps[each]]
            joints = [joint for each in group for joint in self._below[each]]
            above = [self._above[each] for each in group if each in self._above]
            yield from _fitted(lumps, joints + above)
            if len(group) == 1:  # leave out one joint, in case that it is the wrong one
                for joint in (above or joints)[:_MOST_TRIES]:
                    yield from _fitted(lumps, [j for j in joints if j is not joint])
                yield from _fitted(lumps, joints + above, only_directions=True)


def _fitted(
    lumps: Sequence[LumpPair], joints: Sequence[JointPair], *, only_directions: bool = False
) -> Iterator[Array]:
    """Yield the rigid motion that fits best, by Kabsch's method. NaN in a file gives none."""
    lumps = [lump for lump in lumps if "centre" in lump.compared]
    axes = [joint for joint in joints if joint.old.type in ("revolute", "prismatic")]
    hinges = [j for j in axes if j.old.type == j.new.type == "revolute" and not only_directions]
    origins, vectors = [], []
    for index in (0, 1):  # the old robot, and the new
        masses = [(lump.old, lump.new)[index].whole for lump in lumps]
        lines = [(joint.old_line, joint.new_line)[index] for joint in (*hinges, *axes)]
        points = [mass.centre for mass in masses] or [line.point for line in lines]
        if not points:
            return
        origins.append(origin := np.mean(points, axis=0))
        directions = [line.direction for line in lines[len(hinges) :]]
        tensors = [m.inertia for m, p in zip(masses, lumps, strict=True) if "inertia" in p.compared]
        vectors.append(
            [
                *(point - origin for point in points),
                *(line.nearest(origin) - origin for line in lines[: len(hinges)]),
                *directions,
                *(unit(tensor @ direction) for tensor in tensors for direction in directions),
            ]
        )
    if np.isfinite(covariance := np.transpose(vectors[1]) @ np.array(vectors[0])).all():
        left, _, right = np.linalg.svd(covariance)
        rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        yield pose(origins[1] - rotation @ origins[0], rotation)
