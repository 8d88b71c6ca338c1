"""Verified solution classes with their keys: the contents of a census and of its cache."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vacuabench.core.ground_truth import Classes
from vacuabench.core.problem import Problem, has_symmetry
from vacuabench.core.validated_calls import compute_canonical_forms, verify_states
from vacuabench.utils.arrays import Array, Ints, States, format_state
from vacuabench.utils.errors import ContractError, InputError
lazy from vacuabench.jit.random import compute_state_keys

_BATCH_ENTRIES = 1 << 20
_BITS_PER_WORD = 63


class ClassList(NamedTuple):
    representatives: States
    sizes: Ints
    keys: Ints
    """The hash of each class's canonical form."""


def validate_classes(problem: Problem, classes: Classes) -> ClassList:
    """Verify what one unit of a census plan returned, and merge its rows into classes.

    Raises:
        ContractError: If a row is not a solution, or its size is not positive.
    """
    row_count = len(classes.forms)
    sizes = np.ones(row_count, np.int64)
    if not problem.classes_only:
        sizes = np.asarray(0 if classes.sizes is None else classes.sizes, np.int64)
    if sizes.shape != (row_count,) or (sizes < 1).any():
        raise ContractError(
            f"The census of '{problem.name}' must give each of its {row_count} rows a size "
            f"greater than 0, got sizes={classes.sizes!r}."
        )
    parts = [
        _validate_batch(problem, classes.forms[batch], sizes[batch])
        for batch in split_rows(problem, row_count)
    ]
    class_list = concatenate_classes(problem, parts)
    return merge_classes(class_list) if has_symmetry(problem) else class_list


def split_rows(problem: Problem, row_count: int) -> list[slice]:
    """Return slices that cut `row_count` states into batches of a few megabytes."""
    batch_size = max(1, _BATCH_ENTRIES // problem.space.dimension)
    return [slice(start, start + batch_size) for start in range(0, row_count, batch_size)]


def concatenate_classes(problem: Problem, parts: Iterable[ClassList]) -> ClassList:
    """Return the rows of all `parts`, in order."""
    empty = ClassList(
        representatives=np.zeros((0, problem.space.dimension), problem.space.dtype),
        sizes=np.zeros(0, np.int64),
        keys=np.zeros(0, np.int64),
    )
    return ClassList(*map(np.concatenate, zip(empty, *parts, strict=True)))


def merge_classes(classes: ClassList) -> ClassList:
    """Return each class once, under its first representative, in lexicographic order."""
    if not len(classes.keys):
        return classes
    order = np.lexsort(_pack_sort_keys(classes.representatives)[::-1])
    _, first_rows, class_indices = np.unique(
        classes.keys[order], return_index=True, return_inverse=True
    )
    sizes = np.zeros(len(first_rows), np.int64)
    np.add.at(sizes, class_indices, classes.sizes[order])
    class_order = np.argsort(first_rows)
    rows = order[first_rows[class_order]]
    return ClassList(classes.representatives[rows], sizes[class_order], classes.keys[rows])


def compute_class_keys(problem: Problem, states: Array) -> Ints:
    """Return the hash of each solution's class, as in `result.found.class_keys`."""
    keys = np.zeros(len(states), np.int64)
    for batch in split_rows(problem, len(states)):
        forms = states[batch]
        if has_symmetry(problem):
            forms = compute_canonical_forms(problem, forms)
        keys[batch] = compute_state_keys(forms)
    return keys


def require_solutions(problem: Problem, states: States, source: str) -> None:
    """Raise `ContractError`, naming the `source` of the states, unless all pass `verify`."""
    is_solution = verify_states(problem, states)
    if not is_solution.all():
        state = format_state(states[is_solution.argmin()])
        raise ContractError(f"{source} found {state}, which fails {problem.name}.verify.")


def _validate_batch(problem: Problem, rows: Array, sizes: Ints) -> ClassList:
    try:
        states = problem.space.as_states(rows)
    except InputError as error:
        raise ContractError(f"The census of '{problem.name}' must list states. {error}") from None
    require_solutions(problem, states, "The census")
    if not has_symmetry(problem):
        return ClassList(states, sizes, compute_state_keys(states))
    forms = compute_canonical_forms(problem, states)
    representatives = _choose_representatives(problem, states, forms)
    return ClassList(representatives, sizes, compute_state_keys(forms))


def _choose_representatives(problem: Problem, states: States, forms: Ints) -> States:
    """Replace each state by its canonical form, if that is a solution of the same class."""
    if forms.shape != states.shape:
        return states
    rows = np.flatnonzero((forms != states).any(axis=1))
    rows = rows[problem.space.contains(forms[rows])]
    if len(rows):
        rows = rows[(compute_canonical_forms(problem, forms[rows]) == forms[rows]).all(axis=1)]
    if len(rows):
        rows = rows[verify_states(problem, forms[rows])]
    representatives = states.copy()
    representatives[rows] = forms[rows]
    return representatives


def _pack_sort_keys(states: States) -> Ints:
    """Pack each row into a few int64 words, which sort in the same order but many times faster."""
    min_entry = int(states.min())
    bits_per_entry = max(1, (int(states.max()) - min_entry).bit_length())
    entries_per_word = _BITS_PER_WORD // bits_per_entry
    word_count = (states.shape[1] + entries_per_word - 1) // entries_per_word
    words = np.zeros((word_count, len(states)), np.int64)
    for position, column in enumerate(states.T):
        word = words[position // entries_per_word]
        word <<= bits_per_entry
        word += column
        word -= min_entry
    return words
