"""A stage that was run as authored, and the figures that tests ask of it."""

import base64
import dataclasses
import pickle
from unittest import mock

import numpy as np

from pytest_usdphysics.model.codec import decode, encode
from pytest_usdphysics.model.mechanism import Mechanism
from pytest_usdphysics.simulation.motion import angle_between
from pytest_usdphysics.simulation.specimen import NO_GRAVITY, Setup, Specimen
from pytest_usdphysics.simulation.verdicts import floor_for, is_error


def order_in_physx(simulator):
    from ovphysx.types import SimObjectType

    rows = simulator._read([SimObjectType.ARTICULATION], "dofJointPath")[0].values()
    return dict.fromkeys(path for row in rows for path in simulator._paths(row) if path)


def order_in_newton(simulator):
    from newton import JointType

    model = simulator._model
    rows = model.joint_label, model.joint_type.numpy(), model.joint_articulation.numpy()
    return [
        path
        for path, kind, articulation in zip(*rows, strict=True)
        if articulation >= 0 and kind not in (JointType.FIXED, JointType.FREE)
    ]


JOINT_ORDERS = {"physx": order_in_physx, "newton": order_in_newton}


def play(recorder, job):
    """This runs in the engine's process."""
    seconds, gravity, floor = job.argument
    overlay = recorder.overlay
    setup = Setup(
        seconds,
        gravity=None if gravity else NO_GRAVITY,
        floor=floor_for(overlay.specimen) if floor else None,
        reports_contacts=True,
    )
    simulator, order = recorder.simulator, []

    def built_bodies():  # the recorder asks for them once, while the stage is loaded
        order.extend(JOINT_ORDERS[overlay.engine.name](simulator))
        return type(simulator).built_bodies(simulator)

    with mock.patch.object(simulator, "built_bodies", built_bodies):
        motion = dataclasses.replace(recorder.record(setup), specimen=None)
    played = encode(overlay.specimen.mechanism), overlay.engine, motion, order
    yield base64.b64encode(pickle.dumps(played)).decode()


class Played:
    """Figures are in metres, kilograms and degrees. Bodies and joints are given by their paths."""

    def __init__(self, mechanism, engine, motion, joint_order):
        self.mechanism = decode(Mechanism, mechanism)
        self._motion = dataclasses.replace(motion, specimen=Specimen(self.mechanism, engine))
        self.refusal = motion.refusal  # the engine's exception, or ""
        self.log, self.errors = motion.log, list(filter(is_error, motion.log))
        self.not_finite = motion.not_finite  # the bodies that went NaN, which ends the run
        self.poses = self._motion.tracks  # by body: a 4 x 4 matrix for the start, and each step
        self.authored = {path: body.pose.matrix() for path, body in self.mechanism.bodies.items()}
        self.bodies = motion.bodies  # by body: mass, centre, inertia and number of shapes
        self.joint_order = joint_order  # the moving joints of articulations, as it numbers them
        # At the start: depth, first and second collider.
        self.overlaps = [contact for contact in motion.first_contacts if contact.depth > 0]

    def position(self, body, step=-1):
        return self.poses[body][step, :3, 3]

    def moved(self, body):
        """How far from its authored place the body ended."""
        return float(np.linalg.norm(self.position(body) - self.authored[body][:3, 3]))

    def turned(self, body):
        return float(np.degrees(angle_between(self.authored[body], self.poses[body][-1])))

    def joint_positions(self, joint, axis=None):
        """Where a joint was after each step. Name the axis, such as "rotX", if it has several."""
        (found,) = [a for a in self._motion.specimen.joints[joint].axes if axis in (None, a.name)]
        positions = self._motion.positions(found)
        return np.degrees(positions) if found.turns else positions
