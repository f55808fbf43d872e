import pytest


@pytest.mark.usd_assets("assets/**/*.usda")
def test_every_link_has_a_mass(usd_body):
    assert usd_body.GetAttribute("physics:mass").Get(), f"{usd_body.GetPath()} has no mass"
