"""Messages between pytest-xdist's main process, which collects nothing, and its workers."""

from __future__ import annotations

from typing import Any

import pytest


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def tell_worker(node: Any, name: str, value: object) -> None:
    node.workerinput[f"usdphysics_{name}"] = value


def from_main(config: pytest.Config, name: str) -> Any:
    return getattr(config, "workerinput", {}).get(f"usdphysics_{name}")


def tell_main(config: pytest.Config, name: str, value: object) -> None:
    """It arrives when the worker ends. Without xdist, nothing happens."""
    getattr(config, "workeroutput", {})[f"usdphysics_{name}"] = value


def from_worker(node: Any, name: str) -> Any:
    return getattr(node, "workeroutput", {}).get(f"usdphysics_{name}")
