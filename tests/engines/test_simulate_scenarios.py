"""The scenarios on sound and broken stages, in the real engines."""

import http.server
import threading

import pytest
from simulated_stages import NEWTON_RELEASE, arm, box, failed, hinge

both = pytest.mark.parametrize("engine", ["physx", "newton"])
GAINS = {"stiffness": 5, "damping": 0.3}
WELD = """def PhysicsFixedJoint "Weld" {
    rel physics:body0 = </Robot/Base>
    rel physics:body1 = </Robot/Post>
    point3f physics:localPos0 = (0.3, 0, 0.05)
}"""


def with_follower(coefficient, limits=(-30, 30)):
    mimic = f"rel newton:mimicJoint = </Robot/Hinge>\nfloat newton:mimicCoef1 = {coefficient}"
    follower = hinge("Follow", "Thumb", schemas=["NewtonMimicAPI"], limits=limits, extra=mimic)
    return arm(drive=GAINS, extra=box("Thumb", mass=0.1, shape_at=(-0.3, 0, 0)) + follower)


@both
def test_a_sound_robot_passes_all_six(simulate, engine):
    assert list(simulate(engine, with_follower(-1)).values()) == ["pass"] * 6


@both
@pytest.mark.parametrize(
    ("weld", "fails"),
    [
        ("rel physics:body0 = </Robot/Base>", True),
        ("", True),  # to the world, as the base is
        ("rel physics:body0 = </Clamp>", True),
        ("rel physics:body0 = </Robot/Base>\nfloat physics:breakTorque = 500", False),
    ],
)
def test_a_driven_wheel_that_is_welded_for_good_fails_drives(simulate, engine, weld, fails):
    stuck = f"""def PhysicsFixedJoint "Stuck" {{
        {weld}
        rel physics:body1 = </Robot/Arm>
        bool physics:excludeFromArticulation = true
    }}"""
    clamp = box("Clamp", shape_at=(0, 1, 0), extra="bool physics:kinematicEnabled = true")
    said = simulate(engine, arm(drive=GAINS, limits=("-inf", "inf"), extra=stuck) + clamp)
    assert failed(said) == ["drives"] * fails
    assert ("Fixed joints also hold its two bodies together" in said["drives"]) == fails


def pivot(parent, child, x, z=0, *, drive=None, limits=("-inf", "inf"), extra=""):
    """A hinge between any two links of `arm`."""
    frames = "".join(f"point3f physics:localPos{end} = ({x}, 0, {z})\n" for end in "01")
    joint = hinge(parent + child, child, drive=drive, limits=limits, extra=frames + extra)
    return joint.replace("body0 = </Robot/Base>", f"body0 = </Robot/{parent}>")


CLOSES = "bool physics:excludeFromArticulation = true"
TIP_WELD = f"""def PhysicsFixedJoint "Weld" {{
    rel physics:body0 = </Robot/Base>
    rel physics:body1 = </Robot/Tip>
    {CLOSES}
}}"""
LATCH = TIP_WELD.replace(CLOSES, f"{CLOSES}\nfloat physics:breakTorque = 500")
TRIANGLE = pivot("Arm", "Tip", 0.6, 0.4) + pivot("Base", "Tip", 1.2, extra=CLOSES)
FOUR_BARS = (
    box("Rocker", shape_at=(1.2, 0, 0.2))
    + pivot("Arm", "Tip", 0, 0.3)
    + pivot("Tip", "Rocker", 1.2, 0.5)
    + pivot("Base", "Rocker", 1.2, extra=CLOSES)
)


@both
@pytest.mark.parametrize(
    ("loop", "drive", "verdict"),
    [
        (pivot("Arm", "Tip", 0.6, drive=GAINS) + TIP_WELD, GAINS, "closed loop that leaves it no"),
        (TRIANGLE, GAINS, "closed loop that leaves it no"),
        (pivot("Arm", "Tip", 0.6, drive=GAINS) + LATCH, GAINS, "skip"),
        (pivot("Arm", "Tip", 0) + TIP_WELD, GAINS, "skip"),  # two hinges in line, as on a door
        (FOUR_BARS, GAINS, "skip"),
        (FOUR_BARS, {"stiffness": 1e-4}, "pass"),  # too weak to show that it can turn
    ],
    ids=["welded tip", "triangle", "latch", "door", "four bars", "four bars, weak"],
)
def test_a_drive_without_limits_fails_range_in_a_locked_loop(
    simulate, engine, loop, drive, verdict
):
    tip = box("Tip", shape_at=(0.9, 0, 0))
    said = simulate(engine, arm(drive=drive, limits=("-inf", "inf"), extra=tip + loop))
    assert verdict in said["range"]
    assert failed(said) == ([] if verdict in ("pass", "skip") else ["range"])


