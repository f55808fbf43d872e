"""The graph of bodies and joints, and what is read into it."""

import math

import pytest
from pxr import Usd

from pytest_usdphysics.model.engines import NEWTON, PHYSX
from pytest_usdphysics.model.mechanism import PHYSICS, SHAPES, Mechanism
from pytest_usdphysics.model.parts import Body, Joint, Root, end_on
from pytest_usdphysics.model.paths import paths_below
from pytest_usdphysics.usd.mechanism import read_open_stage

from stages import CHAIN, HINGE, ROOT_API, as_layer, body, flat, layer, link, pose, prim


def hinge(body0, body1, **facts):
    ends = map(end_on, (body0, body1))
    return Joint(f"/J{body0}{body1}", "PhysicsRevoluteJoint", "revolute", "enabled", *ends, **facts)


def mechanism(joints, roots=()):
    paths = sorted({end.body for joint in joints for end in joint.ends} - {""})
    return Mechanism({p: Body(p) for p in paths}, {j.path: j for j in joints}, [*map(Root, roots)])


@pytest.mark.parametrize(
    ("joints", "roots"),
    [
        ([hinge("/R/A", "/R/Z"), hinge("", "/R/Z")], ["/R/A"]),
        ([hinge("/R/A", "/R/Z")], ["/R/Z"]),
        ([hinge("/R/Z", "/R/A")], ["/R"]),
        ([hinge("/R/Z", "/R/A"), hinge("", "/R/A", excluded=True)], ["/R"]),
    ],
    ids=["anchored", "marked", "never a body1", "an excluded anchor doesn't count"],
)
def test_the_base_is_not_chosen_by_name(joints, roots):
    ((tree,),) = mechanism(joints, roots).articulations.values()
    assert (tree.base, tree.parents) == ("/R/Z", {"/R/Z": "", "/R/A": "/R/Z"})


def test_an_excluded_joint_joins_a_piece_but_not_a_tree():
    graph = mechanism([hinge("/A", "/B"), hinge("/B", "/C", excluded=True)])
    assert set(graph.tree_of("/B").parents) == {"/A", "/B"}
    assert set(graph.piece_of("/B").parents) == {"/A", "/B", "/C"}


def test_paths_below_a_prim_are_not_those_that_start_alike():
    paths = sorted(["/A", "/A/b", "/A/b/c", "/A0", "/AB/d", "/A_/e"])
    assert paths_below(paths, "/A") == ["/A/b", "/A/b/c"]
    assert paths_below(paths, "") == paths


def read(text, depth=PHYSICS, engine=None):
    return read_open_stage(Usd.Stage.Open(as_layer(text)), depth, engine)


def axis_of(*inside, apis=(), engine=None):
    text = flat(link("AB", *inside, kind=HINGE, apis=apis))
    return read(text, engine=engine).joints["/Robot/AB"].axes[0]


def test_each_engine_takes_the_value_of_the_vendor_that_it_prefers():
    values = "double mjc:armature = 3", "float physxJoint:armature = 2"
    axis = axis_of(*values, "float physxJointAxis:angular:armature = 1")
    assert [axis.value("armature", engine) for engine in (PHYSX, NEWTON, None)] == [0, 2, 2]
    values += ("float newton:armature = 4", "float physxJointAxis:angular:armature = 1")
    axis = axis_of(*values, apis=["PhysxJointAxisAPI:angular"])
    assert [axis.value("armature", engine) for engine in (PHYSX, NEWTON, None)] == [1, 4, 4]


def test_only_physx_obeys_a_limit_of_the_wrong_type():
    limit = "double physics:upperLimit = 180"
    highs = [axis_of(limit, engine=engine).high for engine in (PHYSX, NEWTON, None)]
    assert highs == [math.pi, math.inf, math.inf]


def test_a_value_is_in_si_units_and_also_kept_as_it_is_written():
    slider = link("AB", "float physics:upperLimit = 50", kind="PhysicsPrismaticJoint")
    found = read(flat(slider).replace("metersPerUnit = 1", "metersPerUnit = 0.01"))
    joint = found.joints["/Robot/AB"]
    assert (joint.axes[0].high, found.written(joint, "physics:upperLimit")) == (0.5, 50)


def test_a_generic_joint_with_only_a_limit_on_its_distance_holds():
    limit = "float limit:distance:physics:high = 1"
    rope = link("AB", limit, kind="PhysicsJoint", apis=["PhysicsLimitAPI:distance"])
    joint = read(flat(rope)).joints["/Robot/AB"]
    assert (joint.lets_drift, joint.axes[-1].high, len(joint.free_axes)) == (False, 1, 6)


def test_newtons_schema_alone_makes_a_root():
    (root,) = read(flat(*CHAIN).replace(ROOT_API, "NewtonArticulationRootAPI")).roots
    assert root.schemas == ("NewtonArticulationRootAPI",)


def test_what_is_drawn_leaves_out_hidden_shapes_and_takes_in_every_instance():
    copies = [
        prim(f"Copy{x}", pose((x, 0, 0)), meta="references = </Part>\ninstanceable = true")
        for x in (0, 10)
    ]
    hidden = prim(
        "Far", prim("Cube", kind="Cube"), pose((0, 50, 0)), 'token visibility = "invisible"'
    )
    part = prim("Part", prim("Cube", kind="Cube"), specifier="class")
    found = read(layer(body("Robot", *copies, hidden, solid=False), part), SHAPES)
    assert found.bodies["/Robot"].drawn_box.size == (12, 2, 2)


def test_an_instancers_prototype_is_told_from_other_bodies():
    instancer = prim("Many", "rel prototypes = </Robot/A>", body("Own"), kind="PointInstancer")
    found = read(flat(instancer), ())
    assert [*filter(found.is_prototype, found.bodies)] == ["/Robot/A", "/Robot/Many/Own"]
