"""Each fix keeps the mechanism that the file describes, or is refused."""

import pytest
from mending import (
    ARM,
    BASE,
    HINGE_PATH,
    arm,
    at,
    fix,
    heavy,
    hinge,
    mesh,
    over,
    paths_with,
    refusal,
    scene,
    value,
)
from pxr import UsdPhysics, UsdShade

from stages import ROOT_API, body, joint, layer, prim, selecting, variant_set

COLLISION, MESH_COLLISION = "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"
RADIANS = "float physics:lowerLimit = -1.57\nfloat physics:upperLimit = 1.5708"


@pytest.mark.parametrize(
    ("authored", "converted"),
    [
        ((0.7854, 1.5708, 0.5, 1), (45, 90, 28.648, 57.296)),
        ((45, 0, 9, 10), (45, 0, 9, 10)),
        ((0, 0, 0, -90), (0, 0, 0, -90)),
    ],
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


@pytest.mark.parametrize(("position", "speed"), [(0, 10), (3, 0), (45, 1), (1, 90)])
def test_degrees_refuses_values_that_could_be_in_either_unit(repo, position, speed):
    values = [
        f"float drive:angular:physics:target{name} = {number}"
        for name, number in (("Position", position), ("Velocity", speed))
    ]
    said = refusal(repo, arm(hinge(0.3, RADIANS, *values)), "degrees", "--usdphysics-rules=units")
    assert "could be in radians or in degrees" in said


def test_degrees_does_not_multiply_the_travel_of_a_slider_that_follows(repo):
    tie = "rel newton:mimicJoint = </Robot/Hinge>", "float newton:mimicCoef1 = 0.02"
    ends, options = (BASE, "/Robot/Jaw"), {"kind": "PhysicsPrismaticJoint", "name": "Slide"}
    slide = joint(*ends, *tie, apis=["NewtonMimicAPI"], **options)
    text = arm(hinge(0.3, RADIANS), body("Jaw"), slide)
    assert "meant for radians too" in refusal(repo, text, "degrees", "--usdphysics-rules=units")


def test_apply_api_takes_no_friction_away(repo):
    rubber = prim("Rubber", "float physics:restitution = 0.8", kind="Material")
    binding = "rel material:binding:physics = </Robot/Rubber>"
    ball = prim("Ball", binding, kind="Sphere", apis=[COLLISION, "MaterialBindingAPI"])
    text = layer(body("Robot", rubber, ball, solid=False))
    assert "would make 0" in refusal(repo, text, "apply-api", "--usdphysics-rules=values")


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
    assert "simulated pose" in result.messages[f"joint-frames[{HINGE_PATH}]"]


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


def test_a_joint_below_an_inactive_prim_is_not_retargeted(repo):
    hidden = prim("Joints", joint("/Robot/Arm", "/Robot/Hand"), meta="active = false")
    text = layer(prim("Robot", body("Arm", body("Hand")), hidden))
    result = repo.check(text, "--usdphysics-fix=retarget")
    assert (result.code, "Fix retarget" in result.text) == (1, False)
    assert (repo.path / "robot.usda").read_text() == text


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
    repo.write("robot.usda", fingers(*(tie("newton", each, 1, 0) for each in ("J2", "J3", "J1"))))
    assert "was on offer for 3 other failures No file" in fix(repo, "flatten-mimic")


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


def test_a_failure_says_when_moving_a_frame_moves_the_joints_zero(repo):
    turned = "quatf physics:localRot0 = (0.9393707, 0.3419029, 0.0245984, 0.0089531)"
    state = "float state:angular:physics:position = -40"
    name, rules = f"joint-frames[{HINGE_PATH}]", "--usdphysics-rules=joint-frames"
    message = repo.check(arm(hinge(0.3, turned)), rules).messages[name]
    assert ("zero by 40.0 degrees" in message, "Fix move-frame0" in message) == (True, True)
    started = arm(hinge(0.3, turned, state, apis=["PhysicsJointStateAPI:angular"]))
    assert "Fix move-frame" not in repo.check(started, rules).messages[name]
    assert "zero" not in repo.check(arm(hinge(0.2)), rules).messages[name]


@pytest.mark.parametrize(
    "line",
    [
        "matrix2d physxCollision:x = ((1, 0), (0, 2))",
        "quatf[] physxCollision:x = [(1, 0, 0, 0)]",
        "float2 physxCollision:x = (1, 2)",
    ],
)
def test_move_collider_moves_a_value_of_any_type(repo, line):
    repo.ini(rules="colliders", engine="newton")
    group = prim("G", line, prim("Box", kind="Cube"), apis=[COLLISION, "PhysxCollisionAPI"])
    repo.write("robot.usda", layer(body("Robot", group, solid=False)))
    before = value(repo, "robot.usda", "/Robot/G.physxCollision:x")
    fix(repo, "move-collider")
    assert value(repo, "robot.usda", "/Robot/G/Box.physxCollision:x") == before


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


def test_no_fix_puts_back_a_schema_that_a_layer_deletes(repo):
    repo.ini(rules="colliders", engine="newton")
    looks = mesh("Looks", meta=f'delete apiSchemas = ["{COLLISION}"]')
    text = layer(body("Robot", prim("G", mesh(), looks, apis=[COLLISION]), solid=False))
    assert f"deletes {COLLISION} from </Robot/G/Looks>" in refusal(repo, text, "move-collider")


def test_move_collider_takes_along_rare_values_and_the_material(repo):
    repo.ini(rules="colliders", engine="newton")
    values = "uniform int mjc:condim = 6", "float physxCollision:rareOffset = 2"
    binding = "rel material:binding:physics = </Robot/Felt>"
    felt = prim("Felt", kind="Material", apis=["PhysicsMaterialAPI"])
    apis = [COLLISION, "MjcCollisionAPI", "PhysxCollisionAPI", "MaterialBindingAPI"]
    inside = prim("Box", kind="Cube"), prim("Wire", kind="BasisCurves")
    group = prim("G", *values, binding, *inside, apis=apis)
    repo.write("robot.usda", layer(body("Robot", felt, group, solid=False)))
    fix(repo, "move-collider")
    for schema in (UsdPhysics.CollisionAPI, UsdShade.MaterialBindingAPI):
        assert paths_with(repo, "robot.usda", schema)[-1] == "/Robot/G/Box"
    names = "mjc:condim", "physxCollision:rareOffset"
    assert [value(repo, "robot.usda", f"/Robot/G/Box.{name}") for name in names] == [6, 2]


def test_move_collider_cuts_off_no_filter(repo):
    repo.ini(rules="colliders", engine="newton")
    other = body("B", "rel physics:filteredPairs = </Robot/A/G>", apis=["PhysicsFilteredPairsAPI"])
    text = layer(prim("Robot", body("A", prim("G", mesh(), apis=[COLLISION])), other))
    assert "</Robot/B> filters the contacts" in refusal(repo, text, "move-collider")


def test_a_fix_and_that_of_the_fault_which_it_brings_to_light_work_together(repo):
    repo.ini(rules="colliders", engine="both")
    text = layer(body("Robot", prim("G", mesh(), apis=[COLLISION]), solid=False))
    assert "(the fix convex-hull is for that)" in refusal(repo, text, "move-collider")
    assert "by move-collider, convex-hull" in fix(repo, "move-collider,convex-hull")
    assert repo.run().code == 0


@pytest.mark.parametrize("runs", [["retype,apply-api"], ["retype", "apply-api"]])
def test_two_faults_of_one_test_are_mended_together_or_in_turn(repo, runs):
    repo.ini(rules="values")
    values = "double3 physics:velocity = (1, 0, 0)", "float physxRigidBody:linearDamping = 1"
    repo.write("robot.usda", layer(body("Robot", *values)))
    said = [fix(repo, names, "--usdphysics-engine=both") for names in runs]
    assert ["Partly fixed" in each for each in said] == [True, False][-len(runs) :]
    assert repo.run("--usdphysics-engine=both").code == 0


@pytest.mark.parametrize("target", ["/Robot/Base/lid", "/Robot/Base/Cover", "/Old/Base/Lid"])
@pytest.mark.parametrize("name", ["add-joint", "remove-body"])
def test_a_hinge_whose_target_is_wrong_is_not_welded(repo, name, target):
    links = body("Base", body("Lid", at(0.3)))
    path = repo.write("robot.usda", layer(prim("Robot", links, hinge(0.3, ends=(BASE, target)))))
    before = path.read_bytes()
    assert "No file was changed" in fix(repo, name)
    assert path.read_bytes() == before


def test_retype_keeps_every_digit_of_a_small_value(repo):
    inertia = "double3 physics:diagonalInertia = (1.2345e-10, 2e-10, 2.5e-10)"
    repo.write("robot.usda", layer(heavy("Robot", 1e-4, inertia, solid=False)))
    fix(repo, "retype", "--usdphysics-rules=mass")
    assert inertia.replace("double3", "float3") in (repo.path / "robot.usda").read_text()


def test_apply_api_does_not_undo_an_emptied_list_of_schemas(repo):
    gains = "float drive:angular:physics:stiffness = 100"
    repo.write("driven.usda", arm(hinge(0.3, RADIANS, gains, apis=["PhysicsDriveAPI:angular"])))
    text = scene("./driven.usda", over("Hinge", meta="apiSchemas = []"))
    said = refusal(repo, text, "apply-api", "--usdphysics-rules=drives")
    assert "robot.usda deletes PhysicsDriveAPI:angular" in said


def test_flatten_mimic_takes_the_gearing_that_newton_falls_back_on(repo):
    repo.ini(rules="mimic", engine="newton")
    middle = "rel newton:mimicJoint = </Robot/J0>\ndouble mjc:coef1 = 2", "NewtonMimicAPI"
    repo.write("robot.usda", fingers(middle, tie("newton", "J1", 3, 0)))
    fix(repo, "flatten-mimic")
    assert value(repo, "robot.usda", "/Robot/J2.newton:mimicCoef1") == 6


def test_flatten_mimic_does_not_choose_between_two_ties_that_differ(repo):
    repo.ini(rules="mimic", engine="newton")
    texts, apis = zip(tie("newton", "J0", 2, 0), tie("physx", "J0", 5, 0), strict=True)
    text = fingers(("\n".join(texts), '", "'.join(apis)), tie("newton", "J1", 3, 0))
    assert "</Robot/J1> has ties that differ" in refusal(repo, text, "flatten-mimic")


def test_move_collider_leaves_no_animated_switch_behind(repo):
    repo.ini(rules="colliders", engine="newton")
    switch = "bool physics:collisionEnabled.timeSamples = {0: 1, 50: 0}"
    text = layer(body("Robot", prim("G", switch, mesh(), apis=[COLLISION])))
    assert "has time samples" in refusal(repo, text, "move-collider")


def test_a_shape_that_a_scene_adds_gets_its_collider_in_the_scene(repo):
    repo.ini(rules="colliders", engine="newton")
    robot = repo.write("robot.usda", layer(body("Robot", prim("G", mesh(), apis=[COLLISION]))))
    repo.write("scene.usda", scene("./robot.usda", over("G", mesh("Added"))))
    assert "Refused" not in fix(repo, "move-collider")
    assert ("Added" in robot.read_text(), repo.run().code) == (False, 0)


def test_a_shape_that_a_variant_adds_gets_its_collider_in_the_variant(repo):
    repo.ini(rules="colliders", engine="newton")
    pads = variant_set("pad", on=mesh("Pad"), off="")
    group = prim("G", mesh(), pads, apis=[COLLISION], meta=selecting(pad="on"))
    robot = repo.write("robot.usda", layer(body("Robot", group)))
    fix(repo, "move-collider")
    assert (robot.read_text().count('"Pad"'), repo.run().code) == (1, 0)