@both
def test_a_limited_damper_fails_range_in_a_locked_loop_that_has_a_motor(simulate, engine):
    damper = pivot("Arm", "Tip", 0.6, 0.4, drive={"damping": 1}, limits=(-30, 30))
    loop = box("Tip", shape_at=(0.9, 0, 0)) + damper + pivot("Base", "Tip", 1.2, extra=CLOSES)
    said = simulate(engine, arm(drive=GAINS, limits=("-inf", "inf"), extra=loop))
    assert "</Robot/ArmTip>" in said["range"]
    assert "range" in failed(said)


@both
def test_a_light_crank_moves_a_heavy_load_unless_the_loop_gives(simulate, engine):
    load = (
        box("Tip", shape_at=(0.9, 0, 0))
        + box("Door", mass=20_000, shape_at=(1.2, 0, 0.5))
        + pivot("Arm", "Tip", 0, 0.3)
        + pivot("Base", "Door", 1.2)
        + pivot("Tip", "Door", 1.2, 0.3, extra=CLOSES)
    )
    said = simulate(engine, arm(drive={"stiffness": 1e-4}, limits=("-inf", "inf"), extra=load))
    assert said["range"] == "pass" if engine == "physx" else "moves only" in said["range"]


@both
def test_a_damped_rocker_at_its_dead_centre_is_no_locked_motor(simulate, engine):
    rocker = pivot("Base", "Rocker", 1.2, 0.3, drive={"damping": 1e-3})
    links = box("Tip", shape_at=(0.9, 0, 0)) + box("Rocker", shape_at=(1.2, 0, 0.2))
    in_line = pivot("Arm", "Tip", 0.02) + pivot("Tip", "Rocker", 1.2, extra=CLOSES)
    text = arm(drive=GAINS, limits=("-inf", "inf"), extra=links + rocker + in_line)
    assert "range" not in failed(simulate(engine, text))


@both
def test_a_nested_body_drifts_without_a_joint_and_stays_with_one(simulate, engine):
    lidar = box("Lidar", at=(0.3, 0, 1))
    said = simulate(engine, box("Chassis", extra=lidar))
    assert failed(said) == ["gravity"]
    assert said["gravity"].startswith("</Chassis/Lidar> moves 1")
    assert " m away from </Chassis> within 0.5 s" in said["gravity"]
    mount = """def PhysicsFixedJoint "Mount" {
        rel physics:body0 = </Rover/Chassis>
        rel physics:body1 = </Rover/Chassis/Lidar>
        point3f physics:localPos0 = (0.3, 0, 1)
    }"""
    root = 'def Xform "Rover" (prepend apiSchemas = ["PhysicsArticulationRootAPI"])'
    assert failed(simulate(engine, f"{root} {{{box('Chassis', extra=lidar)}{mount}\n}}")) == []


@both
def test_a_collider_that_the_engine_ignores_fails_gravity(simulate, engine):
    said = simulate(engine, box("Crate", shape="Capsule_1"))
    assert failed(said) == ["gravity"]
    assert "makes no shape of </Crate/Shape>" in said["gravity"]


@both
def test_overlapping_links_are_named(simulate, project, engine):
    said = simulate(engine, project / "example_project/broken/gripper_fingers_overlap.usda")
    assert failed(said) == ["rest"]
    assert "</Gripper/Left/Collider> and </Gripper/Right/Collider>, by 10 mm" in said["rest"]
    assert "It passes with a collision filter" in said["rest"]
    assert "prepend rel physics:filteredPairs = [</Gripper/Right>]" in said["rest"]


def test_two_robots_in_one_place_are_named_too(simulate):
    free = arm().replace('PhysicsFixedJoint "Anchor"', 'Scope "Anchor"')
    said = simulate("physx", free + 'def "Twin" (references = </Robot>) {}')
    assert "</Robot/Base/Shape> and </Twin/Base/Shape>" in said["rest"]


