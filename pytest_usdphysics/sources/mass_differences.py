"""How the masses of two paired lumps differ."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .assembly import Assembly
from .blueprint import Body
from .differences import KILOGRAMS, Difference, amount, figures, is_close, millimetres, side
from .geometry import Array, inverse, length
from .lumps import Lump, LumpPair, inertia_gap
from .pairing import Pairing


def mass_differences(pairing: Pairing, pair: LumpPair, alignment: Array) -> Iterator[Difference]:
    if lost := list(_on_one_side_only(pairing, pair)):
        yield from lost
        return
    kinds = pair.differing(alignment)
    for kind in kinds:
        yield _difference(pairing, pair, alignment, kind, kind)
    if "inertia" in pair.compared and "inertia" not in kinds:
        lumps = _for_newton(pair.old, pairing.old), _for_newton(pair.new, pairing.new)
        newtons = LumpPair(*lumps, ["inertia"])
        if (lumps[0] is not pair.old or lumps[1] is not pair.new) and newtons.differing(alignment):
            yield _difference(pairing, newtons, alignment, "inertia", "second inertia")


def _for_newton(lump: Lump, assembly: Assembly) -> Lump:
    """USD may give Newton a tensor of its own, which has to be right as well."""
    if all(body.second_inertia is None for body in lump.bodies):
        return lump
    bodies = [
        b
        if b.second_inertia is None
        else b._replace(mass=b.mass._replace(inertia=b.second_inertia))
        for b in lump.bodies
    ]
    return Lump.of(bodies, assembly)


def _on_one_side_only(pairing: Pairing, pair: LumpPair) -> Iterator[Difference]:
    """A link without a partner was merged, unless its mass is just what the other side lacks."""
    if "mass" not in pair.compared:
        return
    excess = pair.old.whole.mass - pair.new.whole.mass
    lump, paired = (pair.old, pairing.bodies) if excess > 0 else (pair.new, pairing.bodies.back)
    lone = [b for b in lump.bodies[1:] if b.path not in paired and b.mass.mass > KILOGRAMS]
    for bodies in (lone, *([body] for body in lone)):
        if bodies and is_close(abs(excess), sum(body.mass.mass for body in bodies), share=0.05):
            yield from (lone_link(body, is_old=excess > 0) for body in bodies)
            return


def lone_link(body: Body, *, is_old: bool) -> Difference:
    weight = f" of {amount(body.mass.mass, 'kg')}" if body.mass.mass > 0 else ""
    told = side(body, "", f"a link{weight}")
    return Difference("tree", told, None) if is_old else Difference("tree", None, told)


def _difference(
    pairing: Pairing, pair: LumpPair, alignment: Array, kind: str, place: str
) -> Difference:
    """Both values are given in the frame of the old link."""
    old_body, new_body = pair.old.bodies[0], pair.new.bodies[0]
    into = inverse(pairing.old.poses[old_body.path])
    old, new = pair.old.whole.placed(into), pair.new.whole.placed(into @ inverse(alignment))
    frame = f"Both are given in the frame of {old_body.name}."
    if kind == "mass":
        was, now, notes = amount(old.mass, "kg"), amount(new.mass, "kg"), []
    elif kind == "centre":
        was, now = f"{figures(old.centre)} m", f"{figures(new.centre)} m"
        notes = [f"They are {millimetres(length(old.centre - new.centre))} apart.", frame]
    else:
        was, now = _tensor(old.inertia), _tensor(new.inertia)
        gap = inertia_gap(old.inertia, new.inertia)
        notes = [f"The tensors (xx, yy, zz, xy, xz, yz) differ by {gap:.0%}.", frame]
    notes += _what_it_includes(pair.old, kind, pairing.old.blueprint.format)
    notes += _what_it_includes(pair.new, kind, pairing.new.blueprint.format)
    sides = [
        side(body, place if body.second_inertia is not None else kind, value)
        for body, value in ((old_body, was), (new_body, now))
    ]
    return Difference(kind, sides[0], sides[1], " ".join(dict.fromkeys(notes)))


def _what_it_includes(lump: Lump, kind: str, form: str) -> Iterator[str]:
    first, *welded = lump.bodies
    if names := [body.name for body in welded if body.mass.mass]:
        yield f"In the {form} that includes what is welded to {first.name}: {', '.join(names[:5])}."
    for body in lump.bodies:
        if form == "USD" and kind in body.unstated and body.mass.mass:
            yield f"The USD gives {body.name} no {kind}, so that is an estimate from its colliders."


def _tensor(inertia: Array) -> str:
    largest = float(abs(inertia).max())
    digits = 4 - math.floor(math.log10(largest)) if 0 < largest < math.inf else 4
    return f"{figures(inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)], digits)} kg m2"
