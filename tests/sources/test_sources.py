"""The rule `source` in a run, and URDF and MJCF files as people save them."""

import codecs
import re
import sys

import pytest

from pytest_usdphysics import check, read_robots
from pytest_usdphysics.sources.source_file import MOST_BYTES

from random_robots import as_mjcf, as_urdf, as_usd, random_parts

PARTS = random_parts(0, count=4)
URDF, MJCF, USD = as_urdf(PARTS), as_mjcf(PARTS), as_usd(PARTS)
HEAVIER = URDF.replace(f'"{PARTS[1].mass}"', '"9"')
EXTRAS = """<gazebo><plugin><parameters>$(find arm)/a.yaml</parameters></plugin></gazebo>
<transmission><joint name="link_1_joint"/></transmission><!-- Größe --></robot>"""
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.fixture
def sourced(repo):
    repo.ini(rules="source", sources="robot.usda::robot.xml")
    repo.write("robot.usda", USD)
    return repo


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n' + URDF.replace("</robot>", EXTRAS)


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + URDF.encode(),
        URDF.replace("\n", "\r\n").encode(),
        *(declared(name).encode(name) for name in ("utf-8", "utf-16", "iso-8859-1", "cp1252")),
        URDF.replace("</link>", '<visual><geometry><mesh filename="package://a.stl"/></geometry></visual></link>'),
        MJCF,
    ],
    ids=range(8),
)  # fmt: skip
def test_a_source_as_people_save_it(sourced, content):
    sourced.write("robot.xml", content)
    result = sourced.run()
    assert (result.code, result.outcomes["source[/Robot/link_1]"]) == (0, "passed")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "robot.xml"),
        ("", "robot.xml:1"),
        (URDF.replace("</link>", "</lnk>", 1), "robot.xml:3"),
        ("<sdf><model/></sdf>", "is no robot"),
        ("<robot/>", "has no <link>"),
        (URDF.replace(f'"{PARTS[0].mass}"', '"${mass}"'), "xacro"),
        ('<robot xmlns:xacro="x"><xacro:arm/></robot>', "xacrodoc"),
        (URDF.replace("</inertial>", "<xacro:box_inertia/></inertial>"), "<xacro:box_inertia>"),
        (URDF.replace(f'"{PARTS[0].mass}"', '"1,5"'), "robot.xml:3"),
        (URDF.replace('parent link="link_0"', 'parent link="lnk"'), "no such link"),
        (f'<!DOCTYPE robot [<!ENTITY e0 "ha">{LAUGHS}]><robot name="&e9;"/>', "entit"),
        ('<mujoco><include file="robot.xml"/></mujoco>', "includ"),
        ('<mujoco><include file="absent.xml"/></mujoco>', "absent.xml"),
        (b"<robot>" + b" " * MOST_BYTES, "20"),
        (b'<?xml version="1.0" encoding="shift_jis"?><robot/>', "encoding"),
        ("version https://git-lfs.github.com/spec/v1\n", "robot.xml"),
    ],
    ids=range(16),
)
def test_a_source_that_cant_be_read_fails_with_the_cause(sourced, content, words):
    if content is not None:
        sourced.write("robot.xml", content)
    result = sourced.run()
    assert result.outcomes == {"load": "passed", "source": "failed"}
    assert words in result.messages["source"]
    assert "error in pytest-usdphysics" not in result.messages["source"]


def test_a_changed_source_or_include_is_noticed_in_a_cached_run(sourced):
    sourced.write("robot.xml", '<mujoco><include file="parts/arm.xml"/></mujoco>')
    sourced.write("parts/arm.xml", MJCF)
    assert sourced.run().code == 0
    sourced.write("parts/arm.xml", MJCF.replace(f'"{PARTS[1].mass}"', '"9"'))
    result = sourced.run()
    assert result.failed == ["source[/Robot/link_1]"]
    assert "parts/arm.xml:" in result.messages["source[/Robot/link_1]"]


def test_what_usd_cant_express_is_named_in_a_warning(sourced):
    sourced.write("robot.xml", MJCF.replace('name="link_1"', 'name="link_1" gravcomp="1"'))
    result = sourced.run()
    assert result.code == 0
    assert "robot.xml:5 has gravity compensation" in "".join(result.warnings)


def with_mesh(geom):
    """The mesh is all that gives link_0 its mass."""
    text = re.sub(r"<inertial[^>]*>", geom, MJCF, count=1)
    return text.replace("<worldbody>", '<asset><mesh file="base.obj"/></asset><worldbody>')


