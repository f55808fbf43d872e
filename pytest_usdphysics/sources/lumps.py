"""The masses of two paired pieces, added up as far as the two files cut them up differently."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .assembly import Assembly
from .blueprint import Body
from .differences import INERTIA_SHARE, KILOGRAMS, METRES, is_close
from .geometry import Array, length
from .masses import MassProperties, lumped
from .pairing import Pairing

KINDS = ("mass", "centre", "inertia")


class Lump(NamedTuple):
    """A link with the links that are welded to it, in the world, with every joint at zero."""

    bodies: Sequence[Body]
    whole: MassProperties
    without_placeholders: MassProperties

    @classmethod
    def of(cls, bodies: Sequence[Body], assembly: Assembly) -> Lump:
        masses = [body.mass.placed(assembly.poses[body.path]) for body in bodies]
        whole, real = lumped(masses), [mass for mass in masses if not mass.mass <= KILOGRAMS]
        return cls(bodies, whole, whole if len(real) == len(masses) else lumped(real))


class LumpPair(NamedTuple):
    old: Lump
    new: Lump
    compared: Sequence[str]  # of the KINDS, those that both files give

    def differing(self, alignment: Array) -> list[str]:
        """`alignment` takes the old robot's world to the new one's."""
        old, new = self.old, self.new
        kinds = _differing(old.whole.placed(alignment), new.whole, self.compared)
        if kinds and len(old.bodies) + len(new.bodies) > 2:  # a converter may add placeholders
            real = old.without_placeholders.placed(alignment)
            kinds = _differing(real, new.without_placeholders, kinds)
        return kinds


def _differing(old: MassProperties, new: MassProperties, kinds: Sequence[str]) -> list[str]:
    is_same = {
        "mass": is_close(old.mass, new.mass, KILOGRAMS),
        "centre": length(old.centre - new.centre) <= METRES,
        "inertia": inertia_gap(old.inertia, new.inertia) <= INERTIA_SHARE,
    }
    return [kind for kind in kinds if not is_same[kind]]


def inertia_gap(old: Array, new: Array) -> float:
    """Whole tensors are compared, since principal moments may come in any order."""
    return length(old - new) / (max(length(old), length(new)) or 1.0)


def has_mass(body: Body, assembly: Assembly) -> bool:
    """A mass that an XML file leaves to its engine counts. For USD we have an estimate."""
    is_left_open = "mass" in body.unstated and assembly.blueprint.format != "USD"
    return is_left_open or not body.mass.mass <= KILOGRAMS


def lump_pairs(pairing: Pairing, piece: str) -> list[LumpPair]:
    """A link that has mass in both files starts a lump. Any other joins the lump above it."""
    old, new = pairing.old, pairing.new
    partner = pairing.pieces[piece]
    strays = {*stray_bodies(pairing, old.pieces[piece])}
    new_partners = [pairing.bodies.back.get(body, "") for body in new.pieces[partner]]
    new_strays = {pairing.bodies[body] for body in stray_bodies(pairing, new_partners)}
    olds = [body for body in old.pieces[piece] if body not in strays]
    news = [body for body in new.pieces[partner] if body not in new_strays]
    if not olds or not news:  # one side has the bare world here, which has no mass to compare
        return []
    starts = {
        body: other
        for body in olds
        if (other := pairing.bodies.get(body))
        and has_mass(old.blueprint.bodies[body], old)
        and has_mass(new.blueprint.bodies[other], new)
    } or {max(olds, key=lambda body: old.blueprint.bodies[body].mass.mass): news[0]}
    old_lumps, new_lumps = _lumps(old, olds, [*starts]), _lumps(new, news, [*starts.values()])
    return [_pair(pairing, *lumps) for lumps in zip(old_lumps, new_lumps, strict=True)]


def stray_bodies(pairing: Pairing, old_bodies: Sequence[str]) -> list[str]:
    """Return those that the two files weld to different pieces."""
    old, new = pairing.old.piece_of, pairing.new.piece_of
    paired = (body for body in old_bodies if body in pairing.bodies)
    return [body for body in paired if pairing.pieces.get(old[body]) != new[pairing.bodies[body]]]


def _lumps(assembly: Assembly, bodies: Sequence[str], starts: Sequence[str]) -> list[Lump]:
    members = {start: [start] for start in starts}
    start_of = {start: start for start in starts}
    for body in (body for body in bodies if body not in members):
        start_of[body] = start_of.get(assembly.tree.parent(body) or "", starts[0])
        members[start_of[body]].append(body)
    by_path = assembly.blueprint.bodies
    return [Lump.of([by_path[path] for path in paths], assembly) for paths in members.values()]


def _pair(pairing: Pairing, old: Lump, new: Lump) -> LumpPair:
    unknown = left_open(old, pairing.old) | left_open(new, pairing.new)
    if pairing.old.blueprint.format == pairing.new.blueprint.format:
        # Both are estimated in the same way, so only what can't be estimated is left out.
        values = [(kind, getattr(lump.whole, kind)) for kind in KINDS for lump in (old, new)]
        unknown &= {kind for kind, value in values if np.isnan(value).any()}
    if np.less_equal([old.whole.mass, new.whole.mass], KILOGRAMS).any():
        unknown |= {"centre", "inertia"}
    return LumpPair(old, new, [kind for kind in KINDS if kind not in unknown])


def left_open(lump: Lump, assembly: Assembly) -> set[str]:
    """Return the KINDS that the file leaves to the engine, and that we can't compare."""
    first, *welded = lump.bodies
    if assembly.blueprint.format == "URDF":  # a link without <inertial> adds nothing to another
        welded = [body for body in welded if body.mass.mass]
    bodies = [body for body in (first, *welded) if has_mass(body, assembly)]
    kinds = {kind for body in bodies for kind in body.unstated}
    if "centre" in kinds and len(lump.bodies) > 1:
        kinds.add("inertia")  # that of a lump depends on where its parts are
    return kinds - {"mass"} if assembly.blueprint.format == "USD" else kinds
