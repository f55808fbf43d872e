"""`agree`: do two engines build and move an asset alike, and if not, why?

Each engine's process observes the same few runs. They have no contacts and wide limits, since the
engines solve those differently by design. The observations are compared in the main process.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..model.engines import ENGINES, Engine
from ..model.geometry import MassProperties, times
from ..model.parts import Axis
from ..model.vendors import attributes_for, attributes_named
from ..text import count, indented, shown, some
from .motion import Motion
from .outcomes import AGREE, Amount, Finding, Job, Outcome, figure, inertia, length, named, travel
from .recorder import Recorder
from .specimen import NO_GRAVITY, Setup, Specimen, wide_limits
from .verdicts import breakdown, quoted

if TYPE_CHECKING:
    from .overlay import Overlay

RATE = 960.0
DROP_SECONDS, FALL_SECONDS, MEAN_SECONDS = 0.1, 0.25, 0.1
TILTED = (0.48, 0.36, -0.8)  # under gravity as it is, an upright robot would not move
MOST_GRAVITY = 10.0  # m/s^2. A stronger one whips a chain about so that no two runs are alike.

MOST_MASS, MOST_CENTRE, MOST_INERTIA = 0.1, 0.1, 0.2  # shares; the centre's of the gyration radius
LEAST_CENTRE, LEAST_INERTIA = 0.001, 1e-5  # smaller differences never count
LEAST_DROP, LEAST_SHARE_OF_DROP = 0.005, 0.2
MOST_APART, MOST_SHARE_OF_TRAVEL = Amount(2, 0.004), 0.1

_ACTUATORS = ("MjcActuator", "NewtonActuator")
_MEANS_APART = 12  # steps
_MOST_LISTED = 4


class SeenAxis(NamedTuple):
    inertia: float  # that it carries, without its armature
    fall: Sequence[float]  # its positions under gravity: the start, and then running means
    step: Sequence[float]  # the same, when the drives are asked for a step
    is_follower: bool
    is_stacked: bool


class Suspect(NamedTuple):
    """Something in the asset that only one engine reads, or a friction, which they solve apart."""

    prims: list[str]
    readers: Sequence[str]  # the engines' names


class Observation(NamedTuple):
    has_shapes: Mapping[str, bool] = {}  # by body
    masses: Mapping[str, MassProperties] = {}  # by moving body
    unweighed: Sequence[str] = ()  # the bodies that state no mass, or no inertia
    free_groups: Mapping[str, MassProperties] = {}  # by their base
    drops: Mapping[str, float] = {}  # how far each base falls
    axes: Sequence[tuple[Axis, SeenAxis]] = ()
    commanded: Sequence[tuple[str, str]] = ()  # the axes whose drives were asked for a step
    suspects: Mapping[str, Suspect] = {}  # by the name of an attribute or a prim type
    warnings: Sequence[str] = ()
    trouble: str = ""  # what ended a run early


# In an engine's process


def observe(recorder: Recorder, job: Job) -> Iterator[Observation]:
    """The job's argument names the suspects to take out of the asset."""
    overlay = recorder.overlay
    suspects = _suspects(overlay)
    for name in suspects.keys() & job.argument:
        for path in suspects[name].prims:
            if name in _ACTUATORS:
                overlay.editable(path).SetActive(False)
            else:
                overlay.block(path, name)
    record = recorder._replace(rate=RATE).record
    yield observation(overlay.specimen, record)._replace(suspects=suspects)


