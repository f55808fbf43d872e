"""What the static rules say of the engines: each faulty stage is run beside its sound twin."""

import functools

import numpy as np
import pytest
from engine_faults import FAULTS
from simulated_stages import NEWTON_RELEASE

ARM, HAND = "/Robot/Arm", "/Robot/Hand"


def travel(run, body=ARM):
    """The furthest that the body's shape got from where it started, in metres."""
    places = (run.poses[body] @ [0.3, 0.5 * (body == HAND), 0.05, 1])[:, :3]
    return np.linalg.norm(places - places[0], axis=1).max()


def alike(faulty, sound):
    is_clean = not (faulty.refusal or faulty.errors or faulty.not_finite)
    return is_clean and all(
        abs(travel(faulty, body) - travel(sound, body)) < 0.02
        for body in {ARM, HAND} & {*sound.poses}
    )


def sank(run):
    return -(run.poses[ARM] @ [0.3, 0, 0, 1])[:, 2].min()


# Each is true of the faulty run, and false of the sound one.
EFFECTS = {
    "refused": lambda run: bool(run.refusal),
    "error": lambda run: bool(run.errors),
    "NaN": lambda run: bool(run.not_finite),
    "left out": lambda run: bool(run.refusal) or ARM not in run.poses,
    "not supported": lambda run: "not supported" in "".join(run.log),
    "unarticulated": lambda run: not run.joint_order,
    "falls": lambda run: run.moved(ARM) > 1,
    "snaps": lambda run: run.moved(ARM) > 0.35,
    "locked": lambda run: travel(run) < 0.005,
    "unlimited": lambda run: travel(run) > 0.4,
    "limp": lambda run: sank(run) > 0.12,
    "half turn": lambda run: run.turned(ARM) > 170,
    "untied": lambda run: run.turned(HAND) < 1,
    "1 kg": lambda run: run.bodies[ARM].mass == pytest.approx(1),
    "other centre": lambda run: abs(run.bodies[ARM].centre[0] - 0.3) > 0.2,
    "askew": lambda run: abs(run.bodies[ARM].inertia[0][1]) > 0.004,
    "other inertia": lambda run: np.trace(run.bodies[ARM].inertia) > 0.2,
}
AFTER_NEWTON_1_8 = {
    "excluded joint that holds a link": "unlimited",
    "gains without force": "limp",
    "neither gains nor force": "",
}
CASES = [
    (name, engine)
    for engine in ("physx", "newton")
    for name, fault in FAULTS.items()
    if getattr(fault, engine) != "?"
]


@pytest.fixture(scope="module")
def play(run_stage):
    return functools.cache(run_stage)


@pytest.mark.parametrize(("name", "engine"), CASES)
def test_the_engine_does_what_the_rule_says(play, name, engine):
    fault = FAULTS[name]
    faulty, sound, claim = (
        play(engine, fault.faulty),
        play(engine, fault.sound),
        getattr(fault, engine),
    )
    if engine == "newton" and NEWTON_RELEASE > (1, 8):
        claim = AFTER_NEWTON_1_8.get(name, claim)
    assert (sound.refusal, sound.errors) == ("", [])
    if claim in ("", "ignored"):
        assert alike(faulty, sound)
        return
    for effect in map(EFFECTS.__getitem__, [claim] if claim in EFFECTS else claim.split()):
        assert effect(faulty)
        assert not effect(sound)
