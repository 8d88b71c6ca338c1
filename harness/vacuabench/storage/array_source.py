"""Read-only access to the arrays of a run, in memory that does not grow with the number of runs."""

import weakref
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from vacuabench.engine.curves import Curve
from vacuabench.storage.run_file import Contents, read_contents
from vacuabench.utils.arrays import States


class _RecentValues[Value]:
    """A least-recently-used cache of `capacity` values, with weak references to their sources."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: weakref.WeakKeyDictionary[ArraySource, Value] = weakref.WeakKeyDictionary()

    def get(self, source: ArraySource, compute_value: Callable[[], Value]) -> Value:
        value = self._values.pop(source, None)
        if value is None:
            # Evict first, so that old and new values are never in memory together.
            excess_count = max(0, len(self._values) + 1 - self._capacity)
            for oldest_source in list(self._values)[:excess_count]:
                self._values.pop(oldest_source, None)
            value = compute_value()
        self._values[source] = value
        return value


_recent_contents = _RecentValues[Contents](capacity=2)  # runs are often compared in pairs
_recent_states = _RecentValues[States](capacity=1)


class ArraySource:
    """The arrays of a run: `contents` if they are given, and otherwise those in the file `path`."""

    def __init__(self, contents: Contents | None, path: Path | None) -> None:
        self._contents = _make_read_only(contents) if contents else None
        self._path = path.absolute() if path else None

    def get_contents(self) -> Contents:
        """Return the arrays. Raises `InputError` if their file is missing or damaged."""
        return self._contents or _recent_contents.get(self, self._read_file)

    def get_states(self) -> States:
        """Return the solutions as one array. Raises `InputError` above 2 GB."""
        return _recent_states.get(self, lambda: _view_read_only(self.get_contents().found.array()))

    def _read_file(self) -> Contents:
        assert self._path is not None
        return _make_read_only(read_contents(self._path))


def _make_read_only(contents: Contents) -> Contents:
    solutions = contents.found
    arrays = {field.name: getattr(solutions, field.name) for field in fields(solutions)}
    read_only = Contents(*map(_view_read_only, contents))
    return read_only._replace(
        found=replace(solutions, **{name: _view_read_only(item) for name, item in arrays.items()}),
        curves=frozendict({name: _view_read_only(item) for name, item in contents.curves.items()}),
    )


def _view_read_only(value: Any) -> Any:
    """Return a view of an array or a curve that cannot be written. Other values are unchanged."""
    if isinstance(value, Curve):
        return Curve(*map(_view_read_only, value))
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value = value.view()
        value.flags.writeable = False
    return value
