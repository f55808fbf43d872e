"""What fails any run: an error, a pose that is not a number, or an explosion."""

from __future__ import annotations

from ...text import count, shown
from ..figures import figure
from ..motion import Motion
from ..outcomes import Finding
from .load import complaints

MOST_SPEED = 100.0  # metres a second
_ADVICE = (
    "The usual causes are a drive that is too stiff for its load, a link with almost no mass or "
    "inertia, a negative armature, and colliders that overlap. A higher rate may help."
)


def breakdown(motion: Motion) -> list[Finding]:
    recording = motion.recording
    said = complaints(motion.rig, recording.refusal, recording.log)
    if recording.refusal:
        return said
    step, body = first_too_fast(motion)
    if recording.not_finite:
        lost = [each for each in recording.not_finite if each in motion.rig.poses]
        # NaN spreads to a whole robot at once, so the body that ran away first tells more.
        body = body or next(iter(lost or motion.rig.dynamic))
        after = count(motion.steps + 1, "step")
        what = f"the simulation blows up at {shown(body)}: poses are NaN after {after}"
    elif body:
        speed = figure(motion.speeds(body).max())
        what = f"{shown(body)} flies off after {count(step, 'step')}, at up to {speed} m/s"
    else:
        return said
    return [Finding(what, [body], [_ADVICE], wants_clues=True), *said]


def first_too_fast(motion: Motion) -> tuple[int, str]:
    """Return the first step in which a body is too fast, and that body; or else the last step.

    The very first step doesn't count, as it may only put a body where its joint wants it.
    """
    found = [
        (int(is_too_fast.argmax()) + 2, body)
        for body in motion.tracks
        if (is_too_fast := motion.speeds(body)[1:] > MOST_SPEED).any()
    ]
    return min(found, default=(motion.steps, ""))
