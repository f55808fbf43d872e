"""Which body, joint and rigid piece of one robot is which of the other."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..model.geometry import AXES, ORIGIN, Pose, Vector, dot, minus, plus, rotation_about, times
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Body, Joint, Mimic
from ..model.tree import DisjointSets, Tree
from .differences import Difference, Side, amount
from .source_file import UNNAMED


class Line(NamedTuple):
    point: Vector
    direction: Vector

    def placed(self, pose: Pose) -> Line:
        return Line(pose.moved(self.point), pose.turned(self.direction))

    def nearest(self, point: Vector) -> Vector:
        along = dot(minus(point, self.point), self.direction)
        return plus(self.point, times(self.direction, along))


class Assembly:
    """A mechanism put together with every joint at zero, as rigid pieces and the joints between.

    The saved pose may be any, and a converter may merge welded links. Neither shows here. A piece
    goes by the path of its top body, and what is welded to the world is the piece WORLD.
    """

    def __init__(self, tree: Tree, kept_apart: Collection[str]) -> None:
        """`kept_apart` are welds that count as joints, since they move in the other robot."""
        self.tree, self.mechanism, self.format = tree, tree.mechanism, tree.mechanism.format
        self.bodies = {path: self.mechanism.bodies[path] for path in tree.bodies}
        self.poses = {WORLD: Pose()}
        self.piece_of = {WORLD: WORLD}
        self.pieces: dict[str, list[str]] = {WORLD: []}  # the bodies of each; parents come first
        for path, body in self.bodies.items():
            above = tree.joints_above[path]
            self.poses[path] = self._zero_pose(above) if above else body.pose
            is_welded = tree.is_welded(path) and all(j.path not in kept_apart for j in above)
            self.piece_of[path] = self.piece_of[above[0].parent] if is_welded else path
            self.pieces.setdefault(self.piece_of[path], []).append(path)
        self.joints = {j.path: j for j in tree.joints if j.moves or len({*self.ends(j)}) == 2}
        # The pieces that are free, or fixed to the world.
        self.bases = [p for p, bodies in self.pieces.items() if bodies and not self.joints_above(p)]

    def name_of(self, body: str) -> str:
        return "the world" if body == WORLD else self.bodies[body].name

    def ends(self, joint: Joint) -> tuple[str, str]:
        return self.piece_of[joint.parent], self.piece_of[joint.child]

    def joints_above(self, piece: str) -> list[Joint]:
        return self.tree.joints_above[piece]

    def is_anchored(self, piece: str) -> bool:
        return piece == WORLD or any(self.bodies[body].kinematic for body in self.pieces[piece])

    def line(self, joint: Joint) -> Line:
        """A generic joint's is the first axis that it turns about, such as a plane's normal."""
        frame = self.poses[joint.parent] @ joint.frames[0]
        turning = (axis.direction for axis in joint.axes if axis.turns)
        return Line(frame.position, frame.axis(next(turning, joint.direction)))

    def side(self, part: Body | Joint, value: str, attribute: str = "") -> Side:
        return Side(part, value, self.mechanism.origin(part, attribute), attribute)

    @functools.cached_property
    def ties(self) -> dict[str, list[Mimic]]:
        """For each joint, its mimics, and those of its followers as if it followed them."""
        ties: dict[str, list[Mimic]] = {path: [] for path in self.mechanism.joints}
        for joint in self.joints.values():
            for mimic in self.mechanism.mimics_of(joint):
                ties[joint.path].append(mimic)
                if factor := mimic.multiplier:
                    ties[mimic.leader].append(Mimic(joint.path, 1 / factor, -mimic.offset / factor))
        return ties

    @functools.cached_property
    def moving_together(self) -> dict[str, list[Joint]]:
        """For each joint, all that mimics, gears or PhysX's tendons make move with it."""
        groups = DisjointSets()
        for path, joint in self.joints.items():
            for tie in self.ties[path]:
                groups.join(path, tie.leader)
            for coupling in (each for axis in joint.axes for each in axis.coupled_by):
                # MuJoCo's tendons pass on only their own actuators.
                if not coupling.startswith("MuJoCo:"):
                    groups.join(path, coupling)
        members: dict[str, list[Joint]] = {}
        for path, joint in self.joints.items():
            members.setdefault(groups.of(path), []).append(joint)
        return {path: members[groups.of(path)] for path in self.joints}

    def _zero_pose(self, joints: list[Joint]) -> Pose:
        pose = self.poses[joints[0].parent]
        for joint in joints:
            for axis in (axis for axis in joint.axes if axis.reference):
                direction, frame = AXES[axis.direction], joint.frames[0]
                turned = Pose(ORIGIN, rotation_about(direction, -axis.reference))
                back = turned if axis.turns else Pose(times(direction, -axis.reference))
                pose = pose @ frame @ back @ frame.inverse()
        return pose @ joints[0].frames[0] @ joints[0].frames[1].inverse()


