def pytest_usdphysics_joint_types():
    """A door that is welded shut is a mistake, so only hinges count here."""
    return ["revolute"]
