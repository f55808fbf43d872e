"""What the readers of URDF and MJCF share: their files, their errors, and the parts they make."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..files import open_layer, relative
from ..model.engines import ENGINES
from ..model.geometry import AXES, ORIGIN, Pose, Vector, rotation_between, simple_box
from ..model.mechanism import Mechanism
from ..model.parts import Axis, Collider, Joint, Kind, Stated, as_bound, end_on
from ..model.paths import Source
from ..text import place, printable

MOST_BYTES = 20_000_000  # of a file, with all that it includes
TOO_LARGE = "Look for a huge mesh, height field, <replicate> or <size>"
LFS_POINTER = b"version https://git-lfs"
UNNAMED = "unnamed body"  # with a number, the name of an MJCF's body that has none
UNKNOWN_SIZES = (math.nan,) * 3  # those of a mesh that is not read

_AXES = {  # of each kind of joint: their names, and their directions
    "revolute": {"angular": 0},
    "prismatic": {"linear": 0},
    "spherical": {"rotX": 0, "rotY": 1, "rotZ": 2},
    "generic": {"transY": 1, "transZ": 2, "rotX": 0},  # URDF's planar joint
}


class SourceFile(NamedTuple):
    mechanism: Mechanism
    unread: Sequence[str] = ()  # a sentence for each feature that the mechanism doesn't have


class SourceError(ValueError):
    """A URDF or MJCF file can't be read."""

    def __init__(self, at: Source, cause: str, cure: str) -> None:
        """`cause` continues a sentence that starts with the file."""
        self.at, self.cause, self.cure = at, cause, cure
        self.headline = sentence(at, cause)
        super().__init__(f"{self.headline}. {cure}")


def sentence(at: Source, words: str) -> str:
    return printable(f"{place(at.file, at.line)} {words}")


def read_bytes(path: str, root: str, most: int = MOST_BYTES) -> bytes:
    """Messages name the file from the folder `root`."""
    at = Source(relative(path, root), "")
    try:
        with open_layer(path) as file:
            data = file.read(most + 1)
    except FileNotFoundError:
        raise SourceError(at, "does not exist", "Correct the path.") from None
    except OSError as error:
        cause = f"can't be read: {error.strerror}"
        raise SourceError(at, cause, "Check the path and its permissions.") from None
    if len(data) > most:
        cause = f"takes the source past the limit of {MOST_BYTES // 1_000_000} MB"
        raise SourceError(at, cause, "Keep meshes in files of their own.")
    if data.startswith(LFS_POINTER):
        raise SourceError(at, "is a Git LFS pointer", "Run `git lfs pull`.")
    return data


def is_mjcf(data: bytes) -> bool:
    """Go by the first tag. An XML parser won't do, since MuJoCo also reads some malformed XML."""
    found = re.finditer(rb"(?s)<!--.*?(?:-->|\Z)|<([\w:]+)", data.replace(b"\0", b""))  # UTF-16 too
    return next((each[1] for each in found if each[1]), b"") == b"mujoco"


def make_joint(
    name: str,
    kind: Kind,
    ends: tuple[str, str],
    frames: tuple[Pose, Pose],
    source: Source,
    axis: Vector = AXES[0],
    limits: Sequence[float] = (-math.inf, math.inf),
    values: Mapping[str, tuple[float, Source]] | None = None,
    **of_axes: Any,
) -> Joint:
    """`axis` may be any direction in the frames. As in USD, they are turned to make it their X."""
    onto_axis = Pose(ORIGIN, rotation_between(AXES[0], axis))
    is_ball = kind == "spherical"
    low, high = (-math.inf, math.inf) if is_ball else map(as_bound, limits)
    engines = [engine.name for engine in ENGINES]
    stated = {
        key: [Stated(number, "", at, engines)] for key, (number, at) in (values or {}).items()
    }
    return Joint(
        name,
        "",
        kind,
        "enabled",
        end_on(ends[0]),
        end_on(ends[1]),
        source=source,
        name=name,
        frames=[frame @ onto_axis for frame in frames],
        axes=[
            Axis(name, each, direction, low, high, values=stated, **of_axes)
            for each, direction in _AXES.get(kind, {}).items()
        ],
        cone=[limits[1] if math.isfinite(limits[1]) else -1.0] * 2 if is_ball else (),
        mimics=(),
    )


def make_collider(path: str, shape: str, half_sizes: Vector, pose: Pose, body: Pose) -> Collider:
    """It is at `pose` on its body. A cylinder or a capsule lies along Z."""
    box, world_box = (
        simple_box(shape, half_sizes, at.position, at.axes) for at in (pose, body @ pose)
    )
    return Collider(path, "Cube" if shape == "box" else shape.title(), box=box, world_box=world_box)
