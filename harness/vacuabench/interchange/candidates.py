"""Candidates, which are the unverified entries of an imported file, and their verification."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.core.validated_calls import compute_canonical_forms, compute_values, verify_states
from vacuabench.utils.arrays import Array, Bools, Ints, State, States
from vacuabench.utils.errors import InputError, LayoutError
lazy from vacuabench.jit.random import compute_state_keys

_ENCODE_SAMPLE_SIZE = 4
"""The number of rows of each array on which the vectorised encoding is checked against `encode`."""


class CandidateBatch(NamedTuple):
    """Consecutive candidates of a file."""

    location_prefix: str
    """The text before an element of `location_numbers` in a location, such as "line"."""
    location_numbers: Sequence[int]
    entries: Array | Sequence[Any]
    """For each candidate: nested lists of numbers, a mapping of them, or text in the problem's
    notation. A numeric array is encoded without a call of `Problem.encode` for each row."""
    redundant_columns: Mapping[str, Array | Sequence[Any]] = frozendict()
    """The file's values for `Problem.compute_redundant_columns`. None is a missing value."""
    other_fields: Sequence[Mapping[str, Any]] = ()
    """For each candidate, the lists beside its `state`, which may describe it a second time."""

    def format_location(self, index: int) -> str:
        """Return the position in the file of the candidate at `index`."""
        return f"{self.location_prefix} {self.location_numbers[index]}"


class Rejection(NamedTuple):
    """A candidate that is not a solution."""

    where: str
    """Its position in the file, such as "line 7"."""
    cause: str


def get_redundant_column_types(problem: Problem) -> dict[str, type]:
    """Return `str` or `int` for each of a problem's redundant columns, by name."""
    columns = problem.compute_redundant_columns(problem.space.corner_states[0][None])
    return {name: str if isinstance(column[0], str) else int for name, column in columns.items()}


def verify_candidates(
    batch: CandidateBatch, problem: Problem, layout: str | None
) -> tuple[States, list[Rejection]]:
    """Encode and verify a batch of candidates.

    Args:
        batch: The candidates.
        problem: The problem that they should solve.
        layout: "rows", "columns" or None, as for `Problem.encode`.

    Returns:
        The solutions and the rejected candidates, both in file order.

    Raises:
        LayoutError: If a candidate does not have the shape of a state, or its shape is ambiguous.
    """
    states, is_solution = _encode_array(batch.entries, problem, layout)
    causes: dict[int, str] = {}
    encoded_indices = []
    for index in np.flatnonzero(~is_solution).tolist():
        try:
            states[index] = _encode_entries(batch.entries[index], problem, layout)
            encoded_indices.append(index)
        except LayoutError as error:
            raise LayoutError(f"{batch.format_location(index)}: {error}") from None
        except InputError as error:
            causes[index] = str(error)
    is_solution[encoded_indices] = _check_solutions(problem, states[encoded_indices])
    for index in encoded_indices:
        if not is_solution[index]:
            causes[index] = _describe_failure(problem, states[index])
    solution_indices = np.flatnonzero(is_solution)
    for index, cause in _find_contradictions(batch, states, solution_indices, problem, layout):
        causes.setdefault(index, cause)
        is_solution[index] = False
    rejections = [
        Rejection(batch.format_location(index), causes[index]) for index in sorted(causes)
    ]
    return states[is_solution], rejections


def _encode_entries(entries: Any, problem: Problem, layout: str | None) -> State:
    if isinstance(entries, str):
        return problem.parse(entries)
    return problem.encode(entries.tolist() if isinstance(entries, np.ndarray) else entries, layout)


def _encode_array(entries: Any, problem: Problem, layout: str | None) -> tuple[States, Bools]:
    """Return a state for each candidate, and which of them are already known to be solutions.

    A row of a numeric array is read as a state, optionally followed by its redundant columns.
    That reading is used only if `Problem.encode` agrees with it on a sample of the solutions.
    """
    space = problem.space
    states = np.zeros((len(entries), space.dimension), space.dtype)
    for rows in _iter_orientations(entries, problem):
        with np.errstate(invalid="ignore"):
            integers = rows[:, : space.dimension].astype(np.int64)
        is_integral = (integers == rows[:, : space.dimension]).all(axis=1)
        is_valid = is_integral & space.contains(integers)
        if rows.shape[1] > space.dimension and is_valid.any():
            columns = problem.compute_redundant_columns(integers[is_valid]).values()
            expected = np.column_stack(
                [column for column in columns if not isinstance(column[0], str)]
            )
            is_valid[is_valid] = (rows[is_valid, space.dimension :] == expected).all(axis=1)
        is_valid[is_valid] = _check_solutions(problem, integers[is_valid])
        indices = np.flatnonzero(is_valid)
        sample = indices[:: max(1, math.ceil(len(indices) / _ENCODE_SAMPLE_SIZE))]
        matches_encode = all(
            _is_encoded_as(entries[index], integers[index], problem, layout) for index in sample
        )
        if matches_encode and len(indices) > len(entries) / 2:
            states[indices] = integers[indices]
            return states, is_valid
    return states, np.zeros(len(entries), bool)


