"""The four scenarios. They run in an engine's process, and know no engine."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..model.codec import decode, encode
from ..model.rig import Axis
from ..usd.simulated.overlay import Overlay
from ..usd.simulated.poses import position_and_quaternion
from . import clues, commands
from .groups import sort_groups
from .log import is_error
from .motion import Motion
from .outcomes import Finding, Job, Outcome
from .recorder import Recorder
from .simulator import Overlap
from .verdicts import drives
from .verdicts.breakdown import breakdown, first_too_fast
from .verdicts.gravity import judge_gravity
from .verdicts.load import judge_load, quoted
from .verdicts.rest import judge_rest, outside_limits

DEFAULT_RATE = 240.0
_LEAST_STEPS = 4  # at any rate, so that a run has a last quarter
_MOST_LOG_LINES = 3


def simulate(recorder: Recorder, folder: str, job_line: str) -> Iterator[bytes]:
    """Give each outcome as soon as it is known, so that a later crash doesn't lose it."""
    job = decode(Job, job_line.encode())
    overlay = Overlay(job.path, folder, job.search_path)
    rate = job.rate or overlay.scene_rate(recorder.engine) or DEFAULT_RATE
    with np.errstate(all="ignore"):  # a run that blows up is full of huge numbers
        for outcome in Scenarios(recorder, overlay, rate).run_all():
            yield encode(outcome)


class Scenarios:
    def __init__(self, recorder: Recorder, overlay: Overlay, rate: float) -> None:
        self._recorder, self._overlay, self._rig, self._rate = recorder, overlay, overlay.rig, rate

    def run_all(self) -> Iterator[Outcome]:
        """One run under gravity serves two scenarios, and shows where the joints start."""
        groups = sort_groups(self._rig)
        floor = self._overlay.add_floor() if groups.standing else 0.0
        motion = self._run()
        self._overlay.remove_floor()
        load = self._outcome("load", motion, judge_load(self._rig, motion.recording))
        yield load._replace(end_poses={})
        if load.findings:
            return
        findings = breakdown(motion) or judge_gravity(motion, groups, floor)
        yield self._outcome("gravity", motion, findings)

        starts = {axis: motion.start(axis) for axis in self._rig.axes}
        self._overlay.switch_off_gravity()
        self._overlay.remove_velocities()
        yield self._rest(starts)
        yield self._drives(starts)

    def _rest(self, starts: Mapping[Axis, float]) -> Outcome:
        nudges = {a: commands.step_for(a, start, commands.NUDGE) for a, start in starts.items()}
        self._overlay.aim_drives(commands.targets(self._rig, starts, nudges, with_speeds=False))
        motion = self._run()
        findings = breakdown(motion) or judge_rest(motion)
        if not findings and (outside := outside_limits(motion)):
            return self._skip("rest", f"{outside}, so the asset can't start at rest")
        return self._outcome("rest", motion, findings)

    def _drives(self, starts: Mapping[Axis, float]) -> Outcome:
        steps = commands.steps_for_drives(self._rig, starts)
        if not steps:
            return self._skip("drives", "no joint has a drive with gains, and room to move")
        motion = self._command(starts, steps)
        if findings := breakdown(motion):
            return self._outcome("drives", motion, findings)
        judged = [axis for axis, step in steps.items() if drives.can_judge(motion, axis, step)]
        shares = {axis: drives.reached(motion, axis, steps[axis]) for axis in judged}
        short = {axis: share for axis, share in shares.items() if share < drives.LEAST_REACHED}

        # A finger that rests on another can't close, but it can open.
        backwards = commands.steps_for_drives(self._rig, starts, backwards=True)
        if retries := {axis: backwards[axis] for axis in short if axis in backwards}:
            again = self._command(starts, retries)
            if findings := breakdown(again):
                return self._outcome("drives", again, findings)
            for axis, step in retries.items():
                if drives.reached(again, axis, step) >= drives.LEAST_REACHED:
                    del short[axis]

        followers = drives.followed(motion, steps)
        findings = [drives.fell_short(motion, a, steps[a], share) for a, share in short.items()]
        outcome = self._outcome("drives", motion, [*findings, *drives.judge_followers(followers)])
        if not judged and not followers:
            reason = "each drive is too weak to cover its step in time, or is tied to other joints"
            outcome = self._skip("drives", reason)
        return outcome._replace(unjudged_drives=len(steps) - len(judged))

    def _command(self, starts: Mapping[Axis, float], steps: Mapping[Axis, float]) -> Motion:
        self._overlay.aim_drives(commands.targets(self._rig, starts, steps, with_speeds=True))
        return self._run()

    def _run(self) -> Motion:
        steps = max(round(commands.SECONDS * self._rate), _LEAST_STEPS)
        return Motion(self._rig, self._recorder.record(self._overlay, self._rate, steps))

    def _skip(self, scenario: str, reason: str) -> Outcome:
        return Outcome(scenario, "skip", reason=reason, rate=self._rate)

    def _outcome(self, scenario: str, motion: Motion, findings: Sequence[Finding]) -> Outcome:
        if not findings:
            return Outcome(scenario, "pass", rate=self._rate)
        first, *others = findings
        if first.wants_clues:
            explicit = self._recorder.simulator.has_explicit_drives
            found = clues.too_stiff(motion, has_explicit_drives=explicit)
            found += clues.overlapping(self._rig, self._overlaps, first)
            first = clues.with_clues(first, found)
        warnings = [quoted(line) for line in motion.recording.log if not is_error(line)]
        last_step, _ = first_too_fast(motion)  # after that, the bodies are out of any picture
        end_poses = {
            body: position_and_quaternion(track[last_step], self._overlay.metres)
            for body, track in motion.tracks.items()
        }
        return Outcome(
            scenario,
            "fail",
            [first, *others],
            rate=self._rate,
            log=warnings[-_MOST_LOG_LINES:],
            end_poses=end_poses,
        )

    @functools.cached_property
    def _overlaps(self) -> Sequence[Overlap]:
        """This takes a run of its own, so only a failure pays for it."""
        return self._recorder.record(self._overlay, self._rate, 2, in_detail=True).overlaps
