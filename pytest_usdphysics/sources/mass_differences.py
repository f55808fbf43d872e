"""How the masses of two paired pieces differ, with the links added up that one file has merged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.attributes import INERTIA, LENGTH, MASS
from ..model.engines import ENGINES, NEWTON, Engine
from ..model.geometry import MassProperties, Pose, Tensor, combined, principal, six_of, times
from ..model.parts import MASS_API, Body
from ..text import some
from .differences import METRES, Difference, amount, figures, is_close, millimetres, to_write
from .pairing import Assembly, Pairing

_ATTRIBUTES = {
    "mass": "physics:mass",
    "centre": "physics:centerOfMass",
    "inertia": "physics:diagonalInertia",
}
KINDS = tuple(_ATTRIBUTES)
KILOGRAMS = 0.001  # a tolerance, and also the most that a placeholder for no mass weighs
_INERTIA_SHARE = 0.02  # of the tensor's norm


class WeldedMass:
    """A link with the links that are welded to it, in the world, with every joint at zero."""

    def __init__(self, assembly: Assembly, bodies: Sequence[Body], engine: Engine | None = None):
        """What an engine makes up for a link without any mass is left to the rule `mass`."""
        self.assembly, self.bodies = assembly, bodies
        masses = [
            body.mass_in(engine if body.mass_in().mass else None).placed(assembly.poses[body.path])
            for body in bodies
        ]
        self.whole = combined(masses)
        real = [mass for mass in masses if not mass.mass <= KILOGRAMS]
        self.without_placeholders = self.whole if len(real) == len(masses) else combined(real)

    def unknown(self) -> set[str]:
        """Return the KINDS that are NaN, as those from an MJCF's absent meshes are."""
        mass, centre, inertia = self.whole
        totals = mass, sum(centre), sum(map(sum, inertia))
        return {kind for kind, total in zip(KINDS, totals, strict=True) if math.isnan(total)}

    def left_open(self) -> set[str]:
        """Return the KINDS that the file leaves to the engine, and that we can't compare."""
        form, (first, *welded) = self.assembly.format, self.bodies
        if form == "MJCF":  # MuJoCo has worked out all that it can
            return self.unknown()
        if form == "URDF":  # a link without <inertial> adds nothing to another
            welded = [body for body in welded if body.mass_in().mass]
        bodies = [body for body in (first, *welded) if has_mass(body, self.assembly)]
        kinds = {kind for body in bodies for kind in body.unstated if kind in KINDS}
        if "centre" in kinds and len(self.bodies) > 1:
            kinds.add("inertia")  # that of several links depends on where its parts are
        return kinds - {"mass"} if form == "USD" else kinds


class MassPair(NamedTuple):
    old: WeldedMass
    new: WeldedMass
    compared: Sequence[str]  # of the KINDS, those that both files give

    def in_engine(self, engine: Engine) -> MassPair:
        old, new = (WeldedMass(each.assembly, each.bodies, engine) for each in (self.old, self.new))
        return MassPair(old, new, self.compared)

    def differing(self, alignment: Pose) -> list[str]:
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
        "centre": math.dist(old.centre, new.centre) <= METRES,
        "inertia": _share_apart(old.inertia, new.inertia) <= _INERTIA_SHARE,
    }
    return [kind for kind in kinds if not is_same[kind]]


def _share_apart(old: Tensor, new: Tensor) -> float:
    """Whole tensors are compared, since principal moments may come in any order."""
    one, other = ([number for row in inertia for number in row] for inertia in (old, new))
    return math.dist(one, other) / (max(math.hypot(*one), math.hypot(*other)) or 1.0)


def has_mass(body: Body, assembly: Assembly) -> bool:
    """A mass that a URDF leaves to its importer counts. For the other formats we have a figure."""
    is_left_open = "mass" in body.unstated and assembly.format == "URDF"
    return is_left_open or not body.mass_in().mass <= KILOGRAMS


# Which links are added up


