"""A robot that is cut anywhere fails; props and neighbours don't."""

import random

import pytest

from stages import (
    CHAIN,
    DISABLED_JOINT,
    EXCLUDED,
    HINGE,
    KINEMATIC,
    ROOT_API,
    body,
    collider,
    failures,
    flat,
    joint,
    layer,
    link,
    pose,
    prim,
    selecting,
    variant_set,
)

PAIR_OF_PROPS = body("D"), body("E"), link("DE")
SOUND = {
    "a chain": flat(*CHAIN),
    "held by an excluded joint": flat(link("AB"), link("BC", EXCLUDED)),
    "a kinematic prop": flat(*CHAIN, body("D", KINEMATIC)),
    "a lone body tied to the world": flat(link("_A"), *CHAIN, body("D"), link("_D", kind=HINGE)),
    "a prop beside a floor": flat(*CHAIN, body("D"), collider("Floor"), roots="A"),
    "a piece with its own root": flat(*CHAIN, body("D", apis=[ROOT_API]), body("E"), link("DE")),
    "two robots side by side": flat(link("AB"), roots="AC"),
    "a mechanism tied to the world": flat(*CHAIN, *PAIR_OF_PROPS, link("_D"), roots="A"),
    "an instancer's prototype": flat(
        *CHAIN,
        prim(
            "Copies", "rel prototypes = </Robot/Copies/Ball>", body("Ball"), kind="PointInstancer"
        ),
    ),
    "a prop outside the robot": flat(*CHAIN, roots="A") + body("Ball"),
}
CUT = {
    "a leaf": (flat(link("AB")), "C", ""),
    "at the base": (flat(link("_A"), link("BC")), "B", "with 1 more link"),
    "below a root on the base": (flat(link("BC"), roots="A"), "B", ""),
    "below a root that lies apart": (
        flat(*CHAIN, prim("Mount", body("Base", apis=[ROOT_API])), roots=()),
        "A",
        "2 more links",
    ),
    "disabled": (flat(link("AB"), link("BC", DISABLED_JOINT)), "C", "for this. It is disabled"),
    "hidden": (flat(link("AB"), prim("J", link("BC"), meta="active = false")), "C", "inactive"),
    "misspelt": (flat(link("AB"), link("BC", kind="PhysicsFixdJoint")), "C", "Did you mean"),
    "astray": (flat(link("AB"), joint("/Robot/B", "/Old/C")), "C", "Did you mean </Robot/C>?"),
    "disabled, beside a floor": (flat(link("AB"), link("BC", DISABLED_JOINT), collider()), "C", ""),
    "a piece beside a floor": (flat(*CHAIN, *PAIR_OF_PROPS, collider("Floor")), "D", ""),
    "tied to the world instead": (flat(link("_A"), link("_B", kind=HINGE), link("BC")), "B", ""),
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_what_needs_no_joint(text):
    assert failures(text, "one-piece") == {}


@pytest.mark.parametrize(("text", "piece", "hint"), CUT.values(), ids=CUT)
def test_a_loose_piece_is_named_with_the_joint_that_comes_close(text, piece, hint):
    (message,) = (said for name, said in failures(text, "one-piece").items() if name != "load")
    assert message.startswith(f"</Robot/{piece}>")
    assert hint in message


def test_the_robots_prim_takes_in_its_joints():
    arm = prim("Arm", body("A", apis=[ROOT_API]), body("B"))
    elbow = joint("/Robot/Arm/A", "/Robot/Arm/B")
    text = layer(prim("Robot", arm, prim("Hand", body("Palm")), elbow))
    (message,) = failures(text, "one-piece").values()
    assert message.startswith("</Robot/Hand/Palm>")


@pytest.mark.parametrize("is_nested", [True, False])
def test_a_prop_beside_a_robot_whose_joints_lie_in_the_scene(is_nested):
    base, door = (
        ("/Robot/Oven", "/Robot/Oven/Door")
        if is_nested
        else ("/Robot/Oven/Base", "/Robot/Oven/Door")
    )
    oven = prim("Oven", body("Base", apis=[ROOT_API]), body("Door"))
    oven = body("Oven", body("Door"), apis=[ROOT_API]) if is_nested else oven
    props = body("Ball", pose((5, 0, 0))), prim("Props", body("Cup", pose((0, 5, 0))))
    scene = oven, joint(base, door, kind=HINGE), *props
    assert failures(layer(prim("Robot", *scene)), "one-piece") == {}
    mount = joint(door, "/Robot/Ball", DISABLED_JOINT, name="Mount")
    (message,) = failures(layer(prim("Robot", *scene, mount)), "one-piece").values()
    assert message.startswith("</Robot/Ball>")


def test_a_tool_that_is_cut_off_is_no_prop_though_it_lies_outside_the_group_of_links():
    arm = prim("Arm", body("A", apis=[ROOT_API]), body("B", pose((0, 0, 2))))
    elbow = joint("/Robot/Arm/A", "/Robot/Arm/B", kind=HINGE)
    hand = prim("Hand", body("Palm", pose((0, 0, 4))))
    (message,) = failures(layer(prim("Robot", arm, elbow, hand)), "one-piece").values()
    assert message.startswith("</Robot/Hand/Palm>")


def test_a_sensor_beside_a_robots_groups_of_links_and_joints_needs_a_joint_but_in_a_scene():
    links = prim("Links", body("A", apis=[ROOT_API]), body("B"))
    joints = prim("Joints", joint("/Robot/Links/A", "/Robot/Links/B", kind=HINGE))
    groups = links, joints, prim("Sensors", body("Camera"))
    (message,) = failures(layer(prim("Robot", *groups)), "one-piece").values()
    assert message.startswith("</Robot/Sensors/Camera>")
    scene = prim("Scene", kind="PhysicsScene")
    assert failures(layer(prim("Robot", *groups, scene)), "one-piece") == {}


def test_a_loose_piece_does_not_hide_another_in_a_variant(repo):
    tools = variant_set("tool", none="", grip=body("Grip"), same="custom int physics:x = 1")
    text = layer(
        prim("Robot", body("A"), body("B"), tools, apis=[ROOT_API], meta=selecting(tool="none"))
    )
    result = repo.check(text, "--usdphysics-rules=one-piece")
    assert result.failed == ["one-piece[/Robot+tool:grip]", "one-piece[/Robot]"]
    assert "usdphysics_skip_variants" in result.messages[result.failed[0]]


def random_robot(rng):
    """Return what writes a robot's text with one joint cut in some way, and its joints' number."""
    size, is_nested = rng.randint(2, 9), rng.random() < 0.5
    parents = [None, *(rng.randrange(number) for number in range(1, size))]
    names, root = rng.sample("abcdefghijk", size), rng.choice(["Robot", "base", "anchor"])
    paths = []
    for name, parent in zip(names, parents, strict=True):
        paths.append(f"{paths[parent] if is_nested and parent is not None else '/Robot'}/{name}")

    def links(number):
        below = [links(n) for n in range(size) if parents[n] == number]
        apis = [ROOT_API] * (number == 0 and root == "base")
        own = body(names[number], *(below if is_nested else []), apis=apis)
        return "\n".join([own, *([] if is_nested else below)])

    kinds = [rng.choice([HINGE, "PhysicsFixedJoint", "PhysicsPrismaticJoint"]) for _ in names]
    is_fixed = root == "anchor" or rng.random() < 0.5

    def text(cut=None, how=""):
        joints = [joint(None, paths[0], name="anchor", apis=[ROOT_API] * (root == "anchor"))]
        joints *= is_fixed
        for n in range(1, size):
            fault = how if n == cut else ""
            ends = paths[parents[n]], paths[n] + "_old" * (fault == "astray")
            flag = DISABLED_JOINT * (fault == "disabled")
            meta = "active = false" * (fault == "inactive")
            if fault != "deleted":
                joints.append(joint(*ends, flag, name=f"j{n}", kind=kinds[n], meta=meta))
        return layer(prim("Robot", links(0), *joints, apis=[ROOT_API] * (root == "Robot")))

    return text, size - 1


@pytest.mark.parametrize("seed", range(4))
def test_strict_fails_any_robot_that_is_cut_at_a_random_joint(seed):
    rng = random.Random(seed)
    for _ in range(40):
        text, joints = random_robot(rng)
        assert failures(text(), "strict", engine="both") == {}
        cut = text(
            rng.randint(1, joints), rng.choice(["deleted", "disabled", "inactive", "astray"])
        )
        assert any(name.startswith("one-piece") for name in failures(cut, "strict")), cut
