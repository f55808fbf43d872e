"""The defaults that a snapshot lets an editor write out make no difference to an engine."""

import numpy as np
import pytest
from pxr import Gf, Sdf, Usd
from simulated_stages import NEWTON_RELEASE
from value_stages import workbench

from pytest_usdphysics.model.vendors import SCHEMAS
from pytest_usdphysics.snapshots.description import idle_default

from stages import HINGE, ROOT_API, as_layer, body, joint, pose, prim

HULL = prim(
    "Hull",
    "point3f[] points = [(0, 0, 0), (0.2, 0, 0), (0, 0.2, 0), (0, 0, 0.2)]",
    "int[] faceVertexCounts = [3, 3, 3, 3]",
    "int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]",
    kind="Mesh",
    apis=["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI", "PhysicsMassAPI"],
)
ROCK = body(
    "Rock",
    pose((4, 0, 0.02), (20, 10, 0)),
    HULL,
    solid=False,
    apis=["PhysicsMassAPI", "PhysxRigidBodyAPI"],
)
BOOM = prim("Boom", pose((2, 0, 0), (10, 20, 0)), kind="Cube", apis=["PhysicsCollisionAPI"])
# It is saved in a bent pose, and moving, which a joint's state of 0 might override.
CRANE = prim(
    "Crane",
    body(
        "Jib",
        pose((8, 0, 4), (0, 30, 0)),
        "vector3f physics:angularVelocity = (0, 50, 0)",
        BOOM,
        solid=False,
        apis=["PhysicsMassAPI"],
    ),
    joint(
        None,
        "/Crane/Jib",
        'point3f physics:localPos0 = (8, 0, 4)\ntoken physics:axis = "Y"',
        "float drive:angular:physics:stiffness = 500\ndouble mjc:ref = 10",
        kind=HINGE,
        apis=["PhysicsDriveAPI:angular", "PhysicsJointStateAPI:angular", "MjcJointAPI"],
    ),
    apis=[ROOT_API, "PhysxArticulationAPI"],
)
YARD = workbench(
    ROCK,
    CRANE,
    material=["-physics:staticFriction", "-physics:dynamicFriction", "PhysxMaterialAPI"],
    scene=["PhysxSceneAPI"],
    joint=["PhysicsDriveAPI:angular"],
)


def with_defaults(text):
    """Write out each default that a snapshot passes over, where its schema is applied."""
    layer = as_layer(text)
    stage = Usd.Stage.Open(layer)
    for each in stage.Traverse():
        spec = layer.GetPrimAtPath(each.GetPath())
        schemas = [spec.typeName, *each.GetPrimTypeInfo().GetAppliedAPISchemas()]
        schemas += ["PhysicsJoint"] if spec.typeName.endswith("Joint") else []
        for name, _, instance in (schema.partition(":") for schema in schemas):
            for row in (row for s in SCHEMAS if s.name == name for row in s.attributes):
                key = row.named(instance)
                if idle_default(key, "") and key not in spec.attributes:
                    value = Gf.Quatf(*row.default) if row.type_name == "quatf" else row.default
                    kind = Sdf.ValueTypeNames.Find(row.type_name)
                    Sdf.AttributeSpec(spec, key, kind).default = value
    return layer.ExportToString()


@pytest.mark.parametrize("engine", ["physx", "newton"])
def test_the_same_bodies_move_in_the_same_way(run_stage, engine):
    written = with_defaults(YARD)
    assert written.count(" = ") > YARD.count(" = ") + 100
    one, other = (run_stage(engine, text, seconds=0.2, rate=100) for text in (YARD, written))
    assert (other.refusal, other.errors, set(other.poses)) == ("", one.errors, set(one.poses))
    for path, poses in one.poses.items():
        assert np.allclose(poses, other.poses[path], atol=1e-6), path
        assert all(map(np.allclose, one.bodies[path], other.bodies[path])), path


@pytest.mark.skipif(NEWTON_RELEASE < (1, 9), reason="earlier ones don't tell the two apart")
def test_newton_tells_a_joints_collision_flag_from_none_if_the_scene_lets_links_collide(run_stage):
    scene = ["MjcSceneAPI", "uniform bool mjc:flag:filterparent = 0"]
    absent, written = (
        run_stage("newton", text.replace("(0.3, 0, 0)", "(0.05, 0, 0)"), seconds=0.02, rate=100)
        for lines in ([], ["bool physics:collisionEnabled = 0"])
        for text in [workbench(scene=scene, joint=lines)]
    )
    assert len(absent.overlaps) > len(written.overlaps)