def observation(specimen: Specimen, record: Callable[[Setup], Motion]) -> Observation:
    mechanism, pinned = specimen.mechanism, specimen.free_bases
    # What the file says gives both engines the same commands, whatever each starts from.
    starts = {axis: specimen.authored_position(axis) for axis in specimen.axes}
    steps = specimen.steps(starts)
    share = MOST_GRAVITY / max(math.hypot(*mechanism.gravity), MOST_GRAVITY)
    plain = Setup(
        gravity=times(TILTED, share) if mechanism.has_gravity else NO_GRAVITY,
        is_still=True,
        has_contacts=False,
        limits=wide_limits(specimen.axes),
    )
    fall = record(plain._replace(seconds=FALL_SECONDS, pinned=pinned, has_speed_limits=False))
    drop = record(plain._replace(seconds=DROP_SECONDS)) if pinned else fall
    stepping = plain._replace(
        gravity=NO_GRAVITY, pinned=pinned, targets=specimen.targets(starts, steps)
    )
    step = record(stepping) if steps else None
    if troubles := [found for run in (fall, drop, step) if run for found in breakdown(run)]:
        return Observation(trouble=troubles[0].what)

    def seen(axis: Axis) -> SeenAxis:
        means = _running_means(fall, axis), _running_means(step, axis) if step else []
        flags = axis in specimen.leaders, axis.joint in specimen.stacked
        return SeenAxis(fall.inertia(axis), *means, *flags)

    def dropped(body: str) -> float:
        places = drop.track(body)[[0, round(DROP_SECONDS * RATE)], :3, 3]
        return float(np.linalg.norm(places[1] - places[0]))

    built = {body: fall.bodies.get(body) for body in specimen.dynamic}
    moving = {body for axis in specimen.axes for body in specimen.side(axis)}
    moving.update(*specimen.free_groups)
    return Observation(
        has_shapes={body: bool(each and each.shapes) for body, each in built.items()},
        masses={body: each.properties for body, each in built.items() if each and body in moving},
        unweighed=[
            body.path
            for body in mechanism.bodies.values()
            if not (body.mass.is_applied and body.mass.mass and any(body.mass.inertia))
        ],
        warnings=fall.log,
        free_groups={group[0]: fall.carried(group[0]) for group in specimen.free_groups},
        drops={body: dropped(body) for body in specimen.dynamic if not specimen.tree.parent(body)},
        axes=[(Axis(axis.joint, axis.name), seen(axis)) for axis in specimen.axes],
        commanded=[(axis.joint, axis.name) for axis in steps],
    )


def _running_means(motion: Motion, axis: Axis) -> list[float]:
    """The means smooth away a ringing, whose phase differs between engines."""
    window = round(MEAN_SECONDS * RATE)
    means = np.convolve(motion.positions(axis), np.full(window, 1 / window), "valid")
    return [motion.start(axis), *means[::_MEANS_APART].tolist()]


def _suspects(overlay: Overlay) -> dict[str, Suspect]:
    """Return the actuators, the frictions, and the authored values that only one engine reads."""
    specimen, found = overlay.specimen, dict[str, Suspect]()
    for actuator in dict.fromkeys(a for joint in specimen.joints.values() for a in joint.actuators):
        kind = str(overlay.stage.GetPrimAtPath(actuator).GetTypeName())
        found.setdefault(kind, Suspect([], ["newton"])).prims.append(actuator)
    roots = [root.path for root in specimen.mechanism.roots]
    for path in dict.fromkeys([*specimen.joints, *specimen.dynamic, *roots, *overlay.scenes]):
        for attribute in overlay.stage.GetPrimAtPath(path).GetAuthoredAttributes():
            name, rows = attribute.GetName(), attributes_named(attribute.GetName())
            readers = [each.name for each in rows[0].read_by] if rows else _readers_by_prefix(name)
            is_suspect = len(readers) == 1 or (rows and rows[0].quantity == "friction")
            if is_suspect and not (rows and attribute.Get() == rows[0].default):
                found.setdefault(name, Suspect([], readers)).prims.append(str(path))
    return found


def _readers_by_prefix(name: str) -> list[str]:
    if name.startswith(("mjc:", "newton:")):
        return ["newton"]
    return ["physx"] if name.startswith("physx") else []


# In the main process


class Difference(NamedTuple):
    prim: str
    what: str  # with {} for the two figures
    figures: tuple[str, str]
    is_of_mass: bool = False
    size: float = math.inf  # in multiples of what is allowed

    def worded(self, engines: Sequence[Engine]) -> str:
        one, other = (f"{n} in {e.title}" for n, e in zip(self.figures, engines, strict=True))
        return self.what.replace("{}", f"{one}, and {other}")


def differences(first: Observation, second: Observation) -> list[Difference]:
    """Return how two observations differ: first in what was built, then the furthest motion."""
    found = [
        Difference(body, f"{shown(body)} has {{}}", (_SHAPES[has], _SHAPES[not has]))
        for body, has in first.has_shapes.items()
        if second.has_shapes.get(body, has) != has
    ]
    for base in sorted(first.free_groups.keys() & second.free_groups.keys()):
        masses = first.free_groups[base], second.free_groups[base]
        found += _mass_differences(base, *masses, ", with all that hangs from it,")[:1]
    for base in sorted(first.drops.keys() & second.drops.keys()):
        drops = first.drops[base], second.drops[base]
        if max(drops) > LEAST_DROP and min(drops) < LEAST_SHARE_OF_DROP * max(drops):
            what = f"in {DROP_SECONDS} s, {shown(base)} falls {{}}"
            found.append(Difference(base, what, _both(lambda x: length(round(x, 5)), *drops)))
    others = dict(second.axes)
    for axis, one in first.axes:
        if other := others.get(axis):
            found += _axis_differences(axis, one, other, first.commanded == second.commanded)
    return sorted(found, key=lambda difference: -difference.size)


