"""Hooks that a conftest.py or another plugin can implement."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pluggy

hookspec = pluggy.HookspecMarker("pytest")


@hookspec(firstresult=True)
def pytest_usdphysics_joint_types(path: Path) -> Iterable[str | type] | str | None:
    """Choose the joint types that may hold a nested body in one asset.

    The nearest conftest.py above the asset is asked first, and one in a sibling folder
    never. ``--usdphysics-joint-types`` overrides the answer; ini ``usdphysics_joint_types``
    applies when there is none.

    :param path: The asset. An implementation may leave this argument out.
    :returns: Names such as ``"revolute"`` or ``"PhysicsFixedJoint"``, or schema classes
        such as ``UsdPhysics.RevoluteJoint``. ``None`` passes the question on.
    """


@hookspec
def pytest_usdphysics_settings(path: Path) -> Mapping[str, object] | None:
    """Choose the rules and other settings for one asset.

    Each key is decided alone: by its flag, then by the nearest conftest.py above the asset
    that gives it, then by the ini file.

    :param path: The asset. An implementation may leave this argument out.
    :returns: Ini keys without their ``usdphysics_``, such as ``{"rules": "recommended"}``.
        A value is a string as in the ini file, a list or a number. ``None`` gives no key.
    """
