"""The usd_assets marker and its fixtures."""

import os

import pytest

from stages import (
    ARM,
    HAND,
    LOOSE,
    SOUND,
    body,
    joint,
    layer,
    pose,
    prim,
    referring,
    selecting,
    variant_set,
)


def run_own(repo, code, *options, glob="robots/**/*.usda"):
    marker = f"pytestmark = pytest.mark.usd_assets({glob!r})"
    repo.write("test_own.py", f"import pytest\nfrom pxr import Sdf, Usd\n{marker}\n{code}")
    result = repo.run("test_own.py", *options)
    for table in (result.outcomes, result.messages):
        for name in list(table):
            table[name.removeprefix("test_own.py::test_")] = table.pop(name)
    return result


def test_one_test_per_stage_body_or_joint(repo, xdist):
    repo.write("robots/a.usda", SOUND)
    repo.write("robots/deep/b.usda", layer(prim("Robot")))
    repo.write("props/c.usda", SOUND)
    code = """
def test_stage(usd_stage): assert isinstance(usd_stage, Usd.Stage)
def test_body(usd_body): assert usd_body.GetName() == "Arm"
def test_joint(usd_joint): assert usd_joint.GetTypeName() == "PhysicsFixedJoint"
"""
    assert run_own(repo, code, *xdist).outcomes == {
        "stage[robots/a.usda]": "passed",
        "stage[robots/deep/b.usda]": "passed",
        f"body[robots/a.usda:{ARM}]": "passed",
        f"body[robots/a.usda:{HAND}]": "failed",
        "joint[robots/a.usda:/Robot/Wrist]": "passed",
    }


def test_a_stage_is_opened_once_for_its_bodies(repo):
    repo.write("robots/a.usda", SOUND)
    code = """
seen = []
def test_it(usd_body):
    seen.append(usd_body.GetStage())
    assert seen[0] == seen[-1]
"""
    assert list(run_own(repo, code).outcomes.values()) == ["passed"] * 2


@pytest.mark.parametrize(
    "edit",
    [
        "stage.GetPrimAtPath('/Robot/Use0').SetActive(False)",
        "stage.SetEditTarget(stage.GetRootLayer()); stage.RemovePrim('/Robot'); stage.Save()",
        "[layer.Clear() or layer.Save() for layer in stage.GetUsedLayers() if layer.realPath]",
        "stage.GetPrimAtPath('/Robot').GetVariantSet('v').SetVariantSelection('b')",
        "stage.Unload()",
        "stage.MuteLayer(stage.GetRootLayer().ComputeAbsolutePath('../arm.usda'))",
        "stage.SetPopulationMask(Usd.StagePopulationMask())",
        "stage.SetFramesPerSecond(5)",
    ],
)
def test_edits_reach_neither_the_next_test_nor_the_disk(repo, edit):
    use = prim("Use0", meta="payload = @../arm.usda@")
    text = layer(prim("Robot", use, variant_set("v", a="", b=prim("B")), meta=selecting(v="a")))
    files = {repo.write("arm.usda", SOUND): SOUND, repo.write("robots/a.usda", text): text}
    code = f"""
import contextlib
from pxr import Tf
seen = []
def state(stage): return stage.ExportToString(False), stage.GetFramesPerSecond()
def test_edit(usd_stage):
    stage = usd_stage
    seen.append(state(stage))
    with contextlib.suppress(Tf.ErrorException):
        {edit}
    assert state(stage) != seen[0]
def test_next(usd_stage): assert state(usd_stage) == seen[0]
"""
    assert list(run_own(repo, code).outcomes.values()) == ["passed"] * 2
    assert {path: path.read_text() for path in files} == files


@pytest.mark.parametrize(
    ("text", "fixture", "complaint"),
    [
        (None, "usd_stage", "matches no USD file"),
        ("damaged", "usd_body", "is not a USD file"),
        (referring("./gone.usda"), "usd_stage", "gone.usda does not exist"),
        (LOOSE, "usd_joint", "have no joint"),
        (SOUND, "usd_body, usd_joint", "or one of usd_robot"),
    ],
    ids=["no match", "damaged", "incomplete", "no joints", "both"],
)
def test_nothing_to_test_is_a_failure(repo, text, fixture, complaint):
    if text:
        repo.write("robots/a.usda", text)
    result = run_own(repo, f"def test_it({fixture}): pass")
    assert list(result.outcomes.values()) == ["failed"]
    assert complaint in result.messages[result.failed[0]]


