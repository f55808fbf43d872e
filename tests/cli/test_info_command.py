"""`usdphysics info`: what is in a file, and one row for each asset of a folder."""

import csv
import dataclasses
import json
import math
import re

import pytest

from pytest_usdphysics import Joint, Link
from pytest_usdphysics.cli import main

from stages import (
    HINGE,
    ROOT_API,
    body,
    joint,
    layer,
    pose,
    prim,
    referring,
    selecting,
    variant_set,
)

MASS_API = "PhysicsMassAPI"
Z_UP = 'upAxis = "Z"'
MOTOR = """
uniform token physics:axis = "Y"
float physics:lowerLimit = -90
float physics:upperLimit = 45
float drive:angular:physics:stiffness = 1
float drive:angular:physics:maxForce = 12
point3f physics:localPos1 = (-0.5, 0, 0)
"""


def box(name, *inside, mass=2, side=0.1):
    cube = prim("Shape", f"double size = {side}", kind="Cube", apis=["PhysicsCollisionAPI"])
    mass = f"float physics:mass = {mass}"
    return body(name, mass, cube, *inside, apis=["PhysicsMassAPI"], solid=False)


def arm(*inside, **options):
    """A hinge holds 2 kg out at 0.5 m."""
    hinge = joint("/Robot/Base", "/Robot/Arm", MOTOR, kind=HINGE, apis=["PhysicsDriveAPI:angular"])
    parts = box("Base"), box("Arm", pose((0.5, 0, 0))), joint(None, "/Robot/Base", name="Bolt")
    return layer(prim("Robot", *parts, hinge, *inside, apis=[ROOT_API], **options), meta=Z_UP)


def prop(**options):
    return layer(box("Robot", **options), meta=Z_UP)


def jointed(*pairs):
    """A free robot with a hinge for each pair of links."""
    links = map(box, dict.fromkeys(name for pair in pairs for name in pair))
    hinges = (joint(f"/Robot/{a}", f"/Robot/{b}", name=f"to_{b}", kind=HINGE) for a, b in pairs)
    return layer(prim("Robot", *links, *hinges, apis=[ROOT_API]), meta=Z_UP)


@pytest.fixture
def info(repo, capsys):
    def run(*words, code=0):
        capsys.readouterr()
        assert main(["info", "--workers=0", *words]) == code
        return capsys.readouterr().out

    return run


def cells(text, start):
    (line,) = (line for line in text.splitlines() if line.split()[:1] == [start])
    return line.split()[1:]


def test_one_file(repo, info):
    repo.write("r.usdc", arm(variant_set("tool", cup="", claw=""), meta=selecting(tool="cup")))
    text = info("r.usdc")
    assert "0.6 x 0.1 x 0.1 m" in text
    assert "4 kg in 2 rigid bodies" in text
    assert "Base at (0, 0, 0), by the fixed joint Bolt" in text
    assert "tool on /Robot: claw, [cup]" in text
    assert cells(text, "Arm") == ["2", "0.1", "x", "0.1", "x", "0.1", "2000", "1", "Cube"]
    assert cells(text, "Wrist") == ["revolute", "-90", "45", "57.3", "0", "12", "9.81", "0", "0"]


def test_figures_are_in_si_units_whatever_the_file_s(repo, info):
    text = prop(mass=350, side=10).replace("Unit = 1", "Unit = 0.01\nkilogramsPerUnit = 0.001")
    repo.write("can.usda", text)
    assert "centimetres, grams, Z up" in info("can.usda")
    (row,) = csv.DictReader(info("can.usda", "--csv").splitlines())
    figures = [float(row[column]) for column in ("mass", "size_z", "density")]
    assert figures == pytest.approx([0.35, 0.1, 350])


def test_the_row_and_the_json_weigh_alike(repo, info):
    double = box("Double", pose((0, 2, 0))).replace("float physics:mass", "double physics:mass")
    repo.write("r.usda", arm(body("Water", pose((0, 9, 0))), box("Zero", mass=0), double))
    (row,) = csv.DictReader(info("r.usda", "--csv").splitlines())
    (asset,) = json.loads(info("r.usda", "--json"))["assets"]
    assert [float(row["mass"]), asset["mass"]] == pytest.approx([4 + 8000 + 1 + 2] * 2)


