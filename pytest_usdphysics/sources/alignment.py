"""Laying the old robot over the new one, piece by piece.

An alignment is the pose that takes a piece from the old robot's world to the new one's. A piece
inherits its parent's, unless another explains more. So one wrong joint is one difference, and not
another on every link below it. The links' own frames are only a hint, since a converter may choose
them freely.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.geometry import (
    ORIGIN,
    Pose,
    Vector,
    angle_between,
    dot,
    minus,
    normalised,
    rotation_between,
    times,
)
from ..model.parts import WORLD, Joint
from .differences import is_small, shift_at
from .mass_differences import MassPair, mass_pairs
from .pairing import Line, Pairing

_MOST_TRIES = 4  # so that a link with a thousand joints takes no quadratic time
# A reversed axis is a far likelier slip than a link that is turned over, so it weighs less as a
# fault. Otherwise a link would be turned over to explain the reversed axis of the joint below it.
_REVERSED = 0.25


class JointPair(NamedTuple):
    old: Joint
    new: Joint
    old_line: Line
    new_line: Line

    def gaps(self, alignment: Pose) -> tuple[float, float]:
        """Return a distance and an angle. A hinge is a line, a slider a direction."""
        old, new = self.old_line.placed(alignment), self.new_line
        types = {self.old.kind, self.new.kind}
        if types <= {"revolute", "prismatic"}:
            offsets = (math.dist(a.nearest(b.point), b.point) for a, b in ((old, new), (new, old)))
            distance = min(offsets) if types == {"revolute"} else 0.0
            return distance, angle_between(old.direction, new.direction)
        if len(types) > 1 or "fixed" in types or len(self.old.axes) != len(self.new.axes):
            return 0.0, 0.0
        # The axes of a generic joint may point either way. A ball joint has none.
        angle = angle_between(old.direction, new.direction) if "generic" in types else 0.0
        return math.dist(new.point, old.point), min(angle, math.pi - angle)

    def fits(self, alignment: Pose) -> bool:
        """Tell whether the two lie on each other, be it with opposite senses."""
        distance, angle = self.gaps(alignment)
        return is_small(distance, min(angle, math.pi - angle))

    def is_reversed(self, alignment: Pose) -> bool:
        return self.gaps(alignment)[1] > math.pi / 2


def down(gravity: Vector) -> Vector:
    """An MJCF without gravity still has Z up."""
    return gravity if any(gravity) else (0.0, 0.0, -1.0)


class Alignments(dict[str, Pose]):
    """The alignment of each paired piece, by the old piece."""

    def __init__(self, pairing: Pairing) -> None:
        super().__init__()
        self._pairing = pairing
        downs = (down(each.mechanism.gravity) for each in (pairing.old, pairing.new))
        self.of_worlds = Pose(ORIGIN, rotation_between(*downs))  # the same, but for which way is up
        pieces = [piece for piece in pairing.old.pieces if piece in pairing.pieces]
        self.masses = {piece: mass_pairs(pairing, piece) for piece in pieces}
        self.joints = {  # those that join the same pieces in both robots
            old.path: JointPair(old, new, pairing.old.line(old), pairing.new.line(new))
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

    def _of_base(self, piece: str) -> Pose:
        """Trust the frames, or the world, as long as they explain the base itself."""
        trusted = [*self._by_frames(piece), self.of_worlds]
        best = min(trusted, key=lambda alignment: self._faults(piece, alignment))
        # Anything can be fitted to a lone joint or a lone mass, so a fit would hide its fault.
        clues = len(self._below[piece]) + sum(len(mass.compared) > 1 for mass in self.masses[piece])
        if len(trusted) == 1:
            fits = list(self._by_fitting(piece))
        elif clues > 1 and (misfits := self._misfits(piece, best)):
            # A fit that only trades one fault for another is no better.
            fits = [fit for fit in self._by_fitting(piece) if self._misfits(piece, fit) < misfits]
        else:
            return best
        fits.sort(key=lambda fit: self._strain(piece, fit))
        return min([best, *fits], key=lambda alignment: self._faults(piece, alignment))

    def _of_child(self, piece: str) -> Pose:
        joint = self._above[piece]
        inherited = self[self._pairing.old.piece_of[joint.old.parent]]
        by_frames = list(self._by_frames(piece))
        # Starting afresh from the link's frame keeps rounding from adding up along a chain.
        point = joint.old_line.point
        near = [each for each in by_frames[:1] if is_small(*shift_at(point, inherited, each))]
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

    def _misfits(self, piece: str, alignment: Pose) -> int:
        joints = sum(not joint.fits(alignment) for joint in self._below[piece])
        return joints + self._misplaced_masses(piece, alignment)

    def _faults(self, piece: str, alignment: Pose) -> float:
        """Count what we would report. A joint is also at fault if its child is out of place."""
        faults: float = self._misplaced_masses(piece, alignment)
        for joint in self._below[piece]:
            misfits = (self._misfits(child, alignment) for child in self._children([joint]))
            is_out_of_place = not joint.fits(alignment) or any(misfits)
            faults += 1 if is_out_of_place else _REVERSED * joint.is_reversed(alignment)
        return faults

    def _misplaced_masses(self, piece: str, alignment: Pose) -> int:
        return sum(k != "mass" for mass in self.masses[piece] for k in mass.differing(alignment))

    def _strain(self, piece: str, fit: Pose) -> int:
        """Count what a fit doesn't meet exactly. A fault pulls it aside, if only a little."""
        group = [piece, *self._children(self._below[piece])]
        masses = [mass for each in group for mass in self.masses[each] if "centre" in mass.compared]
        gaps = [(math.dist(fit.moved(a.whole.centre), b.whole.centre), 0.0) for a, b, *_ in masses]
        gaps += [joint.gaps(fit) for each in group for joint in self._below[each]]
        return sum(not is_small(distance * 20, angle * 20) for distance, angle in gaps)

    def _children(self, joints: Sequence[JointPair]) -> list[str]:
        children = ((self._pairing.old.piece_of[joint.old.child], joint) for joint in joints)
        return [child for child, joint in children if self._above.get(child) is joint]

    def _by_frames(self, piece: str) -> Iterator[Pose]:
        pairing = self._pairing
        for body in pairing.old.pieces[piece]:
            partner = pairing.bodies.get(body, WORLD)
            if partner and pairing.new.piece_of[partner] == pairing.pieces[piece]:
                yield pairing.new.poses[partner] @ pairing.old.poses[body].inverse()

    def _by_fitting(self, piece: str) -> Iterator[Pose]:
        """Fit the piece with its children, alone, and each child alone: any may hold the fault."""
        children = self._children(self._below[piece])
        for group in ([piece, *children], [piece], *([child] for child in children[:_MOST_TRIES])):
            masses = [mass for each in group for mass in self.masses[each]]
            joints = [joint for each in group for joint in self._below[each]]
            above = [self._above[each] for each in group if each in self._above]
            yield from _fitted(masses, joints + above)
            if len(group) == 1:  # leave out one joint, in case that it is the wrong one
                for joint in (above or joints)[:_MOST_TRIES]:
                    yield from _fitted(masses, [j for j in joints if j is not joint])
                yield from _fitted(masses, joints + above, only_directions=True)


