"""Data flows one way: each package loads only what its place allows."""

import subprocess
import sys

import pytest

IMPORT_ALL = """
import importlib, pkgutil, sys
top = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(getattr(top, "__path__", []), f"{top.__name__}."):
    importlib.import_module(module.name)
print(*sys.modules)
"""


@pytest.mark.parametrize(
    ("name", "forbidden"),
    [
        ("rules", {"pytest", "pxr"}),
        ("reporting", {"pytest", "pxr"}),
        ("scanning", {"pytest", "pxr"}),
        ("usd", {"pytest"}),
        ("plugin", {"pxr", "pytest_usdphysics.scanning.scanner", "pytest_usdphysics.nodes"}),
    ],
)
def test_imports(name, forbidden):
    command = [sys.executable, "-c", IMPORT_ALL, f"pytest_usdphysics.{name}"]
    assert forbidden.isdisjoint(subprocess.check_output(command, text=True).split())
