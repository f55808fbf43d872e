"""Drives, tendons, loops and each engine's masses; and that a failure's cure is one."""

import copy
import re

import pytest
from pxr import Sdf, Usd
from small_arm import BALL, SLIDER, arm, follower, generic, hand, hinge, link, mesh, shape, tie

from pytest_usdphysics import check

from random_robots import as_urdf, as_usd, random_parts
from stages import prim

INERTIAL = '<inertial pos="0 0 0" mass="2" diaginertia="1 1 1"/>'
SERVO = '<actuator><position name="servo" joint="Hinge" kp="100"/></actuator>'
TENDON = """<tendon><fixed name="both"><joint joint="Hinge" coef="1"/><joint joint="Wrist" coef="1"/>
</fixed></tendon><actuator><motor tendon="both"/></actuator>"""
USD_TENDON = prim("Both", "rel mjc:path = [</Robot/Hinge>, </Robot/Wrist>]", kind="MjcTendon")


def mjcf(top="", joint='axis="0 1 0" range="-30 30"', has_hand=False, inertial=INERTIAL):
    """The twin of `arm`."""
    wrist = '<joint name="Wrist" axis="0 1 0" range="-30 30"/>'
    second = f'<body name="Hand">{wrist}{INERTIAL}</body>' * has_hand
    moving = f'<body name="Arm"><joint name="Hinge" {joint}/>{inertial}</body>{second}'
    base = f'<body name="Base">{INERTIAL}{moving}</body>'
    return f"<mujoco><worldbody>{base}</worldbody>{top}</mujoco>"


def actuator(target):
    return prim("Motor", f"rel mjc:target = </Robot/{target}>", kind="MjcActuator")


@pytest.fixture
def failures(repo):
    def failures(source, usd, **settings):
        repo.write("robot.xml", source)
        if usd:
            repo.write("robot.usda", usd)
        results = check("robot.usda", rules="source", source="robot.xml", **settings)
        assert len(results) > 3
        return {r.prim.rpartition("/")[2]: r.message for r in results if r.outcome != "pass"}

    return failures


def kinds(found):
    return {name: re.findall(r"differs in (\w+)", message) for name, message in found.items()}


@pytest.mark.parametrize(
    ("source", "usd", "engine", "failing"),
    [
        (mjcf(), arm(), None, []),
        (mjcf(), arm(joint=hinge(drive="stiffness = 1000")), None, ["Hinge"]),
        (mjcf(joint='axis="0 1 0" range="-30 30" stiffness="57.3"'), arm(joint=hinge(drive="stiffness = 1")), None, []),
        (mjcf(SERVO), arm(), None, ["Hinge"]),
        (mjcf(SERVO), arm(joint=hinge(drive="stiffness = 1")), "physx", []),
        (mjcf(SERVO), arm(joint=hinge(drive="stiffness = 1; maxForce = 0")), None, ["Hinge"]),
        (mjcf(SERVO), arm(actuator("Hinge")), None, []),
        (mjcf(SERVO), arm(actuator("Hinge")), "newton", []),
        (mjcf(SERVO), arm(actuator("Hinge")), "physx", ["Hinge"]),
        (mjcf(TENDON, has_hand=True), arm(hand(), USD_TENDON), None, ["Hinge", "Wrist"]),
        (mjcf(TENDON, has_hand=True), arm(hand(), USD_TENDON, actuator("Both")), None, []),
        (mjcf(TENDON, has_hand=True), arm(follower(), joint=hinge(drive="stiffness = 1")), None, []),
    ],
    ids=range(12),
)  # fmt: skip
def test_a_joint_is_driven_where_the_mjcf_drives_it(failures, source, usd, engine, failing):
    assert kinds(failures(source, usd, engine=engine)) == {name: ["drive"] for name in failing}