def test_a_stiff_drive_blows_up_in_newton_below_the_rate_that_is_advised(simulate):
    stage = arm(drive={"stiffness": 1000}, limits=(-170, 170))
    assert failed(simulate("physx", stage)) == []
    said = simulate("newton", stage)["gravity"]
    assert "</Robot/Hinge> is too stiff for 240 steps a second" in said
    assert "it needs at least 396" in said
    assert "It passes with 960 steps a second" in said
    assert simulate("newton", stage, rate=420)["gravity"] == "pass"


def test_an_armature_is_named_where_it_is_the_only_cure(simulate):
    light = arm(drive={"stiffness": 20}).replace("physics:mass = 1", "physics:mass = 0.0001")
    assert "float newton:armature = 0.01" in simulate("newton", light)["rest"]


def test_a_cure_is_named_though_it_brings_another_fault_to_light(simulate):
    stage = arm(drive={"stiffness": 1000}, limits=(-170, 170), extra=box("Tool", at=(0, 1, 0)))
    said = simulate("newton", stage)["gravity"]
    assert "With 960 steps a second, it fails only because </Robot/Tool> moves" in said


@both
def test_a_hinge_to_the_world_is_frozen_where_one_on_a_fixed_base_moves(simulate, engine):
    stage = box("Arm", shape_at=(0.3, 0, 0)) + hinge("Hinge", "Arm", drive=GAINS)
    stage = stage.replace("rel physics:body0 = </Robot/Base>", "")
    stage = f'def "Robot" (apiSchemas = ["PhysicsArticulationRootAPI"]) {{{stage}}}'
    assert "Add a base link that is fixed to the world" in simulate(engine, stage)["drives"]
    assert simulate(engine, arm(drive=GAINS))["drives"] == "pass"


@both
def test_a_refusal_or_an_error_fails_load_and_ends_there(simulate, engine):
    weld = 'def PhysicsFixedJoint "Weld" {\nrel physics:body0 = </Robot/Base>\n'
    said = simulate(engine, arm(extra=weld + "rel physics:body1 = </Robot/Arm>\n}"))
    assert list(said) == failed(said) == ["load"]
    assert ("closed articulation" if engine == "physx" else "ValueError") in said["load"]


def test_a_body_that_physx_leaves_out_in_silence_fails_load(simulate):
    said = simulate("physx", box("Crate", extra="rel physics:simulationOwner = </Nowhere>"))
    assert said["load"].startswith("the body </Crate> is left out")


@both
def test_a_drive_on_a_spherical_joint_is_ignored(simulate, engine):
    stage = arm(drive=GAINS).replace("Revolute", "Spherical").replace(":angular", ":rotY")
    said = simulate(engine, stage)
    assert failed(said) == ["drives"]
    assert "rotY of </Robot/Hinge> moves it only 0 degrees of the 10 degrees" in said["drives"]


def test_a_drive_without_force_fails_drives_and_a_limp_one_fails_range(simulate):
    said = simulate("physx", arm(drive={**GAINS, "maxForce": 0}))
    assert "its maxForce is not above 0" in said["drives"]
    said = simulate("physx", arm(drive={**GAINS, "maxForce": 1e-6}))
    assert said["drives"].startswith("skip: each drive is too weak")
    assert "maxForce, it may give only 1e-06 N m" in said["range"]


@both
def test_a_force_limit_of_0_without_gains_is_harmless_where_it_is_accepted(simulate, engine):
    is_refused = engine == "newton" and NEWTON_RELEASE < (1, 9)
    assert failed(simulate(engine, arm(drive={"maxForce": 0}))) == ["load"] * is_refused


def test_a_stiff_drive_with_little_force_is_sound(simulate):
    assert (
        failed(simulate("newton", arm(drive={"stiffness": 400, "damping": 80, "maxForce": 12})))
        == []
    )


@both
def test_a_free_arm_that_is_too_weak_for_its_weight_fails_hold(simulate, engine):
    stage = arm(drive={**GAINS, "maxForce": 1}).replace('PhysicsFixedJoint "Anchor"', 'Scope "A"')
    said = simulate(engine, stage)
    assert failed(said) == ["hold"]
    assert "Gravity loads it with 2.94 N m. Its drive may give only 1 N m" in said["hold"]


