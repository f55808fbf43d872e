import sys

import pytest

from stages import SOUND, body, joint, layer, prim, referring, robot, selecting, variant_set

EMPTY = "#usda 1.0\n"
LIBRARY = prim("Kinds", body("Crate"), body("Spare"), specifier="over")


def lost(repo, text):
    """Return the outcomes of the rule's tests for robot.usda."""
    repo.write("robot.usda", text)
    outcomes = repo.run("robot.usda", "--usdphysics-rules=lost-prims").outcomes
    return {name: outcome for name, outcome in outcomes.items() if name.startswith("lost-prims")}


def test_an_empty_file_fails_unless_another_uses_it_or_it_keeps_settings(repo):
    assert lost(repo, EMPTY) == {"lost-prims": "failed"}
    settings = layer(default="", meta="customLayerData = {\nint samples = 4\n}")
    assert lost(repo, settings) == {"lost-prims": "passed"}
    repo.write("scene.usda", layer(meta="subLayers = [@./robot.usda@]"))
    assert lost(repo, EMPTY) == {"lost-prims": "passed"}


def test_an_empty_sublayer_fails(repo):
    text = layer(prim("Robot"), meta="subLayers = [@./the joints.usdc@]")
    repo.write("the joints.usdc", EMPTY)
    assert lost(repo, text) == {"lost-prims[the_joints.usdc]": "failed"}
    repo.write("the joints.usdc", SOUND)
    assert lost(repo, text) == {"lost-prims": "passed"}


@pytest.mark.parametrize("arc", ["references", "payload"])
def test_an_arc_that_brings_nothing_fails(repo, arc):
    files = {"arm.usda": SOUND, "hand.usda": layer(prim("Robot"))}
    files["arm_sensor.usda"] = files["hand.usda"]
    for name, text in files.items():
        repo.write(name, text)
    text = referring(*(f"./{name}" for name in files), arc=arc)
    assert lost(repo, text) == {"lost-prims[/Robot/Use1]": "failed"}


@pytest.mark.parametrize("inside", [body("Palm"), joint()])
def test_a_body_or_joint_below_an_over_fails(repo, inside):
    text = robot(prim("Tool", prim("Group", inside), specifier="over"))
    assert lost(repo, text) == {"lost-prims[/Robot/Tool]": "failed"}


@pytest.mark.parametrize(("variant", "outcome"), [("none", "skipped"), ("suction", "failed")])
def test_a_variant_may_leave_a_tool_undefined_on_purpose(repo, variant, outcome):
    tools = variant_set("tool", grip=prim("Tool"), **{variant: ""})
    tool = prim("Tool", body("Palm"), specifier="over")
    outcomes = lost(repo, robot(tool, tools, meta=selecting(tool="grip")))
    assert outcomes == {"lost-prims": "passed", f"lost-prims[/Robot/Tool+tool:{variant}]": outcome}


def test_an_over_that_a_missing_layer_may_define_is_skipped(repo):
    tool = prim("Tool", body("Palm"), specifier="over")
    text = layer(prim("Robot", tool, meta="references = @./gone.usda@"))
    assert lost(repo, text) == {"lost-prims[/Robot/Tool]": "skipped"}


@pytest.mark.parametrize("arc", ["references", "inherits"])
def test_a_library_below_an_over_passes_also_in_a_scene(repo, arc):
    text = layer(prim("Robot", LIBRARY, prim("Box", meta=f"{arc} = </Robot/Kinds/Crate>")))
    assert lost(repo, text) == {"lost-prims": "passed"}
    repo.write("crates.usda", text)
    assert lost(repo, referring("./crates.usda")) == {"lost-prims": "passed"}


def test_a_library_for_other_files_passes_once_one_uses_it(repo):
    text = layer(LIBRARY, prim("Looks"), default="")
    assert lost(repo, text) == {"lost-prims[/Kinds]": "failed"}
    repo.write("scene.usda", layer(prim("Robot", meta="references = @robot.usda@</Kinds/Crate>")))
    assert lost(repo, text) == {"lost-prims": "passed"}


def test_the_command_tells_a_shared_layers_loss_once(repo):
    repo.write("arm.usda", robot(body("Base"), prim("Hand", body("Palm"), specifier="over")))
    for name in ("left.usda", "right.usda"):
        repo.write(name, layer(meta="subLayers = [@./arm.usda@]"))
    words = "-m", "pytest_usdphysics", "check", "--rules=lost-prims", "."
    said = repo.pytester.run(sys.executable, *words).stdout.str()
    assert said.count("only as an `over`") == 1
    assert "It also fails 2 tests where the same layer is used" in said
