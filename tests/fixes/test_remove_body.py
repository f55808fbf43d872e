"""The merged body weighs what its parts did and keeps their contacts, or the fix is refused.

`tests/engines/test_mended.py` holds that to what the engines build.
"""

import numpy as np
import pytest
from mending import at, fix, heavy, mesh, over, paths_with, refusal, scene, value
from pxr import Gf, UsdPhysics

from pytest_usdphysics.fixes.trial import StateReader

from stages import KINEMATIC, ROOT_API, body, joint, layer, pose, prim

COLLISION, FILTERS, MASS = "PhysicsCollisionAPI", "PhysicsFilteredPairsAPI", "PhysicsMassAPI"
JOINTED = body("A"), body("B"), joint("/Robot/A", "/Robot/B")
HULL = mesh(apis=[COLLISION])
GRIP = prim("Grip", "rel mjc:target = </Robot/Cell>", kind="MjcActuator")
TURNED = prim("Bar", pose(rotate=(0, 0, 30), scale=(1, 2, 3)), kind="Cube", apis=[COLLISION])
INERTIA = "float3 physics:diagonalInertia = (1, 2, 2.5)"
FILTER = "rel physics:filteredPairs = </Other>"


def test_remove_body_hands_each_mass_to_the_parent(repo):
    cells = heavy("Left", 20, at(1), heavy("Lid", 2, at(1))), heavy("Right", 2, at(-2))
    repo.write("robot.usda", layer(heavy("Robot", 1, *cells)))
    fix(repo, "remove-body")
    assert paths_with(repo, "robot.usda", UsdPhysics.MassAPI) == ["/Robot"]
    assert value(repo, "robot.usda", "/Robot.physics:mass") == 25
    assert value(repo, "robot.usda", "/Robot.physics:centerOfMass") == pytest.approx((0.8, 0, 0))


def test_remove_body_loses_no_mass_of_a_part_that_is_placed_twice(repo):
    repo.write("payloads/cell.usdc", layer(heavy("Robot", 20)))
    cells = (prim(name, meta="references = @./payloads/cell.usdc@") for name in "AB")
    repo.write("robot.usda", layer(heavy("Robot", 1, *cells)))
    fix(repo, "remove-body")
    assert paths_with(repo, "robot.usda", UsdPhysics.RigidBodyAPI) == ["/Robot"]
    assert value(repo, "robot.usda", "/Robot.physics:mass") == 41


def test_remove_body_adds_up_the_inertias(repo):
    inertia = f"{INERTIA}\nquatf physics:principalAxes = (1, 0, 0, 0)"
    child = heavy("Cell", 2, inertia, pose((1, 1, 0), (0, 0, 90)))
    repo.write(
        "robot.usda", layer(heavy("Robot", 2, inertia, pose((5, 0, 0), (10, 20, 30)), child))
    )
    fix(repo, "remove-body")
    axes = np.array(
        Gf.Matrix3d(Gf.Quatd(value(repo, "robot.usda", "/Robot.physics:principalAxes")))
    )
    tensor = axes.T @ np.diag(value(repo, "robot.usda", "/Robot.physics:diagonalInertia")) @ axes
    assert tensor == pytest.approx(np.array([[4, -1, 0], [-1, 4, 0], [0, 0, 7]]), abs=1e-5)


def test_an_inertia_that_the_shapes_gave_is_kept(repo):
    """Spread evenly over both cubes, the mass would have another inertia."""
    repo.write("robot.usda", layer(heavy("Robot", 3, heavy("Cell", 9, at(4)))))
    fix(repo, "remove-body")
    assert value(repo, "robot.usda", "/Robot.physics:diagonalInertia") == (8, 44, 44)


def test_newtons_own_inertia_is_added_up_too(repo):
    own = "double[] newton:inertia = [1, 1, 1, 0, 0, 0]"
    apis = ["PhysicsMassAPI", "NewtonMassAPI"]
    cell = body("Cell", "float physics:mass = 3", own, at(2), apis=apis)
    path = repo.write("robot.usda", layer(heavy("Robot", 3, cell)))
    fix(repo, "remove-body")
    assert list(value(repo, "robot.usda", "/Robot.newton:inertia")) == [3, 9, 9, 0, 0, 0]
    assert value(repo, "robot.usda", "/Robot.physics:diagonalInertia") == (4, 10, 10)
    assert [path.read_text().count(word) for word in ("newton:", "NewtonMassAPI")] == [1, 1]


def test_a_mass_that_was_left_to_the_engine_is_not_lost(repo):
    repo.write("robot.usda", layer(heavy("Robot", 1, body("Cell"))))
    fix(repo, "remove-body")
    assert value(repo, "robot.usda", "/Robot.physics:mass") == 8001


def test_a_centre_that_is_all_the_parent_states_is_moved(repo):
    centre = "point3f physics:centerOfMass = (0, 0, 0)"
    repo.write("robot.usda", layer(body("Robot", centre, body("Cell", at(4)), apis=[MASS])))
    fix(repo, "remove-body")
    assert value(repo, "robot.usda", "/Robot.physics:centerOfMass") == (2, 0, 0)


