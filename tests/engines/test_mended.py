"""Advice is safe to follow: after each fix, the robot runs."""

import random
import re

import numpy as np
import pytest
from pxr import Gf, Usd, UsdGeom

from pytest_usdphysics import check

from mendable import FAULTS, SOUND, TETRAHEDRON, robot
from stages import layer, pose, prim

UP = 'upAxis = "Z"'


@pytest.mark.parametrize("name", FAULTS)
def test_a_mended_robot_passes_strict_and_simulate(repo, simulate, name):
    fault = FAULTS[name]
    repo.write("payloads/sound.usda", layer(robot(*SOUND), meta=UP))
    text = layer(robot(fault.opinions, meta="references = @payloads/sound.usda@"), meta=UP)
    path = repo.write("robot.usda", text)
    repo.ini(rules="strict", engine="both")
    assert f"by {name}" in repo.run(f"--usdphysics-fix={name}").text
    assert [
        r.message for r in check(path, rules="strict", engine="both") if r.outcome == "fail"
    ] == []
    for engine in ("physx", "newton"):
        said = simulate(engine, path)
        assert [text for text in said.values() if not text.startswith(("pass", "skip"))] == []
        assert said["rest"] == "pass", engine


def random_body(chance, name, *inside):
    """A body that gives its mass in any of the ways that files do, with or without filters."""

    def numbers(low, high):
        return tuple(round(chance.uniform(low, high), 3) for _ in "xyz")

    def sometimes(share, *lines):
        return list(lines) if chance.random() < share else []

    shapes = []
    for number in range(chance.choice([0, 1, 1, 1, 2])):
        kind = chance.choice(["Cube", "Cube", "Sphere", "Capsule", "Cylinder", "Mesh"])
        size = {
            "Cube": "double size = 0.1",
            "Sphere": "double radius = 0.05",
            "Mesh": f'{TETRAHEDRON}\nuniform token physics:approximation = "convexHull"',
        }.get(kind, 'double radius = 0.03\ndouble height = 0.1\nuniform token axis = "X"')
        own = sometimes(
            0.2, chance.choice(["float physics:mass = 2", "float physics:density = 90"])
        )
        apis = ["PhysicsCollisionAPI", *["PhysicsMassAPI"] * len(own)]
        apis += ["PhysicsMeshCollisionAPI"] * (kind == "Mesh")
        if steel := sometimes(0.2, "rel material:binding:physics = </Robot/Steel>"):
            own, apis = own + steel, [*apis, "MaterialBindingAPI"]
        place = pose(numbers(-0.05, 0.05), numbers(-90, 90))
        shapes.append(prim(f"S{number}", size, place, *own, kind=kind, apis=apis))
    mass, centre = f"float physics:mass = {chance.randint(1, 9)}", numbers(-0.05, 0.05)
    stated = [
        mass,
        f"point3f physics:centerOfMass = {centre}",
        f"float3 physics:diagonalInertia = {numbers(0.02, 0.03)}",
        "quatf physics:principalAxes = (0.8, 0.6, 0, 0)",
    ]
    newtons = f"double[] newton:inertia = {[*numbers(0.02, 0.03), *numbers(-0.002, 0.002)]}"
    density = f"float physics:density = {chance.choice([500, 3000])}"
    ways = [stated, [*stated, newtons], stated[:3], stated[:2], stated[::2], [mass], [density], []]
    values = chance.choice(ways if shapes else ways[:3])
    apis = ["PhysicsRigidBodyAPI", "PhysxRigidBodyAPI", *["PhysicsMassAPI"] * bool(values)]
    apis += ["NewtonMassAPI"] * (newtons in values)
    values += sometimes(0.5, "bool physxRigidBody:disableGravity = 0")
    if filters := sometimes(0.1, "rel physics:filteredPairs = </Robot/R0/P>"):
        values, apis = values + filters, [*apis, "PhysicsFilteredPairsAPI"]
    position, turn = numbers(-0.3, 0.3), chance.choice([numbers(-180, 180), (0, 90, 0)])
    if chance.random() < 0.3:  # a body that is its own collider, and may stretch its children
        values += [pose(position, turn, numbers(0.5, 2)), "double size = 0.1"]
        return prim(name, *values, *inside, kind="Cube", apis=[*apis, "PhysicsCollisionAPI"])
    place = pose(position, turn, [chance.choice([1, 1, 0.5, 2])] * 3)
    return prim(name, place, *values, *shapes, *inside, apis=apis)


