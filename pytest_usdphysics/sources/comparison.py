"""The one comparison of two robots, for the rule `source` and for `usdphysics diff`.

`pairing` finds which part is which, `alignment` lays one robot over the other, and then each pair
of joints and of masses is compared.
"""

from collections.abc import Iterator

from ..model.mechanism import Mechanism
from ..model.parts import Body, Joint
from .alignment import Alignments
from .differences import Difference, Side
from .joint_differences import JointDifferences, kind_of
from .mass_differences import KINDS, has_mass, mass_differences
from .pairing import Assembly, Pairing


class Comparison:
    def __init__(self, old: Mechanism, new: Mechanism, *, guesses_names: bool = False) -> None:
        """Both are read to the depth VOLUMES."""
        self.pairing = pairing = Pairing(old, new, guesses=guesses_names)
        self.alignments = alignments = Alignments(pairing)
        self.differences = [*_on_one_side_only(pairing), *_of_welds(pairing)]
        self.compared: list[Body | Joint] = []  # of the new robot
        # The kind of each value that wasn't compared, since the old or the new file leaves it open.
        self.open_in_old: list[str] = []
        self.open_in_new: list[str] = []
        for one, other in pairing.joint_pairs():
            self.differences += JointDifferences(pairing, alignments, one, other)
            self.compared.append(other)
            if one.moves and not pairing.is_same_format:
                self.open_in_old += map(kind_of, dict.fromkeys(one.unstated))
        for piece, masses in alignments.masses.items():
            for mass in masses:
                self.differences += mass_differences(pairing, mass, alignments[piece])
                self.compared += mass.new.bodies
                left_out = {*KINDS} - {*mass.compared}
                self.open_in_old += left_out & mass.old.left_open()
                self.open_in_new += left_out & mass.new.left_open() - mass.old.left_open()


def _on_one_side_only(pairing: Pairing) -> Iterator[Difference]:
    olds, news = ({pair[side].path for pair in pairing.joint_pairs()} for side in (0, 1))
    for assembly, joints, bodies, pieces in (
        (pairing.old, olds, pairing.bodies, pairing.pieces),
        (pairing.new, news, pairing.bodies.back, pairing.pieces.back),
    ):
        for path, joint in assembly.joints.items():
            if path not in joints:
                yield pairing.on_one_side(assembly, joint)
        for path, body in assembly.bodies.items():
            is_lone = path not in bodies and assembly.piece_of[path] not in pieces
            if is_lone and has_mass(body, assembly):
                yield pairing.on_one_side(assembly, body)


def _of_welds(pairing: Pairing) -> Iterator[Difference]:
    """Find links that are welded to another link, and bases that only one file anchors."""
    old, new = pairing.old, pairing.new
    paths = [  # what is welded to a stray goes along with it
        path
        for path in old.bodies
        if pairing.is_stray(path) and not pairing.is_stray(old.tree.parent(path) or "")
    ]
    bodies = (*old.bodies.values(), *new.bodies.values())
    is_open = not pairing.is_same_format and any("anchoring" in body.unstated for body in bodies)
    for piece, partner in pairing.pieces.items():
        is_base = not old.joints_above(piece) and not new.joints_above(partner)
        if is_base and not is_open and old.is_anchored(piece) != new.is_anchored(partner):
            paths += [body for body in old.pieces[piece] if body in pairing.bodies][:1]
    for path in paths:
        yield Difference("tree", _held(old, path), _held(new, pairing.bodies[path]))


def _held(assembly: Assembly, path: str) -> Side:
    body, above = assembly.bodies[path], assembly.joints_above(path)
    if not above:
        return Side(body, "kinematic" if body.kinematic else "free in the world", body.source)
    how = "fixed to" if assembly.tree.is_welded(path) else "jointed to"
    return Side(body, f"{how} {assembly.name_of(above[0].parent)}", above[0].source)
