"""check(): the same verdicts without pytest, and nothing touched."""

import dataclasses
import sys

import pytest
from pxr import Sdf, Tf, Usd, UsdPhysics

from pytest_usdphysics import check

from stages import (
    ARM,
    HAND,
    LOOSE,
    PAIR,
    SOUND,
    as_layer,
    joint,
    layer,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)

GRIPPERS = robot(variant_set("tool", held=joint(), loose=""), meta=selecting(tool="held"))


def outcomes(results):
    return {result.name: result.outcome for result in results}


def test_a_path_gets_just_the_tests_that_pytest_gives(example):
    example.write("broken/grippers.usdc", GRIPPERS)
    example.write("broken/empty.usda", "")
    example.write("broken/doubtful.usdz", robot(joint(kind="PhysicsDistanceJoint")))
    example.write("pytest.ini", "[pytest]")
    run = example.run("assets", "broken", "--noconftest", "--usdphysics-rules=all", workers=1)
    files = sorted({name.partition("::")[0] for name in run.outcomes})
    results = {f"{file}::{r.name}": r for file in files for r in check(file, rules="all")}
    words = {"passed": "pass", "failed": "fail", "skipped": "skip"}
    assert {name: r.outcome for name, r in results.items()} == {
        name: words[outcome] for name, outcome in run.outcomes.items()
    }
    for name, result in results.items():  # each front end says in its own way how to waive
        assert result.message.partition("you may waive it")[0] in run.messages[name]
    assert sorted(text for r in results.values() for text in r.warnings) == sorted(run.warnings)
    assert len(run.failed) > 10


def test_a_result(repo):
    load, pair = check(repo.write("robot.usda", SOUND), joint_types=UsdPhysics.RevoluteJoint)
    assert dataclasses.astuple(load) == ("load", "load", "", "pass", "", ())
    assert (pair.name, pair.rule, pair.prim, pair.outcome) == (PAIR, "nested-body", HAND, "fail")
    assert "joint types  revolute (from check())" in pair.message
    with pytest.raises(dataclasses.FrozenInstanceError):
        pair.outcome = "pass"


def test_a_stage_is_judged_as_it_is_now_without_its_variants():
    stage = Usd.Stage.Open(as_layer(GRIPPERS))
    assert outcomes(check(stage)) == {"load": "pass", PAIR: "pass"}
    stage.SetEditTarget(stage.GetSessionLayer())
    stage.GetPrimAtPath("/Robot").GetVariantSet("tool").SetVariantSelection("loose")
    assert outcomes(check(stage))[PAIR] == "fail"
    weld = UsdPhysics.FixedJoint.Define(stage, "/Robot/Weld")
    weld.CreateBody0Rel().SetTargets([ARM])
    weld.CreateBody1Rel().SetTargets([HAND])
    assert outcomes(check(stage))[PAIR] == "pass"


def test_unsaved_edits_count_and_get_no_line_of_the_file(repo):
    stage = Usd.Stage.Open(str(repo.write("robot.usda", robot(prim("Joints", joint())))))
    stage.GetPrimAtPath("/Robot/Joints").SetActive(False)
    _, pair = check(stage)
    assert (
        "(robot.usda </Robot/Joints/Wrist>) may be meant for this. It is inactive" in pair.message
    )


def test_a_path_means_the_file_though_a_stage_has_it_open(repo):
    stage = Usd.Stage.Open(str(repo.write("robot.usda", SOUND)))
    repo.write("robot.usda", LOOSE)
    assert (outcomes(check("robot.usda"))[PAIR], outcomes(check(stage))[PAIR]) == ("fail", "pass")


def test_the_stage_and_its_layers_stay_as_they_were(repo):
    repo.write("arm.usda", GRIPPERS)
    stage = Usd.Stage.Open(str(repo.write("robot.usda", referring("./arm.usda", "./gone.usda"))))
    changes = []
    listener = Tf.Notice.RegisterGlobally(
        Usd.Notice.StageContentsChanged, lambda _, s: changes.append(s)
    )
    for source in (stage, "robot.usda", "arm.usda"):
        assert check(source, rules="all")
    listener.Revoke()
    assert stage not in changes
    assert stage.GetSessionLayer().empty
    assert not any(each.dirty for each in stage.GetUsedLayers())


def test_what_a_stage_leaves_out_is_a_warning(repo):
    repo.write("arm.usda", LOOSE)
    path = repo.write("robot.usda", referring("./arm.usda", arc="payload"))
    (load,) = check(Usd.Stage.Open(str(path), Usd.Stage.LoadNone))
    assert "unloaded payloads at </Robot/Use0>" in load.warnings[0]
    mask = Usd.StagePopulationMask([Sdf.Path("/Other")])
    assert "population mask" in check(Usd.Stage.OpenMasked(str(path), mask))[0].warnings[0]


def test_a_file_that_only_the_working_directory_has_fails_load(repo):
    repo.write("part.usda", SOUND)
    repo.write("far/robot.usda", layer(prim("Robot", meta="references = @part.usda@")))
    assert "found only through the working directory" in check("far/robot.usda")[0].message


def test_it_needs_no_pytest_no_process_and_no_other_working_directory(repo):
    repo.write("deep/robot.usda", LOOSE)
    script = """
import sys
from pxr import Usd  # which asks cmd.exe for the version of some Windows
events = set()
sys.addaudithook(lambda event, _: events.add(event))
from pytest_usdphysics import check
assert [r.outcome for r in check("deep/robot.usda")] == ["pass", "fail"]
assert not {"pytest", "_pytest", "pluggy"} & set(sys.modules)
assert not {"os.chdir", "subprocess.Popen", "os.fork"} & events
"""
    assert repo.pytester.run(sys.executable, repo.write("script.py", script)).ret == 0


def test_a_missing_file_fails_load(repo):
    (load,) = check("absent.usda")
    assert (load.outcome, load.message.splitlines()[0]) == ("fail", "absent.usda does not exist")


@pytest.mark.parametrize(
    "settings", [{"rule": "all"}, {"rules": "al"}, {"tolerance_mm": -1}, {"joint_types": []}]
)
def test_a_bad_setting_is_a_value_error(settings):
    with pytest.raises(ValueError, match=r"check\(\)"):
        check("robot.usda", **settings)
