"""What the HTML report says. tests/browser has how it looks."""

import re

import pytest
from pxr import Usd

from pytest_usdphysics.model.checks import Check, CheckId, EndPoses
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.model.settings import Settings
from pytest_usdphysics.reports.faults import Failure, faults_of
from pytest_usdphysics.reports.html import page
from pytest_usdphysics.reports.html.marks import Marker
from pytest_usdphysics.reports.html.page import DRAW_ALL_UP_TO, FACTS
from pytest_usdphysics.reports.html.scene import Scene
from pytest_usdphysics.reports.summary import RunSummary
from pytest_usdphysics.usd.scan import scan_stage

from stages import LOOSE, SOUND, as_layer, body, layer, pose, prim, referring


def report(repo, *arguments):
    repo.run("--usdphysics-html=out/report.html", *arguments)
    return (repo.path / "out/report.html").read_text(encoding="utf-8")


def test_each_kind_of_fault_has_its_mark(example, xdist):
    text = report(example, "broken", *xdist)
    assert "Gripper is loose (hatched)" in text
    assert "frames of Ball miss, so UpperArm (hatched) would snap to the dashed outline" in text
    assert "The joint Elbow (circled)" in text
    assert "frames of Elbow miss" not in text  # its axis is reversed, but its frames meet


def test_one_cause_is_told_once_with_its_assets(repo):
    repo.write("robot.usda", LOOSE)
    for number in range(3):
        repo.write(f"scene{number}.usda", referring("./robot.usda"))
    text = report(repo)
    assert "1 fault in 4 assets" in text
    assert text.count('class="cause"') == 1
    assert "It also fails 3 tests where" in text


def test_every_link_that_has_a_fault_is_marked_under_one_number(repo):
    links = [body(f"L{n}", pose((3 * n, 0, 0)), "float physics:mass = 1") for n in range(17)]
    repo.write("robot.usda", layer(prim("Robot", *links, body("Sound"))))
    side = re.search(r'"Side view">.*?</svg>', report(repo, "--usdphysics-rules=mass"))[0]
    assert (side.count('class="fault"'), side.count('class="number"')) == (17, 1)


def test_a_collider_that_misses_is_shown_beside_what_is_drawn(repo):
    hidden = 'uniform token purpose = "guide"'
    shape = prim("Shape", hidden, pose((9, 0, 0)), kind="Cube", apis=["PhysicsCollisionAPI"])
    repo.write("robot.usda", layer(body("Robot", shape, prim("Look", kind="Cube"), solid=False)))
    text = report(repo, "--usdphysics-rules=colliders")
    assert "miss what is drawn" in text
    assert text.partition("<figure>")[2].count('<path class="missed"') == 3


def test_in_a_crowd_a_small_fault_gets_a_close_up(repo):
    crowd = [body(f"B{n}", pose((9 * (n % 20), 9 * (n // 20), 0))) for n in range(320)]
    far = "point3f physics:centerOfMass = (0, 0, 500)"
    odd = body("Odd", far, "float physics:mass = 1", apis=["PhysicsMassAPI"])
    repo.write("yard.usda", layer(prim("Robot", *crowd, odd)))
    text = report(repo, "--usdphysics-rules=mass", "--usdphysics-failures-only")
    assert "Drawn: the 300 bodies and 300 shapes nearest to the first mark" in text
    assert (text.count("close up view"), text.count('href="#mass"')) == (1, 4)


def test_the_end_pose_is_drawn_only_for_what_moved():
    text = layer(prim("Robot", body("Still"), body("Fell", pose((5, 0, 0)))))
    _, scan = scan_stage(Usd.Stage.Open(as_layer(text)), ScanOptions("."), Request(FACTS))
    ended = {"/Robot/Still": (0, 0, 1e-4, 1, 0, 0, 0), "/Robot/Fell": (5, -3, 0, 1, 0, 0, 0)}
    check = Check(CheckId("simulate", "physx-rest"), "fail", detail=EndPoses(ended))
    mark = Marker(Scene(scan.authored)).mark([check])
    assert [solid.shape.body for style, solid in mark.solids if style == "ghost"] == ["/Robot/Fell"]
    assert "Fell moved furthest: 3 m" in mark.words


def test_sound_assets_are_drawn_only_in_a_small_run(repo, xdist):
    for number in range(DRAW_ALL_UP_TO):
        repo.write(f"sound{number}.usda", SOUND)
    text = report(repo, *xdist)
    assert ("no faults found" in text, text.count("<figure>")) == (True, DRAW_ALL_UP_TO)
    repo.write("z.usda", LOOSE)
    assert report(repo, *xdist).count("<figure>") == 1


def test_a_known_failure_is_listed_and_not_marked(repo):
    repo.check(LOOSE, "--usdphysics-known=known.txt", "--usdphysics-update-known")
    text = report(repo, "--usdphysics-known=known.txt")
    assert ("1 known failure" in text, "is loose" in text) == (True, False)
    assert "no new faults found" in text


def test_a_tick_is_followed_by_what_was_not_checked(repo):
    repo.write("robot.usda", LOOSE)
    above_pictures = report(repo, "-k", "load").partition("<figure>")[0]
    assert "Only 1 of these files&#x27; 2 tests ran" in above_pictures


def test_a_run_that_is_red_for_another_reason_does_not_look_green(repo):
    repo.write("robot.usda", SOUND)
    repo.write("test_other.py", "def test_other(): assert False")
    assert "the run failed" in report(repo)


def test_it_says_what_it_leaves_out():
    tests = [Failure(["Bad"], "x" * 10**5, asset=f"{n}.usda", test="load") for n in range(5000)]
    text = page.render(RunSummary(Settings(), {}, 5000, faults=faults_of(tests)))
    assert "5,000 faults in 5,000 assets" in text
    assert "Left out: 4,000 faults" in text
    assert len(text) < 8_000_000


@pytest.mark.parametrize("option", ["html", "summary"])
def test_a_report_is_not_written_through_a_link_to_an_asset(repo, posix, option):
    (repo.path / "report").symlink_to(asset := repo.write("robot.usda", SOUND))
    assert repo.run(f"--usdphysics-{option}=report").code == 4
    assert asset.read_text() == SOUND
