"""`agree`: do PhysX and Newton build and move an asset alike, and if not, why?

Each engine's process observes the same few runs. They have no contacts and wide limits, since the
engines solve those differently by design. The observations are compared in the main process.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..model.engines import BOTH, Engine
from ..model.geometry import MassProperties, times
from ..model.parts import Axis
from ..model.vendors import attributes_for, attributes_named
from ..text import at_most, count, indented, shown, some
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
_SHAPES = {True: "a collision shape", False: "none"}
_LEFT_OPEN = (
    "since the file leaves that to the engine. Give it a physics:mass, a physics:centerOfMass and "
    "a physics:diagonalInertia."
)
_NOT_AS_STATED = (
    "so one of them does not take what the file states. Check that a real body can have that "
    "physics:mass and physics:diagonalInertia."
)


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
    kind: Literal["shape", "mass", "drop", "motion"]
    prim: str
    what: str
    size: float = math.inf  # of a joint's motion, in multiples of what is allowed


def differences(physx: Observation, newton: Observation) -> list[Difference]:
    """Return how the observations differ: first in what was built, then the furthest motion."""
    found = []
    for body, has_shape in physx.has_shapes.items():
        if newton.has_shapes.get(body, has_shape) != has_shape:
            shapes = _in_each(_SHAPES.get, has_shape, not has_shape)
            found.append(Difference("shape", body, f"{shown(body)} has {shapes}"))
    for base in sorted(physx.free_groups.keys() & newton.free_groups.keys()):
        if how := _mass_difference(physx.free_groups[base], newton.free_groups[base]):
            what = f"{shown(base)}, with all that hangs from it, {how}"
            found.append(Difference("mass", base, what))
    for base in sorted(physx.drops.keys() & newton.drops.keys()):
        drops = physx.drops[base], newton.drops[base]
        if max(drops) > LEAST_DROP and min(drops) < LEAST_SHARE_OF_DROP * max(drops):
            falls = _in_each(lambda drop: length(round(drop, 5)), *drops)
            what = f"in {DROP_SECONDS} s, {shown(base)} falls {falls}"
            found.append(Difference("drop", base, what))
    others = dict(newton.axes)
    for axis, one in physx.axes:
        if other := others.get(axis):
            found += _axis_differences(axis, one, other, physx.commanded == newton.commanded)
    return sorted(found, key=lambda difference: -difference.size)


def _mass_difference(one: MassProperties, other: MassProperties) -> str:
    """Say the first way in which the engines weigh something differently, if there is one."""
    if _are_apart(one.mass, other.mass, MOST_MASS):
        return f"weighs {_in_each(figure, one.mass, other.mass, ' kg')}"
    size = max(float(np.linalg.norm(each.inertia, 2)) for each in (one, other))
    radius = math.sqrt(size / max(one.mass, other.mass, 1e-12))
    if math.dist(one.centre, other.centre) > max(MOST_CENTRE * radius, LEAST_CENTRE):
        centres = np.round(one.centre, 4), np.round(other.centre, 4)
        return f"has its centre of mass at {_in_each(_figures, *centres, unit=' m')}"
    if np.linalg.norm(np.subtract(one.inertia, other.inertia), 2) > MOST_INERTIA * size:
        moments = np.diag(one.inertia), np.diag(other.inertia)
        return f"has the moments of inertia {_in_each(_figures, *moments, unit=' kg m^2')}"
    return ""


def _axis_differences(
    axis: Axis, one: SeenAxis, other: SeenAxis, got_same_commands: bool
) -> Iterator[Difference]:
    inertias = one.inertia, other.inertia
    if _are_apart(*inertias, MOST_INERTIA) and abs(one.inertia - other.inertia) > LEAST_INERTIA:
        carried = _in_each(partial(inertia, axis), *inertias)
        yield Difference("mass", axis.joint, f"{named(axis)} carries {carried}")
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
            places = _in_each(partial(travel, axis), *furthest)
            yield Difference("motion", axis.joint, f"{when}, {named(axis)} goes to {places}", size)
            return


def _are_apart(one: float, other: float, share: float) -> bool:
    return abs(one - other) > share * max(one, other)


def _in_each(written: Callable[[Any], object], physx: Any, newton: Any, unit: str = "") -> str:
    return f"{written(physx)}{unit} in PhysX, and {written(newton)}{unit} in Newton"


def _figures(numbers: Sequence[float]) -> str:
    return f"({', '.join(map(figure, numbers))})"


# What an engine shows, with some suspects taken out of the asset.
Observed = Callable[[Engine, tuple[str, ...]], Observation]


def judge(observed: Observed, own_failure: str) -> Outcome:
    """`own_failure` names a test of one engine that fails already, if there is any."""
    physx, newton = pair = [observed(engine, ()) for engine in BOTH]
    for engine, each in zip(BOTH, pair, strict=True):
        if each.trouble:
            reason = f"in {engine.title}'s runs to compare, {each.trouble}"
            return Outcome(AGREE, "skip", reason=reason)
    if not (found := differences(physx, newton)):
        return Outcome(AGREE, "pass", rate=RATE)

    kinds, log = {difference.kind for difference in found}, []
    causes = _stacked(physx, found)
    unweighed = _weighed_apart(physx, newton, {*physx.unweighed, *newton.unweighed}, _LEFT_OPEN)
    if "mass" in kinds:
        causes += unweighed
    if not causes and "shape" not in kinds:
        causes = _tried_suspects(observed) or unweighed
        if not causes and "mass" in kinds:
            causes = _weighed_apart(physx, newton, physx.masses, _NOT_AS_STATED)
        if not causes and own_failure:
            reason = f"the engines differ, but that may be why {own_failure} fails"
            return Outcome(AGREE, "skip", reason=reason, undecided=True)
        if not causes:
            causes = [Finding("No value that only one of them reads explains that.")]
            log = [quoted(line) for each in pair for line in each.warnings[-_MOST_LISTED:]]

    first, *others = at_most(_MOST_LISTED, [difference.what for difference in found])
    advice = ["They also differ here:\n" + indented("\n".join(others))] if others else []
    advice += [cause.what for cause in causes]
    prims = [found[0].prim, *(prim for cause in causes for prim in cause.prims[:2])]
    finding = Finding(f"The engines disagree: {first}", [*dict.fromkeys(prims)], advice)
    return Outcome(AGREE, "fail", [finding], rate=RATE, log=log)


def _stacked(physx: Observation, found: Sequence[Difference]) -> list[Finding]:
    stacked = [axis.joint for axis, seen in physx.axes if seen.is_stacked]
    if not stacked or not any(each.kind == "motion" or each.prim in stacked for each in found):
        return []
    what = (
        f"Several joints lie between the same two bodies: {some([*map(shown, stacked)], 3)}. "
        "Newton merges them into one joint of several axes, and PhysX does not. Put a light "
        "link between each two, or use one PhysicsJoint with limits."
    )
    return [Finding(what, stacked)]


def _weighed_apart(
    physx: Observation, newton: Observation, bodies: Collection[str], why: str
) -> list[Finding]:
    """Name the one of these bodies that the engines weigh most differently."""
    differing = [
        (abs(one.mass - other.mass), body, how)
        for body, one in physx.masses.items()
        if body in bodies and (other := newton.masses.get(body))
        if (how := _mass_difference(one, other))
    ]
    if not differing:
        return []
    _, body, how = max(differing)
    more = f" The same goes for {count(len(differing) - 1, 'more body', 'more bodies')}."
    return [Finding(f"{shown(body)} {how}, {why}" + more * (len(differing) > 1), [body])]


def _tried_suspects(observed: Observed) -> list[Finding]:
    """Take all suspects out, and if the engines then agree, put back those that do no harm."""
    suspects = {
        name: suspect
        for engine in BOTH
        for name, suspect in observed(engine, ()).suspects.items()
        if engine.name in suspect.readers
    }

    def observed_without(names: Collection[str]) -> list[Observation]:
        return [
            observed(engine, tuple(n for n in names if engine.name in suspects[n].readers))
            for engine in BOTH
        ]

    def agree_without(names: Collection[str]) -> bool:
        physx, newton = observed_without(names)
        return not (physx.trouble or newton.trouble or differences(physx, newton))

    if any(each.trouble for each in observed_without(suspects)):  # one was needed, as an armature
        guilty = next(([name] for name in suspects if agree_without([name])), [])
    else:
        guilty = list(suspects) if agree_without(suspects) else []
        for name in list(guilty):
            if len(guilty) > 1 and agree_without(fewer := [n for n in guilty if n != name]):
                guilty = fewer
    findings = [Finding(_accused(name, suspects[name]), suspects[name].prims) for name in guilty]
    if len(findings) > 1:
        return [Finding("They agree without all of these:"), *findings]
    return [each._replace(what=f"They agree without {each.what}") for each in findings]


def _accused(name: str, suspect: Suspect) -> str:
    reader, *others = (engine.title for engine in BOTH if engine.name in suspect.readers)
    where = some([*map(shown, suspect.prims)], 2)
    if others:
        return f"{name} on {where}. Friction holds a joint still in PhysX, and Newton creeps on."
    if name in _ACTUATORS:
        return f"the {name} {where}, which only {reader} reads. Both read PhysicsDriveAPI."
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
    return what
