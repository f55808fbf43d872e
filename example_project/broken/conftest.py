def pytest_usdphysics_settings(path):
    """These files are here to fail, and have no snapshots."""
    if path.name == "arm_drifted.usda":
        return {"rules": "strict source", "source": "../assets/arm/arm.urdf"}
    return {"rules": "strict"}