def test_a_fixture_without_the_marker_says_what_is_missing(repo):
    repo.write("test_own.py", "def test_it(usd_body): pass")
    assert "@pytest.mark.usd_assets" in repo.run().messages["test_own.py::test_it"]


def test_the_marker_without_a_fixture_is_a_failure(repo):
    repo.write("robots/a.usda", SOUND)
    code = "@pytest.mark.usd_assets('robots/*.usda')\ndef test_it(): pass\ndef test_other(): pass"
    assert run_own(repo, code).outcomes == {"it[misused]": "failed", "other": "passed"}


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_stacked_markers_add_up_and_globs_follow_links(repo):
    repo.write("robots/a.usda", SOUND)
    repo.write("vendor/b.usda", SOUND)
    repo.write("props/c.usda", SOUND)
    (repo.path / "props/linked").symlink_to("../vendor")
    code = """
@pytest.mark.usd_assets("props/**/b.usda")
@pytest.mark.usd_assets("props/*")
def test_it(usd_stage): pass
"""
    assert list(run_own(repo, code).outcomes) == ["it[props/c.usda]", "it[props/linked/b.usda]"]


@pytest.mark.parametrize("options", [[], ["-o", "usdphysics_files="]], ids=["collected", "not"])
def test_part_layers_are_left_to_their_owners(repo, options):
    repo.write("robots/payloads/links.usda", LOOSE)
    owner = prim("Robot", joint(), meta="payload = @./payloads/links.usda@")
    repo.write("robots/a.usda", layer(owner))
    result = run_own(repo, "def test_it(usd_stage): pass", *options)
    assert list(result.outcomes) == ["it[robots/a.usda]"]


def test_variants_and_the_place_of_the_prim(repo):
    tools = variant_set(
        "tool", none="", cup=body("Cup"), lost=prim("X", meta="payload = @./x.usd@")
    )
    repo.write(
        "robots/a.usda", layer(prim("Robot", body("Arm"), tools, meta=selecting(tool="none")))
    )
    code = """
@pytest.mark.usd_assets("robots/*.usda", variants=True)
def test_it(usd_body): assert usd_body.GetName() == "Arm"
def test_authored(usd_stage): assert not usd_stage.GetPrimAtPath("/Robot/Cup")
"""
    result = run_own(repo, code)
    assert result.outcomes == {
        "it[robots/a.usda:/Robot/Arm]": "passed",
        "it[robots/a.usda:/Robot/Arm+tool:cup]": "passed",
        "it[robots/a.usda:/Robot/Cup+tool:cup]": "failed",
        "it[robots/a.usda+tool:lost]": "failed",
        "authored[robots/a.usda]": "passed",
    }
    place = f"/Robot/Cup  robots/a.usda:{repo.line_of('robots/a.usda', 'Cup')}"
    assert place in result.messages["it[robots/a.usda:/Robot/Cup+tool:cup]"]


def test_one_test_per_enabled_link_with_its_measures(repo):
    can = body("Can", "float physics:mass = 0.35", pose(scale=(1, 2, 3)), apis=["PhysicsMassAPI"])
    off = body("Off", "bool physics:rigidBodyEnabled = 0")
    repo.write("robots/props.usda", layer(prim("Robot", can, off)))
    code = """
def test_it(usd_link, usd_body):
    assert (usd_link.mass, *usd_link.size) == pytest.approx((0.35, 2, 4, 6))
    assert usd_body.GetPath() == usd_link.path
"""
    assert run_own(repo, code).outcomes == {"it[robots/props.usda:/Robot/Can]": "passed"}


@pytest.mark.parametrize("fixture", ["usd_link", "usd_robot"])
def test_a_stage_without_a_unit_of_mass_fails_instead_of_giving_numbers(repo, fixture):
    repo.write("robots/a.usda", SOUND.replace("metersPerUnit = 1", "kilogramsPerUnit = 0"))
    result = run_own(repo, f"def test_it({fixture}): pass")
    assert result.failed == ["it[robots/a.usda]"]
    assert "kilogramsPerUnit" in result.messages["it[robots/a.usda]"]
