"""The reader of candidates in nested data: JSON, Mathematica lists and numpy arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.interchange.candidates import CandidateBatch, get_redundant_column_types
from vacuabench.interchange.read_tables import INTEGER_LIST, is_parsable, split_state_field
from vacuabench.utils.errors import InputError, LayoutError

_BATCH_ENTRY_COUNT = 1 << 20
_MAX_SEARCH_DEPTH = 24


def read_nested_candidates(
    data: Any, problem: Problem, layout: str | None
) -> Iterator[CandidateBatch]:
    """Yield the candidates in parsed data.

    Args:
        data: One candidate, a list of them, or objects that have candidates under any keys.
        problem: The problem, which decides what has the shape of a candidate.
        layout: "rows", "columns" or None, as for `Problem.encode`.

    Raises:
        InputError: If `data` is neither a list nor an object.
    """
    reader = _NestedReader(problem, layout)
    if isinstance(data, dict):
        data = next((value for key, value in data.items() if key.lower() == "solutions"), data)
    if not isinstance(data, dict | list | np.ndarray) or getattr(data, "ndim", 1) == 0:
        raise InputError("it contains no list of solutions.")
    # Data without any candidate are passed on, so that `encode` says what it expected.
    unmatched_items = [data] if isinstance(data, dict) else data
    groups = list(reader.find_groups(data, ())) or [_CandidateGroup((), unmatched_items)]
    for key_path, items in groups:
        yield from reader.iter_batches(key_path, items)


class _CandidateGroup(NamedTuple):
    """A list of candidates, with the keys that lead to it in the data."""

    key_path: tuple[str, ...]
    items: Any


class _NestedReader:
    def __init__(self, problem: Problem, layout: str | None) -> None:
        self._problem = problem
        self._layout = layout
        self._redundant_names = list(get_redundant_column_types(problem))

    def find_groups(self, data: Any, key_path: tuple[str, ...]) -> Iterator[_CandidateGroup]:
        """Yield each list of candidates in `data`, with the keys that lead to it."""
        if len(key_path) > _MAX_SEARCH_DEPTH:
            return
        is_list = isinstance(data, list | np.ndarray) and len(data) > 0
        if is_list and self._is_candidate(data[0]):
            yield _CandidateGroup(key_path, data)
        elif self._is_candidate(data):
            yield _CandidateGroup(key_path, [data])
        elif isinstance(data, dict):
            for key, value in data.items():
                yield from self.find_groups(value, (*key_path, key))
        elif is_list and not isinstance(data[0], int | float | np.number):
            yield from self._find_groups_in_list(data, key_path)

    def _find_groups_in_list(
        self, items: Any, key_path: tuple[str, ...]
    ) -> Iterator[_CandidateGroup]:
        """Search a list whose first item is not a candidate."""
        if isinstance(items, np.ndarray):
            return
        if any(map(self._is_candidate, items)):
            # The first item is malformed, and must be reported.
            yield _CandidateGroup(key_path, items)
            return
        for number, item in enumerate(items, 1):
            if isinstance(item, dict):
                yield from self.find_groups(item, (*key_path, str(number)))

    def iter_batches(self, key_path: tuple[str, ...], items: Any) -> Iterator[CandidateBatch]:
        """Split one list of candidates into batches of bounded size."""
        prefix = f"{'/'.join(key_path)}, solution" if key_path else "solution"
        batch_size = max(1, _BATCH_ENTRY_COUNT // self._problem.space.dimension)
        for start in range(0, len(items), batch_size):
            batch_items = items[start : start + batch_size]
            numbers = range(start + 1, start + 1 + len(batch_items))
            if isinstance(batch_items, np.ndarray):
                yield CandidateBatch(prefix, numbers, np.asarray(batch_items))
                continue
            entries, other_fields = zip(*map(split_state_field, batch_items), strict=True)
            redundant_columns = self._collect_redundant_columns(batch_items)
            yield CandidateBatch(prefix, numbers, entries, redundant_columns, other_fields)

    def _collect_redundant_columns(self, items: Sequence[Any]) -> Mapping[str, list[Any]]:
        names_by_key = {name.lower(): name for name in self._redundant_names}
        columns: dict[str, list[Any]] = {}
        for index, item in enumerate(items):
            if not isinstance(item, dict):
                continue
            for key, value in item.items():
                if name := names_by_key.get(key.lower()):
                    if name not in columns:
                        columns[name] = [None] * len(items)
                    columns[name][index] = value
        return columns

    def _is_candidate(self, item: Any) -> bool:
        """Return whether an item has the shape of a state, whatever its values."""
        entries, _ = split_state_field(item)
        if isinstance(entries, str):
            return bool(INTEGER_LIST.search(entries)) and is_parsable(entries, self._problem)
        if not isinstance(entries, dict | list | np.ndarray):
            return False
        for layout in [self._layout] if self._layout else ["rows", "columns"]:
            try:
                self._problem.encode(entries, layout)
            except LayoutError:
                continue
            except InputError:
                pass  # The shape is right, and a value is out of range.
            return True
        return False
