"""The two schemas that make a joint follow another, and what each calls its properties."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class MimicSchema(NamedTuple):
    schema: str  # with its instance name
    leader: str
    gearing: str
    offset: str
    sign: int  # follower = sign * (gearing * leader + offset)
    leader_axis: str = ""  # only PhysX has this
    switch: str = ""  # only Newton has this; it is on unless it is authored as false


def mimic_schemas(applied: Iterable[str]) -> Iterator[MimicSchema]:
    """Pick them from the API schemas of a joint."""
    for schema in applied:
        name, _, instance = schema.partition(":")
        if name == "PhysxMimicJointAPI":
            words = ("referenceJoint", "gearing", "offset", "referenceJointAxis")
            leader, gearing, offset, axis = (f"physxMimicJoint:{instance}:{w}" for w in words)
            yield MimicSchema(schema, leader, gearing, offset, -1, leader_axis=axis)
        elif name == "NewtonMimicAPI":
            leader, gearing, offset = "newton:mimicJoint", "newton:mimicCoef1", "newton:mimicCoef0"
            yield MimicSchema(schema, leader, gearing, offset, 1, switch="newton:mimicEnabled")