def test_a_missing_mesh_costs_only_the_masses_that_depend_on_it(sourced):
    mjcf = with_mesh('<geom type="mesh" mesh="base"/>')
    sourced.write("robot.xml", mjcf.replace(f'"{PARTS[1].mass}"', '"9"'))
    result = sourced.run()
    assert result.failed == ["source[/Robot/link_1]"]
    assert "3 masses, centres or inertias were not compared, since a mesh" in result.text
    sourced.write("base.obj", TETRAHEDRON)  # the cache must notice that it is there now
    assert sourced.run().failed == ["source[/Robot/link_0]", "source[/Robot/link_1]"]


@pytest.mark.parametrize(
    ("greedy", "words"),
    [
        ('<replicate count="3000">' * 3 + "<site/>" + "</replicate>" * 3, "within 3 seconds"),
        ('</worldbody><size nuser_body="900000000"/><worldbody>', "Look for a huge"),
    ],
    ids=["hangs", "eats memory"],
)
def test_a_file_that_is_too_much_for_mujoco_fails_alone_and_leaves_no_log(sourced, greedy, words):
    if "<size" in greedy and sys.platform != "linux":
        pytest.skip("only Linux limits a process's memory")
    sourced.write("robot.xml", MJCF.replace("</worldbody>", f"{greedy}</worldbody>"))
    sourced.write("other.usda", USD)
    sourced.write("other.xml", MJCF)
    sources = "robot.usda::robot.xml\n  other.usda::other.xml"
    sourced.ini(rules="source", sources=sources, timeout=3)
    result = sourced.run(workers=1)
    assert result.failed == ["source"]
    assert words in result.messages["source"]
    assert result.outcomes["other.usda::source[/Robot/link_1]"] == "passed"
    assert not list(sourced.path.rglob("MUJOCO_LOG.TXT"))


def test_mjcf_without_mujoco_is_a_usage_error_and_urdf_is_not(sourced, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    sourced.write("robot.xml", MJCF)
    result = sourced.run()
    assert (result.code, "pytest-usdphysics[mjcf]" in result.errors) == (4, True)
    with pytest.raises(ValueError, match="pip install"):
        read_robots("robot.xml")
    sourced.write("robot.xml", URDF)
    assert sourced.run().code == 0


def test_a_difference_can_be_a_known_failure(sourced, xdist):
    sourced.write("robot.xml", HEAVIER)
    assert sourced.run("--usdphysics-known=known.txt", "--usdphysics-update-known").code == 0
    result = sourced.run("--usdphysics-known=known.txt", *xdist)
    assert (result.code, result.outcomes["source[/Robot/link_1]"]) == (0, "xfailed")
    sourced.write("robot.xml", URDF)
    assert sourced.run("--usdphysics-known=known.txt").code == 1


def test_the_summary_counts_what_is_not_compared(sourced):
    sourced.write("robot.xml", MJCF)
    sourced.write("other.usda", USD)
    result = sourced.run()
    assert "1 asset has joints, but no source" in result.text
    assert "not compared, since the source leaves" in result.text
    assert not any(name.startswith("other.usda::source") for name in result.outcomes)


def test_a_source_for_no_asset_is_a_usage_error(repo):
    repo.ini(rules="source", sources="robto.usda::robot.xml")
    result = repo.check(USD)
    assert (result.code, "robto.usda" in result.errors) == (4, True)


def test_the_hook_gives_a_path_from_the_assets_folder(repo):
    settings = {"rules": "source", "source": "robot.urdf"}
    repo.write("conftest.py", f"def pytest_usdphysics_settings():\n    return {settings}")
    repo.write("arm/robot.usdc", USD)
    repo.write("arm/robot.urdf", HEAVIER)
    assert repo.run().failed == ["arm/robot.usdc::source[/Robot/link_1]"]


def test_half_a_robot_is_not_compared(sourced):
    sourced.write("robot.xml", URDF)
    sourced.write("robot.usda", USD.replace("(\n", "(\nsubLayers = [@absent.usda@]\n", 1))
    results = check("robot.usda", rules="source", source="robot.xml")
    assert [(r.name, r.outcome) for r in results] == [("load", "fail"), ("source", "skip")]


def test_read_robots_names_the_cause(repo):
    with pytest.raises(ValueError, match=r"robot.urdf:1 is no robot"):
        read_robots(repo.write("robot.urdf", "<html/>"))
