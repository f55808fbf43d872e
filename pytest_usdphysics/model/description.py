"""All that an engine could notice in a stage. Snapshots store it, and a fix's trial compares it.

Values are text, as a snapshot shows them. `differences.py` tells which of them are the same.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

STAGE = "/"  # the path under which the stage's own settings are described
APPLIED = "applied"  # the value of a key that names an API schema

# An authored value is described if its name starts with one of these and a colon.
NAMESPACES = ("physics", "drive", "limit", "state", "physx*", "omniphysics", "newton", "mjc")
# Every key belongs to one topic. A snapshot lists the topics that it covers and is compared on
# those alone, so a key that is new in a release must come with a new topic.
TOPICS = (*NAMESPACES, "stage", "type", "pose", "xformOp", "shape", "mesh", "material", "groups")

_PATH = re.compile(r"<(/[^>.]*)")
_FAMILY = re.compile("[A-Z][a-z]+")
_FAMILIES_BY_FIRST_WORD = {"Physx": "physx*", "Omni": "omniphysics"}

# What a pose is when its key is left out.
DEFAULTS = {"pose:position": "0, 0, 0", "pose:rotation": "0 degrees", "pose:scale": "1, 1, 1"}


class DescribedPrim(NamedTuple):
    # What the prim mainly is, for a reader: "body", "joint", "collider", "material" and so on.
    role: str
    # By key: "type", each API schema, each authored property, and figures such as "pose:position".
    # A pose is seen from the body above the prim, or else from the world.
    values: Mapping[str, str]
    # For lengths: by how much their numbers may differ, and still be the same.
    tolerances: Mapping[str, float] = {}
    world_pose: Mapping[str, str] | None = None  # of a prim that has a pose and a body above it

    def with_targets(self, new_path: Callable[[str], str]) -> DescribedPrim:
        """Return the prim with another path for each prim that its values name."""
        values = {
            key: _PATH.sub(lambda match: f"<{new_path(match[1])}", text)
            for key, text in self.values.items()
        }
        return self._replace(values=values)

    def in_world(self) -> DescribedPrim:
        if self.world_pose is None:
            return self
        others = {key: text for key, text in self.values.items() if key not in DEFAULTS}
        return self._replace(values={**others, **self.world_pose}, world_pose=None)


class Description(NamedTuple):
    prims: Mapping[str, DescribedPrim] = {}  # by path
    # Why nothing is described, if the stage is past a limit. It follows the name of the asset.
    too_large: str = ""

    def in_world(self) -> Description:
        """Give all poses in the world, so that none changes because a prim above became a body."""
        return self._replace(prims={path: prim.in_world() for path, prim in self.prims.items()})


@functools.lru_cache(maxsize=4096)
def topic_of(key: str) -> str:
    """A property belongs to its namespace, and a schema or prim type to that of its family."""
    if family := _FAMILY.match(key):
        return _FAMILIES_BY_FIRST_WORD.get(family[0], family[0].lower())
    namespace = key.partition(":")[0]
    return "physx*" if namespace.startswith("physx") else namespace
