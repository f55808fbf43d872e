"""How the masses of two paired pieces differ, with the links added up that one file has merged."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model.engines import ENGINES, NEWTON, PHYSX, Engine
from ..model.geometry import AXES, MassProperties, Pose, Quaternion, Tensor, Vector, combined, times
from ..model.parts import MASS_API, Body
from ..text import some
from .differences import (
    INERTIA_SHARE,
    KILOGRAMS,
    METRES,
    SHARE,
    Difference,
    amount,
    figures,
    is_close,
    millimetres,
    side,
    to_write,
)
from .pairing import Assembly, Pairing

_ATTRIBUTES = {
    "mass": "physics:mass",
    "centre": "physics:centerOfMass",
    "inertia": "physics:diagonalInertia",
}
KINDS = tuple(_ATTRIBUTES)
# PhysX weighs a mesh as the shape that it cooks of it. We can only estimate these, to this share.
_COOKED = {"convexDecomposition": 0.3, "sphereFill": 0.3, "boundingSphere": 0.1, "convexHull": 0.05}
_MOST_CORNERS = 64  # PhysX simplifies only a hull that has more


class Lump(NamedTuple):
    """A link with the links that are welded to it, in the world, with every joint at zero."""

    assembly: Assembly
    bodies: Sequence[Body]
    whole: MassProperties
    without_placeholders: MassProperties

    @classmethod
    def of(cls, assembly: Assembly, bodies: Sequence[Body], engine: Engine | None = None) -> Lump:
        """What an engine makes up for a link without any mass is left to the rule `mass`."""
        masses = [
            body.mass_in(engine if body.mass_in().mass else None).placed(assembly.poses[body.path])
            for body in bodies
        ]
        whole, real = combined(masses), [mass for mass in masses if not mass.mass <= KILOGRAMS]
        return cls(assembly, bodies, whole, whole if len(real) == len(masses) else combined(real))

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
            kinds.add("inertia")  # that of a lump depends on where its parts are
        return kinds - {"mass"} if form == "USD" else kinds


class LumpPair(NamedTuple):
    old: Lump
    new: Lump
    compared: Sequence[str]  # of the KINDS, those that both files give
    share: float = SHARE  # by which the masses may differ

    def in_engine(self, engine: Engine) -> LumpPair:
        old, new = (Lump.of(lump.assembly, lump.bodies, engine) for lump in (self.old, self.new))
        shares = [
            _COOKED.get(collider.approximation, SHARE)
            for body in (new.bodies if old.assembly.format != "USD" else ())
            if engine == PHYSX and "mass" in body.unstated
            for collider in body.colliders
            if collider.approximation != "convexHull" or collider.mesh.points > _MOST_CORNERS
        ]
        return LumpPair(old, new, self.compared, max(shares, default=SHARE))

    def differing(self, alignment: Pose) -> list[str]:
        """`alignment` takes the old robot's world to the new one's."""
        old, new = self.old, self.new
        kinds = self._differing(old.whole.placed(alignment), new.whole, self.compared)
        if kinds and len(old.bodies) + len(new.bodies) > 2:  # a converter may add placeholders
            real = old.without_placeholders.placed(alignment)
            kinds = self._differing(real, new.without_placeholders, kinds)
        return kinds

    def _differing(
        self, old: MassProperties, new: MassProperties, kinds: Sequence[str]
    ) -> list[str]:
        """Whole tensors are compared, since principal moments may come in any order."""
        one, other = _numbers(old.inertia), _numbers(new.inertia)
        larger = max(math.hypot(*one), math.hypot(*other))
        is_same = {
            "mass": is_close(old.mass, new.mass, KILOGRAMS, self.share),
            "centre": math.dist(old.centre, new.centre) <= METRES,
            "inertia": math.dist(one, other) <= INERTIA_SHARE * larger,
        }
        return [kind for kind in kinds if not is_same[kind]]


def _numbers(inertia: Tensor) -> list[float]:
    return [number for row in inertia for number in row]


def has_mass(body: Body, assembly: Assembly) -> bool:
    """A mass that a URDF leaves to its importer counts. For the other formats we have a figure."""
    is_left_open = "mass" in body.unstated and assembly.format == "URDF"
    return is_left_open or not body.mass_in().mass <= KILOGRAMS


# Which links are added up


def lump_pairs(pairing: Pairing, piece: str) -> list[LumpPair]:
    """A link that has mass in both files starts a lump. Any other joins the lump above it."""
    old, new = pairing.old, pairing.new
    partner = pairing.pieces[piece]
    strays = {*pairing.strays(old.pieces[piece])}
    new_partners = [pairing.bodies.back.get(body, "") for body in new.pieces[partner]]
    new_strays = {pairing.bodies[body] for body in pairing.strays(new_partners)}
    olds = [body for body in old.pieces[piece] if body not in strays]
    news = [body for body in new.pieces[partner] if body not in new_strays]
    if not olds or not news:  # one side has the bare world here, which has no mass to compare
        return []
    starts = {
        body: other
        for body in olds
        if (other := pairing.bodies.get(body))
        and has_mass(old.bodies[body], old)
        and has_mass(new.bodies[other], new)
    } or {max(olds, key=lambda body: old.bodies[body].mass_in().mass): news[0]}
    old_lumps, new_lumps = _lumps(old, olds, [*starts]), _lumps(new, news, [*starts.values()])
    return [_pair(*lumps) for lumps in zip(old_lumps, new_lumps, strict=True)]


def _lumps(assembly: Assembly, bodies: Sequence[str], starts: Sequence[str]) -> list[Lump]:
    members = {start: [assembly.bodies[start]] for start in starts}
    start_of = {start: start for start in starts}
    for body in (body for body in bodies if body not in members):
        start_of[body] = start_of.get(assembly.tree.parent(body) or "", starts[0])
        members[start_of[body]].append(assembly.bodies[body])
    return [Lump.of(assembly, each) for each in members.values()]


def _pair(old: Lump, new: Lump) -> LumpPair:
    left_out = old.left_open() | new.left_open()
    if old.assembly.format == new.assembly.format:
        # Both are estimated in the same way, so only what can't be estimated is left out.
        left_out &= old.unknown() | new.unknown()
    if old.whole.mass <= KILOGRAMS or new.whole.mass <= KILOGRAMS:
        left_out |= {"centre", "inertia"}
    return LumpPair(old, new, [kind for kind in KINDS if kind not in left_out])


# The differences


def mass_differences(pairing: Pairing, pair: LumpPair, alignment: Pose) -> Iterator[Difference]:
    """Engines may weigh a mesh differently, and USD may give Newton an inertia of its own."""
    if lost := list(_on_one_side_only(pairing, pair)):
        yield from lost
        return
    pairs = {engine: pair.in_engine(engine) for engine in ENGINES}
    differing = {engine: each.differing(alignment) for engine, each in pairs.items()}
    for kind in KINDS:
        if engines := [engine for engine in ENGINES if kind in differing[engine]]:
            yield _difference(kind, {engine: pairs[engine] for engine in engines}, alignment)


def _on_one_side_only(pairing: Pairing, pair: LumpPair) -> Iterator[Difference]:
    """A link without a partner was merged, unless its mass is just what the other side lacks."""
    if "mass" not in pair.compared:
        return
    excess = pair.old.whole.mass - pair.new.whole.mass
    lump, paired = (pair.old, pairing.bodies) if excess > 0 else (pair.new, pairing.bodies.back)
    lone = [b for b in lump.bodies[1:] if b.path not in paired and b.mass_in().mass > KILOGRAMS]
    for bodies in (lone, *([body] for body in lone)):
        if bodies and is_close(abs(excess), sum(b.mass_in().mass for b in bodies), share=0.05):
            yield from (lone_link(lump.assembly, body, is_old=excess > 0) for body in bodies)
            return


def lone_link(assembly: Assembly, body: Body, *, is_old: bool) -> Difference:
    mass = body.mass_in().mass
    told = side(
        assembly.mechanism, body, f"a link of {amount(mass, 'kg')}" if mass > 0 else "a link"
    )
    return Difference("tree", told, None) if is_old else Difference("tree", None, told)


def _difference(kind: str, pairs: dict[Engine, LumpPair], alignment: Pose) -> Difference:
    """`pairs` are those of the engines in which they differ. Values are in the old link's frame."""
    engine, pair = next(iter(pairs.items()))
    old_body, new_body = pair.old.bodies[0], pair.new.bodies[0]
    into = pair.old.assembly.poses[old_body.path].inverse()
    old, new = pair.old.whole.placed(into), pair.new.whole.placed(into @ alignment.inverse())
    frame = f"Both are given in the frame of {old_body.name}."
    only_in = list(pairs) if len(pairs) < len(ENGINES) else []
    attribute = "newton:inertia" if kind == "inertia" and only_in == [NEWTON] else _ATTRIBUTES[kind]
    if kind == "mass":
        was, now, notes = amount(old.mass, "kg"), amount(new.mass, "kg"), []
        weights = {each.title: amount(pairs[each].new.whole.mass, "kg") for each in pairs}
        if only_in or len({*weights.values()}) > 1:
            now = " and ".join(f"{weight} for {title}" for title, weight in weights.items())
    elif kind == "centre":
        was, now = f"{figures(old.centre)} m", f"{figures(new.centre)} m"
        notes = [f"They are {millimetres(math.dist(old.centre, new.centre))} apart.", frame]
    else:
        was, now = (f"{_figures(_six(each.inertia))} kg m2" for each in (old, new))
        notes = [_how_far_apart(old.inertia, new.inertia), frame]
        notes += [f"That is the inertia in {engine.title}."] * bool(only_in)
    notes += [*_what_it_includes(pair.old, kind), *_what_it_includes(pair.new, kind)]
    return Difference(
        kind,
        side(pair.old.assembly.mechanism, old_body, was, _ATTRIBUTES[kind]),
        side(pair.new.assembly.mechanism, new_body, now, attribute),
        " ".join(dict.fromkeys(notes)),
        _cure(attribute, pair, alignment),
        only_in if kind == "mass" else (),  # an inertia that is written has to be right
    )