class Pairs(dict[str, str]):
    """Paths in the new robot, by their partners in the old one. None has two partners."""

    def __init__(self) -> None:
        super().__init__()
        self.back: dict[str, str] = {}

    def add(self, old: str, new: str) -> None:
        if old not in self and new not in self.back:
            self[old], self.back[new] = new, old

    def add_in_order(self, old: Iterable[str], new: Iterable[str]) -> None:
        """Pair those without a partner in their order, if each side has as many."""
        olds, news = [o for o in old if o not in self], [n for n in new if n not in self.back]
        if len(olds) == len(news):
            for pair in zip(olds, news, strict=True):
                self.add(*pair)


class Pairing:
    def __init__(self, old: Mechanism, new: Mechanism, *, guesses: bool) -> None:
        """With `guesses`, a link is also found by its place if it and its joint are renamed.

        A body that has no name in an MJCF is always sought by its place.
        """
        self.is_same_format = old.format == new.format
        olds, news = ([b for b in each.bodies.values() if b.enabled] for each in (old, new))
        self.bodies = _by_name(olds, news)
        old_tree = Tree(old)
        bases = [body for body in old_tree.bodies if not old_tree.parent(body)]
        new_tree = Tree(new, [self.bodies[body] for body in bases if body in self.bodies])
        self.joints = _by_name(old_tree.joints, new_tree.joints)
        for one, other in self.bodies.items():
            self._pair_joints(old_tree.joints_above[one], new_tree.joints_above[other])
        self.old = Assembly(old_tree, {self.joints.back.get(j, "") for j in _moving(new_tree)})
        self.new = Assembly(new_tree, {self.joints.get(j, "") for j in _moving(old_tree)})
        self.pieces = Pairs()
        self._pair_pieces_by_bodies()
        self._pair_the_rest(guesses=guesses)
        self._pair_loops()

    def joint_pairs(self) -> Iterator[tuple[Joint, Joint]]:
        for path, joint in self.old.joints.items():
            if partner := self.new.joints.get(self.joints.get(path, "")):
                yield joint, partner

    def joins_the_same(self, old: Joint, new: Joint) -> bool:
        return tuple(map(self.pieces.get, self.old.ends(old))) == self.new.ends(new)

    def is_stray(self, old_body: str) -> bool:
        """Tell whether the two files weld a body to different pieces."""
        if (partner := self.bodies.get(old_body)) is None:
            return False
        return self.pieces.get(self.old.piece_of[old_body]) != self.new.piece_of[partner]

    def on_one_side(self, assembly: Assembly, part: Body | Joint) -> Difference:
        """Tell of a part that only one of the two robots has."""
        if isinstance(part, Joint):
            side = assembly.side(part, f"a {part.kind} joint")
        else:
            mass = part.mass_in().mass
            side = assembly.side(part, f"a link of {amount(mass, 'kg')}" if mass > 0 else "a link")
        return Difference("tree", *((side, None) if assembly is self.old else (None, side)))

    def _pair_joints(self, old: Iterable[Joint], new: Iterable[Joint]) -> None:
        self.joints.add_in_order((joint.path for joint in old), (joint.path for joint in new))

    def _pair_pieces_by_bodies(self) -> None:
        """Pair the top bodies first: any other might be welded to the wrong piece."""
        old, new = self.old, self.new

        def is_top(assembly: Assembly, body: str) -> bool:
            return assembly.pieces[assembly.piece_of[body]][0] == body

        pairs = self.bodies.items()
        for one, other in sorted(pairs, key=lambda p: -is_top(old, p[0]) - is_top(new, p[1])):
            self.pieces.add(old.piece_of[one], new.piece_of[other])

    def _pair_the_rest(self, *, guesses: bool) -> None:
        old, new = self.old, self.new

        def pair_by_place(olds: list[str], news: list[str]) -> None:
            self.pieces.add_in_order((o for o in olds if guesses or o.startswith(UNNAMED)), news)

        for end in (1, 0):  # children, and then parents
            for one, other in self.joint_pairs():
                self.pieces.add(old.ends(one)[end], new.ends(other)[end])
        pair_by_place(old.bases, new.bases)
        self.pieces.add(WORLD, WORLD)
        old_below, new_below = _pieces_below(old), _pieces_below(new)
        for piece in old.pieces:
            if (partner := self.pieces.get(piece)) is None:
                continue
            self._pair_joints(old.joints_above(piece), new.joints_above(partner))
            pair_by_place(old_below[piece], new_below[partner])
            self.bodies.add_in_order(old.pieces[piece], new.pieces[partner])

    def _pair_loops(self) -> None:
        """A joint that closes a loop has no parent and child, so it may be either way round."""
        old, new = self.old, self.new
        loops = [new.joints[joint.path] for joint in new.tree.loops if joint.path in new.joints]
        for loop in old.tree.loops:
            both_ways = (each for joint in loops for each in (joint, joint.reversed()))
            alike = {joint.path: joint for joint in both_ways if self.joins_the_same(loop, joint)}
            beside = (each for each in old.tree.loops if old.ends(each) == old.ends(loop))
            self._pair_joints(beside, alike.values())
            if (partner := self.joints.get(loop.path)) in alike:
                new.joints[partner] = alike[partner]


