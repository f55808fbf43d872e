"""Check the rigid bodies and joints of OpenUSD assets with pytest."""

__all__ = ["UsdPhysicsWarning"]


class UsdPhysicsWarning(UserWarning):
    """A test passes, but something about the asset is likely to go wrong in simulation."""