def _how_far_apart(old: Tensor, new: Tensor) -> str:
    smaller, larger = sorted(math.hypot(*_numbers(inertia)) for inertia in (old, new))
    if larger >= 2 * smaller > 0:
        ratio = f"{larger / smaller:,.{0 if larger > 100 * smaller else 1}f}"
        return f"One tensor (xx, yy, zz, xy, xz, yz) is {ratio} times as large as the other."
    gap = math.dist(_numbers(old), _numbers(new)) / (larger or math.nan)
    return f"The tensors (xx, yy, zz, xy, xz, yz) differ by {gap:.0%}."


def _what_it_includes(lump: Lump, kind: str) -> Iterator[str]:
    form, (first, *welded) = lump.assembly.format, lump.bodies
    if names := [body.name for body in welded if body.mass_in().mass]:
        yield f"In the {form} that includes what is welded to {first.name}: {some(names)}."
    for body in (body for body in lump.bodies if kind in body.unstated and body.mass_in().mass):
        if form == "USD":
            yield f"The USD gives {body.name} no {kind}, so that is an estimate from its colliders."
        elif form == "MJCF":
            yield f"MuJoCo works out the {kind} of {body.name}, by its geoms and <compiler>."


def _cure(attribute: str, pair: LumpPair, alignment: Pose) -> list[str]:
    """There is none if the USD has several links with mass here, since any may be the wrong one."""
    assembly, (body, *welded) = pair.new.assembly, pair.new.bodies
    right = pair.old.whole.placed(assembly.poses[body.path].inverse() @ alignment)
    if any(has_mass(each, assembly) for each in welded) or not all(body.scale):
        return []
    meters, kilograms, _ = assembly.mechanism.units.usable
    inertia = [times(row, 1 / (kilograms * meters**2)) for row in right.inertia]
    for_newton = f"double[] newton:inertia = [{_figures(_six(inertia))[1:-1]}]"
    if attribute == "physics:mass":
        lines = [f"float {attribute} = {right.mass / kilograms:.6g}"]
    elif attribute == "physics:centerOfMass":
        centre = [n / meters / scale for n, scale in zip(right.centre, body.scale, strict=True)]
        lines = [f"point3f {attribute} = {_figures(centre)}"]
    elif not math.isfinite(sum(_numbers(inertia))):
        return []
    elif attribute == "newton:inertia":
        lines = [for_newton]
    else:
        moments, axes = _principal(inertia)
        lines = [f"float3 {attribute} = {_figures(moments)}"]
        lines += [f"quatf physics:principalAxes = {figures(axes)}"]
        lines += [for_newton] if assembly.mechanism.written(body, "newton:inertia") else []
    return to_write(lines, "" if body.mass.is_applied else MASS_API)


