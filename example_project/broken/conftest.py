def pytest_usdphysics_settings():
    """These files are here to fail, and have no snapshots."""
    return {"rules": "strict"}