def _moving(tree: Tree) -> Iterator[str]:
    return (joint.path for joint in tree.joints if joint.moves)


def _pieces_below(assembly: Assembly) -> dict[str, list[str]]:
    """They are sorted by name, since a prefix for all names keeps that order."""
    below: dict[str, list[str]] = {piece: [] for piece in assembly.pieces}
    for piece in sorted(assembly.pieces):
        for joint in assembly.joints_above(piece)[:1]:
            below[assembly.piece_of[joint.parent]].append(piece)
    return below


def _written_name(part: Body | Joint) -> str:
    """A converter keeps a name that USD doesn't allow, or has twice, as the display name."""
    return part.display_name or part.name


_KEYS: Sequence[Callable[[Body | Joint], str]] = (
    lambda part: part.path,
    lambda part: part.name,
    _written_name,
    lambda part: "".join(filter(str.isalnum, _written_name(part).casefold())),
    lambda part: "".join(filter(str.isalnum, part.name.casefold())),
)


def _by_name(old: Sequence[Body | Joint], new: Sequence[Body | Joint]) -> Pairs:
    pairs = Pairs()
    for key in _KEYS:
        candidates: dict[str, tuple[list[str], list[str]]] = {}
        for side, (parts, paired) in enumerate([(old, pairs), (new, pairs.back)]):
            for part in (part for part in parts if part.path not in paired):
                candidates.setdefault(key(part), ([], []))[side].append(part.path)
        for name, (olds, news) in candidates.items():
            if name and len(olds) == len(news) == 1:
                pairs.add(olds[0], news[0])
    return pairs
