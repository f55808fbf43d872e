"""Did the engine take the whole asset, without a complaint?"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...model.paths import nearest
from ...model.rig import Rig
from ...text import shown
from ..log import is_error
from ..outcomes import Finding
from ..recording import Recording

_LONGEST_QUOTE = 400
_PRIM_PATH = re.compile(r"(?:/\w+)+")
# As in "[Error] [omni.physx.plugin] ..., FILE NpFactory.cpp, LINE 683".
_TRIMMINGS = re.compile(r"^(\[[^\]]*\]\s*)+|, FILE \S+, LINE \d+$")
_ADVICE = (
    "Those are the engine's own words. Correct what they name: until then, the engine runs "
    "something other than what the file says, or nothing."
)


def judge_load(rig: Rig, recording: Recording) -> list[Finding]:
    found = complaints(rig, recording.refusal, recording.loading_log)
    if recording.refusal:
        return found
    advice = (
        "It will not move, and what is joined to it may not either. Check that its "
        "physics:simulationOwner names a scene, and that its transform and its mass are valid."
    )
    return found + [
        Finding(f"the body {shown(body)} is left out of the simulation", [body], [advice])
        for body in rig.dynamic
        if body not in recording.poses
    ]


def complaints(rig: Rig, refusal: str, log: Iterable[str]) -> list[Finding]:
    """Return the engine's exception and errors in its own words, with the prims that they name."""
    said = [("the asset is refused", refusal)] if refusal else []
    said += [("an error is logged", _TRIMMINGS.sub("", line)) for line in log if is_error(line)]
    found = [
        Finding(f"{what}: {quoted(words)}", _prims_in(words, rig), [_ADVICE])
        for what, words in said
    ]
    return sorted(found, key=lambda finding: not finding.prims)  # one with a place helps most


def quoted(words: str) -> str:
    words = " ".join(words.split())
    return words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}..."


def _prims_in(words: str, rig: Rig) -> list[str]:
    """Return the joints and bodies that a text names. A collider stands for its body."""
    known = rig.poses.keys() | rig.joint_at.keys()
    prims = (nearest(path, known) for path in _PRIM_PATH.findall(words))
    return list(dict.fromkeys(filter(None, prims)))
