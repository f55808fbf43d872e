"""The settings of each asset: from the flags, the conftests above it, and the ini file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pluggy
import pytest

from ..checking.settings import Given, make_policy, request_for
from ..files import relative
from ..model import joint_types
from ..model.joint_types import JointTypes
from ..model.request import Request
from ..model.settings import Settings
from ..text import printable
from .options import Options

_LOAD_CONFTESTS = "_loadconftestmodules"  # private to pytest


class BadSetting(Exception):
    """A conftest's answer is at fault, as opposed to an exception in its code."""


class Policies:
    """Each implementation of a hook is asked once about an asset.

    They are called one by one, because pluggy doesn't tell who gave an answer.
    """

    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config, self._options = config, options
        self._answers: dict[tuple[pluggy.HookImpl, str], Any] = {}
        self._default = make_policy({**options.ini_settings, **options.flag_settings}, JointTypes())

    def of(self, path: str) -> Settings:
        return self.without_joint_types(path)._replace(joint_types=self._joint_types(path))

    def request(self, path: str) -> Request:
        return request_for(self.without_joint_types(path))

    def without_joint_types(self, path: str) -> Settings:
        """Enough to read an asset, and to judge its load."""
        from_hooks: dict[str, Given] = {}
        for answer, origin in self._ask(self._config.hook.pytest_usdphysics_settings, path):
            if not isinstance(answer, Mapping):
                raise BadSetting(
                    f"pytest_usdphysics_settings in {origin}: expected a dict, got {answer!r}"
                )
            for key, value in answer.items():
                if value is not None:
                    from_hooks.setdefault(key, Given(value, origin))
        if not from_hooks:
            return self._default
        options = self._options
        try:
            settings = {**options.ini_settings, **from_hooks, **options.flag_settings}
            return make_policy(settings, JointTypes())
        except ValueError as error:
            raise BadSetting(f"pytest_usdphysics_settings: {error}") from None

    def _joint_types(self, path: str) -> JointTypes:
        if self._options.flag_joint_types:
            return self._options.flag_joint_types
        for answer, origin in self._ask(self._config.hook.pytest_usdphysics_joint_types, path):
            try:
                return joint_types.parse(answer, origin)
            except ValueError as error:
                raise BadSetting(f"pytest_usdphysics_joint_types in {error}") from None
        return self._options.ini_joint_types

    def _ask(self, hook: pluggy.HookCaller, path: str) -> Iterator[tuple[Any, str]]:
        """Yield each answer with its author, from the nearest conftest to the farthest."""
        everyone = hook.get_hookimpls()[::-1]
        concerned = [impl for impl in everyone if _is_concerned(impl, path)]
        if any(impl.wrapper or impl.hookwrapper for impl in concerned):
            others = [impl.plugin for impl in everyone if impl not in concerned]
            yield from self._ask_through_wrappers(hook.name, others, concerned[0], path)
            return
        for impl in concerned:
            if (impl, path) not in self._answers:
                self._answers[impl, path] = impl.function(*(Path(path) for _ in impl.argnames))
            if (answer := self._answers[impl, path]) is not None:
                yield answer, self._name_of(impl)

    def _ask_through_wrappers(
        self, name: str, others: list[object], outermost: pluggy.HookImpl, path: str
    ) -> Iterator[tuple[Any, str]]:
        """Only pluggy can run a wrapper, which then answers for all inside it."""
        hook = self._config.pluginmanager.subset_hook_caller(name, others)
        if (outermost, path) not in self._answers:
            self._answers[outermost, path] = hook(path=Path(path))
        result = self._answers[outermost, path]
        answers = [result] if hook.spec and hook.spec.opts["firstresult"] else result
        return ((answer, self._name_of(outermost)) for answer in answers if answer is not None)

    def _name_of(self, impl: pluggy.HookImpl) -> str:
        name = impl.plugin_name
        return printable(relative(name, self._options.scan.root) if os.path.isabs(name) else name)


def load_conftests_above(config: pytest.Config, path: Path) -> None:
    """Load the conftests that choose an asset's settings, though pytest may never get to them.

    pytest has no public way to do so. Without its private one, those loaded so far decide.
    """
    load = getattr(config.pluginmanager, _LOAD_CONFTESTS, None)
    for folder in path.parents:
        conftest = folder / "conftest.py"
        if config.pluginmanager.has_plugin(str(conftest)) or not load:
            return
        if conftest.is_file() and b"pytest_usdphysics_settings" in conftest.read_bytes():
            load(
                folder,
                config.getoption("importmode"),
                config.rootpath,
                consider_namespace_packages=config.getini("consider_namespace_packages"),
            )
            return


def _is_concerned(impl: pluggy.HookImpl, path: str) -> bool:
    """A conftest is registered under its path, and has a say only below its folder."""
    folder, name = os.path.split(impl.plugin_name)
    return name != "conftest.py" or path.startswith(os.path.join(folder, ""))
