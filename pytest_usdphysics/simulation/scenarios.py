"""The six scenarios: which runs each one makes. They know no engine, and judge nothing."""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ..model.checks import Tally
from ..model.engines import PHYSX
from ..model.parts import Axis, Drive
from ..text import some
from . import joint_verdicts as joints
from . import verdicts
from .motion import Motion
from .outcomes import SCENARIOS, Amount, Finding, Outcome, named, scenarios_after
from .specimen import NO_GRAVITY, Setup, Specimen, room, step_for, wide_limits, within_limits

NUDGE = Amount(0.1, 0.0001)
MOST_OUTSIDE = Amount(1, 0.001)  # of its limits, a joint may start
PATIENCE = 2.0  # seconds, for a drive that is slower than its figures promise
SECOND_POSE = Amount(45, 0.1)
LONGEST_SWEEP = Amount(90, 1.0)
SWEEP_SECONDS, SECONDS_TO_LIMIT = 1.0, 0.8
FOLDED_DEPTH = 0.01
MOST_RETRIES = 12  # joints that are tried alone, since each try loads the asset again
# The gains of our own drives, for each unit of the inertia that they carry.
SWEEPING, HOLDING, LOOSE = Drive(damping=100), Drive(stiffness=3600, damping=120), Drive(damping=2)
FORCING = Drive(damping=3000)  # a light crank also moves the load on the far side of its loop
_MOST_LOG_LINES, _MOST_REASONS = 3, 3


class Record(Protocol):
    def __call__(self, setup: Setup, until: Callable[[Motion], bool] | None = None) -> Motion:
        """Run a setup, as `Recorder.record` does."""


class Judged(NamedTuple):
    """A run, and what is wrong in it, if anything."""

    motion: Motion
    findings: Sequence[Finding]


class Doubt(NamedTuple):
    """A joint that looks wrong, but may be meant so."""

    axis: Axis
    reason: str


# What a scenario comes to. A doubt makes the test skip, and so does a string, which is the reason.
Results = Iterator[Judged | Doubt | Tally | str]