def fingers(*drives):
    """Four joints in two tendons, each with a motor, and their USD with these on the joints."""
    bodies = [
        f'<body name="L{n}"><joint name="J{n}" axis="0 1 0"/>{INERTIAL}</body>' for n in range(4)
    ]
    joints = [f'<joint joint="J{n}" coef="1"/>' for n in range(4)]
    tendons = [f'<fixed name="T{n}">{joints[n]}{joints[n + 1]}</fixed>' for n in (0, 2)]
    motors = '<actuator><motor tendon="T0"/><motor tendon="T2"/></actuator>'
    world = f'<worldbody><body name="Base">{INERTIAL}{"".join(bodies)}</body></worldbody>'
    links = [
        link(f"L{n}") + "\n" + tie(f"J{n}", f"Base L{n}", **each) for n, each in enumerate(drives)
    ]
    return f"<mujoco>{world}<tendon>{''.join(tendons)}</tendon>{motors}</mujoco>", links


def test_one_tendons_actuator_does_not_stand_in_for_anothers(failures):
    source, links = fingers({}, {}, {}, {})
    paths = {n: f"rel mjc:path = [</Robot/J{n}>, </Robot/J{n + 1}>]" for n in (0, 2)}
    tendons = [prim(f"T{n}", path, kind="MjcTendon") for n, path in paths.items()]
    usd = arm(*links, *tendons, actuator("T0"), moving="", joint="")
    assert kinds(failures(source, usd)) == {"J2": ["drive"], "J3": ["drive"]}


def test_a_drive_moves_only_the_joints_of_its_own_physx_tendon(failures):
    first, second = ({"apis": [f"PhysxTendonAxisAPI:{name}"]} for name in "ab")
    source, links = fingers(first | {"drive": "stiffness = 1"}, first, second, second)
    assert list(failures(source, arm(*links, moving="", joint=""))) == ["J2", "J3"]


def test_a_mimic_stands_in_for_no_tendon_that_lacks_its_leader(failures):
    driven = {"drive": "stiffness = 1"}
    follows = {"values": "rel newton:mimicJoint = </Robot/J0>", "apis": ["NewtonMimicAPI"]}
    source, links = fingers(driven, follows, driven, follows)
    assert kinds(failures(source, arm(*links, moving="", joint=""))) == {"J3": ["mimic"]}


def test_an_actuator_on_a_site_excuses_only_the_joints_that_carry_it(failures):
    source = mjcf(
        '<actuator><motor site="s"/></actuator>',
        has_hand=True,
        inertial=f'{INERTIAL}<site name="s"/>',
    )
    stiff = {"drive": "stiffness = 1"}
    assert kinds(failures(source, arm(hand(**stiff), joint=hinge(**stiff)))) == {"Wrist": ["drive"]}


def test_a_mimic_may_run_either_way_but_needs_a_tie_in_the_mjcf(failures):
    tied = '<equality><joint joint1="Hinge" joint2="Wrist" polycoef="0 {}"/></equality>'
    usd = arm(follower(more="newton:mimicCoef1 = 2"))
    assert failures(mjcf(tied.format(0.5), has_hand=True), usd) == {}
    assert ["mimic"] in kinds(failures(mjcf(tied.format(2), has_hand=True), usd)).values()
    assert kinds(failures(mjcf(has_hand=True), usd)) == {"Wrist": ["mimic"]}


@pytest.mark.parametrize(
    ("factor", "right", "wrong"), [(0.1, "newton", "physx"), (0.001745, "physx", "newton")]
)
def test_a_slider_that_follows_a_hinge_suits_one_engine(failures, factor, right, wrong):
    tied = '<equality><joint joint1="Wrist" joint2="Hinge" polycoef="0 0.1"/></equality>'
    source = mjcf(tied, has_hand=True).replace(
        '"Wrist" axis="0 1 0"', '"Wrist" type="slide" axis="1 0 0"'
    )
    values = f"rel newton:mimicJoint = </Robot/Hinge>; newton:mimicCoef1 = {factor}"
    usd = arm(
        hand(f"lowerLimit = -30; upperLimit = 30; {values}", apis=["NewtonMimicAPI"], kind=SLIDER)
    )
    assert failures(source, usd) == failures(source, usd, engine=right) == {}
    found = failures(source, usd, engine=wrong)
    assert "No value suits both" in found["Wrist"]
    paste(found)
    assert failures(source, None, engine=wrong) == {}


