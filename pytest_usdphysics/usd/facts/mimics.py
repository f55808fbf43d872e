"""Joints that follow another. The schemas are read by name, installed or not."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.facts import Stage
from ...model.mimic_schemas import mimic_schemas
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
    for names in mimic_schemas(values.schemas):
        if names.switch and not values.number(names.switch, 1):
            continue
        leader, *others = values.targets(names.leader) or [""]
        exists = bool(leader and values.prim.GetStage().GetPrimAtPath(leader))
        correction = None
        if leader:
            guess = None if exists else corrector.guess(leader)
            correction = locate_target(values, values.prim.GetRelationship(names.leader), guess)
        yield Mimic(
            schema=names.schema,
            relationship=names.leader,
            leader=leader,
            leader_exists=exists,
            correction=correction,
            gearing=values.number(names.gearing, 1.0),
            offset=values.number(names.offset, 0.0),
            more_leaders=len(others),
        )
