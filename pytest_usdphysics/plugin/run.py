"""The services that the hooks and nodes of one pytest run share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import pytest

from ..scanning.layout import Layout
from .options import Options
from .policies import Policies
from .refusal import Refusal
from .scans import Scans
from .shard import Shard
from .xdist import is_worker

if TYPE_CHECKING:
    from ..checking.known_file import Entry


class Run(NamedTuple):
    config: pytest.Config
    options: Options
    layout: Layout
    policies: Policies
    scans: Scans
    shard: Shard
    refusal: Refusal
    known: Mapping[str, Mapping[str, Entry]]  # by asset, then by test name

    @property
    def root(self) -> str:
        return self.options.scan.root

    @property
    def is_xdist_worker(self) -> bool:
        return is_worker(self.config)


def start_run(config: pytest.Config, options: Options) -> Run:
    """A ValueError names what is wrong with the known-failures file."""
    known = {}
    if options.known:
        from ..checking import known_file

        known = known_file.read(options.known, missing_ok=options.update_known).entries
    layout, policies = Layout(options.scan), Policies(config, options)
    return Run(
        config=config,
        options=options,
        layout=layout,
        policies=policies,
        scans=Scans(config, options, layout, policies),
        shard=Shard(options.shard, layout),
        refusal=Refusal(),
        known=known,
    )
