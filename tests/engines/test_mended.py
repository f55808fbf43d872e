"""Advice is safe to follow: after each fix, the robot runs."""

import pytest

from pytest_usdphysics import check
from pytest_usdphysics.model.codec import decode
from pytest_usdphysics.simulation.outcomes import Job, Outcome

from mendable import FAULTS, SOUND, robot
from stages import layer

UP = 'upAxis = "Z"'


@pytest.mark.parametrize("name", FAULTS)
def test_a_mended_robot_passes_strict_and_simulate(repo, in_engine, name):
    fault = FAULTS[name]
    repo.write("payloads/sound.usda", layer(robot(*SOUND), meta=UP))
    text = layer(robot(fault.opinions, meta="references = @payloads/sound.usda@"), meta=UP)
    path = repo.write("robot.usda", text)
    repo.ini(rules="strict", engine="both")
    assert f"by {name}" in repo.run(f"--usdphysics-fix={name}").text
    assert [
        r.message for r in check(path, rules="strict", engine="both") if r.outcome == "fail"
    ] == []
    for engine in ("physx", "newton"):
        lines = in_engine(engine, "pytest_usdphysics.simulation.scenarios:simulate", Job(str(path)))
        outcomes = [decode(Outcome, line) for line in lines]
        assert [(each.verdict, each.findings) for each in outcomes] == [("pass", [])] * 4, engine
