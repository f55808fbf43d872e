"""A failure that a missing layer could explain is a skip that names the layer."""

import pytest

from pytest_usdphysics import check

from stages import body, joint, layer, pose, prim

GONE = "references = @./gone.usda@"
RULES = "joint-frames,openusd,loose-body"


def arm(*in_hand, hand="", meta=""):
    """Two bodies on a joint whose frames miss."""
    bodies = body("Arm"), body("Hand", pose(translate=(1, 0, 0)), *in_hand, meta=hand)
    return layer(prim("Robot", *bodies, joint("/Robot/Arm", "/Robot/Hand")), meta=meta)


def frames(repo, text, **settings):
    results = check(repo.write("robot.usda", text), rules=RULES, **settings)
    return [result for result in results if result.rule == "joint-frames"]


@pytest.mark.parametrize("waivers", ["", "./gone.usda"], ids=["missing", "waived"])
@pytest.mark.parametrize("text", [arm(hand=GONE), arm(meta="subLayers = [@./gone.usda@]")])
def test_a_layer_that_could_hold_the_cure_makes_a_skip(repo, text, waivers):
    (result,) = frames(repo, text, allow_missing=waivers)
    assert result.outcome == "skip"
    assert result.message.startswith("gone.usda did not load")


def test_a_layer_that_could_not_hides_nothing(repo):
    assert [result.outcome for result in frames(repo, arm(prim("Skin", meta=GONE)))] == ["fail"]


@pytest.mark.parametrize("instanced", ["true", "false"])
@pytest.mark.parametrize("text", [arm(hand=GONE), arm(meta="subLayers = [@./gone.usda@]")])
def test_in_a_scene_only_the_assets_that_lack_a_layer_skip(repo, text, instanced):
    repo.write("partial.usda", text)
    repo.write("whole.usda", arm())
    placed = [
        prim(name, meta=f"references = @./{file}.usda@\ninstanceable = {instanced}")
        for name, file in (("A", "partial"), ("B", "partial"), ("C", "whole"))
    ]
    outcomes = [result.outcome for result in frames(repo, layer(prim("Robot", *placed)))]
    assert outcomes == ["skip", "skip", "fail"]


def test_a_known_failure_outlasts_a_missing_layer(repo):
    repo.ini(known="known.txt", rules="joint-frames")
    repo.check(arm(), "--usdphysics-update-known")
    listed = (repo.path / "known.txt").read_text()
    assert repo.check(arm(hand=GONE)).failed == ["load"]
    repo.run("--usdphysics-update-known")
    assert (repo.path / "known.txt").read_text() == listed