@both
@pytest.mark.parametrize(("by_group", "by_scene"), [(1, 0), (0, 1)])
def test_a_body_that_collides_only_with_its_own_group_stands_on_the_floor(
    simulate, engine, by_group, by_scene
):
    group = f"""
    def PhysicsCollisionGroup "Own" (prepend apiSchemas = ["CollectionAPI:colliders"]) {{
        rel collection:colliders:includes = </Crate>
        rel physics:filteredGroups = </Own>
        bool physics:invertFilteredGroups = {by_group}
    }}
    def PhysicsScene "Scene" (prepend apiSchemas = ["PhysxSceneAPI"]) {{
        bool physxScene:invertCollisionGroupFilter = {by_scene}
    }}"""
    assert failed(simulate(engine, box("Crate") + group)) == []


def test_bodies_that_start_asleep_do_not_hide_an_overlap(simulate):
    asleep = "bool physics:startsAsleep = true"
    stage = box("A", extra=asleep) + box("B", at=(0.02, 0, 0), extra=asleep)
    assert "rest" in failed(simulate("physx", stage))


def test_a_capsule_of_no_height_is_a_ball_in_physx_and_too_long_in_newton(simulate):
    stage = arm().replace("def Cube", "def Capsule").replace("size = 0.1", "height = 0")
    assert failed(simulate("physx", stage)) == []
    assert "</Robot/Arm/Shape> reaches 0.5 m further" in simulate("newton", stage)["gravity"]


@both
def test_a_disabled_body_fails_if_the_engine_lets_it_fall(simulate, run_stage, engine):
    stage = box("Post", at=(1, 0, 1), extra="bool physics:rigidBodyEnabled = false")
    falls = "/Post" in run_stage(engine, stage, seconds=0).poses  # it does up to Newton 1.8
    assert failed(simulate(engine, stage)) == ["gravity"] * falls


@both
def test_an_upright_arm_on_a_generic_joint_is_bent_to_see_if_it_holds(simulate, engine):
    locked = "transX", "transY", "transZ", "rotX", "rotZ"
    limits = [f"float limit:{axis}:physics:low = 1" for axis in locked]
    limits += [f"float limit:{axis}:physics:high = -1" for axis in locked]
    limits += ["float limit:rotY:physics:low = -120", "float limit:rotY:physics:high = 120"]
    schemas = [f"PhysicsLimitAPI:{axis}" for axis in (*locked, "rotY")]
    for force, failures in (1, ["hold"]), (20, []):
        stage = arm(drive={**GAINS, "maxForce": force}, schemas=schemas, on_hinge="\n".join(limits))
        stage = stage.replace("Revolute", "").replace(":angular", ":rotY")
        assert failed(simulate(engine, stage.replace("(0.3, 0, 0)", "(0, 0, 0.3)"))) == failures


def test_a_drive_that_is_blocked_one_way_passes_the_other_way(simulate):
    def stop(name, height):
        return f"""def Cube "{name}" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
            double size = 0.1
            double3 xformOp:translate = (0.3, 0, {height})
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }}
        """

    assert simulate("physx", arm(drive=GAINS) + stop("Below", -0.101))["drives"] == "pass"
    said = simulate("physx", arm(drive=GAINS) + stop("Below", -0.101) + stop("Above", 0.101))
    assert failed(said) == ["drives"]
    assert "</Below> touches </Robot/Arm/Shape>" in said["drives"]


def test_a_follower_that_the_engine_does_not_tie_fails(simulate):
    ignored = with_follower(1).replace("NewtonMimicAPI", "PhysxMimicJointAPI:transX")
    ignored = ignored.replace("newton:mimicJoint", "physxMimicJoint:transX:referenceJoint")
    said = simulate("physx", ignored)
    assert "the follower </Robot/Follow> moves 0 degrees" in said["drives"]


@both
def test_a_start_outside_the_limits_hides_no_overlap_but_that_of_its_own_links(simulate, engine):
    post = box("Post", at=(0.3, 0, 0.05)) + WELD  # the arm lies in it, 20 degrees from its limit
    stage = arm(drive=GAINS, limits=(20, 170), extra=post)
    assert simulate(engine, stage)["rest"] == "pass"
    said = simulate(engine, stage + box("A", at=(0, 2, 0)) + box("B", at=(0.02, 2, 0)))
    assert "</A/Shape> and </B/Shape>" in said["rest"]


@both
def test_a_robot_may_start_from_a_joint_state_and_in_motion(simulate, engine):
    state = "float state:angular:physics:position = 25\nfloat state:angular:physics:velocity = 50"
    stage = arm(drive=GAINS, schemas=["PhysicsJointStateAPI:angular"], on_hinge=state)
    thrown = box("Ball", at=(0, 2, 0), extra="vector3f physics:velocity = (0, 3, 0)")
    assert list(simulate(engine, stage + thrown).values()) == ["pass"] * 6


