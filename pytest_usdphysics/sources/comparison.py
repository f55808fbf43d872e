"""The one comparison of two robots, for the rule `source` and for `usdphysics diff`.

`pairing` finds which part is which, `alignment` lays one robot over the other, and then each pair
of joints and of masses is compared.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .alignment import Alignments
from .assembly import Assembly
from .blueprint import WORLD, Blueprint, Body, Joint
from .differences import Difference, Side, side
from .joint_differences import joint_differences
from .lumps import KINDS, has_mass, left_open, stray_bodies
from .mass_differences import lone_link, mass_differences
from .pairing import Pairing


class Comparison(NamedTuple):
    differences: list[Difference]
    pairing: Pairing
    alignments: Alignments
    compared: list[Body | Joint]  # of the new robot
    # The kind of each value that wasn't compared, since the old or the new file leaves it open.
    open_in_old: list[str]
    open_in_new: list[str]


def compare(old: Blueprint, new: Blueprint, *, guesses_names: bool = False) -> Comparison:
    with np.errstate(all="ignore"):  # NaN in a file is a difference, and no cause for a warning
        pairing = Pairing(old, new, guesses=guesses_names)
        alignments = Alignments(pairing)
        result = Comparison(
            [*_on_one_side_only(pairing), *_of_welds(pairing)], pairing, alignments, [], [], []
        )
        for one, other in pairing.joint_pairs():
            result.differences.extend(joint_differences(pairing, alignments, one, other))
            result.compared.append(other)
            if one.moves and old.format != new.format:
                result.open_in_old.extend(one.unstated)
        for piece, lumps in alignments.lumps.items():
            for lump in lumps:
                result.differences.extend(mass_differences(pairing, lump, alignments[piece]))
                result.compared.extend(lump.new.bodies)
                if len(lump.compared) == len(KINDS):
                    continue
                in_old = left_open(lump.old, pairing.old)
                result.open_in_old.extend(in_old)
                result.open_in_new.extend(left_open(lump.new, pairing.new) - in_old)
    return result


def _on_one_side_only(pairing: Pairing) -> Iterator[Difference]:
    joint_pairs = list(pairing.joint_pairs())
    for is_old, assembly in ((True, pairing.old), (False, pairing.new)):
        paired_joints = {pair[not is_old].path for pair in joint_pairs}
        for joint in assembly.joints.values():
            if joint.path not in paired_joints:
                told = side(joint, "", f"a {joint.type} joint")
                yield Difference("tree", told, None) if is_old else Difference("tree", None, told)
        pieces = pairing.pieces if is_old else pairing.pieces.back
        bodies = pairing.bodies if is_old else pairing.bodies.back
        for path, body in assembly.blueprint.bodies.items():
            is_lone = path not in bodies and assembly.piece_of[path] not in pieces
            if is_lone and has_mass(body, assembly):
                yield lone_link(body, is_old=is_old)


def _of_welds(pairing: Pairing) -> Iterator[Difference]:
    """Find links that are welded to another link, and bases that only one file anchors."""
    old, new = pairing.old, pairing.new
    paths = stray_bodies(pairing, old.tree.bodies)
    strays = set(paths)
    paths = [path for path in paths if old.tree.parent(path) not in strays]  # the others go along
    is_open = old.blueprint.is_anchoring_open or new.blueprint.is_anchoring_open
    for piece, partner in pairing.pieces.items():
        is_base = not old.joints_above(piece) and not new.joints_above(partner)
        differs = old.is_anchored(piece) != new.is_anchored(partner)
        if is_base and differs and (not is_open or old.blueprint.format == new.blueprint.format):
            paths += [body for body in old.pieces[piece] if body in pairing.bodies][:1]
    for path in paths:
        one, other = old.blueprint.bodies[path], new.blueprint.bodies[pairing.bodies[path]]
        yield Difference("tree", _held(old, one), _held(new, other))


def _held(assembly: Assembly, body: Body) -> Side:
    above = assembly.tree.joints_above[body.path]
    parent = assembly.name_of(above[0].parent if above else WORLD)
    if not above:
        return side(body, "", "kinematic" if body.is_kinematic else "free in the world")
    how = "fixed to" if assembly.tree.is_welded(body.path) else "jointed to"
    return Side(body, f"{how} {parent}", above[0].places[""])
