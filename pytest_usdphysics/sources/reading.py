"""The ways in: robots from the facts about a stage, or from a URDF or MJCF file.

Importing this module imports no numpy, so that pytest can collect tests without it.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..model.facts import Stage
from ..model.mechanism import Mechanism
from ..model.paths import ancestors, is_within, name_of
from ..model.request import USD_FILES
from ..text import printable

if TYPE_CHECKING:
    from .blueprint import Blueprint
    from .model import Robot

FACTS = ("motions", "mimics", "masses", "frames_on_bodies", "robot_facts")


def is_usd(path: str | os.PathLike[str]) -> bool:
    """Any other file is taken for URDF or MJCF, which go by many names."""
    return f"*{os.path.splitext(path)[1].lower()}" in USD_FILES


def robot_ids(stage: Stage) -> list[str]:
    """Return the path of each robot's base, in the order of `robots_of`. It needs no FACTS."""
    return list(_robots(stage, Mechanism(stage)))


def robots_of(stage: Stage) -> list[Robot]:
    """Call this only if `load` has passed: a missing layer could hold any part of a robot."""
    from .building import build_robots

    return build_robots(usd_blueprint(stage))


def read_source(path: str | os.PathLike[str]) -> list[Robot]:
    """Read a URDF or MJCF file. A ValueError names the cause if that can't be done."""
    from .building import build_robots

    blueprint = source_blueprint(os.path.abspath(path))
    for sentence in blueprint.unread:
        warnings.warn(printable(sentence), stacklevel=3)
    return build_robots(blueprint)


def usd_blueprint(stage: Stage) -> Blueprint:
    from .usd_stage import read_usd

    mechanism = Mechanism(stage)
    return read_usd(stage, mechanism, _robots(stage, mechanism))


def source_blueprint(path: str, root: str = "") -> Blueprint:
    """Messages name files from the folder `root`, or else from the working directory."""
    from .mjcf import read_mjcf
    from .urdf import read_urdf
    from .xml_file import XmlFiles

    files = XmlFiles(root or os.getcwd())
    top = files.read(path)
    if top.tag == "robot":
        return read_urdf(top)
    if top.tag == "mujoco":
        return read_mjcf(top, files)
    raise top.error(
        f"is no robot: its top element is <{top.tag}>",
        "Name a URDF, which starts with <robot>, or an MJCF file, which starts with <mujoco>.",
    )


def _robots(stage: Stage, mechanism: Mechanism) -> dict[str, str]:
    jointed = [body.path for body in stage.bodies if mechanism.is_jointed(body.path)]
    pieces = {piece.base: piece for piece in map(mechanism.piece_of, jointed)}
    return {base: _name(base, list(pieces[base].parents)) for base in sorted(pieces)}


def _name(base: str, bodies: Sequence[str]) -> str:
    """Name a robot after the nearest prim above all its bodies that is more than a folder."""
    above = [path for path in ancestors(base) if all(is_within(body, path) for body in bodies)]
    named = [path for path in above if name_of(path).lower() not in ("geometry", "world", "links")]
    return name_of([*named, base][0])
