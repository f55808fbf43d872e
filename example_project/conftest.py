def pytest_usdphysics_joint_types():
    """The joints that our simulator supports."""
    return ["fixed", "revolute", "prismatic", "spherical"]