def test_the_values_of_a_ball_joint(failures):
    source = mjcf(joint='type="ball" range="0 40" damping="0.5"')
    values = "coneAngle0Limit = 40; coneAngle1Limit = 40; double mjc:damping = "
    assert failures(source, arm(joint=hinge(f"{values}0.5", kind=BALL))) == {}
    wrong = arm(joint=hinge(f"{values}5".replace("40", "60"), kind=BALL))
    assert kinds(failures(source, wrong)) == {"Hinge": ["limits", "damping"]}
    oval = failures(source, arm(joint=hinge(f"{values}0.5".replace("40", "10", 1), kind=BALL)))
    assert "a cone of 10 degrees by 40 degrees in the USD" in oval["Hinge"]
    paste(oval)
    assert failures(source, None) == {}


def urdf(joint, kind="continuous", inertial='<mass value="2"/>'):
    """The twin of `arm`."""
    links = f'<link name="Base"><inertial><mass value="2"/></inertial></link><link name="Arm"><inertial>{inertial}</inertial></link>'
    return f'<robot>{links}<joint name="Hinge" type="{kind}"><parent link="Base"/><child link="Arm"/>{joint}</joint></robot>'


@pytest.mark.parametrize(
    ("free", "expected"),
    [("transX transY rotZ", []), ("transX transZ rotY", [["axis"]]), ("transX rotZ", [["type"]])],
)
def test_a_planar_joint_has_its_plane(failures, free, expected):
    usd = arm(joint=generic(**dict.fromkeys(free.split())))
    assert list(kinds(failures(urdf('<axis xyz="0 0 -1"/>', "planar"), usd)).values()) == expected


def test_a_huge_bound_is_none_in_any_format(failures):
    limit = '<axis xyz="0 1 0"/><limit lower="-1e16" upper="1e16" effort="1e30" velocity="1e30"/>'
    assert failures(urdf(limit, "revolute"), arm(joint=hinge(""))) == {}


def test_bodies_without_names_are_found_by_their_place(failures):
    source = re.sub(r'name="\w+"', "", mjcf())
    assert failures(source, arm()) == {}
    assert kinds(failures(source.replace("-30", "-20"), arm())) == {"Hinge": ["limits"]}


def test_two_unnamed_pins_between_the_same_links(failures):
    connects = "".join(f'<connect body1="Arm" body2="Hand" anchor="{x} 0 0"/>' for x in (1, 2))
    places = [f"point3f localPos0 = ({x}, 0, 0); point3f localPos1 = ({x}, 0, 0)" for x in (1, 2)]
    pins = [
        tie(f"Pin{n}", "Arm Hand", f"{at}; bool excludeFromArticulation = 1", kind=BALL)
        for n, at in enumerate(places)
    ]
    assert (
        failures(mjcf(f"<equality>{connects}</equality>", has_hand=True), arm(hand(), *pins)) == {}
    )


@pytest.mark.parametrize("ends", ["Arm Hand", "Hand Arm"])
@pytest.mark.parametrize(("x", "expected"), [(0.2, {}), (0.3, {"Pin": ["anchor"]})])
def test_a_loop_may_be_closed_either_way(failures, ends, x, expected):
    loop = '<equality><connect name="Pin" body1="Arm" body2="Hand" anchor="0.2 0 0"/></equality>'
    at = "; ".join(f"point3f localPos{end} = ({x}, 0, 0)" for end in (0, 1))
    pin = tie("Pin", ends, f"{at}; bool excludeFromArticulation = 1", kind=BALL)
    assert kinds(failures(mjcf(loop, has_hand=True), arm(hand(), pin))) == expected


@pytest.mark.parametrize(("density", "expected"), [(2000, {}), (3000, {"Arm": ["mass"]})])
def test_a_mass_from_geoms_is_compared(failures, density, expected):
    box = f'<geom type="box" size="0.05 0.05 0.05" density="{density}"/>'
    assert kinds(failures(mjcf(inertial=box), arm())) == expected


