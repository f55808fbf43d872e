"""Variant selections, tried one set at a time."""

import gc
import random
import zipfile

import pytest
from pxr import Sdf

from pytest_usdphysics.model.mechanism import VOLUMES
from pytest_usdphysics.model.request import Request, ScanOptions
from pytest_usdphysics.scanning.layout import Layout
from pytest_usdphysics.usd.scan import scan_file

from stages import (
    ARM,
    DISABLED_BODY,
    DISABLED_JOINT,
    HAND,
    KINEMATIC,
    PAIR,
    body,
    collider,
    doubling,
    joint,
    layer,
    pose,
    prim,
    referring,
    robot,
    selecting,
    variant_set,
)


def over(name, *inside, **options):
    return prim(name, *inside, kind="", specifier="over", **options)


GRIPPERS = robot(
    variant_set("tool", held=joint(), loose="", same=joint(name="Other")),
    meta=selecting(tool="held"),
)


@pytest.mark.parametrize("name", ["robot.usda", "robot.usdc", "robot.usdz"])
def test_a_variant_gets_tests_only_for_what_it_changes(repo, name):
    before = repo.write(name, GRIPPERS).read_bytes()
    result = repo.run()
    assert {test.rpartition("::")[2]: outcome for test, outcome in result.outcomes.items()} == {
        "load": "passed",
        PAIR: "passed",
        "load[tool:loose]": "passed",
        f"nested-body[{HAND}+tool:loose]": "failed",
        "load[tool:same]": "passed",
    }
    assert "2 variant selections tried" in result.text
    assert (repo.path / name).read_bytes() == before


def test_none_tries_only_the_authored_selection(repo):
    assert list(repo.check(GRIPPERS, "--usdphysics-variants=none").outcomes) == ["load", PAIR]


def test_revealed_sets_and_sets_below_the_default_prim(repo):
    sizes = variant_set("size", s="", xl=body("Cup"))
    tools = variant_set("tool", none="", cup=prim("Mount", sizes, meta=selecting(size="s")))
    result = repo.check(layer(body("Robot", tools, meta=selecting(tool="none"))))
    assert result.failed == ["nested-body[/Robot/Mount/Cup+tool:cup+/Robot/Mount:size:xl]"]
    assert "2 variant selections tried, with 1 more nested pair" in result.text


def test_a_variant_may_bring_in_the_prim_that_has_the_set(repo):
    repo.write("lib/tool.usda", layer(body("Robot")))
    fitted = 'variantSet "v" = {\n"no" (active = false) {\n}\n"yes" {\n}\n}'
    placed = 'variantSet "v" = {\n"no" {\n}\n"yes" (references = @./lib/tool.usda@) {\n}\n}'
    tools = [
        body("Fitted", fitted, meta=selecting(v="no")),
        over("Placed", placed, meta=selecting(v="no")),
        body("Off", variant_set("v", no="", yes=""), meta=f"active = false\n{selecting(v='no')}"),
    ]
    result = repo.check(layer(body("Robot", *tools)), "robot.usda")
    assert result.failed == [
        "nested-body[/Robot/Fitted+/Robot/Fitted:v:yes]",
        "nested-body[/Robot/Placed+/Robot/Placed:v:yes]",
    ]
    assert "2 variant selections tried" in result.text


TIP = body("Tip", variant_set("tool", none="", cup=body("Cup")), meta=selecting(tool="none"))


def test_each_instances_sets_are_tried_alone(repo):
    result = repo.check(doubling(3, TIP, instanced=True))
    tips = [f"/Robot/{a}/{b}/{c}/Tip" for a in "AB" for b in "AB" for c in "AB"]
    assert result.failed == [f"nested-body[{tip}/Cup+{tip}:tool:cup]" for tip in tips]
    assert "8 variant selections tried" in result.text


def test_sets_in_millions_of_instances_are_refused_without_expanding_them(repo):
    lamp = prim("Lamp", variant_set("colour", red="", blue=""), meta=selecting(colour="red"))
    result = repo.check(doubling(25, lamp, instanced=True), workers=1)
    assert "usdphysics_max_variants" in result.messages["load"]
    assert repo.run("--usdphysics-variants=none", workers=1).code == 0


def test_the_sets_of_all_layers_in_a_package_are_its_own(repo):
    with zipfile.ZipFile(repo.write("packed.usdz", referring("./lib/tip.usda")), "a") as package:
        package.writestr("lib/tip.usda", layer(prim("Robot", TIP)))
    tip = "/Robot/Use0/Tip"
    assert repo.run().failed == [f"packed.usdz::nested-body[{tip}/Cup+{tip}:tool:cup]"]