def _six(inertia: Tensor) -> list[float]:
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = inertia
    return [xx, yy, zz, xy, xz, yz]


def _figures(numbers: Sequence[float]) -> str:
    """Write five digits of the largest, so that rounding noise in the others shows as 0."""
    largest = max(map(abs, numbers))
    return figures(numbers, 4 - math.floor(math.log10(largest)) if 0 < largest < math.inf else 4)


def _principal(inertia: Tensor) -> tuple[Vector, Quaternion]:
    import numpy as np

    moments, axes = np.linalg.eigh(inertia)
    return moments.tolist(), best_rotation(AXES, (axes.T * np.linalg.det(axes)).tolist())


def best_rotation(old: Sequence[Vector], new: Sequence[Vector]) -> Quaternion:
    """Return what turns some vectors most nearly onto others, by Horn's method. NaN gives ()."""
    import numpy as np

    with np.errstate(all="ignore"):
        sums = np.transpose(old) @ np.array(new)
        skew, trace = sums - sums.T, np.trace(sums)
        matrix = np.zeros((4, 4))
        matrix[0, 0], matrix[1:, 1:] = trace, sums + sums.T - trace * np.eye(3)
        matrix[1:, 0] = matrix[0, 1:] = skew[1, 2], skew[2, 0], skew[0, 1]
    return np.linalg.eigh(matrix)[1][:, -1].tolist() if np.isfinite(matrix).all() else ()