def mass_pairs(pairing: Pairing, piece: str) -> list[MassPair]:
    """A link with mass in both files is compared. Any other is added to such a link above it."""
    old, new = pairing.old, pairing.new
    olds = [body for body in old.pieces[piece] if not pairing.is_stray(body)]
    news = new.pieces[pairing.pieces[piece]]
    news = [body for body in news if not pairing.is_stray(pairing.bodies.back.get(body, ""))]
    if not olds or not news:  # one side has the bare world here, which has no mass to compare
        return []
    starts = {
        body: other
        for body in olds
        if (other := pairing.bodies.get(body))
        and has_mass(old.bodies[body], old)
        and has_mass(new.bodies[other], new)
    } or {max(olds, key=lambda body: old.bodies[body].mass_in().mass): news[0]}
    old_sums, new_sums = _added_up(old, olds, [*starts]), _added_up(new, news, [*starts.values()])
    return [_pair(*sums) for sums in zip(old_sums, new_sums, strict=True)]


def _added_up(assembly: Assembly, bodies: Sequence[str], starts: Sequence[str]) -> list[WeldedMass]:
    members = {start: [assembly.bodies[start]] for start in starts}
    start_of = {start: start for start in starts}
    for body in (body for body in bodies if body not in members):
        start_of[body] = start_of.get(assembly.tree.parent(body) or "", starts[0])
        members[start_of[body]].append(assembly.bodies[body])
    return [WeldedMass(assembly, each) for each in members.values()]


def _pair(old: WeldedMass, new: WeldedMass) -> MassPair:
    left_out = old.left_open() | new.left_open()
    if old.assembly.format == new.assembly.format:
        # Both are estimated in the same way, so only what can't be estimated is left out.
        left_out &= old.unknown() | new.unknown()
    if old.whole.mass <= KILOGRAMS or new.whole.mass <= KILOGRAMS:
        left_out |= {"centre", "inertia"}
    return MassPair(old, new, [kind for kind in KINDS if kind not in left_out])


# The differences


def mass_differences(pairing: Pairing, pair: MassPair, alignment: Pose) -> Iterator[Difference]:
    """Engines may weigh a mesh differently, and USD may give Newton an inertia of its own."""
    if "mass" in pair.compared and (lost := _lost(pairing, pair)):
        yield from lost
        return
    pairs = {engine: pair.in_engine(engine) for engine in ENGINES}
    differing = {engine: each.differing(alignment) for engine, each in pairs.items()}
    for kind in KINDS:
        if engines := [engine for engine in ENGINES if kind in differing[engine]]:
            difference = _difference(kind, {each: pairs[each] for each in engines}, alignment)
            # An inertia that is written has to be right, whichever engine reads it.
            is_written = kind == "inertia" and (
                NEWTON in engines or kind in pair.differing(alignment)
            )
            yield difference._replace(only_in=()) if is_written else difference


def _lost(pairing: Pairing, pair: MassPair) -> list[Difference]:
    """A link without a partner was merged, unless its mass is just what the other side lacks."""
    excess = pair.old.whole.mass - pair.new.whole.mass
    links, paired = (pair.old, pairing.bodies) if excess > 0 else (pair.new, pairing.bodies.back)
    lone = [b for b in links.bodies[1:] if b.path not in paired and b.mass_in().mass > KILOGRAMS]
    for bodies in (lone, *([body] for body in lone)):
        if bodies and is_close(abs(excess), sum(b.mass_in().mass for b in bodies), share=0.05):
            return [pairing.on_one_side(links.assembly, body) for body in bodies]
    return []