def test_a_variants_load_fails_only_on_new_errors(repo):
    missing = prim("Cup", meta="payload = @./cup.usda@")
    text = robot(
        joint(),
        prim("Skin", meta="references = @./skin.usda@"),
        variant_set("tool", none="", plain="", cup=missing),
        meta=selecting(tool="none"),
    )
    result = repo.check(text)
    assert result.failed == ["load", "load[tool:cup]"]
    assert "skin" not in result.messages["load[tool:cup]"]


def test_a_scene_does_not_retry_the_sets_of_what_it_places(repo):
    repo.write("lib/arm.usda", GRIPPERS)
    outcomes = repo.check(referring("./lib/arm.usda"), "robot.usda").outcomes
    assert list(outcomes) == ["load", "nested-body[/Robot/Use0/Arm/Hand]"]


@pytest.mark.parametrize(("limit", "verdict"), [(2, "passed"), (1, "failed")])
def test_the_variant_limit(repo, limit, verdict):
    repo.ini(max_variants=limit)
    result = repo.check(GRIPPERS)
    assert result.outcomes["load"] == verdict
    assert ("usdphysics_max_variants" in result.messages["load"]) == (verdict == "failed")


def test_a_variants_verdicts_are_those_of_a_file_that_selects_it(repo):
    edits = [
        "",
        joint(),
        joint(ARM, f"{HAND}/Finger", name="Far"),
        over("Wrist", DISABLED_JOINT),
        over("Wrist", meta="active = false"),
        over("Arm", over("Hand", body("Finger"))),
        over("Arm", over("Hand", DISABLED_BODY)),
        over("Arm", KINEMATIC, over("Hand", KINEMATIC)),
    ]
    tags = {}
    for seed in range(15):
        rng = random.Random(seed)
        sets = [variant_set(name, **{c: rng.choice(edits) for c in "abc"}) for name in "xy"]
        authored = {name: rng.choice("abc") for name in "xy"}
        repo.write(f"{seed}.usda", robot(*sets, meta=selecting(**authored)))
        for name, choice in ((n, c) for n in "xy" for c in "abc" if c != authored[n]):
            file = f"chosen/{seed}{name}{choice}.usda"
            repo.write(file, robot(*sets, meta=selecting(**{**authored, name: choice})))
            tags[file] = f"{seed}.usda", f"{name}:{choice}"
    tried = repo.run("--ignore=chosen").outcomes
    chosen = repo.run("chosen", "--usdphysics-variants=none", "-k", "nested-body").outcomes
    accounted = set()
    for test, outcome in chosen.items():
        file, _, name = test.partition("::")
        original, tag = tags[file]
        tagged = f"{original}::{name[:-1]}+{tag}]"
        assert tried.get(tagged, tried.get(f"{original}::{name}")) == outcome
        accounted.add(tagged)
    tagged_tests = {test for test in tried if "+" in test}
    assert len(tagged_tests) > 15
    assert tagged_tests <= accounted


MATERIAL = prim(
    "Paint", prim("Surface", "float inputs:roughness = 1", kind="Shader"), kind="Material"
)
BINDS = {"apis": ["MaterialBindingAPI"], "specifier": "over", "kind": ""}
LOOKS = [
    "",
    "custom int shade = 1",
    MATERIAL,
    over("Arm", over("Shape", "color3f[] primvars:displayColor = [(1, 0, 0)]")),
    MATERIAL + "\n" + prim("Arm", "rel material:binding = </Robot/Paint>", **BINDS),
]
LOOKALIKES = [
    over("Arm", over("Shape", "double size = 0")),
    over("Arm", "bool physics:rigidBodyEnabled = 0"),
    over("Arm", meta="active = false"),
    over("Arm", meta="apiSchemas = None"),
    over("Arm", over("Hand", pose(translate=(1, 0, 0)))),
    prim("Arm", kind="Scope"),
    prim("Spare", kind="Scope"),
    prim("Arm", "rel material:binding = </Robot/Lead>", **BINDS),
    prim("Ground", kind="Material"),
    body("Extra"),
]


