"""`read_robots` and the fixture `usd_robot`."""

import functools
import gc

import pytest
from pxr import Sdf, Usd

import pytest_usdphysics
from pytest_usdphysics import check, read_robots

from stages import HINGE, as_layer, body, joint, layer, prim, referring, robot

HINGED = robot(joint(kind=HINGE))
LACKING = robot(joint(kind=HINGE), prim("Decor", meta="references = @./gone.usda@"))
TEST = """
import pytest
@pytest.mark.usd_assets("*.usda")
def test_base(usd_robot):
    assert "Use1" not in usd_robot.links[0].path
"""


def test_a_file_and_a_stage_give_the_public_classes(repo):
    for asset in (repo.write("robot.usdc", HINGED), Usd.Stage.Open(as_layer(HINGED))):
        (found,) = read_robots(asset)
        assert type(found) is pytest_usdphysics.Robot
        assert [type(link) for link in found.links] == [pytest_usdphysics.Link] * 2
        assert [type(each) for each in found.joints] == [pytest_usdphysics.Joint]


def test_a_missing_layer_is_an_error_unless_it_is_waived(repo):
    repo.write("robot.usda", LACKING)
    with pytest.raises(ValueError, match=r"gone\.usda does not exist"):
        read_robots("robot.usda")
    assert len(read_robots("robot.usda", allow_missing="./gone.usda")) == 1
    with pytest.raises(ValueError, match="unknown setting 'rules'"):
        read_robots("robot.usda", rules="strict")


def test_each_robot_gets_a_test_named_after_its_base(repo):
    repo.ini(allow_missing="./gone.usda")
    repo.write("robot.usda", LACKING)
    repo.write("scene.usda", referring("./robot.usda", "./robot.usda"))
    repo.write("prop.usda", layer(body("Robot")))
    repo.write("test_house.py", TEST)
    assert repo.run("test_house.py").outcomes == {
        "test_house.py::test_base[robot.usda:/Robot/Arm]": "passed",
        "test_house.py::test_base[scene.usda:/Robot/Use0/Arm]": "passed",
        "test_house.py::test_base[scene.usda:/Robot/Use1/Arm]": "failed",
    }


@pytest.mark.parametrize(
    ("text", "said"), [(LACKING, "does not exist"), (layer(body("Robot")), "have no robot")]
)
def test_no_robot_to_give_is_a_failure(repo, text, said):
    repo.write("robot.usda", text)
    repo.write("test_house.py", TEST)
    result = repo.run("test_house.py")
    (test,) = result.failed
    assert said in result.messages[test]


@pytest.mark.parametrize("read", [read_robots, functools.partial(check, rules="all")])
def test_a_file_is_let_go_without_the_garbage_collector(repo, read):
    """A layer that stays open would be stale at the next call, and locked on Windows."""
    repo.write("let_go.usda", HINGED)
    gc.disable()
    try:
        assert read("let_go.usda")
        assert not [each for each in Sdf.Layer.GetLoadedLayers() if "let_go" in each.identifier]
    finally:
        gc.enable()
