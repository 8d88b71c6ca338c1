"""The hooks that a plugin implements, in a module of the `vacuabench` entry-point group."""

from collections.abc import Iterable
from typing import NamedTuple

import pluggy

hookspec = pluggy.HookspecMarker("vacuabench")
hookimpl = pluggy.HookimplMarker("vacuabench")
"""Marks a plugin's function `vacuabench_problems`, `vacuabench_searchers` or
`vacuabench_measures`, which returns a list of classes or of `Entry`."""


class Entry(NamedTuple):
    """A problem, searcher or measure whose class is imported only when it is needed."""

    name: str
    """The component's name in a spec."""
    target: str
    """The import path of the class, as `package.module:Class`."""


@hookspec
def vacuabench_problems() -> Iterable[Entry | type]:  # type: ignore[empty-body]
    """Return the problems that this plugin offers: entries, or classes that are cheap to import."""


@hookspec
def vacuabench_searchers() -> Iterable[Entry | type]:  # type: ignore[empty-body]
    """Return the searchers that a plugin offers: entries, or classes that are cheap to import."""


@hookspec
def vacuabench_measures() -> Iterable[Entry | type]:  # type: ignore[empty-body]
    """Return the measures that this plugin offers: entries, or classes that are cheap to import."""