@pytest.mark.parametrize("seed", range(60))
def test_a_variant_that_is_taken_for_a_look_has_the_facts_of_a_file_that_selects_it(repo, seed):
    rng = random.Random(seed)
    lead = prim("Lead", "float physics:density = -1", kind="Material", apis=["PhysicsMaterialAPI"])
    rest = [joint(), joint("/Robot/Ground", ARM, name="Pin"), body("Spare", specifier="over")]
    rest += [lead] * (seed % 3 == 0)
    contents = {name: rng.choice(LOOKS * 2 + LOOKALIKES) for name in "abcde"}
    contents["a"] = rng.choice(LOOKS * 8 + LOOKALIKES)

    def scan(choice):
        text = robot(*rest, variant_set("v", **contents), meta=selecting(v=choice))
        return scan_of(repo, text)

    for stage in scan("a").variant_stages():
        twin = scan(stage.choices[0].variant).authored
        assert repr(stage._replace(choices=(), is_cosmetic=False)) == repr(twin)


def scan_of(repo, text):
    options = ScanOptions(str(repo.path))
    path = str(repo.write("robot.usda", text))
    return scan_file(path, options, Request(facts=VOLUMES), Layout(options))[0]


def test_looks_are_not_read_but_keep_their_tests(repo):
    looks = variant_set("v", **{f"v{n}": text for n, text in enumerate(LOOKS)})
    text = robot(looks, meta=selecting(v="v2"))
    assert [stage.is_cosmetic for stage in scan_of(repo, text).variants] == [True] * 4
    result = repo.check(text)
    assert result.failed == [PAIR]
    assert len(result.outcomes) == 6


def test_a_cosmetic_variant_is_read_if_another_prim_gets_its_selection(repo):
    sign = prim("Sign", variant_set("v", a="", b="custom int shade = 1"), meta=selecting(v="a"))
    meta = 'inherits = </Robot/Sign>\nprepend variantSets = "v"'
    heir = body("Heir", variant_set("v", a="", b=body("Loose")), meta=meta)
    failed = repo.check(layer(prim("Robot", sign, heir))).failed
    assert "nested-body[/Robot/Heir/Loose+/Robot/Sign:v:b]" in failed


def test_a_variant_that_changes_a_pairs_parent_gets_a_test(repo):
    between = over("Arm", body("Link", specifier="over"))
    text = layer(
        prim(
            "Robot",
            body("Arm", prim("Link", body("Hand"))),
            variant_set("link", rigid="", free=between),
            meta=selecting(link="rigid"),
        )
    )
    assert f"nested-body[{ARM}/Link/Hand+link:free]" in repo.check(text).failed


def test_a_warning_that_only_a_variant_has_goes_on_its_load(repo):
    weak = over("Wrist", "float physics:breakForce = 0")
    text = robot(joint(), variant_set("grip", firm="", weak=weak), meta=selecting(grip="firm"))
    result = repo.check(text, "-W", "error::pytest_usdphysics.UsdPhysicsWarning")
    assert result.failed == ["load[grip:weak]"]
    assert "breakForce is 0" in result.messages["load[grip:weak]"]


@pytest.mark.parametrize(
    ("specifier", "absent", "present"),
    [
        ("over", "", "(inherits = </Lib/Tool>)"),
        ("over", "", "(specializes = </Lib/Tool>)"),
        ("def", "(references = </Lib/Off>)", "(references = </Lib/Tool>)"),
    ],
)
def test_any_variant_that_could_bring_a_prim_back_is_tried(repo, specifier, absent, present):
    library = prim("Lib", body("Tool"), over("Off", meta="active = false"), specifier="class")
    choices = f'variantSet "v" = {{\n"no" {absent} {{\n}}\n"yes" {present} {{\n}}\n}}'
    tool = prim("Tool", choices, kind="", specifier=specifier, meta=selecting(v="no"))
    result = repo.check(layer(library, body("Robot", tool)))
    assert result.failed == ["nested-body[/Robot/Tool+/Robot/Tool:v:yes]"]


@pytest.mark.parametrize("parts", ["payloads/*", "*.usdz"])
def test_the_inner_sets_of_a_package_that_is_a_part_are_tried(repo, parts):
    repo.ini(parts=parts)
    path = repo.write("payloads/packed.usdz", referring("./lib/tip.usda"))
    with zipfile.ZipFile(path, "a") as package:
        package.writestr("lib/tip.usda", layer(prim("Robot", TIP)))
    tip = "/Robot/Use0/Use0/Tip"
    failed = repo.check(referring("./payloads/packed.usdz")).failed
    assert failed == [f"nested-body[{tip}/Cup+{tip}:tool:cup]"]


def camera_on_a_gripper(**more_sets):
    camera = body("Camera") + "\n" + joint("/Robot/Palm", "/Robot/Camera", name="Mount")
    sets = [
        variant_set("sensor", none="", camera=camera),
        variant_set("gripper", two=body("Palm"), none=""),
        *(variant_set(name, **choices) for name, choices in more_sets.items()),
    ]
    authored = {name: next(iter(choices)) for name, choices in more_sets.items()}
    return layer(prim("Robot", *sets, meta=selecting(sensor="none", gripper="two", **authored)))


