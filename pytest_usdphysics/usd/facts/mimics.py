"""Joints that follow another. The schemas are read by name, installed or not."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.facts import Stage
from ...model.optional_facts import Mimic
from .corrections import Corrector, locate_target
from .values import Values
from .view import StageView


def read_mimics(view: StageView, stage: Stage) -> dict[str, list[Mimic]]:
    joints = [joint.path for joint in stage.joints if joint.on_stage]
    corrector = Corrector(view.stage, joints)
    mimics = {path: list(_mimics(view.values(path), corrector)) for path in joints}
    return {path: some for path, some in mimics.items() if some}


def _mimics(values: Values, corrector: Corrector) -> Iterator[Mimic]:
    def mimic(schema: str, relationship: str, gearing: str, offset: str) -> Mimic:
        leader, *others = values.targets(relationship) or [""]
        exists = bool(leader and values.prim.GetStage().GetPrimAtPath(leader))
        correction = None
        if leader:
            guess = None if exists else corrector.guess(leader)
            correction = locate_target(values, values.prim.GetRelationship(relationship), guess)
        return Mimic(
            schema=schema,
            relationship=relationship,
            leader=leader,
            leader_exists=exists,
            correction=correction,
            gearing=values.number(gearing, 1.0),
            offset=values.number(offset, 0.0),
            more_leaders=len(others),
        )

    for schema in values.schemas:
        name, _, instance = schema.partition(":")
        if name == "PhysxMimicJointAPI":
            prefix = f"physxMimicJoint:{instance}:"
            yield mimic(schema, f"{prefix}referenceJoint", f"{prefix}gearing", f"{prefix}offset")
        elif name == "NewtonMimicAPI" and values.number("newton:mimicEnabled", 1):
            yield mimic(schema, "newton:mimicJoint", "newton:mimicCoef1", "newton:mimicCoef0")