def _difference(kind: str, pairs: dict[Engine, MassPair], alignment: Pose) -> Difference:
    """`pairs` are those of the engines in which they differ. Values are in the old link's frame."""
    engine, pair = next(iter(pairs.items()))
    old_body, new_body = pair.old.bodies[0], pair.new.bodies[0]
    into = pair.old.assembly.poses[old_body.path].inverse()
    old, new = pair.old.whole.placed(into), pair.new.whole.placed(into @ alignment.inverse())
    only_in = list(pairs) if len(pairs) < len(ENGINES) else []
    attribute = "newton:inertia" if kind == "inertia" and only_in == [NEWTON] else _ATTRIBUTES[kind]
    frame, whose = f"in the frame of {old_body.name}", f" for {engine.title}" * bool(only_in)
    gist, notes = "", []
    if kind == "mass":
        was, now = amount(old.mass, "kg"), amount(new.mass, "kg") + whose
        weights = {each.title: amount(pairs[each].new.whole.mass, "kg") for each in pairs}
        if len({*weights.values()}) > 1:
            now = " and ".join(f"{weight} for {title}" for title, weight in weights.items())
    elif kind == "centre":
        was, now = f"{figures(old.centre)} m", f"{figures(new.centre)} m{whose}"
        notes = [f"They are {millimetres(math.dist(old.centre, new.centre))} apart, {frame}."]
    else:
        was, now = (f"{_figures(six_of(each.inertia))} kg m²" for each in (old, new))
        gist = _how_far_apart(old.inertia, new.inertia) + whose
        notes = [f"Those are xx, yy, zz, xy, xz and yz, {frame}."]
    notes += [*_what_it_includes(pair.old, kind), *_what_it_includes(pair.new, kind)]
    return Difference(
        kind,
        pair.old.assembly.side(old_body, was, _ATTRIBUTES[kind]),
        pair.new.assembly.side(new_body, now, attribute),
        " ".join(dict.fromkeys(notes)),
        _cure(attribute, pair, alignment),
        only_in,
        gist,
    )


def _how_far_apart(old: Tensor, new: Tensor) -> str:
    smaller, larger = sorted(abs(sum(six_of(inertia)[:3])) for inertia in (old, new))
    if larger >= 2 * smaller > 0:
        ratio = f"{larger / smaller:,.{0 if larger > 100 * smaller else 1}f}"
        return f"one tensor is {ratio} times as large as the other"
    return f"the two tensors are {_share_apart(old, new):.0%} apart"


def _what_it_includes(links: WeldedMass, kind: str) -> Iterator[str]:
    form, (first, *welded) = links.assembly.format, links.bodies
    if names := [body.name for body in welded if body.mass_in().mass]:
        yield f"In the {form} that includes what is welded to {first.name}: {some(names)}."
    for body in (body for body in links.bodies if kind in body.unstated and body.mass_in().mass):
        if form == "USD":
            yield f"The USD gives {body.name} no {kind}, so that is an estimate from its colliders."
        elif form == "MJCF":
            yield (
                f"MuJoCo works out the {kind} of {body.name} from its geoms, and from any "
                "settotalmass or boundmass in <compiler>."
            )


def _cure(attribute: str, pair: MassPair, alignment: Pose) -> str:
    """There is none if the USD has several links with mass here, since any may be the wrong one."""
    assembly, (body, *welded) = pair.new.assembly, pair.new.bodies
    right = pair.old.whole.placed(assembly.poses[body.path].inverse() @ alignment)
    if any(has_mass(each, assembly) for each in welded) or not all(body.scale):
        return ""
    factor = assembly.mechanism.units.factor
    if attribute == "physics:mass":
        lines = [f"float {attribute} = {right.mass / factor(MASS):.6g}"]
    elif attribute == "physics:centerOfMass":
        centre = [n / factor(LENGTH) / by for n, by in zip(right.centre, body.scale, strict=True)]
        lines = [f"point3f {attribute} = {_figures(centre)}"]
    else:
        inertia = [times(row, 1 / factor(INERTIA)) for row in right.inertia]
        moments, axes = principal(inertia)
        lines = []
        if attribute != "newton:inertia":
            lines += [f"float3 {attribute} = {_figures(moments)}"]
            lines += [f"quatf physics:principalAxes = {figures(axes)}"]
        if not lines or assembly.mechanism.written(body, "newton:inertia"):
            lines += [f"double[] newton:inertia = [{_figures(six_of(inertia))[1:-1]}]"]
    return to_write(lines, "" if body.mass.is_applied else MASS_API)


def _figures(numbers: Sequence[float]) -> str:
    """Write five digits of the largest, so that rounding noise in the others shows as 0."""
    largest = max(map(abs, numbers))
    return figures(numbers, 4 - math.floor(math.log10(largest)) if 0 < largest < math.inf else 4)
