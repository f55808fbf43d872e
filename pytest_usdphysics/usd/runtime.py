"""How many threads USD uses in a reader process."""

from __future__ import annotations

from pxr import Work


def use_one_thread() -> None:
    """Several readers that work side by side are faster with one thread each."""
    Work.SetConcurrencyLimit(1)


def use_all_cores() -> None:
    """For a reader that works alone. Don't go back afterwards: USD's idle threads would spin."""
    Work.SetMaximumConcurrencyLimit()
