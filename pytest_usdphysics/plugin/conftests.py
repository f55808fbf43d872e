"""The settings of each asset: from the flags, the conftests above it, and the ini file."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pluggy
import pytest

from ..checking.settings import (
    flag_arguments,
    make_settings,
    refuse_unknown_keys,
    validate,
    with_its_source,
)
from ..files import relative
from ..model import joint_types
from ..model.settings import ROWS, Given, Settings, keys_of
from ..text import printable
from .pytest_internals import load_conftests


class BadSetting(Exception):
    """An asset's settings are at fault, as opposed to an exception in a conftest's code."""


class Conftests:
    """Hooks are called one by one and once an asset, because pluggy doesn't tell who answered."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self.flags = config, _read_flags(config)
        self.run_settings = make_settings(self.flags, _read_ini(config))
        self._answers: dict[tuple[pluggy.HookImpl, str], Any] = {}
        self._settings: dict[tuple[str, int], Settings] = {}

    def settings_of(self, path: str) -> Settings:
        """These lack the answer of the hook for joint types, which reading doesn't need."""
        answers = list(self._ask(self._config.hook.pytest_usdphysics_settings, path))
        if (key := (path, len(answers))) not in self._settings:  # more conftests may load later
            try:
                settings = self._with_answers(answers, path) if answers else self.run_settings
                self._settings[key] = validate(with_its_source(settings, path))
            except ValueError as error:
                raise BadSetting(
                    f"{'pytest_usdphysics_settings: ' * bool(answers)}{error}"
                ) from None
        return self._settings[key]

    def with_joint_types(self, path: str) -> Settings:
        settings, hook = self.settings_of(path), self._config.hook.pytest_usdphysics_joint_types
        for answer, origin in () if "joint_types" in self.flags else self._ask(hook, path):
            try:
                return dataclasses.replace(settings, joint_types=joint_types.parse(answer, origin))
            except ValueError as error:
                raise BadSetting(f"pytest_usdphysics_joint_types in {error}") from None
        return settings

    def load_above(self, path: str) -> None:
        """Load the conftests that choose an asset's settings, for a user's own test of it."""
        for conftest in (folder / "conftest.py" for folder in Path(path).parents):
            if self._config.pluginmanager.has_plugin(str(conftest)):
                return
            if conftest.is_file() and b"pytest_usdphysics_settings" in conftest.read_bytes():
                load_conftests(self._config, conftest.parent)
                return

    def are_loaded_in(self, folder: str) -> bool:
        config, conftest = self._config, os.path.join(folder, "conftest.py")
        is_loaded = config.option.noconftest or config.pluginmanager.has_plugin(conftest)
        return is_loaded or not os.path.exists(conftest)

    def _with_answers(self, answers: list[tuple[Any, str]], path: str) -> Settings:
        givens: dict[str, Given] = {}
        for answer, origin in answers:
            if not isinstance(answer, Mapping):
                raise ValueError(f"{origin}: expected a dict, got {answer!r}")
            for key, value in answer.items():
                if value is not None:
                    givens.setdefault(key, Given(value, origin, os.path.dirname(path)))
        refuse_unknown_keys(givens, keys_of("asset"))
        return make_settings(self.flags, givens, self.run_settings)

    def _ask(self, hook: pluggy.HookCaller, path: str) -> Iterator[tuple[Any, str]]:
        """Yield each answer with its author, from the nearest conftest to the farthest."""
        everyone = hook.get_hookimpls()[::-1]
        concerned = [impl for impl in everyone if _is_concerned(impl, path)]
        if any(impl.wrapper or impl.hookwrapper for impl in concerned):
            # Only pluggy can run a wrapper, which then answers for all inside it.
            others = [impl.plugin for impl in everyone if impl not in concerned]
            subset = self._config.pluginmanager.subset_hook_caller(hook.name, others)
            if (concerned[0], path) not in self._answers:
                self._answers[concerned[0], path] = subset(path=Path(path))
            result, author = self._answers[concerned[0], path], self._name_of(concerned[0])
            answers = [result] if hook.spec and hook.spec.opts["firstresult"] else result
            yield from ((answer, author) for answer in answers if answer is not None)
            return
        for impl in concerned:
            if (impl, path) not in self._answers:
                self._answers[impl, path] = impl.function(*(Path(path) for _ in impl.argnames))
            if (answer := self._answers[impl, path]) is not None:
                yield answer, self._name_of(impl)

    def _name_of(self, impl: pluggy.HookImpl) -> str:
        return printable(relative(impl.plugin_name, str(self._config.rootpath)))


def flag_of(key: str) -> str:
    return f"--usdphysics-{key.replace('_', '-')}"


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("usdphysics", "USD physics assets")
    for key, row in ROWS.items():
        group.addoption(flag_of(key), **flag_arguments(key))
        if row.ini_type:
            parser.addini(f"usdphysics_{key}", f"As {flag_of(key)}", row.ini_type, default=None)


def _read_flags(config: pytest.Config) -> dict[str, Given]:
    values = {key: config.getoption(f"usdphysics_{key}") for key in ROWS}
    folder = str(config.invocation_params.dir)
    return {k: Given(value, flag_of(k), folder) for k, value in values.items() if value is not None}


def _read_ini(config: pytest.Config) -> dict[str, Given]:
    givens, in_file = {}, f" in {config.inipath.name}" if config.inipath else ""
    for key in (key for key, row in ROWS.items() if row.ini_type):
        try:
            value = config.getini(f"usdphysics_{key}")
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise ValueError(f"usdphysics_{key}: {error}") from None
        if value is not None:
            givens[key] = Given(value, f"usdphysics_{key}{in_file}", str(config.rootpath))
    return givens


def _is_concerned(impl: pluggy.HookImpl, path: str) -> bool:
    """A conftest is registered under its path, and has a say only below its folder."""
    folder, name = os.path.split(impl.plugin_name)
    return name != "conftest.py" or path.startswith(os.path.join(folder, ""))
