"""Verification and reclassification of stored solutions against a problem."""

from dataclasses import replace
from typing import cast

import numpy as np

from vacuabench.core.problem import Problem, get_compiled_landscape, has_symmetry, is_compiled
from vacuabench.core.validated_calls import compute_canonical_forms, verify_states
from vacuabench.engine.solutions import Solutions
from vacuabench.utils.arrays import Bools, number_by_first_occurrence

# Loading stored runs must not import numba.
lazy from vacuabench.engine.landscape import Landscape
lazy from vacuabench.jit.random import compute_state_keys


def verify_solutions(
    problem: Problem, solutions: Solutions, landscape: Landscape | None = None
) -> Bools:
    """Return whether each stored state is a solution of `problem`.

    Args:
        problem: The problem. `Landscape.verify_stored` is used unless a subclass has overridden
            `value` or `verify`.
        solutions: The states.
        landscape: An existing landscape of `problem`, which saves creating another.
    """
    if is_compiled(problem, "value") and is_compiled(problem, "verify"):
        landscape = landscape or cast("Landscape | None", get_compiled_landscape(problem))
        is_solution = landscape.verify_stored(solutions) if landscape else None
        if is_solution is not None:
            return is_solution
    batch_results = (verify_states(problem, batch) for batch in solutions.batches())
    return np.concatenate([np.zeros(0, bool), *batch_results])


def reclassify_solutions(problem: Problem, solutions: Solutions) -> Solutions:
    """Return `solutions` with the classes that the symmetry of `problem` defines."""
    keys = solutions.keys
    if has_symmetry(problem) and len(solutions):
        forms = (compute_canonical_forms(problem, batch) for batch in solutions.batches())
        keys = np.concatenate([compute_state_keys(batch) for batch in forms])
    first_indices, class_numbers = number_by_first_occurrence(keys)
    stamps = solutions.stamps.copy()
    stamps["class_number"] = class_numbers
    return replace(solutions, stamps=stamps, class_keys=keys[first_indices])
