"""Hooks that a conftest.py or another plugin can implement."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import pytest


@pytest.hookspec(firstresult=True)
def pytest_usdphysics_joint_types(path: Path) -> Iterable[str | type] | str | None:
    """Choose the joint types that may hold a nested body in one asset.

    The nearest conftest.py above the asset is asked first, and one in a sibling folder
    never. ``--usdphysics-joint-types`` overrides the answer; ini ``usdphysics_joint_types``
    applies when there is none.

    :param path: The asset. An implementation may leave this argument out.
    :returns: Names such as ``"revolute"`` or ``"PhysicsFixedJoint"``, or schema classes
        such as ``UsdPhysics.RevoluteJoint``. ``None`` passes the question on.
    """