def test_no_mass_is_stated_where_the_colliders_give_the_right_one(repo):
    cell = body("Cell", HULL, "bool physics:kinematicEnabled = 0", apis=["PhysxRigidBodyAPI"])
    path = repo.write("robot.usda", layer(body("Robot", HULL, cell)))
    fix(repo, "remove-body")
    assert paths_with(repo, "robot.usda", UsdPhysics.RigidBodyAPI) == ["/Robot"]
    assert [word for word in ("physics:", "Physx", "MassAPI") if word in path.read_text()] == []


def cell(*inside, **options):
    return body("Robot", body("Cell", *inside, **options))


@pytest.mark.parametrize(
    ("robot", "why"),
    [
        (heavy("Robot", 1, body("Cell", HULL)), "of </Robot/Cell> is left to the engine"),
        (heavy("Robot", 1, heavy("Cell", 1, pose(scale=(-1, 1, 1)))), "mirrored"),
        (heavy("Robot", 5, *JOINTED, solid=False), "the mass of </Robot> would be lost"),
        (cell("bool physxRigidBody:disableGravity = 1"), "differ in their physxRigidBody:"),
        (cell("float mjc:gravcomp = 1"), "differ in their mjc:gravcomp"),
        (cell(apis=["PhysxContactReportAPI"]), "would lose its PhysxContactReportAPI"),
        (cell('uniform token[] xformOpOrder = ["!resetXformStack!"]'), "won't move with"),
        (cell(FILTER, apis=[FILTERS]), "has a collision filter with </Other>"),
        (body("Robot", FILTER, body("Cell"), apis=[FILTERS]), "collision filter with </Other>"),
        (body("Robot", FILTER.replace("Other", "Robot/Cell"), body("Cell")), "</Robot> filters"),
        (body("Robot", "bool physxRigidBody:solveContact = 0", body("Cell")), "solveContact"),
        (body("Robot", body("Cell"), GRIP), "mjc:target of </Robot/Grip> needs"),
        (cell(pose(scale=(3, 1, 1)), TURNED), "</Robot/Cell/Bar> is sheared"),
        (cell("float physics:mass = 20"), "ignored until it has PhysicsMassAPI"),
        (cell("bool physics:kinematicEnabled.timeSamples = {9: 1}"), "has time samples"),
        (cell("float newton:rare = 1", apis=["NewtonMassAPI"]), "differ in their newton:rare"),
        (body("Robot", heavy("Cell", 9, INERTIA, TURNED)), "PhysX takes those of its colliders"),
    ],
    ids=lambda each: "" if "{" in each else each,
)
def test_what_would_be_lost_or_change_its_meaning_is_refused(repo, robot, why):
    assert why in refusal(repo, layer(robot, body("Other")), "remove-body")


def test_a_parent_that_only_groups_links_stays_their_root(repo):
    of_root = "bool physxArticulation:enabledSelfCollisions = 0", FILTER
    root = body("Robot", *of_root, *JOINTED, solid=False, apis=[ROOT_API, FILTERS])
    path = repo.write("robot.usda", layer(root))
    fix(repo, "remove-body")
    assert all(text in path.read_text() for text in (*of_root, FILTERS))
    assert paths_with(repo, "robot.usda", UsdPhysics.RigidBodyAPI) == ["/Robot/A", "/Robot/B"]
    assert paths_with(repo, "robot.usda", UsdPhysics.ArticulationRootAPI) == ["/Robot"]


def test_a_parent_that_groups_links_keeps_its_colliders(repo):
    path = repo.write("robot.usda", text := layer(body("Robot", *JOINTED)))
    fix(repo, "remove-body")
    assert path.read_text() == text


def test_a_scene_that_gives_the_part_another_mass_keeps_it(repo):
    repo.write("payloads/robot.usdc", layer(heavy("Robot", 1, heavy("Cell", 2))))
    repo.write("a.usda", scene("./payloads/robot.usdc"))
    repo.write("b.usda", scene("./payloads/robot.usdc", over("Cell", "float physics:mass = 5")))
    fix(repo, "remove-body")
    assert [value(repo, f"{name}.usda", "/Robot.physics:mass") for name in "ab"] == [3, 6]


def test_all_the_children_of_a_parent_take_one_trial(repo, monkeypatch):
    cells = (heavy(f"Cell{number}", 1, at(number)) for number in range(20))
    repo.write("robot.usda", layer(heavy("Robot", 1, *cells, body("Own", KINEMATIC))))
    reads, read = [], StateReader.read
    monkeypatch.setattr(StateReader, "read", lambda *call: reads.append(call) or read(*call))
    assert fix(repo, "remove-body").count("Fixed") == 20
    assert (len(reads), value(repo, "robot.usda", "/Robot.physics:mass")) == (2, 21)


def test_a_part_is_mended_once_its_scene_has_a_mass_of_its_own(repo):
    repo.write("robot.usda", layer(heavy("Robot", 1, heavy("Cell", 2))))
    repo.write("scene.usda", scene("./robot.usda", "float physics:mass = 5"))
    assert "Refused" not in fix(repo, "remove-body")
    masses = [value(repo, f"{name}.usda", "/Robot.physics:mass") for name in ("robot", "scene")]
    assert masses == [3, 7]
