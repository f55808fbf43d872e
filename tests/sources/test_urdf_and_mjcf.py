"""What `read_robots` makes of URDF and MJCF."""

# ruff: noqa: E501 - its tables have one case to a line

import math
import re

import pytest

from pytest_usdphysics import read_robots

GEOM = '<geom size="0.1" pos="0.3 0 0"/>'
HINGE = '<joint name="Hinge" axis="0 1 0"/>'
CUBE = "".join(f"v {x} {y} {z}\n" for x in (0, 0.1) for y in (0, 0.2) for z in (0, 0.3)) + (
    "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
)
ORIGIN = '<origin quat_xyzw="0 0 1 1"/>'  # a quarter turn about Z


def mjcf(inside=HINGE + GEOM, top=""):
    arm = f'<body name="Arm">\n{inside}</body>'
    return f'<mujoco>{top}\n<worldbody><body name="Base">{GEOM}\n{arm}</body></worldbody></mujoco>'


def urdf(in_joint="", in_link="", top="", version="1.0"):
    inertial = '<inertial><mass value="1"/></inertial>'
    return f"""<robot version="{version}">{top}<link name="Base"/>
<link name="Arm">{inertial}{in_link}</link><joint name="Hinge" type="continuous">
<parent link="Base"/><child link="Arm"/>{in_joint}</joint></robot>"""


@pytest.fixture
def read(repo):
    def read(text, name="robot.xml"):
        (robot,) = read_robots(repo.write(name, text))
        return robot

    return read


def test_urdf_has_quaternions_from_version_1_1(read):
    assert read(urdf(ORIGIN, version="1.1")).joints[0].axis == pytest.approx((0, 1, 0))
    with pytest.warns(UserWarning, match="robot.xml:3 has a quat_xyzw"):
        assert read(urdf(ORIGIN)).joints[0].axis == (1, 0, 0)


def test_xacro_is_passed_over_where_it_changes_nothing_that_we_read(read):
    top = '<xacro:property name="a" value="1"/><gazebo><xacro:camera/></gazebo>'
    in_link = '<xacro:paint/><collision><geometry><sphere radius="${a}"/></geometry></collision>'
    assert read(urdf(in_link=in_link, top=top)).mass == 1


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (urdf(in_link='<collision><origin rpy="0 1.5707963 0"/><geometry><cylinder radius="1" length="3"/></geometry></collision>'), (3, 2, 2)),
        (urdf(in_link='<collision><geometry><box size="1 2 3"/></geometry></collision><collision><geometry><mesh/></geometry></collision>'), [math.nan] * 3),
        (mjcf(HINGE + '<geom type="capsule" size="0.1" fromto="0 0 0 1 1 0"/>'), (1.2, 1.2, 0.2)),
        (mjcf(HINGE + '<geom type="mesh" mesh="m"/>', '<asset><mesh file="m.obj"/></asset>'), (0.1, 0.2, 0.3)),
    ],
    ids=["cylinder", "urdf mesh", "capsule", "mjcf mesh"],
)  # fmt: skip
def test_the_size_of_a_link(repo, read, text, size):
    repo.write("m.obj", CUBE)
    assert read(text).links[1].size == pytest.approx(size, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        (mjcf('<joint type="ball" damping="0.5"/>' + GEOM), "damping", 0.5),
        (mjcf('<joint axis="0 1 0" springdamper="0.1 1"/>' + GEOM), "stiffness", 39.3746),
        (mjcf(top='<actuator><motor joint="Hinge" gear="10" armature="0.001"/></actuator>'), "armature", 0.1),
        (mjcf(top='<actuator><motor joint="Hinge" gear="10" ctrlrange="-2 2"/></actuator>'), "effort", 20),
        (mjcf(top='<actuator><position joint="Hinge" gear="2" kp="5"/></actuator>'), "stiffness", 20),
        (mjcf(top='<option gravity="0 0 0"/>'), "gravity_torque", 0),
        (mjcf(top='<option><flag gravity="disable"/></option>'), "gravity_torque", 0),
        (mjcf(top='<compiler settotalmass="2"/>'), "gravity_torque", 0.3 * 9.81),
        (mjcf(top="<!-- MuJoCo allows -- here -->"), "limits", (-math.inf, math.inf)),
        (mjcf(top='<size memory="100G"/>'), "name", "Hinge"),
        (mjcf(top='<size njmax="100000" nconmax="100000"/>'), "name", "Hinge"),
    ],
    ids=range(11),
)  # fmt: skip
@pytest.mark.filterwarnings("error")
def test_mjcf_is_read_as_mujoco_reads_it(read, text, name, value):
    expected = value if isinstance(value, str) else pytest.approx(value, rel=1e-4)
    assert getattr(read(text, "robot.mjcf").joints[0], name) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (mjcf('<joint damping="1 2"/>' + GEOM), "damping that is not linear"),
        (mjcf().replace('"Base">', '"Base"><joint type="free" damping="1"/>'), "a free joint with"),
        (mjcf('<joint name="Hinge" range="0 9"/>' + GEOM, '<actuator><muscle joint="Hinge"/></actuator>'), "a muscle"),
        (mjcf(top='<tendon><fixed stiffness="1"><joint joint="Hinge" coef="1"/></fixed></tendon>'), "a tendon with"),
        (mjcf(top='<equality><joint joint1="Hinge"/></equality>'), "has no joint2"),
        (mjcf(top='<option density="1"/>'), "a fluid"),
    ],
    ids=range(6),
)  # fmt: skip
def test_what_usd_cant_express_is_named(read, text, words):
    with pytest.warns(UserWarning, match=words):
        read(text)


