"""The graph of bodies and joints, on hand-built facts."""

import pytest

from pytest_usdphysics.model.mechanism import Mechanism
from pytest_usdphysics.model.parts import Body, Joint, Root, end_on
from pytest_usdphysics.model.paths import paths_below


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