def test_it_says_where_the_engines_differ(repo, info):
    repo.write("chain.usda", jointed(("trunk", "thigh"), ("thigh", "calf")))
    assert "PhysX takes thigh as the base, and Newton trunk" in info("chain.usda")
    repo.write("legs.usda", jointed(("trunk", "a"), ("a", "a2"), ("trunk", "b"), ("b", "b2")))
    text = info("legs.usda")
    assert "number the joints differently" in text
    assert (cells(text, "to_b")[-2:], cells(text, "to_a2")[-2:]) == (["1", "2"], ["2", "1"])
    repo.write("arm.usda", arm())
    assert "differently" not in info("arm.usda")


def test_joints_outside_an_articulation_have_no_index_and_no_base(repo, info):
    repo.write("r.usda", jointed(("trunk", "thigh"), ("thigh", "calf")).replace(ROOT_API, MASS_API))
    text = info("r.usda")
    assert cells(text, "to_calf")[-2:] == ["-", "-"]
    assert ("in no articulation" in text, "as the base" in text) == (True, False)
    assert "Some faults affect only Newton. To see them, add --engine=newton" in text
    assert "Faults     links." in info("r.usda", "--engine=newton")


def test_a_joint_that_holds_nothing_is_named(repo, info):
    repo.write("r.usda", arm(joint("/Robot/Base", "/Robot/Amr", name="Stray")))
    assert re.search(r"Joints that hold no link .*: Stray\n", info("r.usda"))


def test_it_says_when_an_engine_gives_another_mass(repo, info):
    repo.write("r.usda", arm(body("Bare", solid=False)))
    assert "4 kg in 3 rigid bodies (5 kg in PhysX)" in info("r.usda")


def test_links_that_share_a_name_are_told_apart(repo, info):
    repo.write("arm.usda", arm())
    hands = (prim(side, meta="references = @./arm.usda@") for side in ("Left", "Right"))
    repo.write("r.usda", layer(prim("Robot", prim("Cell", *hands)), meta=Z_UP))
    text = info("r.usda")
    assert cells(text, "Left/Wrist") == cells(text, "Right/Wrist")


@pytest.mark.parametrize(("places", "size", "colliders"), [([0], "2", "1"), ([0, 9], "", "")])
def test_static_copies_are_not_measured_as_one(repo, info, places, size, colliders):
    instance = "instanceable = true\nreferences = </Robot/Post>"
    posts = (prim(f"P{x}", pose((x, 0, 0)), meta=instance) for x in places)
    post = prim("Post", prim("S", kind="Cube", apis=["PhysicsCollisionAPI"]), specifier="class")
    repo.write("fence.usda", layer(prim("Robot", post, *posts), meta=Z_UP))
    (row,) = csv.DictReader(info("fence.usda", "--csv").splitlines())
    assert (row["size_x"], row["colliders"], row["mass"]) == (size, colliders, "")


def test_json_has_the_names_of_link_and_joint(repo, info):
    repo.write("r.usda", arm(box("Ball", pose((0, 3, 0)))))
    (asset,) = json.loads(info("r.usda", "--json"), parse_constant=pytest.fail)["assets"]
    assert list(asset) == ["asset", "size", "mass", "faults", "links", "joints"]
    assert [link["name"] for link in asset["links"]] == ["Base", "Arm", "Ball"]
    hinge, bolt = asset["joints"]
    for kind, said in ((Link, asset["links"][0]), (Joint, hinge)):
        assert {f.name for f in dataclasses.fields(kind) if f.name[0] != "_"} == set(said)
    assert hinge["limits"] == pytest.approx([-math.pi / 2, math.pi / 4])
    assert (hinge["parent"], hinge["velocity"], bolt["parent"]) == ("Base", None, None)