_SHAPES = {True: "a collision shape", False: "none"}


def _mass_differences(
    base: str, one: MassProperties, other: MassProperties, besides: str = ""
) -> list[Difference]:
    found, subject = [], shown(base) + besides
    if _are_apart(one.mass, other.mass, MOST_MASS):
        found.append((f"{subject} weighs {{}}", _both(_kilograms, one.mass, other.mass)))
    sizes = [float(np.linalg.norm(each.inertia, 2)) for each in (one, other)]
    radius = math.sqrt(max(sizes) / max(one.mass, other.mass, 1e-12))
    if math.dist(one.centre, other.centre) > max(MOST_CENTRE * radius, LEAST_CENTRE):
        centres = (f"({', '.join(figure(round(n, 4)) for n in e.centre)}) m" for e in (one, other))
        found.append((f"{subject} has its centre of mass at {{}}", _both(str, *centres)))
    if np.linalg.norm(np.subtract(one.inertia, other.inertia), 2) > MOST_INERTIA * max(sizes):
        moments = (f"({', '.join(map(figure, np.diag(e.inertia)))}) kg m^2" for e in (one, other))
        found.append((f"{subject} has the moments of inertia {{}}", _both(str, *moments)))
    return [Difference(base, what, figures, is_of_mass=True) for what, figures in found]


def _axis_differences(
    axis: Axis, one: SeenAxis, other: SeenAxis, got_same_commands: bool
) -> Iterator[Difference]:
    inertias = one.inertia, other.inertia
    if _are_apart(*inertias, MOST_INERTIA) and abs(one.inertia - other.inertia) > LEAST_INERTIA:
        figures = _both(lambda amount: inertia(axis, amount), *inertias)
        yield Difference(axis.joint, f"{named(axis)} carries {{}}", figures, is_of_mass=True)
    runs = [("under gravity", one.fall, other.fall)]
    if got_same_commands and one.step:  # they aren't, if each engine's variant has other drives
        runs.append(("when the drives take a small step", one.step, other.step))
    for when, *curves in runs:
        both = np.array(curves)
        allowed = max(MOST_APART.on(axis), MOST_SHARE_OF_TRAVEL * np.abs(both - both[:, :1]).max())
        # Newton's followers are soft, and lag behind.
        means = both[:, -1:] if one.is_follower else both[:, 1:]
        furthest = means[:, np.abs(means[0] - means[1]).argmax()]
        if (size := float(abs(furthest[0] - furthest[1]) / allowed)) > 1:
            figures = _both(lambda position: travel(axis, position), *furthest)
            yield Difference(axis.joint, f"{when}, {named(axis)} goes to {{}}", figures, size=size)
            return


def _are_apart(one: float, other: float, share: float) -> bool:
    return abs(one - other) > share * max(one, other)


def _both(written: Callable[..., str], *values: object) -> tuple[str, str]:
    one, other = map(written, values)
    return one, other


def _kilograms(mass: float) -> str:
    return f"{figure(mass)} kg"


# What an engine shows, with some suspects taken out of the asset.
Observed = Callable[[Engine, tuple[str, ...]], Observation]


def judge(engines: Sequence[Engine], observed: Observed, own_failure: str) -> Outcome:
    """`own_failure` names a test of one engine that fails already, if there is any."""
    first, second = pair = [observed(engine, ()) for engine in engines]
    troubles = [(e, each.trouble) for e, each in zip(engines, pair, strict=True) if each.trouble]
    if troubles:
        engine, trouble = troubles[0]
        return Outcome(AGREE, "skip", reason=f"in {engine.title}'s runs to compare, {trouble}")
    if not (found := differences(first, second)):
        return Outcome(AGREE, "pass", rate=RATE)

    causes, log = list(_stacked(first, found)), []
    is_of_mass = any(difference.is_of_mass for difference in found)
    unweighed = _weighed_apart(engines, pair, {*first.unweighed, *second.unweighed}, _LEFT_OPEN)
    if is_of_mass:
        causes += unweighed
    if not causes and not any(_SHAPES[False] in each.figures for each in found):
        causes = _tried_suspects(engines, observed) or unweighed
        if not causes and is_of_mass:
            causes = _weighed_apart(engines, pair, first.masses, _NOT_AS_STATED)
        if not causes and own_failure:
            reason = f"the engines differ, but that may be why {own_failure} fails"
            return Outcome(AGREE, "skip", reason=reason, undecided=True)
        if not causes:
            causes = [Finding("No value that only one of them reads explains that.")]
            log = [quoted(line) for each in pair for line in each.warnings[-_MOST_LISTED:]]

    first_line, *others = (difference.worded(engines) for difference in found[:_MOST_LISTED])
    if found[_MOST_LISTED:]:
        others.append(f"and {count(len(found) - _MOST_LISTED, 'more difference')}")
    advice = ["They also differ here:\n" + indented("\n".join(others))] if others else []
    advice += [cause.what for cause in causes]
    prims = [found[0].prim, *(prim for cause in causes for prim in cause.prims[:2])]
    finding = Finding(f"The engines disagree: {first_line}", [*dict.fromkeys(prims)], advice)
    return Outcome(AGREE, "fail", [finding], rate=RATE, log=log)