class Scenarios:
    def __init__(self, specimen: Specimen, record: Record) -> None:
        self._specimen, self._record = specimen, record
        self.failed_setups: dict[str, Setup] = {}

    def run_all(self) -> Iterator[Outcome]:
        for name in SCENARIOS:
            if name in scenarios_after(self.failed_setups):
                yield self.run(name)

    def run(self, name: str) -> Outcome:
        if not (self._specimen.dynamic or self._as_authored.tracks):
            return Outcome(name, "skip", reason="its bodies are disabled, and none is simulated")
        results = list(getattr(self, f"_{name}")())
        tallies = [result for result in results if isinstance(result, Tally)]
        doubts = dict(result for result in results if isinstance(result, Doubt))  # one an axis
        reasons = [*doubts.values(), *(result for result in results if isinstance(result, str))]
        outcome = Outcome(name, "pass", rate=self._as_authored.rate, tallies=tallies)
        if failures := [each for each in results if isinstance(each, Judged) and each.findings]:
            motion = failures[0].motion
            self.failed_setups[name] = motion.setup
            warnings = [line for line in motion.log if not verdicts.is_error(line)]
            outcome = outcome._replace(
                verdict="fail",
                findings=[finding for each in failures for finding in each.findings],
                log=[*map(verdicts.quoted, warnings[-_MOST_LOG_LINES:])],
                end_poses={} if name == "load" else _end_poses(motion),
            )
        elif reasons:
            reason = some(list(dict.fromkeys(reasons)), _MOST_REASONS, between=". Also, ")
            why = f"wrong in {self._specimen.engine.title}, but may be meant so: see {name}'s skip"
            tallies += [Tally(f"joint looks {why}", f"joints look {why}", len(doubts))]
            outcome = outcome._replace(verdict="skip", reason=reason, tallies=tallies)
        return outcome

    # load and gravity

    @functools.cached_property
    def _as_authored(self) -> Motion:
        """One run serves two scenarios, and shows the masses and where the joints start."""
        return self._record(Setup(floor=verdicts.floor_for(self._specimen)))

    def _load(self) -> Results:
        yield Judged(self._as_authored, verdicts.judge_load(self._as_authored))

    def _gravity(self) -> Results:
        motion = self._as_authored
        findings = verdicts.breakdown(motion) or verdicts.judge_gravity(motion)
        yield Judged(motion, findings)
        if not findings and (bare := verdicts.unsupported(self._specimen)):  # perhaps markers
            why = f"no enabled collider, and may fall unjudged in {self._specimen.engine.title}"
            yield Tally(f"drawn body has {why}", f"drawn bodies have {why}", len(bare))

    # rest

    @functools.cached_property
    def _starts(self) -> dict[Axis, float]:
        return {axis: self._as_authored.start(axis) for axis in self._specimen.axes}

    @functools.cached_property
    def _at_rest(self) -> Setup:
        """No gravity, and drives that aim where they start.

        A joint that starts outside its limits would be pushed back, which hides any other motion.
        So it gets wider ones, and its links, which were never meant to be there, don't collide.
        """
        specimen, starts = self._specimen, self._starts
        outside = [
            a for a in starts if abs(starts[a] - within_limits(a, starts[a])) > MOST_OUTSIDE.on(a)
        ]
        return Setup(
            gravity=NO_GRAVITY,
            is_still=True,
            limits=wide_limits(outside),
            muted={body for axis in outside for body in specimen.side(axis)},
            targets=specimen.targets(starts, {}),
        )

    def _rest(self) -> Results:
        nudges = {axis: self._nudge(axis) for axis in self._starts}
        targets = self._specimen.targets(self._starts, nudges, with_speeds=False)
        motion = self._record(self._at_rest._replace(targets=targets))
        findings = verdicts.breakdown(motion) or verdicts.judge_rest(motion)
        outside = len(motion.setup.limits)
        if outside and not findings:  # with its real limits it may move, but must not blow up
            motion = self._record(self._command({}))
            findings = verdicts.breakdown(motion)
        yield Judged(motion, findings)
        if outside:
            rest = (
                f"limits, so overlaps beyond that were not tested in {self._specimen.engine.title}"
            )
            yield Tally(
                f"joint starts outside its {rest}", f"joints start outside their {rest}", outside
            )

    def _nudge(self, axis: Axis) -> float:
        """A tiny step wakes up a drive that is unstable. It takes at most half of its force."""
        drive, nudge = self._specimen.drive(axis), step_for(axis, self._starts[axis], NUDGE)
        pull = abs(nudge) * drive.stiffness
        return nudge * drive.max_force / 2 / pull if pull > drive.max_force / 2 > 0 else nudge

    # drives

    def _command(self, steps: Mapping[Axis, float]) -> Setup:
        starts = {axis: within_limits(axis, start) for axis, start in self._starts.items()}
        targets = self._specimen.targets(starts, steps)
        return Setup(gravity=NO_GRAVITY, is_still=True, targets=targets)

    @functools.cached_property
    def _stepped(self) -> Motion:
        return self._record(self._command(self._specimen.steps(self._starts)))

    def _drives(self) -> Results:
        specimen, steps = self._specimen, self._specimen.steps(self._starts)
        if not steps:
            yield "no joint has both a drive with gains and room to move"
            return
        motion = self._stepped
        if findings := verdicts.breakdown(motion):
            yield Judged(motion, findings)
            return
        free = [axis for axis in steps if not joints.is_tied(specimen, axis)]
        judged = [axis for axis in free if not joints.is_weak(motion, axis, steps[axis])]

        def has_arrived(motion: Motion, axis: Axis, step: float) -> bool:
            return joints.reached(motion, axis, step) >= joints.LEAST_REACHED

        # A finger that rests on another can't close, but it can open. And it may only be slow.
        short = [axis for axis in judged if not has_arrived(motion, axis, steps[axis])]
        last = motion
        for way in specimen.steps(self._starts, backwards=True), steps:
            patient = (a for a in short if a in way and not joints.is_throttled(specimen, a))
            if retries := {axis: way[axis] for axis in patient}:
                setup = self._command(retries)._replace(seconds=PATIENCE, reports_contacts=True)
                last, arrived = self._until_all(setup, retries, has_arrived)
                if findings := verdicts.breakdown(last):
                    yield Judged(last, findings)
                    return
                short = [axis for axis in short if axis not in arrived]
        yield Judged(last, [joints.fell_short(last, a, steps[a]) for a in short])
        yield Judged(motion, list(joints.judge_followers(motion, steps)))
        if tied := len(steps) - len(free):
            why = f"in a closed loop or geared, and so not judged in {specimen.engine.title}"
            yield Tally(f"drive is {why}", f"drives are {why}", tied)
        if not judged and not joints.followed(motion, steps):
            yield "each drive is too weak to cover its step in time, or is tied to other joints"

    def _until_all(
        self, setup: Setup, steps: Mapping[Axis, float], done: Callable[[Motion, Axis, float], bool]
    ) -> tuple[Motion, list[Axis]]:
        """Run until each axis is done with its step, or the time is up. Return those that are."""
        motion = self._record(setup, lambda run: all(done(run, *each) for each in steps.items()))
        return motion, [a for a, step in steps.items() if motion.steps and done(motion, a, step)]

    # hold

    def _hold(self) -> Results:
        specimen = self._specimen
        servos = [a for a in specimen.axes if specimen.drive(a).stiffness > 0]
        servos = [axis for axis in servos if axis not in specimen.leaders]
        if not servos:
            yield "no joint has a drive with a stiffness"
            return
        if not specimen.mechanism.has_gravity and len(specimen.mechanism.scenes) < 2:
            yield "the scene has no gravity"
            return
        seconds, bases = joints.HOLD_SECONDS, specimen.free_bases
        as_authored = self._at_rest._replace(seconds=seconds, gravity=None, pinned=bases)
        for setup in as_authored, *self._second_pose(as_authored):
            motion = self._record(setup, lambda run: all(joints.will_hold(run, a) for a in servos))
            if findings := verdicts.breakdown(motion):
                # An error may be about our weld, and a jolt may come from our second pose.
                if setup is as_authored and findings[0].tries_cures:
                    yield Judged(motion, findings)
                    return
                yield f"with the robot held at its base, {findings[0].what}"
                continue
            if not (suspects := [axis for axis in servos if joints.may_not_hold(motion, axis)]):
                continue
            weightless = self._record(setup._replace(gravity=NO_GRAVITY, seconds=motion.seconds))
            if findings := verdicts.breakdown(weightless):
                yield f"with the robot held at its base, {findings[0].what}"
                continue
            for axis in suspects:
                result = joints.judge_hold(motion, weightless, axis)
                if isinstance(result, Finding):
                    servos.remove(axis)  # one finding for each
                yield from _result(axis, result, motion)
            if not servos:
                return

    def _second_pose(self, setup: Setup) -> list[Setup]:
        """An upright arm carries no load, and a slider may lie on its stop. So bend every joint.

        They start there. Commanded to go there, even a sound arm would be thrown about.
        """
        starts = self._moved(
            {a: step_for(a, start, SECOND_POSE) for a, start in self._starts.items()}
        )
        targets = self._specimen.targets(self._starts | starts, {})
        bent = setup._replace(starts=starts, targets=targets, has_contacts=False, muted=())
        return [bent] if starts else []

    def _moved(self, steps: Mapping[Axis, float]) -> dict[Axis, float]:
        """Return new starts, these steps from the old ones or from the limit that those lie beyond.

        Followers move along. Only an articulation's joints of one axis can be moved.
        """
        specimen, moved = self._specimen, dict[Axis, float]()

        def can_move(axis: Axis) -> bool:
            joint = specimen.joints[axis.joint]
            is_single = len(joint.axes) == 1 and joint.path not in specimen.stacked
            is_free = not axis.is_coupled and joint.path not in specimen.looped
            return is_single and is_free and specimen.mechanism.is_articulated(joint)

        for axis, step in steps.items():
            ratios, start = {axis: 1.0, **specimen.followers(axis)}, self._starts[axis]
            if axis not in specimen.leaders and all(ratios.values()) and all(map(can_move, ratios)):
                step += within_limits(axis, start) - start
                moved |= {each: self._starts[each] + ratio * step for each, ratio in ratios.items()}
        return moved

    # range

    def _range(self) -> Results:
        specimen = self._specimen
        limited = [
            axis
            for axis in specimen.axes
            if 4 * joints.LEAST_TRAVEL.on(axis) <= axis.high - axis.low < math.inf
            if not self._is_left_free(axis)
        ]
        steps = specimen.steps(self._starts)
        weak = [
            axis
            for axis, step in steps.items()
            if not joints.is_tied(specimen, axis) and joints.is_weak(self._as_authored, axis, step)
        ]
        suspects = [axis for axis, step in steps.items() if self._may_be_locked(axis, step)]
        if not (limited or weak or suspects):
            yield "no joint has limits to move between, other than those that other joints move"
        yield from self._limp([a for a in weak if not _moved_in(self._stepped, a, steps[a])])

        while limited:  # all together, but only one axis between two bodies at a time
            together = list({specimen.child(axis): axis for axis in reversed(limited)}.values())
            limited = [axis for axis in limited if axis not in together]
            sweeps, _ = self._sweep(together, SWEEPING, HOLDING, reports_contacts=False)
            suspects += [a for a in reversed(together) if not sweeps or not sweeps[a].is_enough(a)]
        yield from self._sweep_alone(suspects)

    def _may_be_locked(self, axis: Axis, step: float) -> bool:
        """Tell whether an unlimited motor fell short, and `drives` excused it for its loop."""
        specimen = self._specimen
        if not (axis.is_endless and _is_motor(axis) and joints.is_in_linkage(specimen, axis)):
            return False
        if axis.is_coupled or specimen.is_latched(axis) or verdicts.breakdown(self._stepped):
            return False
        return joints.reached(self._stepped, axis, step) < joints.LEAST_REACHED

    @functools.cached_property
    def _in_range(self) -> Setup:
        """A joint that is saved outside its limits starts at the limit, where engines put it.

        A robot that is saved folded into itself would be trapped there, so it starts in the middle.
        """
        outside, starts = self._at_rest.limits, {}
        setup = self._at_rest._replace(pinned=self._specimen.free_bases, muted=())
        if outside:
            saved = self._record(setup._replace(seconds=0, reports_contacts=True))
            is_folded = any(contact.depth > FOLDED_DEPTH for contact in saved.first_contacts)
            starts = self._moved({a: room(a, self._starts[a]) / 2 * is_folded for a in outside})
        limits = {axis: limits for axis, limits in outside.items() if axis not in starts}
        return setup._replace(
            seconds=SWEEP_SECONDS, starts=starts, limits=limits, has_speed_limits=False
        )

    def _is_left_free(self, axis: Axis) -> bool:
        """Tell whether other joints move an axis, so that a drive of ours would fight them."""
        specimen = self._specimen
        is_passive_in_loop = axis.joint in specimen.looped and not axis.has_gains
        return axis in specimen.leaders or axis.is_coupled or is_passive_in_loop

    def _sweep_alone(self, suspects: Sequence[Axis]) -> Results:
        """Joints that all move get in each other's way. So hold the others, or let them give."""
        for number, axis in enumerate(suspects):
            if number >= MOST_RETRIES:
                yield f"{named(axis)} was not tried alone, after {number} other joints"
                continue
            ways, tries = [(SWEEPING, HOLDING), (SWEEPING, LOOSE)][: len(self._specimen.axes)], []
            # Newton's loops are so soft that force would move a locked one too.
            if joints.is_in_linkage(self._specimen, axis) and self._specimen.engine == PHYSX:
                ways.append((FORCING, LOOSE))
            for gains, others in ways:
                sweeps, motion = self._sweep([axis], gains, others, reports_contacts=True)
                if gains is FORCING and verdicts.has_stretched_a_loop(motion):
                    continue
                if sweeps and sweeps[axis].is_enough(axis):
                    break
                tries += [(sweeps[axis], motion)] if sweeps else []
            else:
                if not tries:
                    yield f"the drive with which {named(axis)} is tested blows up"
                    continue
                best, motion = max(tries, key=lambda each: each[0].covered)
                yield from _result(axis, joints.judge_sweep(self._specimen, axis, best), motion)

    def _sweep(
        self, axes: Collection[Axis], gains: Drive, others: Drive, *, reports_contacts: bool
    ) -> tuple[dict[Axis, joints.Sweep], Motion]:
        """Drive axes to their further limit, and if that is not enough, to the other one.

        Return nothing of them if a run breaks down.
        """
        starts = {**self._starts, **self._in_range.starts}
        inside = {axis: within_limits(axis, starts[axis]) for axis in axes}
        sweeps = {axis: joints.Sweep(start, start) for axis, start in inside.items()}

        def has_covered_enough(motion: Motion, axis: Axis, goal: float) -> bool:
            return sweeps[axis].further(motion, axis, goal).is_enough(axis)

        for backwards in False, True:
            ways = {a: room(a, inside[a], backwards=backwards) for a in axes}
            goals = {
                axis: inside[axis] + math.copysign(min(abs(way), LONGEST_SWEEP.on(axis)), way)
                for axis, way in ways.items()
                if abs(way) >= joints.LEAST_TRAVEL.on(axis) and not sweeps[axis].is_enough(axis)
            }
            if not goals:
                break
            drives = {
                axis: self._test_drive(axis, start, goals, gains if axis in goals else others)
                for axis, start in starts.items()
            }
            setup = self._in_range._replace(test_drives=drives, reports_contacts=reports_contacts)
            motion, _ = self._until_all(setup, goals, has_covered_enough)
            if verdicts.breakdown(motion):
                return {}, motion
            sweeps |= {a: sweeps[a].further(motion, a, goal) for a, goal in goals.items()}
        return sweeps, motion

    def _test_drive(
        self, axis: Axis, start: float, goals: Mapping[Axis, float], gains: Drive
    ) -> Drive:
        if self._is_left_free(axis):
            return Drive()
        moved = {axis: 1.0, **self._specimen.followers(axis)}
        inertia = sum(self._as_authored.inertia_with_armature(a) * r**2 for a, r in moved.items())
        return Drive(
            stiffness=gains.stiffness * inertia,
            damping=gains.damping * inertia,
            target_position=start,
            target_velocity=(goals.get(axis, start) - start) / SECONDS_TO_LIMIT,
        )

    def _limp(self, axes: Sequence[Axis]) -> Results:
        """Give the drives that are too weak for `drives` more time, and nothing to run into."""
        for backwards in True, False:
            way = self._specimen.steps(self._starts, backwards=backwards)
            if steps := {axis: way[axis] for axis in axes if axis in way}:
                setup = self._command(steps)._replace(
                    seconds=SWEEP_SECONDS, pinned=self._specimen.free_bases, has_contacts=False
                )
                motion, moved = self._until_all(setup, steps, joints.has_moved)
                if findings := verdicts.breakdown(motion):
                    yield f"when the weak drives are tested, {findings[0].what}"
                    return
                axes = [axis for axis in axes if axis not in moved]
        for axis in axes:
            yield from _result(axis, joints.judge_limp(motion, axis, steps[axis]), motion)


def _is_motor(axis: Axis) -> bool:
    """A drive with only damping doesn't count: that is also how a passive joint is damped."""
    drive = axis.drive
    if not (drive and drive.has_gains):
        return False
    return bool(drive.stiffness or drive.target_velocity or math.isfinite(drive.max_force))


def _moved_in(motion: Motion, axis: Axis, step: float) -> bool:
    return not verdicts.breakdown(motion) and joints.has_moved(motion, axis, step)


def _result(axis: Axis, result: Finding | str | None, motion: Motion) -> Results:
    if result is not None:
        yield Doubt(axis, result) if isinstance(result, str) else Judged(motion, [result])


def _end_poses(motion: Motion) -> dict[str, list[float]]:
    """Return where the bodies are, in the stage's units, before any flies out of the picture."""
    last_step, _ = verdicts.first_too_fast(motion)
    scale = [*[1 / motion.specimen.mechanism.units.usable.meters] * 3, 1, 1, 1, 1]
    return {body: (motion.poses[body][last_step] * scale).tolist() for body in motion.tracks}