def test_a_file_that_cannot_be_read_keeps_its_row(repo, info):
    repo.write("arm.usda", arm())
    repo.write("cut.usda", "#usda 1.0\ndef {")
    repo.write("nan.usda", layer(box("Robot", pose((math.nan, 0, 0)), mass="inf"), meta=Z_UP))
    rows = {row["asset"]: row for row in csv.DictReader(info(".", "--csv", code=1).splitlines())}
    assert [row["faults"].split()[:1] for row in rows.values()] == [[], ["load"], ["mass"]]
    assert [row["size_x"] for row in rows.values()] == ["0.6", "", ""]
    assert [row["anchored"] for row in rows.values()] == ["true", "", "false"]
    assert cells(info(".", code=1), "cut.usda") == [*"-" * 9, "load"]
    assert len(json.loads(info(".", "--json", code=1), parse_constant=pytest.fail)["assets"]) == 3
    assert "ends before its last bracket" in info("cut.usda", code=1)
    assert info("arm.usda", "nan.usda", code=0)


def test_a_missing_layer_makes_the_figures_incomplete(repo, info):
    repo.write("arm.usda", arm())
    repo.write("cell.usda", referring("./arm.usda", "./gone.usda"))
    assert re.search(r"Incomplete +gone.usda does not exist", info("cell.usda", code=1))
    assert "Incomplete" not in info("cell.usda", "--allow-missing=*gone.usda")


def test_a_urdf_gives_the_figures_of_its_usd(example, info):
    text = info("assets/arm/arm.usda", "assets/arm/arm.urdf", "--json")
    usd, urdf = json.loads(text)["assets"]
    assert urdf["mass"] == pytest.approx(usd["mass"])
    for one, other in zip(usd["joints"][:2], urdf["joints"][:2], strict=True):
        assert one["limits"] == pytest.approx(other["limits"], abs=1e-3)
    assert "revolute" in info("assets/arm/arm.urdf")
    example.write("bad.urdf", "<robot")
    assert "Unreadable" in info("bad.urdf", code=1)


def test_what_a_urdf_leaves_open_is_unknown(repo, info):
    mesh = '<collision><geometry><mesh filename="package://a/b.stl"/></geometry></collision>'
    repo.write("r.urdf", f'<robot name="r"><link name="base">{mesh}</link></robot>')
    text = info("r.urdf")
    assert ("nan" in text, "left to the importer" in text) == (False, True)
    (row,) = csv.DictReader(info("r.urdf", "--csv").splitlines())
    assert (row["bodies"], row["size_x"], row["anchored"]) == ("1", "", "")


def test_long_names_fit_in_100_columns_and_stay_distinct(repo, info):
    long, shared = "a_link_with_a_very_long_name_" * 3, "the/props/of/a/large/repository"
    repo.write("r.usda", jointed((f"{long}1", f"{long}2")))
    for side in ("left", "right"):
        repo.write(f"{shared}/{side}/hand.usda", prop(mass=-123456789))
    one, many = info("r.usda"), info(".")
    assert max(map(len, (one + many).splitlines())) <= 100
    assert f"to_{long}2" in one
    *_, folder, left, right = (line.split()[0] for line in many.splitlines() if "/" in line[:30])
    assert (folder, left, right) == (f"{shared}/", "left/hand.usda", "right/hand.usda")


@pytest.mark.usefixtures("posix")
def test_names_stay_text(repo, info):
    names = ["=1+1", "-a", "@b", 'c,"d', "e\n::error::f", "\x1b[2J", "##[error]"]
    for name in names:
        repo.write(f"{name}.usda", prop())
    for form in ([], ["--csv"], ["--json"]):
        text = info(".", *form)
        assert all(line.isprintable() and not line.startswith("::") for line in text.split("\n"))
        assert "##[" not in text
    assets = [row["asset"] for row in csv.DictReader(info(".", "--csv").splitlines())]
    assert len(assets) == len(names)
    assert {"'=1+1.usda", "'-a.usda", "'@b.usda", 'c,"d.usda'} < set(assets)


@pytest.mark.parametrize("words", [["absent.usda"], [".", "--csv", "--json"]])
def test_bad_usage_exits_with_2(repo, info, words):
    repo.write("r.usda", prop())
    assert info(*words, code=2) == ""
