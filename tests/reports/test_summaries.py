"""How much a run prints, and that one cause is told once."""

import re
import shlex

from stages import LOOSE, PAIR, SOUND, body, joint, layer, pose, prim, referring, robot

ERROR = "-Werror::pytest_usdphysics.UsdPhysicsWarning"


def lacking(repo, number):
    for index in range(number):
        decor = prim("Decor", meta=f"references = @./absent{index}.usd@")
        repo.write(f"r{index}.usda", robot(joint(), decor))


def test_the_block_of_waivers_makes_the_run_green_and_short(repo, xdist):
    lacking(repo, 12)
    block = re.search(r"usdphysics_allow_missing =\n(    .*\n)+", repo.run(*xdist).text)[0]
    repo.write("pytest.ini", f"[pytest]\n{block}")
    result = repo.run("-q", "--usdphysics-summary=page.md", *xdist)
    assert (result.code, result.warnings) == (0, [])
    assert len(result.text.splitlines()) < 10
    assert "12 missing paths waived in 12 assets" in result.text
    assert (repo.path / "page.md").read_text().count("| ./absent") == 12


def test_the_block_keeps_the_waivers_that_are_there(repo):
    lacking(repo, 2)
    repo.ini(allow_missing="./absent0.usd")
    assert "=\n    ./absent0.usd\n    r1.usda::./absent1.usd\n" in repo.run().text


def test_a_waiver_s_warning_that_is_an_error_fails_each_load(repo):
    lacking(repo, 2)
    repo.ini(allow_missing="./absent*")
    assert repo.run(ERROR).failed == ["r0.usda::load", "r1.usda::load"]


def test_a_green_run_gives_the_settings_only_if_asked(repo):
    repo.ini(rules="strict", engine="physx")
    repo.write("robot.usda", layer(prim("Robot")))
    assert "Engine" not in repo.run().text
    assert "Engine: physx (from usdphysics_engine in pytest.ini)" in repo.run("-v").text


def test_a_red_run_ends_with_one_command_that_fixes_what_it_ran(repo, xdist):
    for name in ("one", "two", "other"):
        repo.write(f"{name}.usda", LOOSE)
    text = repo.run("-k", "one or two", *xdist).text
    _, *words = shlex.split(re.search(r"each failure offers:\n(.*)", text)[1])
    assert "each failure offers" not in repo.run(*words).text
    assert repo.run().failed == [f"other.usda::{PAIR}"]


def test_deep_paths_keep_what_tells_two_robots_apart(repo):
    chain = body("Arm", body("Hand"))
    for level in range(12):
        chain = prim(f"a_long_assembly_{level}", chain)
    cell = prim("Cell", prim("Left", chain), prim("Right", chain))
    result = repo.check(layer(prim("Robot", prim("Factory", prim("Line", cell)))))
    left, right = (result.messages[test].splitlines()[0] for test in result.failed)
    assert "/.../" in left
    assert ("/Left/" in left, "/Right/" in right) == (True, True)


def test_checked_nothing_is_said_only_if_no_rule_checked_anything(repo):
    flat = layer(prim("Robot", prim("A", apis=["PhysicsRigidBodyAPI"])))
    assert "checked nothing" in repo.check(flat).text
    assert "checked nothing" not in repo.run("--usdphysics-rules=nested-body,mass").text


def test_the_markdown_has_a_row_for_each_cause(repo, xdist):
    repo.write("robot.usda", LOOSE)
    repo.write("apart.usda", robot(joint(), hand=[pose((1, 0, 0))]))
    repo.write("sound.usda", SOUND)
    repo.write("a.usda", referring("./robot.usda", "./apart.usda", "./sound.usda"))
    repo.write("b.usda", referring("./robot.usda"))
    flags = "--usdphysics-rules=nested-body,joint-frames", "--usdphysics-summary=page.md"
    assert len(repo.run(*flags, *xdist).failed) == 5
    rows = re.findall(r"^\| (\S+usda) \|", (repo.path / "page.md").read_text(), re.MULTILINE)
    assert sorted(rows) == ["apart.usda<br>a.usda", "robot.usda<br>a.usda<br>b.usda"]
