"""How two files lay out the same mechanism differently. It is worth a note, but is no change."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ..text import some
from .alignment import is_small
from .assembly import Assembly
from .blueprint import WORLD
from .comparison import Comparison
from .differences import RADIANS, degrees
from .geometry import IDENTITY, Array, angle_between, angle_of, inverse, length, unit


def layout_notes(comparison: Comparison, with_gaps: Container[str]) -> Iterator[str]:
    """`with_gaps` are the old joints whose saved pose already counts as a change."""
    pairing = comparison.pairing
    old, new = pairing.old.blueprint, pairing.new.blueprint
    lone = [body.name for path, body in old.bodies.items() if path not in pairing.bodies]
    lone += [body.name for path, body in new.bodies.items() if path not in pairing.bodies.back]
    told = {side.part.name for each in comparison.differences for side in each[1:3] if side}
    if lone := [name for name in lone if name not in told]:
        yield f"links in one file only, which are merged or have no mass: {some(lone)}"
    if names := [old.bodies[path].name for path in reframed_bodies(comparison)]:
        yield f"links whose own frame lies elsewhere: {some(names)}"
    if names := list(_posed_joints(comparison, with_gaps)):
        yield f"joints that are saved in another pose: {some(names)}"
    for piece, alignment in comparison.alignments.items():
        if pairing.old.pieces[piece] and not pairing.old.joints_above(piece):
            angle = angle_between(alignment[:3, :3] @ unit(old.gravity), unit(new.gravity))
            if angle > RADIANS:
                base = "fixed base" if piece == WORLD else f"base {old.bodies[piece].name}"
                yield f"the {base} is turned by {degrees(angle)} against gravity"


def reframed_bodies(comparison: Comparison) -> list[str]:
    """Return their paths in the old file."""
    old, new = comparison.pairing.old, comparison.pairing.new
    return [
        body
        for body, partner in comparison.pairing.bodies.items()
        if (alignment := comparison.alignments.get(old.piece_of[body])) is not None
        and not _is_same(alignment @ old.poses[body], new.poses[partner])
    ]


def _posed_joints(comparison: Comparison, with_gaps: Container[str]) -> Iterator[str]:
    pairing = comparison.pairing
    for pair in comparison.alignments.joints.values():
        if pair.old.path in with_gaps:
            continue
        alignment = comparison.alignments[pairing.old.piece_of[pair.old.parent]]
        was = _travel(pairing.old, pair.old.parent, pair.old.child)
        now = _travel(pairing.new, pair.new.parent, pair.new.child)
        at = pairing.old.poses[pair.old.child]
        if not _is_same(alignment @ was @ at, now @ alignment @ at):
            yield pair.old.name


def _travel(assembly: Assembly, parent: str, child: str) -> Array:
    """Return the motion that takes a child from its place at zero to its saved place."""

    def motion(body: str) -> Array:
        saved = assembly.blueprint.bodies[body].pose if body else IDENTITY
        return saved @ inverse(assembly.poses[body])

    return inverse(motion(parent)) @ motion(child)


def _is_same(one: Array, other: Array) -> bool:
    gap = inverse(one) @ other
    return is_small(length(gap[:3, 3]), angle_of(gap))