def _iter_orientations(entries: Any, problem: Problem) -> Iterator[Array]:
    """Yield a numeric array with one candidate per row, in each order that its width allows."""
    if not isinstance(entries, np.ndarray) or not entries.size:
        return
    rows = entries.reshape(len(entries), -1)
    redundant_count = rows.shape[1] - problem.space.dimension
    if redundant_count == 0:
        yield rows
    elif redundant_count == list(get_redundant_column_types(problem).values()).count(int):
        yield rows
        if rows.shape[1] % redundant_count == 0:
            # The redundant entries are the last row of a matrix, or here its last column.
            matrices = rows.reshape(len(rows), redundant_count, -1)
            yield matrices.transpose(0, 2, 1).reshape(rows.shape)


def _is_encoded_as(entries: Any, state: State, problem: Problem, layout: str | None) -> bool:
    try:
        return np.array_equal(_encode_entries(entries, problem, layout), state)
    except InputError:
        return False


def _check_solutions(problem: Problem, states: Array) -> Bools:
    """Return whether each state has the value 0 and passes `verify`. Repeats are checked once."""
    if not len(states):
        return np.zeros(0, bool)
    keys = compute_state_keys(states)
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    distinct_states = states[first_indices]
    has_zero_value = compute_values(problem, distinct_states) == 0
    return (has_zero_value & verify_states(problem, distinct_states))[inverse]


def _describe_failure(problem: Problem, state: State) -> str:
    penalties = problem.explain_penalties(state)
    if failed_terms := [f"{term} ({penalty})" for term, penalty in penalties.items() if penalty]:
        return f"It fails {', '.join(failed_terms)}."
    if value := problem.explain(state)["value"]:
        return f"Its value is {float(value):g}."
    return "It fails `verify`."


def _find_contradictions(
    batch: CandidateBatch, states: States, indices: Ints, problem: Problem, layout: str | None
) -> Iterator[tuple[int, str]]:
    """Yield the index and the cause for each state at `indices` that its row contradicts."""
    if batch.redundant_columns and len(indices):
        expected_columns = problem.compute_redundant_columns(states[indices])
        for name, column in batch.redundant_columns.items():
            actual = _as_column(column)[indices]
            expected = _as_column(expected_columns[name])
            for row in np.flatnonzero(actual != expected):
                index = int(indices[row])
                if cause := _compare_cell(name, actual[row], expected[row], states[index], problem):
                    yield index, cause
    if batch.other_fields:
        for index in indices.tolist():
            fields = batch.other_fields[index]
            label = f"Its other description ({', '.join(fields)})"
            if fields and (cause := _compare_class(label, fields, states[index], problem, layout)):
                yield index, cause


def _as_column(values: Array | Sequence[Any]) -> Array:
    return values if isinstance(values, np.ndarray) else np.fromiter(values, object)


def _compare_cell(name: str, actual: Any, expected: Any, state: State, problem: Problem) -> str:
    """Return why a redundant cell with an unexpected value contradicts `state`, or ""."""
    if actual is None:
        return ""
    if not isinstance(expected, str):
        actual_text = f"{actual:g}" if isinstance(actual, float) else actual
        return f"Its {name} is {actual_text}, but its other entries imply {expected}."
    # A column of this name may also contain labels, or a notation that `parse` rejects.
    if not isinstance(actual, str) or _get_letters(actual) != _get_letters(expected):
        return ""
    return _compare_class(f"Its column '{name}'", actual, state, problem, None)


def _get_letters(text: str) -> set[str]:
    return set(filter(str.isalpha, text))


def _compare_class(
    label: str, entries: Any, state: State, problem: Problem, layout: str | None
) -> str:
    """Return why a second description of a candidate contradicts `state`, or ""."""
    try:
        other_state = _encode_entries(entries, problem, layout)
    except LayoutError:
        return ""  # It describes something other than a state.
    except InputError as error:
        return f"{label} contradicts its state: {error}"
    forms = compute_canonical_forms(problem, np.array([state, other_state]))
    return "" if np.array_equal(*forms) else f"{label} contradicts its state."