def _fitted(
    masses: Sequence[MassPair], joints: Sequence[JointPair], *, only_directions: bool = False
) -> Iterator[Pose]:
    """Yield the rigid motion that fits best. NaN in a file gives none."""
    masses = [mass for mass in masses if "centre" in mass.compared]
    axes = [joint for joint in joints if joint.old.kind in ("revolute", "prismatic")]
    hinges = [j for j in axes if j.old.kind == j.new.kind == "revolute" and not only_directions]
    origins, vectors = [], []
    for index in (0, 1):  # the old robot, and the new
        wholes = [(mass.old, mass.new)[index].whole for mass in masses]
        lines = [(joint.old_line, joint.new_line)[index] for joint in (*hinges, *axes)]
        points = [whole.centre for whole in wholes] or [line.point for line in lines]
        if not points:
            return
        origin = times([*map(sum, zip(*points, strict=True))], 1 / len(points))
        points += [line.nearest(origin) for line in lines[: len(hinges)]]
        directions = [line.direction for line in lines[len(hinges) :]]
        # A tensor turns with its link, and so does what it makes of an axis.
        tensors = [
            w.inertia for w, p in zip(wholes, masses, strict=True) if "inertia" in p.compared
        ]
        spins = [normalised([dot(row, d) for row in rows]) for rows in tensors for d in directions]
        origins.append(origin)
        vectors.append([*(minus(point, origin) for point in points), *directions, *spins])
    if rotation := _best_rotation(*vectors):
        yield Pose(minus(origins[1], Pose(ORIGIN, rotation).turned(origins[0])), rotation)


def _best_rotation(old: Sequence[Vector], new: Sequence[Vector]) -> Sequence[float]:
    """Return what turns some vectors most nearly onto others, by Horn's method. NaN gives ()."""
    import numpy as np

    with np.errstate(all="ignore"):
        sums = np.transpose(old) @ np.array(new)
        skew, trace = sums - sums.T, np.trace(sums)
        matrix = np.zeros((4, 4))
        matrix[0, 0], matrix[1:, 1:] = trace, sums + sums.T - trace * np.eye(3)
        matrix[1:, 0] = matrix[0, 1:] = skew[1, 2], skew[2, 0], skew[0, 1]
    return np.linalg.eigh(matrix)[1][:, -1].tolist() if np.isfinite(matrix).all() else ()
