"""Construction of `Solutions` outside a run: from a list of states, or from several runs."""

from collections.abc import Sequence

import numpy as np

from vacuabench.core.problem import Problem
from vacuabench.core.space import Space
from vacuabench.engine.solutions import FULL_FRAME, STAMP_DTYPE, Solutions, encode_frames
from vacuabench.engine.verification import reclassify_solutions
from vacuabench.utils.arrays import Array, Ints, States, number_by_first_occurrence
lazy from vacuabench.jit.random import compute_state_keys

_BATCH_ENTRIES = 1 << 20


def create_solutions(problem: Problem, states: States) -> Solutions:
    """Return the solutions that a run would record if it evaluated `states` in order.

    Args:
        problem: The problem, which defines the classes.
        states: Verified solutions in `space.dtype`, one in each row, with any repeats.

    Returns:
        The distinct rows, or with `problem.classes_only` the first row of each class. Row i is
        stamped with i + 1 evaluations and 0 seconds.
    """
    space = problem.space
    if not len(states):
        return Solutions.none(space)
    batch_size = max(1, _BATCH_ENTRIES // space.dimension)
    starts = range(0, len(states), batch_size)
    keys = np.concatenate([compute_state_keys(states[row : row + batch_size]) for row in starts])
    rows, state_numbers = number_by_first_occurrence(keys)
    unclassified = _select_rows(space, states, keys, rows, np.bincount(state_numbers), keys[rows])
    solutions = reclassify_solutions(problem, unclassified)
    if not problem.classes_only:
        return solutions
    class_rows = rows[solutions.first_of_class]
    return _select_rows(space, states, keys, class_rows, solutions.class_hits, solutions.class_keys)


def _select_rows(
    space: Space, states: States, keys: Ints, rows: Ints, hits: Ints, class_keys: Ints
) -> Solutions:
    """Return `states[rows]` as solutions that each have their own class."""
    stamps = np.zeros(len(rows), STAMP_DTYPE)
    stamps["evaluations"] = rows + 1
    stamps["class_number"] = np.arange(len(rows))
    stamps["flips"] = FULL_FRAME
    return Solutions(
        space=space,
        stamps=stamps,
        keys=keys[rows],
        hits=hits,
        class_keys=class_keys,
        frames=encode_frames(space, states[rows]),
        flips=np.zeros(0, np.uint32),
    )


def assemble_solutions(parts: Sequence[tuple[Solutions, Array]]) -> Solutions:
    """Combine the solutions of runs on one problem, with new stamps.

    Args:
        parts: At least one set of solutions, each with a stamp per solution.

    Returns:
        The distinct solutions with their total hits, ordered by their earliest stamp.
    """
    sources, stamp_arrays = zip(*parts, strict=True)
    stamps = np.concatenate(stamp_arrays)
    hits = np.concatenate([source.hits for source in sources])
    keys = np.concatenate([source.keys for source in sources])
    class_keys = np.concatenate(
        [source.class_keys[source.stamps["class_number"]] for source in sources]
    )
    rows = np.argsort(stamps["evaluations"], kind="stable")
    first_occurrences, state_numbers = number_by_first_occurrence(keys[rows])
    total_hits = np.bincount(state_numbers, hits[rows]).astype(np.int64)
    rows = rows[first_occurrences]
    first_of_class, class_numbers = number_by_first_occurrence(class_keys[rows])
    states = np.concatenate([source.array() for source in sources])
    solutions = _select_rows(
        sources[0].space, states, keys, rows, total_hits, class_keys[rows][first_of_class]
    )
    solutions.stamps["evaluations"] = stamps["evaluations"][rows]
    solutions.stamps["seconds"] = np.maximum.accumulate(stamps["seconds"][rows])
    solutions.stamps["class_number"] = class_numbers
    return solutions