def test_replicated_and_attached_bodies_and_no_scenery(repo, read):
    repo.write("hand/m.obj", CUBE)
    hand = '<body name="Palm"><joint name="Wrist"/><geom type="mesh" mesh="m"/></body>'
    asset = '<asset><mesh file="m.obj"/></asset>'
    repo.write("hand/hand.xml", f"<mujoco>{asset}<worldbody>{hand}</worldbody></mujoco>")
    inside = f"""{HINGE}{GEOM}<attach model="hand" body="Palm" prefix="left/"/>
    <replicate count="2"><body name="Lamp"/></replicate>"""
    top = """<asset><model name="hand" file="hand/hand.xml"/><texture type="2d" file="no.png"/>
    </asset><worldbody><body name="Table"/></worldbody>"""
    masses = {link.name: link.mass for link in read(mjcf(inside, top)).links[2:]}
    assert masses == {"left/Palm": pytest.approx(6), "Lamp0": 0, "Lamp1": 0}


@pytest.mark.parametrize("mesh", [None, "version https://git-lfs.github.com/spec/v1\n"])
def test_what_depends_on_a_missing_mesh_is_nan(repo, read, mesh):
    if mesh:
        repo.write("m.obj", mesh)
    top = '<asset><mesh file="m.obj" scale="0.001 0.001 0.001"/></asset>'
    with pytest.warns(UserWarning, match="robot.xml:1 names the mesh m.obj, which is missing"):
        base, arm = read(mjcf(HINGE + '<geom type="mesh" mesh="m" mass="2"/>', top)).links
    assert (base.mass, arm.mass) == (pytest.approx(4.18879), pytest.approx(2))
    assert all(map(math.isnan, (*arm.centre_of_mass, *arm.size)))
    scaled = top + '<compiler settotalmass="5"/>'
    with pytest.warns(UserWarning, match="m.obj"):
        assert math.isnan(read(mjcf(HINGE + '<geom type="mesh" mesh="m"/>', scaled)).links[0].mass)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ('<mujoco>\n<!--\n-->\n<body bogus="1"/></mujoco>', "parts/a.xml:4 is refused by MuJoCo .*bogus"),
        ("<mujoco>\n\n<body><joint/></body></mujoco>", "parts/a.xml:3 .*mass and inertia of moving"),
        ('<mujoco>\n<include file="b.xml"/></mujoco>', "parts/a.xml:2 includes b.xml, which does not"),
        ("<mujoco>\n<!-- Größe --></mujoco>".encode("latin-1"), "parts/a.xml:2 is not UTF-8"),
        ("<mujoco/>".encode("utf-16"), "parts/a.xml:1 is not UTF-8"),
        ("<mujoco>\n\n<body/>\n</mujoco>", "robot.xml:5 is refused by MuJoCo .*Hinge"),
    ],
    ids=range(6),
)  # fmt: skip
def test_a_refusal_has_its_file_and_line(repo, read, part, words):
    repo.write("parts/a.xml", part)
    twice = HINGE if "Hinge" in words else ""
    with pytest.raises(ValueError, match=words):
        read(mjcf(f'{HINGE}{GEOM}<include file="parts/a.xml"/>\n{twice}'))
    assert not list(repo.path.rglob("MUJOCO_LOG.TXT"))


@pytest.mark.parametrize(
    "inside",
    [
        '<inertial pos="0 0 0" mass="nan" diaginertia="1 1 1"/>',
        '<inertial pos="0 0 0" mass="1" diaginertia="nan 1 1"/>',
        f'<joint damping="nan"/>{GEOM}',
        f'<joint pos="nan 0 0"/>{GEOM}',
        f'<joint stiffness="1" springref="NaN"/>{GEOM}',
        f'<geom size="1" density="nan"/>{GEOM}',
    ],
    ids=["mass", "inertia", "damping", "anchor", "spring", "density"],
)
def test_nan_in_an_mjcf_is_not_taken_for_a_missing_mesh(read, inside):
    with pytest.raises(ValueError, match="a value that is not a number"):
        read(mjcf(inside))


def test_a_nan_that_mujoco_computes_is_not_taken_for_a_missing_mesh(read):
    negative = '<actuator><general joint="j" gainprm="-10" biastype="affine" biasprm="0 10 1"/>'
    with pytest.raises(ValueError, match="not a number, in actuator_biasprm"):
        read(mjcf(f'<joint name="j"/>{GEOM}', top=f"{negative}</actuator>"))


def test_a_model_that_attaches_itself_is_refused(read):
    with pytest.raises(ValueError, match=re.escape("robot.xml:1 includes robot.xml a second")):
        read(mjcf(top='<asset><model name="me" file="robot.xml"/></asset>'))
