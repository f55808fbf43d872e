"""Each fix keeps the mechanism that the file describes, or is refused."""

import numpy as np
import pytest
from mending import (
    ARM,
    BASE,
    HINGE_PATH,
    arm,
    at,
    contents,
    fix,
    heavy,
    hinge,
    mesh,
    over,
    paths_with,
    scene,
    value,
)
from pxr import Gf, UsdPhysics

from stages import ROOT_API, body, collider, joint, layer, pose, prim

COLLISION, MESH_COLLISION = "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"
RADIANS = "float physics:lowerLimit = -1.57\nfloat physics:upperLimit = 1.5708"


def refusal(repo, text, name, *arguments):
    repo.write("robot.usda", text)
    before = contents(repo)
    said = fix(repo, name, *arguments)
    assert contents(repo) == before
    return said.partition(f"Refused {name}")[2]


@pytest.mark.parametrize(
    ("authored", "converted"),
    [((0.7854, 1.5708, 0.5, 1), (45, 90, 28.648, 57.296)), ((45, 0, 9, 10), (45, 0, 9, 10))],
)
def test_degrees_converts_targets_and_start_state_unless_they_are_degrees(
    repo, authored, converted
):
    names = [
        "drive:angular:physics:targetPosition",
        "state:angular:physics:position",
        "newton:angular:position",
        "drive:angular:physics:targetVelocity",
    ]
    values = [f"float {name} = {number}" for name, number in zip(names, authored, strict=True)]
    repo.write("robot.usda", arm(hinge(0.3, RADIANS, *values)))
    fix(repo, "degrees", "--usdphysics-rules=units")
    names += ["physics:lowerLimit", "physics:upperLimit"]
    found = [value(repo, "robot.usda", f"{HINGE_PATH}.{name}") for name in names]
    assert found == pytest.approx([*converted, -90, 90])


def test_degrees_refuses_a_follower_whose_offset_could_be_in_either_unit(repo):
    tie = "rel newton:mimicJoint = </Robot/Other>", "float newton:mimicCoef0 = 0.5"
    text = arm(hinge(0.3, RADIANS, *tie, apis=["NewtonMimicAPI"]))
    assert "mimicCoef0 may be in radians" in refusal(
        repo, text, "degrees", "--usdphysics-rules=units"
    )


def test_a_value_with_time_samples_is_refused(repo):
    samples = "float drive:angular:physics:targetPosition.timeSamples = {0: 0, 1: 1.57}"
    text = arm(hinge(0.3, RADIANS, samples))
    assert "has time samples" in refusal(repo, text, "degrees", "--usdphysics-rules=units")


@pytest.mark.parametrize("name", ["move-frame0", "add-joint"])
def test_no_frame_is_computed_from_an_animated_pose(repo, name):
    moving = at(0.3).replace("translate = (0.3, 0, 0)", "translate.timeSamples = {0: (0.3, 0, 0)}")
    links = body("Base", body("Lamp", moving)), body("Arm", moving)
    text = layer(prim("Robot", *links, hinge(0.3)))
    assert "has time samples" in refusal(repo, text, name, "--usdphysics-rules=recommended")


def test_a_failure_says_that_moving_a_frame_changes_the_simulation(repo):
    result = repo.check(arm(hinge(0.2)), "--usdphysics-rules=joint-frames")
    assert "changes what is simulated today" in result.messages[f"joint-frames[{HINGE_PATH}]"]


@pytest.mark.parametrize(
    ("holder", "target", "roots"),
    [
        ("Right", "/Robot/Right/Base", []),
        ("Right", "/Robot/Base", [ROOT_API]),
        ("Other", "/Robot/Right/Base", []),
    ],
)
def test_a_joint_is_not_retargeted_to_another_robots_link(repo, holder, target, roots):
    robots = prim("Left", body("Base"), apis=roots), prim(holder, joint(None, target), apis=roots)
    result = repo.check(layer(prim("Robot", *robots)), "--usdphysics-rules=joint-ends")
    (message,) = (result.messages[name] for name in result.failed)
    assert ("Did you mean </Robot/Left/Base>" in message, "retarget" in message) == (True, False)


@pytest.mark.parametrize("target", ["/Robot/Base/Arm", "/Arm", "/OldName/Arm"])
def test_a_joint_is_retargeted_to_a_link_that_has_moved(repo, target):
    repo.write("robot.usda", arm(hinge(0.3, ends=(BASE, target))))
    fix(repo, "retarget", "--usdphysics-rules=joint-ends")
    assert value(repo, "robot.usda", f"{HINGE_PATH}.physics:body1") == [ARM]


def tie(vendor, leader, gearing, offset):
    """The follower is at gearing * leader + offset."""
    if vendor == "newton":
        names, api = ("mimicJoint", "mimicCoef1", "mimicCoef0"), "NewtonMimicAPI"
    else:
        vendor, gearing, offset = "physxMimicJoint:rotX", -gearing, -offset
        names, api = ("referenceJoint", "gearing", "offset"), "PhysxMimicJointAPI:rotX"
    lines = zip(
        ("rel", "float", "float"), names, (f"</Robot/{leader}>", gearing, offset), strict=True
    )
    return "\n".join(f"{kind} {vendor}:{name} = {text}" for kind, name, text in lines), api


