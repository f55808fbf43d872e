"""Our quick look at a layer's bytes, against what Sdf wrote."""

import itertools
import random

import pytest

from pytest_usdphysics.usd.loading.survey import survey

from stages import layer, prim, selecting, variant_set


@pytest.mark.parametrize("suffix", ["usda", "usdc"])
def test_the_survey_sees_exactly_what_a_layer_has(repo, suffix):
    features = [
        prim("V", variant_set("tool", a=""), meta=selecting(tool="a")),
        prim("D", meta="payload = @./other.usda@"),
        prim("M", apis=["PhysicsMassAPI", "PhysicsRigidbodyAPI"]),
        prim("I", meta="active = false"),
    ]
    rng = random.Random(0)
    for present in itertools.product([False, True], repeat=len(features)):
        # Long and repetitive names exercise every kind of run in a binary layer's compression.
        names = {
            "".join(rng.choices("ab", k=rng.randint(1, 9))) * rng.randint(1, 60) for _ in range(99)
        }
        text = layer(*map(prim, sorted(names)), *itertools.compress(features, present))
        assert survey(str(repo.write(f"layer.{suffix}", text)))[:4] == present


def test_in_doubt_the_survey_says_yes(repo):
    assert all(survey(str(repo.write("cut.usdc", b"PXR-USDC\0\x08")))[:4])