@pytest.mark.parametrize(
    ("mass", "passes_in"), [(1, {"newton", None}), (2.72, {"physx", None}), (5, set())]
)
def test_a_mass_from_a_mesh_is_that_of_each_engine_named(failures, mass, passes_in):
    """Newton weighs the cube of 1 kg, and PhysX the sphere around it."""
    usd = arm(moving=link("Arm", mesh("boundingSphere"), values=""))
    source = mjcf(inertial=INERTIAL.replace('"2"', f'"{mass}"'))
    for engine in ("physx", "newton", "both", None):
        assert list(failures(source, usd, engine=engine)) == ["Arm"] * (engine not in passes_in)


def test_a_mesh_that_physx_cooks_has_no_wider_tolerance(failures):
    usd = arm(moving=link("Arm", mesh("convexDecomposition"), values=""))
    assert list(failures(mjcf(inertial=INERTIAL.replace('"2"', '"1.2"')), usd)) == ["Arm"]


@pytest.mark.parametrize(("moment", "passes_in"), [(1, {"newton", None}), (2, set())])
def test_an_inertia_that_only_newton_is_given(failures, moment, passes_in):
    values = f"mass = 2; double[] newton:inertia = [{moment}, 1, 1, 0, 0, 0]"
    usd = arm(moving=link("Arm", shape(), values=values, apis=["PhysicsMassAPI", "NewtonMassAPI"]))
    for engine in ("physx", "newton", None):
        assert list(failures(mjcf(), usd, engine=engine)) == ["Arm"] * (engine not in passes_in)


def paste(found):
    """Write on each prim what its failure says."""
    stage = Usd.Stage.Open("robot.usda")
    stage.Reload()
    for name, message in found.items():
        lines = re.findall(r"(?m)^ +((?:float|double|point3f|quatf|rel)\S* \S+ = .*)$", message)
        layer, path = Sdf.Layer.CreateAnonymous(".usda"), Sdf.Path(f"/Robot/{name}")
        layer.ImportFromString("#usda 1.0\n" + prim("Robot", prim(name, *lines)))
        for each in layer.GetPrimAtPath(path).properties:
            Sdf.CopySpec(layer, each.path, stage.GetRootLayer(), each.path)
        for schema in re.findall(r"with\s+(\S+)\s+in\s+its\s+apiSchemas", message):
            stage.GetPrimAtPath(path).AddAppliedSchema(schema)
    stage.Save()


@pytest.mark.parametrize("changes", [(), ("reframe", "rescale", "swap")])
def test_the_lines_that_a_failure_gives_mend_it(failures, changes):
    parts = random_parts(0)
    wrong = copy.deepcopy(parts)
    wrong[1].mass, wrong[2].inertia, wrong[3].centre = 9, 2 * parts[2].inertia, -parts[3].centre
    for part in wrong:
        part.limits, part.effort, part.mimic = (0, 0.1), 1, None
    usd = re.sub(r"float newton:.*", "", as_usd(wrong, *changes))
    found = failures(as_urdf(parts), usd)
    assert {kind for each in kinds(found).values() for kind in each} == {
        *("mass", "centre", "inertia", "limits", "effort", "velocity", "damping", "mimic")
    }
    paste(found)
    assert failures(as_urdf(parts), None) == {}


@pytest.mark.parametrize("changes", [(), ("reframe", "bend", "swap")])
def test_the_lines_that_reverse_an_axis(failures, changes):
    parts = random_parts(0)
    source = as_urdf(parts)
    parts[1].axis = -parts[1].axis
    found = failures(source, as_usd(parts, *changes))
    assert kinds(found) == {"link_1_joint": ["axis"]}
    paste(found)
    assert failures(source, None) == {}


def test_a_value_that_the_usd_lacks_comes_with_its_schema(failures):
    source = mjcf(joint='axis="0 1 0" range="-30 30" actuatorfrcrange="-50 50"')
    found = failures(source, arm())
    assert "float drive:angular:physics:maxForce = 50" in found["Hinge"]
    assert "convert" not in found["Hinge"].lower()
    paste(found)
    assert failures(source, None) == {}