def test_a_fault_that_needs_two_choices_gets_one_test(repo):
    repo.ini(rules="joint-ends", known="known.txt")
    text, fault = camera_on_a_gripper(paint={"red": "", "blue": ""}), "gripper:none+sensor:camera"
    assert repo.check(text, "--usdphysics-update-known").failed == []
    result = repo.run("--usdphysics-variants=all")
    assert result.failed == [f"joint-ends[/Robot/Mount+{fault}]"]
    assert "load[gripper:none+paint:blue+sensor:camera]" in result.outcomes
    assert "7 variant selections tried" in result.text
    repo.run("--usdphysics-variants=all", "--usdphysics-update-known")
    assert repo.run().code == 0, "the entry of a combination that is not tried is not stale"


@pytest.mark.parametrize(("limit", "tried"), [(7, 7), (6, 0)])
def test_too_many_combinations_are_refused(repo, limit, tried):
    repo.ini(variants="all", max_variants=limit)
    result = repo.check(camera_on_a_gripper(paint={"red": "", "blue": ""}))
    assert (len(result.outcomes) - 1, result.failed) == (tried, [] if tried else ["load"])


def test_choices_that_hide_each_other_are_no_combination(repo):
    repo.ini(variants="all", max_variants=6)
    sized = prim("Cup", variant_set("size", s="", m="", l="", xl=""), meta=selecting(size="s"))
    tools = variant_set("tool", cup=sized, a="", b="", c="")
    result = repo.check(layer(prim("Robot", tools, meta=selecting(tool="cup"))))
    assert (result.code, len(result.outcomes)) == (0, 7)


def tools_in_two_sizes():
    """Each tool has a set "size" of its own. Only the large tool b has a loose body."""
    a = variant_set("size", small=body("A"), large=body("A"))
    b = variant_set("size", small=body("B"), large=body("B", body("Loose")))
    small = selecting(size="small")
    tools = f'variantSet "tool" = {{\n"a" ({small}) {{\n{a}\n}}\n"b" ({small}) {{\n{b}\n}}\n}}'
    return layer(prim("Robot", tools, meta=selecting(tool="a")))


LOOSE_TOOL = "nested-body[/Robot/B/Loose+tool:b+size:large]"
LOOSE_TOOL_SORTED = "nested-body[/Robot/B/Loose+size:large+tool:b]"


@pytest.mark.parametrize("variants", ["each", "all"])
def test_a_fault_in_a_nested_set_has_one_id(repo, variants):
    repo.ini(variants=variants)
    assert repo.check(tools_in_two_sizes()).failed == [LOOSE_TOOL]


@pytest.mark.parametrize("more", [[], ["--usdphysics-variants=all", "--usdphysics-failures-only"]])
@pytest.mark.parametrize(
    "listed", [[LOOSE_TOOL], [LOOSE_TOOL_SORTED], [LOOSE_TOOL_SORTED, LOOSE_TOOL]]
)
def test_known_failures_may_give_nested_choices_in_either_order(repo, listed, more):
    repo.ini(known="known.txt")
    lines = ["# pytest-usdphysics known failures, format 1", *(f"robot.usda::{t}" for t in listed)]
    known = repo.write("known.txt", "\n".join(lines) + "\n")
    result = repo.check(tools_in_two_sizes(), *more)
    assert (result.code, result.outcomes[LOOSE_TOOL]) == (0, "xfailed")
    repo.run("--usdphysics-update-known", *more)
    assert known.read_text().splitlines() == [lines[0], lines[-1]]


def test_an_entry_with_sorted_choices_goes_stale(repo):
    repo.ini(known="known.txt", variants="all")
    header = "# pytest-usdphysics known failures, format 1"
    repo.write("known.txt", f"{header}\nrobot.usda::{LOOSE_TOOL_SORTED}\n")
    result = repo.check(tools_in_two_sizes().replace('"Loose"', '"Other"'))
    assert "Stale known failure" in result.messages[LOOSE_TOOL_SORTED]


def test_a_scan_leaves_no_layer_open(repo, request):
    """An open layer keeps its old content, so that the next scan would miss an edit."""
    gc.disable()
    request.addfinalizer(gc.enable)
    scan_of(repo, robot(joint(), collider("Floor")))
    assert not Sdf.Layer.Find(str(repo.path / "robot.usda"))