def test_units_and_a_newton_scene_make_no_difference_to_physx(simulate):
    header = '#usda 1.0\n(\nmetersPerUnit = 0.01\nupAxis = "Y"\n)\n'
    scene = 'def PhysicsScene "Scene" (prepend apiSchemas = ["NewtonSceneAPI"]) {}'
    assert failed(simulate("physx", header + scene + box("Crate", size=10))) == []
    loose = box("Chassis", size=10, extra=box("Lidar", at=(30, 50, 0), size=10))
    assert "moves 0.5" in simulate("physx", header + scene + loose)["gravity"]


@both
def test_nothing_with_a_url_is_fetched(simulate, engine):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        sky = f'def DomeLight "Sky" {{\nasset inputs:texture:file = @{url}/sky.hdr@\n}}'
        for remote in (sky, f'def "Table" (references = @{url}/table.usd@) {{}}'):
            assert failed(simulate(engine, box("Crate") + remote)) == []
        server.shutdown()
    assert requests == []


def test_a_limp_drive_that_lies_on_its_stop_does_not_hold(simulate):
    limp = arm(drive={"stiffness": 0.05, "damping": 0.01, "maxForce": 50}, limits=(-10, 10))
    assert "falls 10 degrees to its limit" in simulate("physx", limp)["hold"]


def test_hold_names_the_force_limit_that_binds(simulate):
    limit = "double mjc:actuatorfrcrange:min = -1\ndouble mjc:actuatorfrcrange:max = 1"
    stage = arm(drive=GAINS | {"maxForce": 50}, schemas=["MjcJointAPI"], on_hinge=limit)
    assert "raise its mjc:actuatorfrcrange to 5.89" in simulate("newton", stage)["hold"]
    raised = stage.replace(limit, limit.replace("1", "5.89"))
    assert simulate("newton", raised)["hold"] == "pass"


def test_a_wheel_that_friction_freezes_is_not_passed(simulate):
    wheel = {"drive": {"damping": 1}, "limits": ("-inf", "inf"), "schemas": ["NewtonJointAPI"]}
    said = simulate("physx", arm(**wheel, on_hinge="float newton:friction = 1e6"))
    assert said["range"].startswith("skip: the drive of </Robot/Hinge> does not move it")


def test_a_speed_limit_in_radians_gets_no_more_time(simulate):
    stage = arm(
        drive=GAINS, schemas=["NewtonJointAPI"], on_hinge="float newton:velocityLimit = 3.14"
    )
    assert "Was that meant in radians?" in simulate("physx", stage)["drives"]


def test_a_disabled_link_is_named_as_what_freezes_its_joint(simulate):
    stage = arm(drive=GAINS)
    stage += 'def "Off" (references = </Robot>) {\nover "Arm" {\n'
    stage += "bool physics:rigidBodyEnabled = false\n}\n}"
    said = simulate("physx", stage.replace('def Xform "Robot"', 'class Xform "Robot"'))
    assert "Its body </Off/Arm> is disabled" in said["drives"]


def test_hold_is_run_though_another_scene_has_no_gravity(simulate):
    scenes = (
        'def PhysicsScene "A" {\nfloat physics:gravityMagnitude = 0\n}\ndef PhysicsScene "B" {}'
    )
    stage = arm(drive=GAINS | {"maxForce": 1})
    for start in ("float physics:mass", "double size"):
        stage = stage.replace(start, f"rel physics:simulationOwner = </B>\n{start}")
    assert failed(simulate("physx", scenes + stage)) == ["hold"]


def test_newton_puts_a_moved_robot_back_at_its_anchors_frame(simulate):
    def placed(frame):
        robot = arm(drive=GAINS).replace('def Xform "Robot"', 'class Xform "Robot"')
        return f"""{robot}
def "Placed" (references = </Robot>) {{
    double3 xformOp:translate = (2, 0, 1)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    over "Anchor" {{
        point3f physics:localPos0 = {frame}
    }}
}}"""

    said = simulate("newton", placed((0, 0, 1)))["gravity"]
    assert "holds its body 2 m from where the file puts it" in said
    assert failed(simulate("newton", placed((2, 0, 1)))) == []
