"""The model's masses, centres and inertias are those that each engine builds."""

import numpy as np
import pytest
from random_bodies import BODY, COLLIDER, L_SHAPE, block, mechanism_of, random_bodies, stage_with

from pytest_usdphysics.model.engines import ENGINES, PHYSX

each_engine = pytest.mark.parametrize("engine", ENGINES, ids=lambda engine: engine.name)


@pytest.fixture
def differences(run_stage, stage_file, engine):
    """Return what the model and the engine disagree on, for bodies that are given as USDA."""

    def compare(bodies):
        path = stage_file(stage_with(bodies))
        played, found = run_stage(engine, path, seconds=0.01), {}
        assert not played.refusal
        for body in mechanism_of(path).bodies.values():
            ours, theirs = body.mass_in(engine), played.bodies[body.path]
            for kind in ("mass", "centre", "inertia"):
                mine, built = np.ravel(getattr(ours, kind)), np.ravel(getattr(theirs, kind))
                size = 0.1 if kind == "centre" else np.abs(built).max()
                if not np.abs(mine - built).max() <= 0.002 * size:
                    found[body.path, kind] = mine, built
        return found

    return compare


@each_engine
def test_random_bodies(differences):
    assert differences(random_bodies(0, 40)) == {}


TURNED = """float3 xformOp:rotateXYZ = (20, 30, 40)
float3 xformOp:scale = (1, 2, 3)
uniform token[] xformOpOrder = ["xformOp:rotateXYZ", "xformOp:scale"]"""
MASS, INERTIA = "float physics:mass = 2", "float3 physics:diagonalInertia = (0.02, 0.03, 0.04)"
SHELL = 'uniform token newton:massModel = "shell"\nfloat newton:shellThickness = 0.01'
BALL = block("Sphere", "Ball", COLLIDER, "double radius = 0.08")


def brick(*lines, apis=(*COLLIDER, "NewtonMassAPI")):
    return block("Cube", "Brick", apis, "double size = 0.1", TURNED, *lines)


def mesh(approximation, *lines):
    apis = [*COLLIDER, "PhysicsMeshCollisionAPI", "NewtonMassAPI"]
    chosen = f'uniform token physics:approximation = "{approximation}"'
    return block("Mesh", "L", apis, L_SHAPE, chosen, TURNED, *lines)


@each_engine
def test_what_the_engines_weigh_differently(differences, engine):
    contents = {
        **{name: [mesh(name)] for name in ("none", "convexHull", "boundingCube")},
        "HollowMesh": [mesh("convexHull", SHELL)],
        "HollowBrick": [brick(SHELL)],
        "Disabled": [BALL, brick("bool physics:collisionEnabled = false")],
        "Group": [BALL, block("Xform", "Group", COLLIDER, brick(apis=[]))],
        "NoAxes": [INERTIA, brick()],
        "TwoInertias": [MASS, INERTIA, "double[] newton:inertia = [5, 5, 6, 1, 0, 0]", BALL],
        "Double": [MASS.replace("float", "double"), brick()],
        "NoShape": [MASS],
        **({"Nothing": []} if engine == PHYSX else {}),  # Newton refuses that
    }
    bodies = [
        block(
            "Xform",
            name,
            [*BODY, "NewtonMassAPI"],
            f"double3 xformOp:translate = ({3 * index}, 0, 0)",
            'uniform token[] xformOpOrder = ["xformOp:translate"]',
            *lines,
        )
        for index, (name, lines) in enumerate(contents.items())
    ]
    assert differences(bodies) == {}


@each_engine
def test_scaled_bodies_and_shapes(differences):
    centre = "point3f physics:centerOfMass = (0.1, 0.2, 0.3)"
    rod = 'double radius = 0.05\ndouble height = 0.2\nuniform token axis = "Y"'
    contents = {
        "Centred": [MASS, centre, block("Cube", "Brick", COLLIDER, "double size = 0.1")],
        "CentredShape": [block("Cube", "Brick", COLLIDER, "double size = 0.1", centre)],
        "Ball": [BALL],
        "Capsule": [block("Capsule", "Rod", COLLIDER, rod)],
        "Cylinder": [block("Cylinder", "Rod", COLLIDER, rod)],
    }
    bodies = [block("Xform", name, BODY, TURNED, *lines) for name, lines in contents.items()]
    assert differences(bodies) == {}


@pytest.mark.parametrize("engine", [PHYSX], ids=["physx"])
def test_a_group_leaves_a_nested_body_and_an_inner_group_their_shapes(differences):
    inner = block("Xform", "Inner", COLLIDER, brick(apis=[]))
    ball = block("Sphere", "Ball", [], "double radius = 0.08")
    nested = block("Xform", "Nested", BODY, ball, BALL.replace("Ball", "Own"))
    group = block("Xform", "Group", COLLIDER, ball, inner, nested)
    assert differences([block("Xform", "Body", BODY, group)]) == {}
