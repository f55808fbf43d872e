"""A fix is kept only if it changes just what it declares, and only where its fault was."""

import os

import pytest
from mending import (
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
from pxr import UsdPhysics

from pytest_usdphysics.fixes.trial import StateReader

from stages import KINEMATIC, ROOT_API, body, layer, prim, selecting, variant_set

FRAME = f"{HINGE_PATH}.physics:localPos0"
BODY = UsdPhysics.RigidBodyAPI
NESTED = body("Base", body("Arm", at(0.3)))
INNER = f"{BASE}/Arm"


@pytest.fixture(autouse=True)
def rules(repo):
    repo.ini(rules="nested-body,joint-frames")


def test_a_scenes_own_fault_becomes_an_override_in_the_scene(repo):
    robot = repo.write("robot.usdc", arm(hinge(0.3)))
    repo.write("scene.usda", scene("./robot.usdc", over("Arm", at(5))))
    before = robot.read_bytes()
    said = fix(repo, "move-frame0", "scene.usda")
    assert "as an override in scene.usda, on </Robot/Hinge>" in said
    assert "of 5, 0, 0 instead of 0.3, 0, 0 in robot.usdc" in said
    assert (robot.read_bytes(), repo.run().code) == (before, 0)


def test_a_fault_that_assets_share_is_mended_once_though_they_dont_run_its_rule(repo):
    repo.ini()
    repo.write("robot.usdc", arm(hinge(0.2)))
    repo.write("other.usda", scene("./robot.usdc"))
    repo.write("a/scene.usda", scene("../robot.usdc"))
    repo.write("a/conftest.py", 'pytest_usdphysics_settings = lambda: {"rules": "joint-frames"}')
    assert "Changed robot.usdc Run again" in fix(repo, "move-frame0")
    assert value(repo, "other.usda", FRAME) == pytest.approx((0.3, 0, 0))


def test_another_asset_with_the_same_fault_must_get_the_value_that_it_needs(repo):
    repo.write("payloads/robot.usdc", arm(hinge(0.1)))
    for name, x in (("long", 2), ("short", 1)):
        repo.write(f"{name}.usda", scene("./payloads/robot.usdc", over("Arm", at(x))))
    fix(repo, "move-frame0", "long.usda")
    frames = [value(repo, f"{name}.usda", FRAME)[0] for name in ("long", "short")]
    assert frames == pytest.approx([2, 0.1])


@pytest.mark.parametrize(
    ("user", "reference"),
    [
        ("scenes/s.usda", "./linked/robot.usdc"),
        ("configuration/s.usda", "../robots/robot.usdc"),
        ("build/s.usda", "../robots/robot.usdc"),
        (".hidden/s.usda", "../robots/robot.usdc"),
    ],
)
def test_the_trial_finds_every_user_of_a_layer(repo, request, user, reference):
    repo.write("robots/robot.usdc", arm(hinge(0.2)))
    repo.write(user, scene(reference, over("Arm", at(0.2))))
    if "linked" in reference:
        request.getfixturevalue("posix")
        os.symlink("../robots", repo.path / "scenes/linked")
        os.symlink("..", repo.path / "scenes/loop")
    before = contents(repo)
    assert f"in {user}, which mends no fault there" in fix(repo, "move-frame0", "robots")
    assert contents(repo) == before


def test_a_user_with_too_many_variants_to_try_stops_the_fix(repo):
    repo.ini(rules="joint-frames", max_variants=2)
    repo.write("robot.usdc", arm(hinge(0.2)))
    choices = {name: prim("R", meta="references = @./robot.usdc@") for name in "bcde"}
    repo.write(
        "s.usda", layer(prim("Robot", variant_set("v", a="", **choices), meta=selecting(v="a")))
    )
    assert "can't be tried on s.usda" in fix(repo, "move-frame0", "robot.usdc")


def test_a_prop_stays_a_body_outside_the_tray_that_holds_it(repo):
    repo.write("cup.usdc", layer(body("Robot")))
    repo.write("tray.usdc", layer(body("Robot", prim("Cup", meta="references = @./cup.usdc@"))))
    fix(repo, "remove-body", "tray.usdc")
    assert paths_with(repo, "cup.usdc", BODY) == paths_with(repo, "tray.usdc", BODY) == ["/Robot"]


def test_a_class_keeps_making_bodies_of_the_other_links(repo):
    def link(name, *inside):
        return prim(name, *inside, meta="inherits = </Link>")

    links = prim("Robot", link("Cart", link("Lamp")), link("Box"))
    repo.write("robot.usda", layer(body("Link", specifier="class"), links))
    fix(repo, "remove-body")
    assert paths_with(repo, "robot.usda", BODY) == ["/Robot/Box", "/Robot/Cart"]


@pytest.mark.parametrize(("default", "changed"), [("", "meshes.usdc"), ("Shell", "robot.usda")])
def test_a_library_of_shapes_is_judged_through_its_assets(repo, default, changed):
    repo.ini(rules="colliders", engine="physx")
    repo.write("meshes.usdc", layer(mesh("Shell", apis=["PhysicsCollisionAPI"]), default=default))
    shell = prim("Shell", kind="", meta="references = @./meshes.usdc@</Shell>")
    repo.write("robot.usda", layer(body("Robot", shell, solid=False)))
    assert f"Changed {changed} Run" in fix(repo, "convex-hull", "robot.usda")


def test_a_prop_without_a_default_prim_stays_a_body_too(repo):
    repo.write("cup.usdc", layer(body("Cup"), default=""))
    repo.write(
        "robot.usda", layer(body("Robot", prim("Cup", meta="references = @cup.usdc@</Cup>")))
    )
    assert "Changed robot.usda Run" in fix(repo, "remove-body")


@pytest.mark.parametrize("variants", ["each", "none"])
def test_a_new_joint_welds_no_other_variants_hinge(repo, variants):
    repo.ini(variants=variants)
    repo.write("payloads/links.usdc", layer(prim("Robot", NESTED)))
    choices = variant_set("drive", bare="", hinged=hinge(0.3, ends=(BASE, INNER)))
    repo.write("arm.usda", scene("./payloads/links.usdc", choices, meta=selecting(drive="bare")))
    assert "on </Robot{drive=bare}Base/Arm>" in fix(repo, "add-joint")
    assert repo.run("--usdphysics-variants=each").code == 0


def test_the_trial_takes_in_combinations_of_variants(repo):
    """The hinge holds the arm only when both sets have their other choice."""
    ends = over("Hinge", f"rel physics:body1 = <{INNER}>")
    sets = variant_set("a", x="", y=hinge(0.3, ends=(BASE, None))), variant_set("b", x="", y=ends)
    repo.write("robot.usda", layer(prim("Robot", NESTED, *sets, meta=selecting(a="x", b="x"))))
    assert "robot.usda with a:y+b:y" in fix(repo, "add-joint", "-k", "not a:y and not b:y")


def test_a_new_joint_welds_no_other_assets_hinge(repo):
    repo.write("links.usdc", layer(prim("Robot", NESTED)))
    hinged = over("Robot", hinge(0.3, ends=(BASE, INNER)))
    repo.write("arm.usda", layer(hinged, meta="subLayers = [@./links.usdc@]"))
    assert "Refused add-joint" in fix(repo, "add-joint")
    assert paths_with(repo, "arm.usda", UsdPhysics.Joint) == [HINGE_PATH]


def test_a_static_user_of_a_mesh_keeps_its_triangles(repo):
    repo.ini(rules="colliders", engine="physx")
    repo.write("payloads/mesh.usdc", layer(mesh("Robot", apis=["PhysicsCollisionAPI"])))
    shape = prim("Shape", kind="", meta="references = @./payloads/mesh.usdc@")
    repo.write("robot.usda", layer(prim("Robot", body("Bowl", shape, solid=False), shape)))
    fix(repo, "convex-hull")
    assert paths_with(repo, "robot.usda", UsdPhysics.MeshCollisionAPI) == ["/Robot/Bowl/Shape"]


def test_a_fault_that_two_variants_have_is_mended_in_both(repo):
    repo.write(
        "robot.usda", arm(variant_set("v", a=hinge(0.1), b=hinge(0.2)), meta=selecting(v="a"))
    )
    assert "Fixed robot.usda::joint-frames[/Robot/Hinge+v:b]" in fix(repo, "move-frame0")
    assert repo.run().code == 0


def test_a_variant_with_a_test_of_its_own_is_mended_only_if_that_is_selected(repo):
    choices = variant_set("v", a=hinge(0.3), b=hinge(0.1), c=hinge(0.2))
    repo.write("robot.usda", arm(choices, meta=selecting(v="a")))
    fix(repo, "move-frame0", "-k", "v:b")
    assert repo.run().failed == ["joint-frames[/Robot/Hinge+v:c]"]


def test_an_override_of_what_a_variant_brings_stays_in_that_variant(repo):
    repo.write("arm.usdc", arm(hinge(0.3)))
    tool = prim("Tool", over("Arm", at(1)), meta="references = @./arm.usdc@")
    choices = variant_set("tool", off="", on=tool)
    repo.write("robot.usda", layer(prim("Robot", choices, meta=selecting(tool="on"))))
    assert "on </Robot{tool=on}Tool/Hinge>" in fix(repo, "move-frame0")


def test_what_lies_in_an_instance_is_not_overridden(repo):
    repo.write("cup.usdc", layer(prim("Robot", body("Cup"))))
    cup = prim("Cup", meta="references = @./cup.usdc@\ninstanceable = true")
    repo.write("tray.usda", layer(body("Robot", cup)))
    assert "would lose PhysicsRigidBodyAPI in cup.usdc" in fix(repo, "remove-body")
    assert repo.run().failed == ["tray.usda::nested-body[/Robot/Cup/Cup]"]


def test_a_fix_whose_test_still_fails_is_not_kept(repo):
    repo.write("robot.usda", arm(hinge(0.2).replace("point3f", "double3")))
    before = contents(repo)
    assert "its test would still not pass: The frames of" in fix(repo, "retype")
    assert contents(repo) == before


def test_a_fix_that_fails_another_test_is_refused_and_the_others_are_kept(repo):
    lamp = body("Lamp", body("Bulb"), at(1))
    repo.write("robot.usda", arm(hinge(0.2, ends=(BASE, "/Robot/Lammp")), lamp, body("Tail"),
        hinge(0, ends=(BASE, "/Robot/Taill"), name="Wag")))  # fmt: skip
    said = fix(repo, "retarget", "--usdphysics-rules=joint-ends,joint-frames")
    assert "because robot.usda::joint-frames[/Robot/Hinge] would then fail" in said
    assert value(repo, "robot.usda", "/Robot/Wag.physics:body1") == ["/Robot/Tail"]
    assert value(repo, "robot.usda", f"{HINGE_PATH}.physics:body1") == ["/Robot/Lammp"]


def test_the_trial_takes_in_joint_ends_whatever_rules_are_on(repo):
    repo.ini(engine="physx")
    links = body("Base", body("Arm", "rel physics:simulationOwner = </Robot/Other>"))
    scenes = (prim(name, kind="PhysicsScene") for name in ("First", "Other"))
    repo.write("robot.usda", layer(prim("Robot", links, *scenes)))
    assert "joint-ends[/Robot/Arm_joint] would then fail" in fix(repo, "add-joint")


@pytest.mark.parametrize(
    ("names", "moved"), [("move-frame0,move-frame1", 0), ("move-frame1,move-frame0", 1)]
)
def test_the_fix_that_is_named_first_wins(repo, names, moved):
    repo.write("robot.usda", arm(hinge(0.2)))
    fix(repo, names)
    frames = [value(repo, "robot.usda", f"{HINGE_PATH}.physics:localPos{side}")[0] for side in "01"]
    assert frames == pytest.approx([[0.3, 0], [0.2, -0.1]][moved])


def test_a_mended_joint_makes_a_new_one_needless(repo):
    repo.ini(rules="nested-body,joint-ends")
    repo.write("robot.usda", layer(prim("Robot", NESTED, hinge(0.3, ends=(BASE, f"{INNER}m")))))
    assert "along with another test" in fix(repo, "add-joint,retarget")
    assert paths_with(repo, "robot.usda", UsdPhysics.Joint) == [HINGE_PATH]


def test_usds_warnings_stay_out_of_the_output(repo, capfd):
    repo.write("robot.usdc", arm(hinge(0.2)))
    repo.write("s.usda", scene("./robot.usdc", prim("Lost", meta="references = @./gone.usd@")))
    result = repo.run("robot.usdc", "--usdphysics-fix=move-frame0")
    assert "Changed robot.usdc" in result.text
    assert "gone.usd" not in result.text + result.errors + "".join(capfd.readouterr())


@pytest.mark.parametrize("case", ["overridden", "read-only", "shared"])
def test_each_scene_of_a_layer_is_read_a_few_times_however_many_there_are(repo, monkeypatch, case):
    robot = repo.write("payloads/robot.usdc", arm(hinge(0.2)))
    scenes = 8
    for number in range(scenes):
        repo.write(f"s{number}.usda", scene("./payloads/robot.usdc"))
    if case == "overridden":
        repo.write("z.usda", scene("./payloads/robot.usdc", over("Arm", at(0.2))))
    elif case == "read-only":
        robot.chmod(0o444)
    reads, read = [], StateReader.read
    monkeypatch.setattr(StateReader, "read", lambda *call: reads.append(call) or read(*call))
    said = fix(repo, "move-frame0")
    assert said.count("Refused" if case == "read-only" else "Fixed") == scenes
    assert scenes <= len(reads) <= 5 * scenes + 5


def test_edits_that_are_turned_down_are_not_read_again_for_each_variant(repo, monkeypatch):
    choices = variant_set("tool", **{name: body(name) for name in "abcd"})
    repo.write("robot.usda", arm(hinge(0.2), choices, meta=selecting(tool="a")))
    repo.write("scene.usda", scene("./robot.usda", over("Arm", at(0.2))))
    reads, read = [], StateReader.read
    monkeypatch.setattr(StateReader, "read", lambda *call: reads.append(call[1]) or read(*call))
    assert "Refused move-frame0" in fix(repo, "move-frame0", "robot.usda")
    assert reads.count("scene.usda") == 2  # before the edit, and with it


def test_two_new_joints_do_not_weld_the_hinge_between_their_bodies(repo):
    spin = hinge(0, ends=("/Robot/Housing", "/Robot/Wheel"))
    repo.write("robot.usda", layer(body("Robot", body("Housing"), body("Wheel"), spin)))
    said = fix(repo, "add-joint")
    assert (said.count("Fixed"), said.count("Refused")) == (1, 1)
    assert len(paths_with(repo, "robot.usda", UsdPhysics.Joint)) == 2


def test_readers_in_other_processes_look_for_the_users_of_a_layer(repo):
    repo.write("robot.usda", arm(hinge(0.2)))
    repo.write("scene.usda", scene("./robot.usda", over("Arm", at(0.2))))
    assert "in scene.usda" in fix(repo, "move-frame0", "robot.usda", "--usdphysics-workers=1")


def test_two_new_joints_do_not_close_a_loop_through_two_hinges(repo):
    one = hinge(0, ends=("/Robot/A", "/Robot/B/Pin"), name="One")
    two = hinge(0, ends=("/Robot/B", "/Robot/A/Pin"), name="Two")
    links = (body(name, body("Pin")) for name in "AB")
    repo.write("robot.usda", layer(prim("Robot", *links, one, two)))
    said = fix(repo, "add-joint")
    assert (said.count("Fixed"), said.count("Refused")) == (1, 1)


@pytest.mark.parametrize(
    ("tool", "test"),
    [(body("Tool", apis=[ROOT_API]), "articulation"), (body("Tool", KINEMATIC), "links")],
    ids=["root", "kinematic"],
)
def test_a_new_joint_breaks_no_articulation_whatever_rules_are_on(repo, tool, test):
    links = body("Base", apis=[ROOT_API]), body("Arm", at(0.3), tool)
    repo.write("robot.usda", layer(prim("Robot", *links, hinge(0.3))))
    assert f"because robot.usda::{test}[" in fix(repo, "add-joint")


def test_a_placement_that_the_fix_of_another_has_mended_is_not_refused(repo):
    """The kinematic tool is objected to, so the others are tried in two halves."""
    repo.write("payloads/cart.usda", layer(body("Robot", body("Lamp"))))
    carts = (prim(name, meta="references = @./payloads/cart.usda@") for name in "ABC")
    rooted = body("D", body("Tool", KINEMATIC), apis=[ROOT_API])
    repo.write("robot.usda", layer(prim("Robot", *carts, rooted)))
    said = fix(repo, "add-joint")
    assert (said.count("Fixed"), said.count("Refused")) == (3, 1)


def test_an_override_that_cant_be_written_is_shown_to_make_by_hand(repo):
    repo.write("cup.usda", layer(heavy("Robot", 2)))
    cup = prim("Cup", meta="references = @./cup.usda@")
    repo.write("tray.usda", layer(body("Robot", cup))).chmod(0o444)
    said = fix(repo, "remove-body")
    assert "because tray.usda is read-only" in said
    assert 'add "PhysicsRigidBodyAPI" to `delete apiSchemas`' in said
    assert "float physics:mass = None" in said
