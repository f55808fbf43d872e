"""A stage that was run as authored, and the figures that tests ask of it."""

import base64
import json
import pickle

import numpy as np

from pytest_usdphysics.simulation.motion import Motion, angle_between


def play(recorder, folder, argument):
    """This runs in the engine's process."""
    from pytest_usdphysics.usd.simulated.overlay import Overlay

    path, seconds, rate, gravity, floor = json.loads(argument)
    overlay = Overlay(path, folder)
    if not gravity:
        overlay.switch_off_gravity()
    if floor:
        overlay.add_floor()
    steps = max(round(seconds * rate), 1)
    recording = recorder.record(overlay, rate, steps, in_detail=True)
    yield base64.b64encode(pickle.dumps((overlay.rig, recording)))


class Played:
    """Figures are in metres, kilograms and degrees. Bodies and joints are given by their paths."""

    def __init__(self, rig, recording):
        self.rig, self.recording = rig, recording
        self.refusal = recording.refusal  # the engine's exception, or ""
        self.log, self.errors = recording.log, recording.errors  # lists of lines
        self.not_finite = recording.not_finite  # the bodies that went NaN, which ends the run
        self.poses = recording.poses  # by body: a 4 x 4 matrix for the start, and for each step
        self.bodies = recording.bodies  # by body: mass, centre, inertia and number of shapes
        self.joint_order = recording.joint_order
        self.overlaps = recording.overlaps  # at the start: depth, first and second collider

    def position(self, body, step=-1):
        return self.poses[body][step, :3, 3]

    def moved(self, body):
        """How far from its authored place the body ended."""
        return float(np.linalg.norm(self.position(body) - self.rig.poses[body][:3, 3]))

    def turned(self, body):
        return float(np.degrees(angle_between(self.rig.poses[body], self.poses[body][-1])))

    def joint_positions(self, joint, axis=None):
        """Where a joint was after each step. Name the axis, such as "rotX", if it has several."""
        (found,) = [a for a in self.rig.joint_at[joint].axes if axis in (None, a.name)]
        positions = Motion(self.rig, self.recording).positions(found)
        return np.degrees(positions) if found.turns else positions
