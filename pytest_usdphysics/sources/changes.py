"""How a robot has changed from one file to another, in the words of `usdphysics diff`.

Beyond the comparison, that is what code that drives the robot would notice: other names, another
order of the joints, and links that are saved off their joints.
"""

import math
from collections.abc import Iterator, Sequence

from ..model.checks import Locator
from ..model.engines import ENGINES
from ..model.geometry import Gap, Pose, angle_between
from ..model.mechanism import Mechanism
from ..model.parts import WORLD, Joint
from ..text import some
from .alignment import down
from .comparison import Comparison
from .differences import METRES, RADIANS, degrees, is_no_motion, millimetres, motion, shift_at
from .pairing import Assembly

Change = Sequence[str]  # a headline, and then its details
_LEAST_TWIST = math.radians(1)


class RobotChanges(Comparison):
    def __init__(self, old: Mechanism, new: Mechanism) -> None:
        super().__init__(old, new, guesses_names=True)
        self._old, self._new = self.pairing.old, self.pairing.new
        # As with the rule `source`, one engine's figure is no reason for two formats to differ.
        if not self.pairing.is_same_format:
            self.differences = [each for each in self.differences if not each.only_in]
        new_joints = {joint.path: joint for joint in self._new.tree.joints}
        self._joint_pairs = [
            (joint, new_joints[partner])
            for joint in self._old.tree.joints
            if (partner := self.pairing.joints.get(joint.path)) in new_joints
        ]
        self._bases = [piece for piece in self._old.bases if piece in self.alignments]
        self._gaps = dict(self._changed_gaps())

    def changes(self, locator: Locator) -> Iterator[Change]:
        """Yield the changes of behaviour."""
        for difference in self.differences:
            old, new, values = difference.old, difference.new, difference.values(locator)
            if old and new:
                headline = f"{old.noun} {old.part.name}: {difference.kind}"
                note = f"{difference.note} In short, {difference.gist}." if difference.gist else ""
                yield headline, f"- {values[0]}", f"+ {values[1]}", note or difference.note
            elif old:
                yield f"{old.noun} {old.part.name}: removed from the tree", f"- {values[0]}"
            elif new:
                yield f"{new.noun} {new.part.name}: added to the tree", f"+ {values[0]}"
        yield from self._gaps.values()
        yield from self._moves_in_the_scene()
        yield from self._reorderings()

    def renames(self) -> Iterator[str]:
        for path, body in self._old.bodies.items():
            partner = self._new.bodies.get(self.pairing.bodies.get(path, ""))
            if partner and partner.name != body.name:
                yield f"link {body.name}: renamed to {partner.name}"
        has_mjcf = "MJCF" in (self._old.format, self._new.format)
        for old, new in self._joint_pairs:
            if old.name != new.name and (old.moves or not has_mjcf):  # in MJCF a weld has no name
                yield f"joint {old.name}: renamed to {new.name}"

    def notes(self) -> Iterator[str]:
        """Say how the files lay out the same mechanism differently, and what wasn't compared."""
        yield from (f"Not counted: {note}." for note in self._layout())
        if left := sorted({*self.open_in_old, *self.open_in_new}):
            yield f"Not compared where a file leaves it to the engine: {', '.join(left)}."

    def frame(self, old_body: str, new_body: str) -> Pose:
        """Return the frame of an old link, as a new link sees it."""
        if not (alignment := self.alignments.get(self._old.piece_of[old_body])):
            return Pose()
        return self._new.poses[new_body].inverse() @ alignment @ self._old.poses[old_body]

    def _moves_in_the_scene(self) -> Iterator[Change]:
        """Where a robot stands is no change, unless there is something else that it could meet."""
        old, alignments = self._old, self.alignments
        if self.pairing.is_same_format and (len(self._bases) > 1 or old.mechanism.static_colliders):
            for piece in self._bases:
                top = old.pieces[piece][0]
                place = old.poses[top].position
                if how := motion(*shift_at(place, alignments.of_worlds, alignments[piece])):
                    yield f"link {old.name_of(top)}: its place in the scene", f"It is {how}."

    def _changed_gaps(self) -> Iterator[tuple[str, Change]]:
        """An engine snaps a link back that is saved off its joint."""
        told = {each.old.part.path for each in self.differences if each.old}
        for old, new in (pair for pair in self._joint_pairs if pair[0].path not in told):
            was, now = _gap(self._old, old), _gap(self._new, new)
            shift, twist = abs(was.distance - now.distance), abs(was.angle - now.angle)
            if not (shift <= METRES and twist <= _LEAST_TWIST):  # NaN is a change too
                headline = f"joint {old.name}: the saved pose of its links"
                yield old.path, (headline, f"- {_in_words(was)}", f"+ {_in_words(now)}")

    def _reorderings(self) -> Iterator[Change]:
        """Only the joints that both have count. Any other is a difference already."""
        old, new, partners = self._old.tree, self._new.tree, self.pairing.joints
        # For each engine, the lists that it numbers in the old robot, and all joints of the new.
        orders = {
            engine.title: (
                [old.joint_order(engine, base) for base in old.robots],
                [joint for base in new.robots for joint in new.joint_order(engine, base)],
            )
            for engine in ENGINES
        }
        if self._old.format == self._new.format == "MJCF":  # it applies a body's joints in order
            orders["MuJoCo"] = [*old.joints_above.values()], new.joints
        for title, (lists, news) in orders.items():
            places = {joint.path: index for index, joint in enumerate(news)}
            for olds in ([j for j in each if partners.get(j.path) in places] for each in lists):
                if (shared := [places[partners[joint.path]] for joint in olds]) != sorted(shared):
                    was, now = [j.name for j in olds], [news[at].name for at in sorted(shared)]
                    yield f"joint order in {title}", f"- {' '.join(was)}", f"+ {' '.join(now)}"

    def _layout(self) -> Iterator[str]:
        old, new, paired = self._old, self._new, self.pairing.bodies
        lone = [body.name for path, body in old.bodies.items() if path not in paired]
        lone += [body.name for path, body in new.bodies.items() if path not in paired.back]
        told = {
            side.part.name for each in self.differences for side in (each.old, each.new) if side
        }
        if lone := [name for name in lone if name not in told]:
            yield f"links in one file only, which are merged or have no mass: {some(lone)}"
        reframed = [body for body in paired if not is_no_motion(self.frame(body, paired[body]))]
        if names := list(map(old.name_of, reframed)):
            yield f"links whose own frame lies elsewhere: {some(names)}"
        if names := list(self._posed_joints()):
            yield f"joints that are saved in another pose: {some(names)}"
        was, now = down(old.mechanism.gravity), down(new.mechanism.gravity)
        for piece in self._bases:
            if (angle := angle_between(self.alignments[piece].turned(was), now)) > RADIANS:
                base = "fixed base" if piece == WORLD else f"base {old.name_of(piece)}"
                yield f"the {base} is turned by {degrees(angle)} against gravity"

    def _posed_joints(self) -> Iterator[str]:
        for old, new, *_ in self.alignments.joints.values():
            alignment = self.alignments[self._old.piece_of[old.parent]]
            was = alignment @ _travel(self._old, old) @ self._old.poses[old.child]
            now = _travel(self._new, new) @ alignment @ self._old.poses[old.child]
            if old.path not in self._gaps and not is_no_motion(was.inverse() @ now):
                yield old.name


def _travel(assembly: Assembly, joint: Joint) -> Pose:
    """Return the motion that takes a joint's child from its place at zero to its saved place."""
    parent, child = (
        assembly.mechanism.pose_of(body) @ assembly.poses[body].inverse()
        for body in (joint.parent, joint.child)
    )
    return parent.inverse() @ child


def _gap(assembly: Assembly, joint: Joint) -> Gap:
    """One of several joints on a pair can't be measured alone."""
    is_alone = len(assembly.joints_above(joint.child)) <= 1
    return assembly.mechanism.gap(joint) if is_alone else Gap(0.0, 0.0)


def _in_words(gap: Gap) -> str:
    if gap.distance <= METRES and gap.angle <= _LEAST_TWIST:
        return "its frames meet"
    return f"its frames are {millimetres(gap.distance)} and {degrees(gap.angle)} apart"
