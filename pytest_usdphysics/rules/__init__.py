"""Facts and settings in, checks out. Rules import neither pytest nor pxr, and read no file.

A rule is a module with a `RULE` and a function `check(context)`. Its docstring is its section of
the manual.
"""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .rule import RuleModule

# In the order of their tests. Each is imported when it is first used.
NAMES = (
    "nested-body",
    "joint-frames",
    "joint-limits",
    "articulation",
    "openusd",
    "one-piece",
    "joint-ends",
    "links",
    "mass",
    "colliders",
    "drives",
    "mimic",
    "units",
    "default-prim",
    "complete-body",
    "loose-body",
    "start-pose",
    "joint-direction",
    "xform-reset",
    "simready",
    "snapshot",
)
SETS = ("recommended", "strict", "all")


@functools.cache
def module_of(name: str) -> RuleModule:
    return importlib.import_module(f".{name.replace('-', '_')}", __name__)