def _stacked(first: Observation, found: Sequence[Difference]) -> Iterator[Finding]:
    stacked = [axis.joint for axis, seen in first.axes if seen.is_stacked]
    if stacked and any(math.isfinite(each.size) or each.prim in stacked for each in found):
        yield Finding(
            f"Several joints lie between the same two bodies: {some([*map(shown, stacked)], 3)}. "
            "Newton merges them into one joint of several axes, and PhysX does not. Put a light "
            "link between each two, or use one PhysicsJoint with limits.",
            stacked,
        )


_LEFT_OPEN = (
    "since the file leaves that to the engine. Give it a physics:mass, a physics:centerOfMass and "
    "a physics:diagonalInertia."
)
_NOT_AS_STATED = (
    "so one of them does not take what the file states. Check that a real body can have that "
    "physics:mass and physics:diagonalInertia."
)


def _weighed_apart(
    engines: Sequence[Engine], pair: Sequence[Observation], bodies: Collection[str], why: str
) -> list[Finding]:
    """Name the one of these bodies that the engines weigh most differently."""
    first, second = pair
    differing = [
        (abs(one.mass - other.mass), body, differences[0])
        for body, one in first.masses.items()
        if body in bodies and (other := second.masses.get(body))
        if (differences := _mass_differences(body, one, other))
    ]
    if not differing:
        return []
    _, body, difference = max(differing)
    more = f" The same goes for {count(len(differing) - 1, 'more body', 'more bodies')}."
    advice = f"{difference.worded(engines)}, {why}"
    return [Finding(advice + more * (len(differing) > 1), [body])]


def _tried_suspects(engines: Sequence[Engine], observed: Observed) -> list[Finding]:
    """Take all suspects out, and if the engines then agree, put back those that do no harm."""
    suspects = {
        name: suspect
        for engine in engines
        for name, suspect in observed(engine, ()).suspects.items()
        if engine.name in suspect.readers
    }

    def observed_without(names: Collection[str]) -> list[Observation]:
        return [
            observed(engine, tuple(n for n in names if engine.name in suspects[n].readers))
            for engine in engines
        ]

    def agree_without(names: Collection[str]) -> bool:
        first, second = observed_without(names)
        return not (first.trouble or second.trouble or differences(first, second))

    if any(each.trouble for each in observed_without(suspects)):  # one was needed, as an armature
        guilty = next(([name] for name in suspects if agree_without([name])), [])
    else:
        guilty = list(suspects) if agree_without(suspects) else []
        for name in list(guilty):
            if len(guilty) > 1 and agree_without(fewer := [n for n in guilty if n != name]):
                guilty = fewer
    lead = "They agree without" if len(guilty) == 1 else "They agree without all of these:"
    findings = [_accused(name, suspects[name]) for name in guilty]
    if len(findings) == 1:
        return [findings[0]._replace(what=f"{lead} {findings[0].what}")]
    return [Finding(lead), *findings] if findings else []


def _accused(name: str, suspect: Suspect) -> Finding:
    reader, *others = (engine.title for engine in ENGINES if engine.name in suspect.readers)
    where = some([*map(shown, suspect.prims)], 2)
    if others:
        what = f"{name} on {where}. Friction holds a joint still in PhysX, and Newton creeps on."
        return Finding(what, suspect.prims)
    if name in _ACTUATORS:
        what = f"the {name} {where}, which only {reader} reads. Both read PhysicsDriveAPI."
        return Finding(what, suspect.prims)
    what = f"{name} on {where}, which only {reader} reads."
    if name.endswith(":physics:type"):
        what += ' Both read the gains of a drive of type "force" alike.'
    if name == "physxJoint:armature":
        what += " Isaac Sim reads it too, but this PhysX does not."
    quantity = next((row.quantity for row in attributes_named(name)), None)
    for row in attributes_for(quantity) if quantity else ():
        if len(row.read_by) > 1 and row.schema.startswith("Newton"):
            units = "" if row.unit == attributes_named(name)[0].unit else ", which is per degree"
            what += f" Both read {row.name} of {row.schema}{units}."
    return Finding(what, suspect.prims)
