"""A vendor's schema counts as the standard ones that it includes, whether installed or not."""

import pytest

from stages import ARM, HAND, PAIR, body, failures, flat, joint, layer, link, prim


@pytest.mark.parametrize("api", ["PhysicsMassAPI", "NewtonMassAPI"])
def test_a_mass_shows_that_a_joints_target_was_a_body(api):
    (message,) = failures(flat(prim("D", apis=[api]), link("DA")), "joint-ends").values()
    assert "lost its PhysicsRigidBodyAPI" in message


@pytest.mark.parametrize("api", ["", "PhysicsCollisionAPI", "NewtonCollisionAPI"])
def test_a_parent_that_collides_is_not_taken_for_a_mere_group(api):
    shape = prim("Shape", kind="Cube", apis=[api] if api else [])
    arm = body("Arm", shape, body("Hand"), body("Tool"), solid=False)
    message = failures(layer(prim("Robot", arm, joint(HAND, f"{ARM}/Tool"))), "nested-body")[PAIR]
    assert ("has no collider of its own" in message) == (not api)
    assert ("a plain prim" in message) == (not api)