def fingers(*ties):
    """J0 leads, and each further joint has its tie."""
    prims = [body("Base")]
    for number, (text, api) in enumerate([("", ""), *ties]):
        ends, apis = (BASE, f"/Robot/F{number}"), [api] * bool(api)
        prims += [body(f"F{number}"), hinge(0, text, ends=ends, name=f"J{number}", apis=apis)]
    return layer(prim("Robot", *prims, apis=[ROOT_API]))


@pytest.mark.parametrize("middle", ["newton", "physx"])
@pytest.mark.parametrize("last", ["newton", "physx"])
def test_flatten_mimic_keeps_each_followers_motion(repo, middle, last):
    repo.ini(rules="mimic", engine="newton")
    chain = tie(middle, "J0", 2, 5), tie(last, "J1", -3, 1), tie(last, "J2", 0.5, 0)
    repo.write("robot.usda", fingers(*chain))
    fix(repo, "flatten-mimic")
    flat = fingers(chain[0], tie(last, "J0", -6, -14), tie(last, "J0", -3, -7))
    assert (repo.path / "robot.usda").read_text() == flat


def test_flatten_mimic_gives_no_scene_the_gearing_of_another(repo):
    repo.ini(rules="mimic", engine="newton")
    repo.write("payloads/hand.usdc", fingers(tie("newton", "J0", 2, 0), tie("newton", "J1", 3, 0)))
    repo.write("a.usda", scene("./payloads/hand.usdc"))
    repo.write("b.usda", scene("./payloads/hand.usdc", over("J1", "float newton:mimicCoef1 = 4")))
    fix(repo, "flatten-mimic")
    gearings = [value(repo, name, "/Robot/J2.newton:mimicCoef1") for name in ("a.usda", "b.usda")]
    assert (gearings, repo.run().code) == ([6, 12], 0)


def test_followers_in_a_circle_have_no_first_leader(repo):
    repo.ini(rules="mimic", engine="newton")
    text = fingers(*(tie("newton", leader, 1, 0) for leader in ("J2", "J3", "J1")))
    assert "has no first leader" in refusal(repo, text, "flatten-mimic")


def test_move_collider_gives_each_shape_the_schemas_and_values_that_suit_it(repo):
    repo.ini(rules="colliders", engine="newton")
    values = (
        'uniform token physics:approximation = "convexHull"',
        "float physxCollision:contactOffset = 0.25",
        "float physics:density = 500",
    )
    own = mesh(
        "Own",
        'uniform token physics:approximation = "boundingCube"',
        apis=[COLLISION, MESH_COLLISION],
    )
    apis = [COLLISION, MESH_COLLISION, "PhysxCollisionAPI", "PhysicsMassAPI"]
    shapes = prim("Deep", mesh()), prim("Box", kind="Cube"), own, body("Nested")
    repo.write(
        "robot.usda", layer(body("Robot", prim("G", *values, *shapes, apis=apis), solid=False))
    )
    fix(repo, "move-collider")
    meshes = ["/Robot/G/Deep/Mesh", "/Robot/G/Own"]
    assert paths_with(repo, "robot.usda", UsdPhysics.MeshCollisionAPI) == meshes
    assert paths_with(repo, "robot.usda", UsdPhysics.MassAPI) == ["/Robot/G/Box", meshes[0]]
    approximations = [value(repo, "robot.usda", f"{path}.physics:approximation") for path in meshes]
    assert approximations == ["convexHull", "boundingCube"]
    assert value(repo, "robot.usda", "/Robot/G/Box.physxCollision:contactOffset") == 0.25
    assert (repo.path / "robot.usda").read_text().count("physics:density") == 2
    assert repo.run().code == 0


@pytest.mark.parametrize("api_is_on_the_instance", [True, False])
def test_move_collider_leaves_the_visuals_of_an_imported_robot_alone(repo, api_is_on_the_instance):
    """Isaac Sim's importer instances one mesh for both the looks and the collider of a link."""
    repo.ini(rules="colliders", engine="newton")

    def using(name, path, instanceable=False):
        return prim(name, meta=f"references = <{path}>\ninstanceable = {int(instanceable)}")

    link = body("Base", using("Looks", "/Looks", True), using("Hull", "/Hull", True), solid=False)
    library = [prim(name, using("M", "/Meshes"), specifier="class") for name in ("Looks", "Hull")]
    base = layer(prim("Robot", link), *library, prim("Meshes", mesh(), specifier="class"))
    repo.write("configuration/base.usdc", base)
    group = over("Hull", over("M", apis=[COLLISION]))
    if api_is_on_the_instance:
        group = over("Robot", over("Base", over("Hull", apis=[COLLISION])))
    repo.write("configuration/physics.usdc", layer(group, meta="subLayers = [@./base.usdc@]"))
    repo.write("robot.usda", scene("./configuration/physics.usdc"))
    assert "Changed configuration/physics.usdc Run" in fix(repo, "move-collider")
    assert paths_with(repo, "robot.usda", UsdPhysics.CollisionAPI) == [f"{BASE}/Hull/M/Mesh"]


