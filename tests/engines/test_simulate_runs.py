"""`simulate` as users run it: through pytest and the command."""

from pathlib import Path

import pytest
from simulated_stages import arm, box
from test_docs import follow, page

from stages import layer, prim, selecting, variant_set

UP = 'upAxis = "Z"'
# Each process that imports PhysX adds its id to the file.
WATCH = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "ovphysx":
        with open({log!r}, "a") as log:
            print(os.getpid(), file=log)

sys.addaudithook(watch)
"""


@pytest.fixture
def engine_starts(repo, tmp_path, monkeypatch):
    """Simulate in PhysX. Calling this returns the ids of the engine's processes so far."""
    log = tmp_path / "starts"
    log.touch()
    (tmp_path / "sitecustomize.py").write_text(WATCH.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    repo.ini(rules="simulate", engine="physx", variants="none")
    repo.workers = 1  # what is read in-process is not cached
    return lambda: set(log.read_text().split())


def test_the_page_shows_what_happens(example):
    follow(example, page("docs/simulate.md"))


def test_an_engine_starts_only_for_a_test_that_runs_and_is_not_cached(repo, engine_starts):
    repo.write("robot.usda", layer(arm(), meta=UP))
    repo.run("--collect-only")
    repo.run("-k", "not simulate")
    assert not engine_starts()
    first = repo.run("--junitxml=junit.xml")
    assert first.outcomes["simulate[physx-range]"] == "passed"
    assert float(repo.junit()["simulate[physx-range]"].get("time")) > 0
    assert repo.run().outcomes == first.outcomes
    (process,) = engine_starts()
    assert not list(Path("/dev/shm").glob(f"*carb*-{process}"))


def test_an_edit_deep_in_an_engines_own_variant_is_noticed(repo, engine_starts):
    variants = variant_set(
        "Physics", physics="", physx=prim("P", meta="references = @parts/p.usda@")
    )
    robot = prim("Robot", box("Crate"), variants, meta=selecting(Physics="physics"))
    repo.write("robot.usda", layer(robot, meta=UP))
    repo.write("parts/p.usda", layer(meta="subLayers = [@deep.usda@]"))
    for x, failed in (1, []), (0.02, ["simulate[physx-rest]"]):
        repo.write("parts/deep.usda", layer(prim("Robot", box("Lid", at=(x, 0, 0)))))
        result = repo.run("robot.usda")
        assert result.failed == failed
        assert "1 asset is simulated in PhysX with the variant Physics = physx" in result.text


def test_a_prop_without_a_collider_fails_alone_and_is_counted_in_a_scene(repo, engine_starts):
    ghost = box("Ghost", at=(1, 0, 0)).replace('"PhysicsCollisionAPI"', '"MaterialBindingAPI"')
    repo.write("prop.usda", layer(prim("Robot", ghost), meta=UP))
    repo.write("scene.usda", layer(prim("Robot", ghost, box("Crate")), meta=UP))
    result = repo.run()
    assert result.failed == ["prop.usda::simulate[physx-gravity]"]
    assert "1 drawn body has no enabled collider, and may fall unjudged in PhysX" in result.text


def test_the_engines_are_compared_and_a_disabled_prop_is_tried_only_in_newton(example):
    example.write("post.usda", layer(box("Robot", extra="bool physics:rigidBodyEnabled = 0")))
    example.ini(rules="simulate", engine="both")
    (example.path / "broken/conftest.py").unlink()
    differs, sound = "broken/arm_engines_differ.usda", "assets/arm/arm.usda"
    result = example.run(differs, sound, "post.usda")
    assert [name for name in result.failed if "post" not in name] == [f"{differs}::simulate[agree]"]
    assert result.outcomes[f"{sound}::simulate[agree]"] == "passed"
    said = result.messages[f"{differs}::simulate[agree]"]
    assert "They agree without mjc:armature on </Arm/Joints/Elbow>" in said
    assert "post.usda::simulate[newton-gravity]" in result.outcomes
    assert "post.usda::simulate[physx-gravity]" not in result.outcomes


def test_friction_is_found_as_the_cause_of_a_difference(repo):
    wheel = {"drive": {"damping": 0.2}, "limits": ("-inf", "inf"), "schemas": ["NewtonJointAPI"]}
    stage = arm(**wheel, on_hinge="float newton:friction = 50").replace("(0.3, 0, 0)", "(0, 0, 0)")
    repo.write("wheel.usda", f'#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\n{stage}')
    result = repo.run("--usdphysics-rules=simulate", "--usdphysics-engine=both", "-k", "agree")
    assert "They agree without newton:friction" in result.messages["wheel.usda::simulate[agree]"]