def weight_in_world(played, path, bodies):
    """Return the mass, the centre and the inertia that the engine gave some bodies together."""
    stage, parts = Usd.Stage.Open(str(path)), []
    stage.Reload()
    meters = UsdGeom.GetStageMetersPerUnit(stage)
    for name in bodies:
        to_world = UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(name))
        turn = np.transpose(Gf.Matrix3d(Gf.Transform(to_world).GetRotation()))
        built = played.bodies[name]
        centre = turn @ built.centre + to_world.ExtractTranslation() * meters
        parts.append((built.mass, centre, turn @ np.reshape(built.inertia, (3, 3)) @ turn.T))
    masses, centres, inertias = map(np.array, zip(*parts, strict=True))
    centre = np.average(centres, axis=0, weights=masses)
    arms = centres - centre
    spread = (masses * arms.T) @ arms
    return masses.sum(), centre, inertias.sum(axis=0) + np.trace(spread) * np.eye(3) - spread


@pytest.mark.parametrize("seed", range(2))
def test_a_merged_body_weighs_what_its_parts_did(repo, run_stage, seed):
    chance, robots = random.Random(seed), []
    for number in range(15):
        children = [random_body(chance, name) for name in "AB"[: chance.randint(1, 2)]]
        robots.append(
            prim(f"R{number}", pose((3 * number, 0, 0)), random_body(chance, "P", *children))
        )
    steel = "float physics:density = 7800"
    robots.append(prim("Steel", steel, kind="Material", apis=["PhysicsMaterialAPI"]))
    text = layer(prim("Robot", *robots), meta=UP)
    if seed % 2:
        text = text.replace("metersPerUnit = 1", "metersPerUnit = 0.1")
    old, new = repo.write("old.usda", text), repo.write("new.usda", text)
    said = repo.run("new.usda", "--usdphysics-fix=remove-body").text
    merged = re.findall(r"^Fixed .*\[(.*)\]", said, re.MULTILINE)
    assert len(merged) >= 6
    for engine in ("physx", "newton"):
        before, after = (run_stage(engine, path, seconds=0.001) for path in (old, new))
        assert set(after.bodies) == set(before.bodies) - set(merged)
        for heir in after.bodies:
            parts = [heir, *(body for body in merged if body.rpartition("/")[0] == heir)]
            wanted = weight_in_world(before, old, parts)
            mass, centre, inertia = weight_in_world(after, new, [heir])
            assert mass == pytest.approx(wanted[0], rel=1e-3), (engine, heir)
            assert centre == pytest.approx(wanted[1], abs=1e-4), (engine, heir)
            assert inertia == pytest.approx(wanted[2], abs=1e-3 * inertia.max()), (engine, heir)
            assert after.bodies[heir].shapes == sum(before.bodies[body].shapes for body in parts)


FILTER = "rel physics:filteredPairs = </Robot/Floor>"
GROUP = """rel collection:colliders:includes = [</Robot/Floor>, </Robot/Cart/Foot>]
rel physics:filteredGroups = </Robot/Group>"""


@pytest.mark.parametrize(
    ("cart", "foot", "shape", "group", "is_merged"),
    [
        ("", "", "", "", True),
        ("", FILTER, "", "", False),
        (FILTER, "", "", "", False),
        (FILTER, FILTER, "", "", True),
        ("", "", FILTER, "", True),
        ("", "", "", GROUP, True),
    ],
    ids=["none", "child", "parent", "both", "collider", "group"],
)
def test_a_merged_body_touches_what_its_parts_did(
    repo, run_stage, cart, foot, shape, group, is_merged
):
    """The foot starts on the floor, and the cart far above it."""

    def box(name, z, size, *inside, apis=("PhysicsCollisionAPI", "PhysicsFilteredPairsAPI")):
        return prim(name, pose((0, 0, z)), f"double size = {size}", *inside, kind="Cube", apis=apis)

    apis = ["PhysicsRigidBodyAPI", "PhysicsFilteredPairsAPI"]
    child = prim("Foot", foot, box("Shape", 0.05, 0.1, shape), apis=apis)
    parent = prim("Cart", cart, box("Shape", 1, 0.1), child, apis=apis)
    groups = prim("Group", group, kind="PhysicsCollisionGroup")
    text = layer(prim("Robot", box("Floor", -1, 2), parent, groups), meta=UP)
    old, new = repo.write("old.usda", text), repo.write("new.usda", text)
    assert ("\nFixed " in repo.run("new.usda", "--usdphysics-fix=remove-body").text) == is_merged
    for engine in ("physx", "newton") if is_merged else ():
        before, after = (run_stage(engine, path, seconds=0.2) for path in (old, new))
        fell = before.moved("/Robot/Cart/Foot") > 0.1, after.moved("/Robot/Cart") > 0.1
        assert fell == (bool(foot or shape or group),) * 2, engine