@pytest.mark.parametrize(
    ("inside", "api", "why"),
    [
        ("float physics:mass = 2", "PhysicsMassAPI", "can't be given to the shapes"),
        ("", "PhysxMeshMergeCollisionAPI", "merges its meshes"),
    ],
)
def test_move_collider_splits_no_mass_and_no_merged_shape(repo, inside, api, why):
    repo.ini(rules="colliders", engine="newton")
    group = prim("G", inside, mesh("A"), mesh("B"), apis=[COLLISION, api])
    assert why in refusal(repo, layer(body("Robot", group, solid=False)), "move-collider")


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
    inertia = "float3 physics:diagonalInertia = (1, 2, 2.5)"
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


STEEL = prim("Steel", "float physics:density = 7800", kind="Material", apis=["PhysicsMaterialAPI"])
BINDS = "rel material:binding:physics = </Robot/Steel>"
JOINTED = body("A"), body("B"), joint("/Robot/A", "/Robot/B")


@pytest.mark.parametrize(
    ("robot", "why"),
    [
        (body("Robot", heavy("Cell", 20)), "the mass of </Robot/Shape> is left to the engine"),
        (heavy("Robot", 1, heavy("Cell", 20, collider("More"))), "centre of mass of </Robot/Cell>"),
        (
            heavy("Robot", 1, "float3 physics:diagonalInertia = (1, 1, 1)", heavy("Cell", 2)),
            "only one",
        ),
        (heavy("Robot", 5, *JOINTED, solid=False), "the mass of </Robot> would be lost"),
        (body("Robot", *JOINTED), "would be left standing"),
        (heavy("Robot", 1, STEEL, body("Cell", BINDS, apis=["MaterialBindingAPI"])), "left to"),
        (
            body("Robot", "float physics:density = 9", body("Cell"), apis=["PhysicsMassAPI"]),
            "left to",
        ),
    ],
)
def test_remove_body_is_refused_where_it_cant_keep_the_mass_or_the_colliders(repo, robot, why):
    assert why in refusal(repo, layer(robot), "remove-body")


def test_remove_body_frees_the_links_of_a_parent_that_only_groups_them(repo):
    repo.write("robot.usda", layer(body("Robot", *JOINTED, solid=False)))
    fix(repo, "remove-body")
    assert paths_with(repo, "robot.usda", UsdPhysics.RigidBodyAPI) == ["/Robot/A", "/Robot/B"]


def test_a_failure_says_when_moving_a_frame_moves_the_joints_zero(repo):
    turned = "quatf physics:localRot0 = (0.9393707, 0.3419029, 0.0245984, 0.0089531)"
    state = "float state:angular:physics:position = -40"
    name, rules = f"joint-frames[{HINGE_PATH}]", "--usdphysics-rules=joint-frames"
    message = repo.check(arm(hinge(0.3, turned)), rules).messages[name]
    assert ("zero by 40.0 degrees" in message, "Fix move-frame0" in message) == (True, True)
    started = arm(hinge(0.3, turned, state, apis=["PhysicsJointStateAPI:angular"]))
    assert "Fix move-frame" not in repo.check(started, rules).messages[name]
    assert "zero" not in repo.check(arm(hinge(0.2)), rules).messages[name]


def test_move_collider_overwrites_no_value_of_a_shape(repo):
    shape = prim("Box", "bool physics:collisionEnabled = 0", kind="Cube")
    group = prim("Group", "bool physics:collisionEnabled = 1", shape, apis=[COLLISION])
    arguments = "--usdphysics-rules=colliders", "--usdphysics-engine=newton"
    assert "of its own" in refusal(repo, layer(body("Robot", group)), "move-collider", *arguments)


@pytest.mark.parametrize("typo", ["tilt_unti_0", "Tilt_Unit_0"])
def test_a_mistyped_link_is_retargeted_among_numbered_siblings(repo, typo):
    links = [body(name) for name in ("Base", "tilt_unit_0", "tilt_unit_1", "tilt_unit_2")]
    repo.write("robot.usda", layer(prim("Robot", *links, joint("/Robot/Base", f"/Robot/{typo}"))))
    fix(repo, "retarget", "--usdphysics-rules=joint-ends")
    assert "physics:body1 = </Robot/tilt_unit_0>" in (repo.path / "robot.usda").read_text()


def test_a_link_that_gained_a_number_is_not_swapped_for_a_similar_name(repo):
    links = [body(name) for name in ("Base", "waist_link", "wrist_link_01")]
    text = layer(prim("Robot", *links, joint("/Robot/Base", "/Robot/wrist_link")))
    repo.write("robot.usda", text)
    repo.run("--usdphysics-rules=joint-ends", "--usdphysics-fix=retarget")
    assert (repo.path / "robot.usda").read_text() == text
