"""The facts read from a file, and the checks made from them.

Facts are named tuples, so that JSON carries them from a reader process and to the cache.
Files are given from the rootdir with forward slashes; prims by their path on the stage.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

Verdict = Literal["pass", "fail", "skip"]
# Facts that cost time, and are read only when a selected rule asks for them.
Extra = Literal["sources", "limits", "frames", "resets", "validators"]
# "vendor" is an installed subtype of UsdPhysics.Joint; "unknown" has no schema here.
Kind = Literal[
    "fixed", "revolute", "prismatic", "spherical", "distance", "generic", "vendor", "unknown"
]
State = Literal["enabled", "disabled", "inactive", "over", "class"]
# Why an end stands for no body. "empty" and "static" are the two ways to mean the world.
Fault = Literal[
    "", "empty", "static", "missing", "property", "outside", "attribute", "disabled", "dormant"
]


class Source(NamedTuple):
    """A prim spec in a layer."""

    file: str
    spec: str


class Body(NamedTuple):
    path: str
    enabled: bool = True
    kinematic: bool = False
    resets_xform: bool = False  # on itself, or between it and the enabled body above
    source: Source | None = None


class End(NamedTuple):
    """One of a joint's two relationships."""

    target: str = ""  # the first target
    body: str = ""  # the enabled body that the target stands for
    fault: Fault = ""
    nearest: str = ""  # the likeliest existing path, or the body that is switched off
    meant: Sequence[str] = ()  # bodies that a later or a corrected target would stand for
    collision_mesh: bool = False


class Offset(NamedTuple):
    """A joint's second frame as seen from its first, in stage units and degrees."""

    position: Sequence[float]
    angle: float
    # For X, Y and Z in turn: the twist about that axis, then its swing about the next two.
    turns: Sequence[Sequence[float]]
    # For each of the two frames, the localPos and localRot that would put it onto the other.
    closing_positions: Sequence[Sequence[float]]
    closing_rotations: Sequence[Sequence[float]]


class Joint(NamedTuple):
    path: str
    type_name: str
    kind: Kind
    state: State
    end0: End
    end1: End
    excluded: bool = False  # from its articulation
    breaks: Mapping[str, float] = {}  # the authored breakForce and breakTorque
    axis: int = 0
    # By "transX" to "rotZ", "distance" or "cone": (low, high), or the cone's two angles.
    limits: Mapping[str, Sequence[float]] = {}
    unapplied: Sequence[str] = ()  # axes with limit values, but without their PhysicsLimitAPI
    driven: bool = False  # along a translation
    offset: Offset | None = None  # None also when a body is sheared
    source: Source | None = None

    @property
    def on_stage(self) -> bool:
        """The others are recorded only to explain a failure."""
        return self.state in ("enabled", "disabled")


class Gap(NamedTuple):
    """What it takes to explain and mend a pair that no standard joint connects."""

    home: Source  # the prim spec that a new joint belongs in
    in_child: bool  # that spec is the child's own
    name: str  # a free name there
    targets: Sequence[str]  # the two bodies, as that layer calls them
    position: Sequence[float]  # localPos0 and localRot0; empty when a body is sheared
    rotation: Sequence[float]
    collides: Sequence[bool]  # whether the parent and the child have colliders of their own
    unplaced: Sequence[str]  # those of the two that can't have a transform
    skeleton: str


class Root(NamedTuple):
    """A prim with PhysicsArticulationRootAPI."""

    path: str
    source: Source | None = None


class Finding(NamedTuple):
    """One report from one of OpenUSD's validators."""

    is_error: bool
    prim: str
    message: str
    source: Source | None = None


class Problem(NamedTuple):
    """Why a file, or a part of its stage, can't be checked."""

    file: str
    cause: str  # continues a sentence that starts with the file
    cure: str
    line: int = 0
    used_by: str = ""
    used_at: int = 0  # a line of used_by
    uses: int = 1
    waiver: str = ""  # what usdphysics_allow_missing has to match


class Stage(NamedTuple):
    """A file composed with one selection of variants."""

    tag: str = ""
    readable: bool = True
    default_prim: str = ""
    meters_per_unit: float = 1.0
    problems: Sequence[Problem] = ()
    warnings: Sequence[str] = ()
    bodies: Sequence[Body] = ()  # sorted by path, as are the joints and roots
    joints: Sequence[Joint] = ()
    roots: Sequence[Root] = ()
    gaps: Mapping[str, Gap] = {}  # by the child's path
    findings: Mapping[str, Sequence[Finding]] = {}  # by validator; empty if USD has none


class Scan(NamedTuple):
    stages: Sequence[Stage]  # the authored selection comes first
    parts: Sequence[str] = ()  # composed layers that match usdphysics_parts


class Pair(NamedTuple):
    parent: Body  # disabled only if every body above the child is
    child: Body


class Check(NamedTuple):
    """The outcome of one rule on one subject. It becomes one test."""

    rule: str
    subject: str
    verdict: Verdict
    message: str = ""
    properties: Mapping[str, str] = {}
    warnings: Sequence[str] = ()
    place: tuple[str, int] | None = None  # file and line (0 for none) to look at
    tag: str = ""

    @property
    def name(self) -> str:
        inside = "+".join(filter(None, (self.subject, self.tag)))
        return f"{self.rule}[{inside}]" if inside else self.rule


def ancestors(path: str) -> Iterator[str]:
    """Yield the prim paths above a path, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, top: str) -> bool:
    return path == top or path.startswith(f"{top}/")


def nested_pairs(bodies: Sequence[Body]) -> list[Pair]:
    by_path = {body.path: body for body in bodies}
    pairs = []
    for child in bodies:
        parent = None
        for path in ancestors(child.path):
            above = by_path.get(path)
            if above and above.enabled:
                parent = above
                break
            parent = parent or above
        if parent:
            pairs.append(Pair(parent, child))
    return pairs


def unreadable(*problems: Problem) -> Scan:
    return Scan([Stage(readable=False, problems=problems)])


def encode(scan: Scan) -> bytes:
    """Return the scan as one line of ASCII."""
    return json.dumps(scan, separators=(",", ":"), check_circular=False).encode()


def decode(line: bytes) -> Scan:
    stages, parts = json.loads(line)
    return Scan([_stage(Stage(*row)) for row in stages], parts)


def _stage(raw: Any) -> Stage:
    stage: Stage = raw._replace(
        problems=[Problem(*row) for row in raw.problems],
        bodies=[_with_source(Body, row) for row in raw.bodies],
        joints=[_joint(row) for row in raw.joints],
        roots=[_with_source(Root, row) for row in raw.roots],
        gaps={child: Gap(Source(*row[0]), *row[1:]) for child, row in raw.gaps.items()},
        findings={
            name: [_with_source(Finding, row) for row in rows]
            for name, rows in raw.findings.items()
        },
    )
    return stage


def _joint(row: list[Any]) -> Any:
    row[4], row[5], row[-2] = End(*row[4]), End(*row[5]), row[-2] and Offset(*row[-2])
    return _with_source(Joint, row)


def _with_source(fact: Any, row: list[Any]) -> Any:
    row[-1] = row[-1] and Source(*row[-1])
    return fact(*row)
